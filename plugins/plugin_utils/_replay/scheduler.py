"""Keeps a host's replays in step with the decision, from a debt's turn until its handler starts."""

import time
from dataclasses import replace

from .._ledger.debt import Debt, State
from .._model import events
from .._model.effects import Act
from .._model.orders import Adjust
from .._model.reasons import reason
from .._model.records import Handler, Step
from .._model.results import Result, Run
from .._model.tracker import Tracker
from .candidates import PlayCandidate, ReplayCandidates
from .context import Context
from .decision import Condition, Deliver, Keep, Situation, decide
from .doubts import DoubtResolver
from .moved_delegates import REFUSAL, note_moved
from .replays import Replay, Replays


class ReplayScheduler:
    """With `pretends`, it only notes what it would deliver."""

    def __init__(
        self, run: Context, tracker: Tracker, candidates: ReplayCandidates, replays: Replays, pretends: bool
    ) -> None:
        self._ledger, self._verdicts, self._run = run.ledger, run.verdicts, run
        self._play, self._tracker, self._candidates = candidates.play, tracker, candidates
        self._readiness, self._replays, self._pretends = candidates.readiness, replays, pretends
        self._doubts = DoubtResolver(run, tracker, candidates)
        # The hosts that are running handlers. What is under way there stands, but for failures.
        self._flushing: set[str] = set()
        # Those whose running handler nothing but a replay has notified.
        self._replaying: set[str] = set()
        # The runs of included steps in which one has failed without failing the host.
        self._broken: set[Run] = set()

    def _indebted(self) -> list[str]:
        present = {*self._play.hosts} - {*self._play.removed}
        return [host for host, debts in self._ledger.standing.items() if debts and host in present]

    def play_begins(self) -> None:
        for host in self._indebted():
            self._readiness.play_begins(host)
            self._review(host)

    def flush_near(self) -> None:
        """Only now do the variables have the values that the handlers will see."""
        for host in self._indebted():
            if host not in self._flushing:
                self._review(host)
        self._candidates.passed.is_mid_section = False

    def step_dropped(self, step: Step | None) -> None:
        for host in self._indebted():
            self._readiness.step_dropped(host, step)
            self._review(host)

    def meta_announced(self, step: Step) -> None:
        """Core reports no result of a `meta` task. A host that goes on behind one that ends it has skipped it."""
        self._candidates.passed.is_mid_section |= step.meta == "flush_handlers"
        for host in self._indebted() if step.meta and not step.in_handlers else ():
            self._candidates.passed.task_finished(host, step, Result("skipped"))
            self._review(host)

    def take_on_requests(self, debts: list[Debt]) -> None:
        """These are the debts of `belfry_notify` that this play has handlers for."""
        if self._pretends:
            self._verdicts.would_deliver |= dict.fromkeys(debts)
        elif debts and self._ledger.claim(debts):
            for debt in debts:
                self._doubts.resolve(debt, self._play.table.reached_by([self._candidates.names.notified_name(debt)]))

    def section_ended(self, host: str) -> None:
        self._readiness.section_ended(host)
        self._review(host)

    def debts_changed(self, after: events.StepFinished) -> None:
        self._review(after.host, unseen=after.step.registers)

    def step_finished(self, event: events.StepFinished) -> None:
        step, result = event.step, event.result
        run = self._tracker.host(event.host).run
        if run and result.spared:
            self._broken.add(run)
        for_all = result.run_once and self._play.lockstep and not step.in_handlers
        for host in self._indebted() if for_all else [event.host] * bool(self._ledger.standing.get(event.host)):
            self._note_stopped_services(host, event)
            if not step.in_handlers:
                self._readiness.task_finished(host, event)
                if any(debt.evidence.failed_at for debt in self._ledger.standing[host]):
                    self._candidates.passed.task_finished(host, step, result)
            is_telling = result.status == "ok" and not self._pretends
            has_named = is_telling and step.notify and self._doubts.name_handlers(host, event)
            if is_telling and step.declared.payload and not step.in_handlers:
                self._doubts.narrow_payloads(host, event)
            if step.in_handlers and has_named:
                self._review(host, only_adds=True)
            elif not step.in_handlers and result.status != "unreachable":
                self._review(host, unseen=step.registers)

    def _note_stopped_services(self, host: str, event: events.StepFinished) -> None:
        """A stop that was itself replayed must not keep back the start that follows it."""
        for act in event.result.acts if host == event.host else ():
            self._run.stopped[host] = [stop for stop in self._run.stopped[host] if not act.completes(stop)]
            is_stop = act.verb == "stop" and host not in self._replaying
            self._run.stopped[host] += [act] if is_stop else []
            if not self._pretends and (event.result.changed if is_stop else act.verb in ("start", "restart")):
                self._note_on_debts(host, act)

    def _note_on_debts(self, host: str, act: Act) -> None:
        """A delivery drops the task that stops a service, so it must learn of the stop from the debt."""
        is_stop, candidates = act.verb == "stop", self._candidates
        for debt in (each for each in self._ledger.old(host) if each.evidence.is_service_stopped != is_stop):
            if any(candidates.would_start(handler, host, [act]) for handler in candidates.handlers_of(debt)):
                self._ledger.amend(debt, replace(debt.evidence, is_service_stopped=is_stop))

    def _review(self, host: str, unseen: frozenset[str] = frozenset(), only_adds: bool = False) -> None:
        """Core stores a result after it has told us of it, so `unseen` variables are judged at the next review."""
        if not self._readiness.has_ready(host):
            return
        log, table, delivery = self._tracker.host(host), self._play.table, self._run.delivery
        notified = table.with_chains([*self._really_due(host), *table.reached_by(each.name for each, _ in log.queued)])
        if delivery and self._pretends:
            unseen |= delivery.set_only_in_a_real_run(self._play)
        candidates = self._candidates.on(host, notified, unseen)
        here = [each for each in candidates if isinstance(each, PlayCandidate)]
        for each in here:
            each.tried = self._verdicts.tried.get(each.debt)
            if each.is_ready and each.profile.barred == "replay_unclear":
                self._run.warn(reason("replay_word_unclear", handler=each.handler.label, place=each.handler.place))
            about = each.debt, [each.handler, *each.needs], each.task, each.differences
            if delivery and (why := delivery.objection(*about)):
                each.add_delivery_objection(why)
        is_confirmed = bool(delivery and delivery.is_confirmed)
        decided = decide(candidates, Situation(self._run.options, time.time(), notified, bool(delivery), is_confirmed))
        verdicts = {each: decided[each] for each in here}
        going = [each.debt for each, verdict in verdicts.items() if isinstance(verdict, Deliver)]
        if not self._pretends and not self._ledger.claim(going):
            taken = Keep(Condition.UNOPPOSED, reason("in_use"))
            verdicts = {each: taken if each.debt in going else verdict for each, verdict in verdicts.items()}
        self._carry_out(host, verdicts, only_adds)

    def _really_due(self, host: str) -> list[Handler]:
        """The handlers that are pending for a change of this run."""
        due = self._tracker.host(host).due
        return [handler for handler, sent in due.items() if any(r.result != "replayed" for n in sent for r in n.roots)]

    def _carry_out(self, host: str, verdicts: dict[PlayCandidate, Keep | Deliver], only_adds: bool) -> None:
        wanted = {each.debt: each for each, verdict in verdicts.items() if isinstance(verdict, Deliver)}
        sent: dict[Debt, Replay] = {}
        for replay in list(self._replays.under_way[host]):
            old, new = replay.candidate, wanted.get(replay.candidate.debt)
            is_as_sent = new and (new.handler, new.companions) == (old.handler, old.companions)
            if only_adds or replay.has_started or is_as_sent:
                sent[old.debt], replay.candidate = replay, new or old
            else:
                self._replays.withdraw(replay)
        for each, verdict in verdicts.items():
            debt = each.debt
            if isinstance(verdict, Keep):
                self._note_kept(each, verdict)
                continue
            self._verdicts.kept.pop(debt, None)
            if verdict.overrides:
                # The first one counts, since a handler that has begun reads as cut off until it reports.
                self._verdicts.overridden.setdefault(debt, verdict.overrides)
            if self._pretends:
                self._verdicts.would_deliver[debt] = None
            elif debt not in sent:
                self._replays.send(each, verdict.spares_the_run)
                stops = tuple(stop.name for stop in debt.evidence.failed_at)
                self._tracker.emit(replace(replayed(debt, "notified"), task=each.task, stops=stops))

    def _note_kept(self, candidate: PlayCandidate, keep: Keep) -> None:
        debt = candidate.debt
        if candidate.is_ready and (candidate.is_chosen or keep.reason.code != "waits_for_its_task"):
            self._verdicts.kept[debt] = keep
            self._verdicts.would_deliver.pop(debt, None)
            if candidate.is_held_now and not (self._pretends or debt.is_in_use or debt.state is State.HELD):
                self._ledger.note(debt, "held")

    def step_started(self, event: events.StepStarted) -> frozenset[str]:
        """Returns the results that the step is to see as changed."""
        host, run = event.host, event.run
        if not event.step.in_handlers:
            self._flushing.discard(host)
        if not run:
            self._replaying.discard(host)
            return frozenset()
        self._flushing.add(host)
        replays = self._replays.behind(run.notifications)
        is_only_a_replay = bool(replays) and all(root.result == "replayed" for root in run.origins)
        (self._replaying.add if is_only_a_replay else self._replaying.discard)(host)
        for replay in replays:
            self._replays.member_started(replay, run.handler)
            if replay.candidate.handler is run.handler and not replay.has_started:
                self._replays.start(replay)
        changed = frozenset[str]().union(*(replay.candidate.changed for replay in replays))
        # A `run_once` step starts on one host and stands for the others.
        is_for_all = self._play.lockstep and getattr(event.step, "runs_once", False)
        others = {*self._play.hosts} - {host, *self._play.removed} if is_for_all else set()
        is_broken = run in self._broken
        has_moved = not is_broken and self._has_moved(event.step, run, replays, others)
        is_refused = has_moved and is_only_a_replay and not self._stands_for_a_new_change(event, run, others)
        spared = is_only_a_replay and self._is_spared(host, run, replays)
        spared = spared and (is_refused or not getattr(event.step, "ignores_errors", False))
        if is_refused:
            self._tracker.emit(Adjust(host, event.step, changed, spared, skip=True, unreached=True, refusal=REFUSAL))
        elif changed or spared or is_broken:
            self._tracker.emit(Adjust(host, event.step, changed, spared, skip=is_broken, unreached=is_broken))
        return changed

    def _has_moved(self, step: Step, run: Run, replays: list[Replay], others: set[str]) -> bool:
        waiting = [each for host in others for each in self._replays.under_way[host] if run.handler in each.waiting]
        return note_moved(self._ledger, self._candidates, run.handler, step, [*replays, *waiting])

    def _stands_for_a_new_change(self, event: events.StepStarted, run: Run, others: set[str]) -> bool:
        is_wanted = any(self._has_a_new_change(host, run.handler) for host in others)
        return is_wanted and self._play.runs_once_on(event.step, event.host)

    def _has_a_new_change(self, host: str, handler: Handler) -> bool:
        run = self._tracker.host(host).run
        is_running_it = run and run.handler is handler and any(root.result != "replayed" for root in run.origins)
        return bool(is_running_it) or handler in self._really_due(host)

    def _is_spared(self, host: str, run: Run, replays: list[Replay]) -> bool:
        """A failure must still stop a handler that this run has notified and that depends on this one."""
        real = self._really_due(host)
        return any(each.spares_the_run for each in replays) and not any(
            each.candidate.handler in real and each.depends_on(run.handler, replays)
            for each in self._replays.under_way[host]
        )


def replayed(debt: Debt, action: str, why: str | None = None) -> events.Replayed:
    handler = debt.terms.handler
    return events.Replayed(debt.host, debt.id, handler.name, handler.role, action, debt.is_uncertain, why)
