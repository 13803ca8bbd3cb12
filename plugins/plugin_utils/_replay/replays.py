"""The replays that are under way in one batch of a play."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt
from .._model import events
from .._model.delivery import ON_DEMAND
from .._model.orders import Arm, Withdraw
from .._model.reasons import Reason
from .._model.records import Handler, Place, Step
from .._model.results import Notification, Payload
from .._model.tracker import Tracker
from .candidates import PlayCandidate
from .recorder import Recorder
from .relations import only_restarts

# It puts a debt's payloads ahead of this run's, with the older debt's first.
_LONG_AGO = 2**40


@dataclass(eq=False)
class Replay:
    candidate: PlayCandidate
    spares_the_run: bool
    # Of its own handler and those that run with it, the ones that have no outcome yet.
    waiting: dict[Handler, Notification]
    has_started: bool = False
    # Set if a step was about to act on another delegate than the decision had compared.
    moved: Reason | None = None

    def depends_on(self, failed: Handler, causes: Iterable["Replay"]) -> bool:
        """Condition 4 in mid-flush: whether it must not go on behind that handler, which `causes` had notified."""
        own = self.candidate
        if failed in own.needs:
            return True
        is_lost_with_it = any(each.candidate.debt.loss == own.debt.loss for each in causes)
        is_needed_first = failed in own.siblings and not only_restarts(failed)
        return own.handler in self.waiting and (is_needed_first or (is_lost_with_it and not own.profile.goes_alone))


class Replays:
    def __init__(self, ledger: LedgerCache, tracker: Tracker, recorder: Recorder) -> None:
        self._ledger, self._tracker, self._recorder = ledger, tracker, recorder
        self.under_way: dict[str, list[Replay]] = defaultdict(list)
        # Every debt that has been under way in this batch.
        self.sent: set[Debt] = set()
        self._by_notification: dict[Notification, Replay] = {}

    def send(self, candidate: PlayCandidate, spares_the_run: bool) -> None:
        debt, task, companions = candidate.debt, candidate.debt.terms.task, candidate.companions
        replay, carried = Replay(candidate, spares_the_run, {}), debt.evidence.payloads
        self.under_way[debt.host].append(replay)
        self.sent.add(debt)
        for handler in dict.fromkeys((*companions.ahead, candidate.handler, *companions.behind)):
            step = candidate.task or Step("", task.name, "", Place(task.file, task.line))
            step = Step("", ON_DEMAND, "", Place("", 0)) if debt.is_on_demand else step
            notification = replay.waiting[handler] = self._tracker.notification(step, "", "replayed")
            notification.shown, notification.timing = debt.terms.notification, "delayed"
            notification.source, notification.target, notification.handler = debt.host, debt.host, handler
            notification.payloads = [Payload(text, False, int(debt.recorded) - _LONG_AGO) for text in carried]
            notification.asked_by, notification.resumes = debt.evidence.asked_by, debt.evidence.is_mid_sequence
            self._by_notification[notification] = replay
            self._recorder.note_replay(notification, debt.terms)
            self._tracker.emit(Arm(notification))

    def behind(self, notifications: list[Notification]) -> list[Replay]:
        """The replays that these notifications come from, directly or down a chain."""
        roots = (root for each in notifications for root in each.roots)
        return list(dict.fromkeys(self._by_notification[root] for root in roots if root in self._by_notification))

    def member_started(self, replay: Replay, member: Handler) -> None:
        """A debt stands for its whole sequence, and `deliver --run` has stored none. So a drain makes it owed."""
        own, host = replay.candidate.handler, replay.candidate.debt.host
        sent = replay.waiting.get(own) if replay.candidate.debt.is_on_demand else None
        is_of_its_sequence = own.declared.sequence and member.declared.sequence == own.declared.sequence
        if sent and is_of_its_sequence and not self._recorder.pending_from(host, [sent]):
            self._recorder.record(host, sent, [own])

    def start(self, replay: Replay) -> None:
        """From here on, what must follow is owed too: a stopped service is owed its start even after a crash."""
        host, replay.has_started = replay.candidate.debt.host, True
        owed = {each.candidate.handler for each in self.under_way[host]}
        for handler in (
            each for each in replay.candidate.companions.behind if each in replay.waiting and each not in owed
        ):
            self._recorder.record(host, replay.waiting[handler], [handler])
        self._ledger.commit()

    def finish(self, host: str, handler: Handler) -> list[Replay]:
        """The handler has had its outcome. These were waiting for it."""
        waited = [replay for replay in self.under_way[host] if replay.waiting.pop(handler, None)]
        self.under_way[host] = [replay for replay in self.under_way[host] if replay.waiting]
        return waited

    def withdraw(self, replay: Replay) -> list[Debt]:
        """Take back all that it still has waiting. Returns the debts that were recorded for what was to follow."""
        host, waiting, replay.waiting = replay.candidate.debt.host, replay.waiting, {}
        self.under_way[host] = [each for each in self.under_way[host] if each is not replay]
        for handler, notification in waiting.items():
            self._tracker.emit(Withdraw(host, handler, [notification]))
        return self._recorder.take_back(host, list(waiting.values()))

    def redirected(self, event: events.Redirected) -> None:
        for replay in self.under_way[event.host]:
            if event.old in replay.waiting:
                replay.waiting[event.new] = replay.waiting.pop(event.old)
            if replay.candidate.handler is event.old:
                replay.candidate.handler = event.new
