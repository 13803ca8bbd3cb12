"""The ledger's part in a run: hears its events, and says what is owed at the start and at the end."""

import time
from collections.abc import Iterator

from .._core import environment
from .._core.compat import mask_secrets, plain
from .._core.following.follower import Follower
from .._core.steering.arming import carry_out
from .._ledger.batch import Batch
from .._ledger.book import Book
from .._ledger.courier import Verdicts
from .._ledger.debt import Debt, State
from .._ledger.decision import BY_HAND, objection_of_options
from .._ledger.location import choose_store
from .._ledger.matching import Names
from .._ledger.sqlite import SqliteStore
from .._ledger.witness import Witness
from .._model import events
from .._model.errors import required
from .._model.options import Options
from .._model.records import Handler, Outline
from .._model.text import Line
from .._render import debts as wording


class LedgerListener:
    def __init__(self, options: Options, follower: Follower) -> None:
        self._options, self._follower, self._terminal = options, follower, follower.terminal
        self._checking, scope = bool(environment.argument("check")), environment.scope(options)
        store = choose_store(options, scope, migrates=not self._checking)
        self._book = Book(store, scope, self._terminal.error)
        self._hosts = follower.host_names
        self._book.read(self._hosts)
        self._elsewhere = [each for each in store.other_scopes(scope.name, self._hosts) if each[0] != scope.former]
        if isinstance(store, SqliteStore) and environment.is_awx_job():
            self._terminal.warn(wording.vanishing(store.name))
        self.has_begun = False
        self._connected: set[str] = set()
        self._batch: Batch | None = None
        self._playbook = ""
        self._outlines: list[Outline] = []
        self._verdicts = Verdicts()
        self._warned: set[object] = set()

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._playbook, self._outlines, self._verdicts.delivered = event.playbook, event.outlines, []
            self._announce()
        elif isinstance(event, events.PlayStarted):
            self.has_begun = True
            self._begin_play(event)
        elif isinstance(event, events.RunEnded):
            self._book.commit(retry=True)
            self._book.store.close()
        elif self._batch:
            self._hear_in_play(event, self._batch)

    def _hear_in_play(self, event: events.Event, batch: Batch) -> None:
        if isinstance(event, events.StepFinished) and event.result.connected:
            self._connected.add(event.host)
        batch.hear(event, self._connected)
        if isinstance(event, events.StepAnnounced) and event.step.action.endswith("belfry.handlers.owed"):
            # Its worker opens the ledger, and must not inherit an open connection.
            self._book.store.close()
        elif isinstance(event, events.StepFinished) and event.step.action.endswith("belfry.handlers.owed"):
            self._book.read_again(list(self._book.standing))
        elif isinstance(event, events.Outcome) and event.cause and event.cause.kind == "spared":
            self._terminal.warn(
                f"the replay of `{event.handler.label}` has failed again on {event.host}, and stays owed"
            )
        elif isinstance(event, events.PlayEnded):
            batch.close()
            self._batch = None
            for handler in batch.courier.not_understood:
                self._warn_of(handler)

    def _warn_of(self, handler: Handler) -> None:
        if handler.place not in self._warned:
            self._warned.add(handler.place)
            self._terminal.warn(wording.not_understood(handler))

    def _begin_play(self, event: events.PlayStarted) -> None:
        play, book = event.play, self._book
        book.read_again(play.hosts)
        names, witness = Names(play, self._playbook, mask_secrets), Witness(play, book.store.salt, plain)
        about = (self._outlines, self._verdicts, self._options, self._checking or play.check_mode)
        self._batch = Batch(book, required(self._follower.feed).tracker, names, witness, *about)

    def _standing(self) -> Iterator[Debt]:
        return (debt for debts in self._book.standing.values() for debt in debts)

    def _announce(self) -> None:
        terminal = self._terminal
        if rows := wording.debt_lines("owed", {debt: debt.why for debt in self._standing()}, terminal.verbose):
            terminal.show([terminal.banner("HANDLERS OWED FROM EARLIER RUNS"), *rows])

    def _why_still_owed(self, debt: Debt) -> str:
        if debt in self._verdicts.would_deliver:
            return "a real run would deliver it; a --check run delivers nothing"
        if debt in self._verdicts.kept:
            return self._verdicts.kept[debt]
        if debt.state is State.PARKED:
            return f"{debt.why}, so it is not repeated; {BY_HAND}"
        if debt.process == self._book.process:
            return debt.why
        missed = f'"{debt.terms.task.name}" did not succeed on it in this run, or no longer reaches this handler'
        why = objection_of_options(debt, self._options, time.time()) or f"{missed}; {wording.WITHOUT_ITS_TASK}"
        return f"a --check run delivers nothing, and a real one would keep it: {why}" if self._checking else why

    def closing_lines(self, tracing: bool) -> list[Line]:
        book, verbose, verdicts = self._book, self._terminal.verbose, self._verdicts
        owed = {
            debt: mask_secrets(self._why_still_owed(debt)) for debt in self._standing() if debt not in book.unrecorded
        }
        # The trace's lines have told of each handler that ran.
        shown = (debt for debt in verdicts.delivered if debt.in_doubt or not tracing)
        delivered = {d: d.why if d.in_doubt else f'owed since "{d.terms.task.name}" changed' for d in shown}
        lines = [*wording.debt_lines("delivered", delivered, verbose), *wording.debt_lines("owed", owed, verbose)]
        lines += wording.tally(verdicts.delivered, list(owed))
        tried = (debt for debt in owed if debt.process == book.process and debt not in verdicts.kept)
        if any(debt.state is not State.PARKED and self._options.replay != "never" for debt in tried) or any(
            debt in verdicts.spent and debt.state is not State.PARKED for debt in owed
        ):
            lines.append(wording.RUN_AGAIN)
        lines += wording.how_to_forget(list(owed), environment.scope_arguments())
        lines += wording.owed_elsewhere(self._elsewhere)
        if book.failure:
            lines.append(Line(f"THE LEDGER FAILED: {book.failure}", "error"))
            unrecorded = {debt: f"{debt.why}; run it by hand" for debt in book.unrecorded}
            lines += wording.debt_lines("unrecorded", unrecorded, True)
            unsettled = dict.fromkeys(book.unsettled, "the next run may deliver it needlessly")
            lines += wording.debt_lines("unsettled", unsettled, True)
        return lines

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._book.unrecorded)

    def take_back_replays(self) -> None:
        """Nothing would settle them, or hold them back behind a failed config test."""
        for order in self._batch.withdrawals() if self._batch else ():
            carry_out(required(self._follower.feed), order)
