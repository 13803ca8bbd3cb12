"""The ledger's part in a run: hears its events, and says what is owed at the start and at the end."""

from collections.abc import Iterator
from typing import NamedTuple

from .._core import environment
from .._core.compat import mask_secrets
from .._core.following.follower import Follower
from .._core.steering.arming import carry_out
from .._ledger.book import Book
from .._ledger.courier import Courier
from .._ledger.debt import Debt
from .._ledger.holds import held_by_options, releasing_options
from .._ledger.location import choose_store
from .._ledger.matching import Matcher, Names
from .._ledger.recorder import Recorder
from .._ledger.replays import Replays
from .._ledger.settler import Settler
from .._model import events
from .._model.errors import required
from .._model.options import Options
from .._model.orders import Withdraw
from .._model.records import Outline, Step
from .._model.text import Line
from .._render import debts as wording


class _Delivery(NamedTuple):
    """Delivers and settles debts during one play. Absent under --check."""

    replays: Replays
    courier: Courier
    settler: Settler


class LedgerListener:
    def __init__(self, options: Options, follower: Follower) -> None:
        self._options, self._follower, self._terminal = options, follower, follower.terminal
        self._book = Book(
            choose_store(options), environment.scope(options).name, bool(options.scope), self._terminal.error
        )
        self.has_begun = False
        self._checking = bool(environment.argument("check"))
        self._connected: set[str] = set()
        self._recorder: Recorder | None = None
        self._delivery: _Delivery | None = None
        self._playbook = ""
        self._outlines: list[Outline] = []
        # The batch's number, until its first task.
        self._beginning = 0
        self._announced: set[Step] = set()
        self._kept: dict[Debt, str] = {}
        self._barred: set[Debt] = set()
        self._delivered: list[Debt] = []

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._playbook, self._outlines, self._delivered = event.playbook, event.outlines, []
            self._announce()
        elif isinstance(event, events.PlayStarted):
            self.has_begun = True
            self._begin_play(event)
        elif isinstance(event, events.RunEnded):
            self._book.commit(retry=True)
            self._book.store.close()
        elif self._recorder:
            self._hear_in_play(event, self._recorder, self._delivery)

    def _hear_in_play(self, event: events.Event, recorder: Recorder, delivery: _Delivery | None) -> None:
        match event:
            case events.StepStarted():
                recorder.step_started(event)
            case events.Notified():
                recorder.notified(event)
            case events.StepFinished():
                if event.result.connected:
                    self._connected.add(event.host)
                recorder.step_finished(event, event.host in self._connected)
                if delivery and self._book.standing:
                    delivery.courier.step_finished(event)
            case events.Outcome() if event.status != "not_notified":
                recorder.outcome(event)
                if delivery and self._book.standing.get(event.host):
                    delivery.settler.outcome(event, recorder.failed_guard(event))
                # The losses at the end of a play share one commit.
                if event.status != "lost":
                    self._book.commit()
            case events.ItemChanged():
                recorder.item_changed(event)
            case events.StepAnnounced():
                # Under `free`, each host announces the task anew.
                if event.step.notify and event.step not in self._announced:
                    self._announced.add(event.step)
                    self._book.new_task()
                self._start_delivering()
                if event.step.action.endswith("belfry.handlers.owed"):
                    # Its worker opens the ledger, and must not inherit an open connection.
                    self._book.store.close()
            case events.Redirected():
                recorder.redirected(event)
                if delivery:
                    delivery.replays.redirected(event)
            case events.PlayEnded():
                self._end_play(recorder, delivery.replays if delivery else None)

    def _begin_play(self, event: events.PlayStarted) -> None:
        feed, options = required(self._follower.feed), self._options
        names = Names(event.play.outline, self._playbook, feed.tracker.table, mask_secrets)
        self._recorder, self._announced = Recorder(self._book, feed.tracker, names), set()
        if not self._checking and not event.play.check_mode:
            matcher = Matcher(names, self._outlines, self._book.portable, by_name=options.replay == "all")
            replays = Replays(self._book, event.play, feed.tracker, matcher)
            self._delivery = _Delivery(
                replays, Courier(replays, names, self._recorder, options), Settler(replays, names)
            )
        # Core names the hosts that failed in earlier plays only after this event, so wait for a task if one will come.
        self._beginning = event.play.batch
        if not event.play.outline.tasks:
            self._start_delivering()

    def _start_delivering(self) -> None:
        batch, self._beginning = self._beginning, 0
        if batch and self._delivery:
            self._delivery.courier.play_begins(batch == 1)

    def _end_play(self, recorder: Recorder, replays: Replays | None) -> None:
        recorder.close()
        self._kept |= recorder.held
        self._barred.update(recorder.held)
        if replays:
            self._kept |= replays.kept
            self._barred |= replays.barred
            self._delivered += replays.delivered
        self._recorder = self._delivery = None
        self._book.commit(retry=True)

    def _standing(self) -> Iterator[Debt]:
        return (debt for debts in self._book.standing.values() for debt in debts)

    def _announce(self) -> None:
        terminal = self._terminal
        if rows := wording.debt_lines("owed", {debt: debt.why for debt in self._standing()}, terminal.verbose):
            terminal.show([terminal.banner("HANDLERS OWED FROM EARLIER RUNS"), *rows])

    def _why_still_owed(self, debt: Debt) -> str:
        if debt in self._kept:
            return self._kept[debt]
        if debt.process == self._book.process:
            return debt.why
        if self._checking:
            return "a --check run delivers nothing"
        missed = f'"{debt.terms.task.name}" did not succeed on it in this run, or no longer reaches this handler'
        return held_by_options(debt, self._options) or missed

    def _advice(self, owed: list[Debt]) -> list[Line]:
        options, inventory = self._options, environment.inventory_sources()
        free = [debt for debt in owed if debt not in self._barred]
        if free and all(debt.process == self._book.process and not held_by_options(debt, options) for debt in free):
            deliver = [wording.RUN_AGAIN]
        else:
            deliver = wording.how_to_deliver(free, inventory, releasing_options(free, options))
        return [*deliver, *wording.how_to_forget(owed, inventory)]

    def closing_lines(self, tracing: bool) -> list[Line]:
        book, verbose = self._book, self._terminal.verbose
        delivered = {d: d.why if d.in_doubt else f'owed since "{d.terms.task.name}" changed' for d in self._delivered}
        owed = {debt: self._why_still_owed(debt) for debt in self._standing() if debt not in book.unrecorded}
        tally, advice = wording.tally(list(delivered), list(owed)), self._advice(list(owed))
        if tracing:
            # The trace's lines have told of this run's own losses, and of each handler that ran.
            delivered = {debt: why for debt, why in delivered.items() if debt.in_doubt}
            certain = {debt.id for debt in owed if not debt.in_doubt}
            told = {debt for debt in owed if debt.process == book.process and debt.id in certain} - self._kept.keys()
            owed = {debt: why for debt, why in owed.items() if debt not in told}
        lines = [*wording.debt_lines("delivered", delivered, verbose), *wording.debt_lines("owed", owed, verbose)]
        lines += [*tally, *advice]
        if book.failure:
            lines.append(Line(f"THE LEDGER FAILED: {book.failure}", "error"))
            lines += wording.debt_lines(
                "unrecorded", {debt: f"{debt.why}; run it by hand" for debt in book.unrecorded}, True
            )
            lines += wording.debt_lines(
                "unsettled", dict.fromkeys(book.unsettled, "the next run may deliver it needlessly"), True
            )
        return lines

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._book.unrecorded)

    def take_back_replays(self) -> None:
        """Nothing would settle them, or hold them back behind a failed config test."""
        feed, replays = self._follower.feed, self._delivery.replays if self._delivery else None
        for host, by_handler in replays.under_way.items() if replays else ():
            for handler, sent in by_handler.items():
                carry_out(required(feed), Withdraw(host, handler, [each.notification for each in sent]))
