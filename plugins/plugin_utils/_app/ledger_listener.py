"""The ledger's part in a run: hears its events, and says what is owed at the start and at the end."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from .._ansible import environment
from .._ansible.compat import mask_secrets, plain
from .._ansible.following.follower import Follower
from .._ansible.operator import operator_of_run
from .._ansible.steering.arming import carry_out
from .._ansible.steering.delivering import deliver_only
from .._features.deliver.plan import DeliveryPlan
from .._features.notify_hosts.requests import Asks
from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt, State
from .._ledger.location import choose_store, standing_debts
from .._ledger.sqlite import SqliteStore
from .._model import events
from .._model.errors import BelfryError, required
from .._model.options import Options
from .._model.text import Line
from .._output import debts as wording
from .._replay.context import Context
from .._replay.decision import BY_HAND, objection_of_options
from .._replay.fingerprinter import Fingerprinter
from .._replay.matching import Names
from .ledger_play import LedgerPlay


def _why_not_delivered(debt: Debt, delivery: DeliveryPlan) -> str:
    if not delivery.is_chosen(debt):
        return debt.why
    if debt.terms.unresolved and not debt.evidence.asked_by:
        return f'only "{debt.terms.task.name}" can tell which handler it is of; run the playbook'
    return f"the delivery did not come to this handler on this host; it was lost by {debt.terms.playbook}"


class LedgerListener:
    def __init__(self, options: Options, follower: Follower) -> None:
        self._options, self._follower, self._terminal = options, follower, follower.terminal
        self._checking, scope = bool(environment.argument("check")), environment.scope(options)
        store = choose_store(options, scope, migrates=not self._checking)
        self._ledger = LedgerCache(store, scope, self._terminal.error)
        self._hosts = follower.host_names
        self._ledger.read(self._hosts)
        self._elsewhere = [each for each in store.other_scopes(scope.name, self._hosts) if each[0] != scope.former]
        if isinstance(store, SqliteStore) and environment.is_awx_job():
            self._terminal.warn(wording.vanishing(store.name))
        self.has_begun = False
        self._batch: LedgerPlay | None = None
        self._playbook = ""
        operator = cache(lambda: operator_of_run(self._playbook))
        self._run = Context(self._ledger, options, cache(self._terminal.warn), operator, Asks(self._ledger))
        self._verdicts = self._run.verdicts
        if not self._checking:
            store.prune_history(scope.name, time.time() - options.keep_history)
        if request := environment.delivery_request():
            self._run.options = self._options = replace(options, replay="notifier")
            self._run.delivery = DeliveryPlan(request, standing_debts(store, scope))
            deliver_only(request, self._run.delivery.visits)

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._playbook, self._run.plays, self._verdicts.delivered = event.playbook, event.outlines, []
            if self._run.delivery:
                self._run.delivery.begin(event.outlines)
            self._announce()
        elif isinstance(event, events.PlayStarted):
            self.has_begun = True
            self._begin_play(event)
        elif isinstance(event, events.RunEnded):
            self._run.asks.close()
            self._ledger.commit(retry=True)
            self._ledger.store.end_run()
        elif self._batch:
            self._hear_in_play(event, self._batch)

    def _hear_in_play(self, event: events.Event, batch: LedgerPlay) -> None:
        batch.hear(event)
        if isinstance(event, events.StepAnnounced) and event.step.action.endswith("belfry.handlers.owed"):
            # Its worker opens the ledger, and must not inherit an open connection.
            self._ledger.store.close()
        elif isinstance(event, events.StepFinished) and event.step.action.endswith("belfry.handlers.owed"):
            self._ledger.read_again(list(self._ledger.standing))
        elif isinstance(event, events.Outcome) and event.cause and event.cause.kind == "spared":
            self._run.warn(f"the replay of `{event.handler.label}` has failed again on {event.host}, and stays owed")
        elif isinstance(event, events.PlayEnded):
            batch.close()
            self._batch = None

    def _begin_play(self, event: events.PlayStarted) -> None:
        play, ledger = event.play, self._ledger
        ledger.read_again(play.hosts)
        if ledger.failure and (play.outline.holds or self._run.delivery):
            raise BelfryError(ledger.failure)
        names, fingerprinter = Names(play, self._playbook, mask_secrets), Fingerprinter(play, ledger.store.salt, plain)
        tracker = required(self._follower.feed).tracker
        self._batch = LedgerPlay(self._run, tracker, names, fingerprinter, self._checking or play.check_mode)

    def _standing(self) -> Iterator[Debt]:
        return (debt for debts in self._ledger.standing.values() for debt in debts)

    def _announce(self) -> None:
        terminal = self._terminal
        if rows := wording.debt_lines("owed", {debt: debt.why for debt in self._standing()}, terminal.verbose):
            terminal.show([terminal.banner("HANDLERS OWED FROM EARLIER RUNS"), *rows])

    def _why_still_owed(self, debt: Debt) -> str:
        if debt in self._verdicts.would_deliver:
            return (
                f"a real {'delivery' if self._run.delivery else 'run'} would deliver it; a --check run delivers nothing"
            )
        if debt in self._verdicts.kept:
            return self._verdicts.kept[debt]
        if debt.state is State.PARKED:
            return f"{debt.why}, so it is not repeated; {BY_HAND}"
        if debt.process == self._ledger.process or (debt.state is State.HELD and not self._run.delivery):
            return debt.why
        if self._run.delivery:
            return _why_not_delivered(debt, self._run.delivery)
        missed = f'"{debt.terms.task.name}" did not succeed on it in this run, or no longer reaches this handler'
        missed += f"; {wording.WITHOUT_ITS_TASK}"
        if debt.evidence.asked_by:
            missed = f"no play of this run had this handler for {debt.host}; run one that has"
        why = objection_of_options(debt, self._options, time.time()) or missed
        return f"a --check run delivers nothing, and a real one would keep it: {why}" if self._checking else why

    def closing_lines(self, tracing: bool) -> list[Line]:
        ledger, verbose, verdicts = self._ledger, self._terminal.verbose, self._verdicts
        owed = {
            debt: mask_secrets(self._why_still_owed(debt)) for debt in self._standing() if debt not in ledger.unrecorded
        }
        # The trace's lines have told of each handler that ran.
        shown = (debt for debt in verdicts.delivered if debt.in_doubt or not tracing)
        delivered = {d: d.why if d.in_doubt else f'owed since "{d.terms.task.name}" changed' for d in shown}
        lines = [*wording.debt_lines("delivered", delivered, verbose), *wording.debt_lines("owed", owed, verbose)]
        lines += wording.overridden(verdicts.overridden, self._checking)
        lines += wording.tally(verdicts.delivered, list(owed))
        tried = (
            d for d in owed if d.process == ledger.process and d not in verdicts.kept and d.state is not State.HELD
        )
        if any(debt.state is not State.PARKED and self._options.replay != "never" for debt in tried) or any(
            debt in verdicts.spent and debt.state is not State.PARKED for debt in owed
        ):
            lines.append(wording.DELIVER_AGAIN if self._run.delivery else wording.RUN_AGAIN)
        if not self._run.delivery:
            lines += wording.how_to_release(list(owed), environment.scope_arguments())
        lines += wording.how_to_forget(list(owed), environment.scope_arguments())
        lines += wording.owed_elsewhere(self._elsewhere)
        if ledger.failure:
            lines.append(Line(f"THE LEDGER FAILED: {ledger.failure}", "error"))
            unrecorded = {debt: f"{debt.why}; run it by hand" for debt in ledger.unrecorded}
            lines += wording.debt_lines("unrecorded", unrecorded, True)
            unsettled = dict.fromkeys(ledger.unsettled, "the next run may deliver it needlessly")
            lines += wording.debt_lines("unsettled", unsettled, True)
        return lines

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._ledger.unrecorded)

    @property
    def has_fallen_short(self) -> bool:
        """Whether a hold went unrecorded, or a delivery has left one of its debts owed."""
        delivery = None if self._checking else self._run.delivery
        left = delivery is not None and any(map(delivery.is_chosen, self._standing()))
        return left or any(debt.state is State.HELD for debt in self._ledger.unrecorded)

    def take_back_replays(self) -> None:
        """Nothing would settle them, or hold them back behind a failed config test."""
        for order in self._batch.withdrawals() if self._batch else ():
            carry_out(required(self._follower.feed), order)
