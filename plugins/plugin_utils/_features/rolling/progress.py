"""Notes how far a host has come in a sequence, so that a later run finishes it, and with that host first."""

from collections.abc import Iterable
from dataclasses import replace

from ..._ledger.debt import Debt, State
from ..._ledger.other_runs import current_debts
from ..._model import events
from ..._model.orders import EnterRollout
from ..._model.reasons import reason
from ..._model.records import Handler
from ..._replay.parts import PlayParts
from ..._replay.relations import relations_in
from .claims import Claims
from .units import is_set_off_by


class Progress:
    def __init__(self, parts: PlayParts, claims: Claims) -> None:
        self._ledger, self._recorder, self._candidates = parts.run.ledger, parts.recorder, parts.candidates
        self._holds, self._emit, self._play = parts.holds, parts.tracker.emit, parts.candidates.play
        self._claims, self._is_checking = claims, parts.is_checking
        # By host that is inside a rollout: its members with what they have notified, and the keys of those begun.
        self._inside: dict[str, list[Handler]] = {}
        self._begun: dict[str, list[str]] = {}
        # By such a host, the debts of the handler that it began last.
        self._last_begun: dict[str, list[Debt]] = {}
        # The half done hosts that the gates have last been told of.
        self._told: dict[str, list[Handler]] = {}

    def hear(self, event: events.Event) -> None:
        match event:
            case events.StepStarted(run=run) if run and run.handler is event.step:
                self._handler_started(event.host, run.handler)
            case events.Notified():
                self._notified(event)
            case events.FlushNear():
                self._flush_near()
            case events.Rolled():
                self._rolled(event)
                self._claims.rolled(event)
            case EnterRollout() if not self._is_checking:
                self._enter(event)
            case events.PlayClosing() if not self._is_checking:
                self._keep_unfinished_hosts()

    def _debts_of(self, host: str, handlers: list[Handler]) -> list[Debt]:
        old = (
            debt for debt in self._ledger.standing.get(host, ()) if {*handlers} & {*self._candidates.handlers_of(debt)}
        )
        return [*self._recorder.pending_for(host, handlers), *old]

    def _handler_started(self, host: str, handler: Handler) -> None:
        if handler.declared.sequence:
            debts = self._recorder.pending_for(host, relations_in(self._play.table).sequence_of(handler))
            self._note_begun(debts, [self._candidates.key_of(handler)])
        if handler in self._inside.get(host, ()):
            self._begun[host].append(self._candidates.key_of(handler))
            self._mark_inside(host, but=handler)
            self._last_begun[host] = self._debts_of(host, [handler]) or self._last_begun.get(host, [])

    def _keep_unfinished_hosts(self) -> None:
        """A host that `end_host` took out in its last handler owes nothing, so the next run would not wait for it."""
        for host in (each for each, members in self._inside.items() if not self._debts_of(each, members)):
            for debt in self._last_begun.get(host, ()):
                evidence = replace(debt.evidence, handler_cut_off=False)
                owed = self._ledger.add(host, debt.terms, evidence, State.PENDING)
                self._ledger.give_up(owed, "lost", reason("left_its_rollout"))
        self._ledger.commit()

    def _note_begun(self, debts: list[Debt], keys: list[str]) -> None:
        for debt in debts:
            if (ran_with := tuple(dict.fromkeys((*debt.evidence.ran_with, *keys)))) != debt.evidence.ran_with:
                self._ledger.amend(debt, replace(debt.evidence, ran_with=ran_with))

    def _rolled(self, event: events.Rolled) -> None:
        if event.state == "begun":
            self._inside[event.host], self._begun[event.host] = list(event.members), []
            self._mark_inside(event.host)
        elif event.state == "done":
            self._mark(event.host, self._inside.pop(event.host), False)
            self._ledger.commit()

    def _notified(self, event: events.Notified) -> None:
        """The step's own commit stores the marks."""
        if inside := self._inside.get(event.host):
            if is_set_off_by([event.notification], inside):
                inside += [match.handler for match in event.matches if match.handler not in inside]
            self._mark_inside(event.host)

    def _mark_inside(self, host: str, but: Handler | None = None) -> None:
        self._mark(host, self._inside[host], True)
        # Each member of a `belfry_rollout` is replayed by itself.
        repeating = [each for each in self._inside[host] if not each.declared.rollout and each is not but]
        self._note_begun(self._recorder.pending_for(host, repeating), self._begun[host])

    def _mark(self, host: str, members: list[Handler], half_done: bool) -> None:
        for debt in self._debts_of(host, members):
            if debt.evidence.half_done != half_done:
                self._ledger.amend(debt, replace(debt.evidence, half_done=half_done))

    def _enter(self, order: EnterRollout) -> None:
        order.refusal = self._claims.enter(order.name, [self._candidates.key_of(each) for each in order.members])
        if not order.refusal:
            # Since this play began, another run may have finished a host, or left one half done.
            self._ledger.commit()
            debts = current_debts(self._ledger.store, self._ledger.scope, self._hosts)[0]
            self._emit(events.HalfDone(self._half_done(debts)))

    def _flush_near(self) -> None:
        found = self._half_done(debt for debts in self._ledger.standing.values() for debt in debts)
        if found != self._told:
            self._told = found
            self._emit(events.HalfDone(found))

    @property
    def _hosts(self) -> set[str]:
        """A host of another `serial` batch, or one that a delivery passes by, is out of service all the same."""
        return {*self._play.outline.hosts, *self._play.hosts}

    def _half_done(self, debts: Iterable[Debt]) -> dict[str, list[Handler]]:
        """A hold that is in force is the operator's word that the others are to go on."""
        found: dict[str, list[Handler]] = {}
        left = [d for d in debts if d.evidence.half_done and d.process != self._ledger.process]
        hosts = self._hosts if left else ()
        for debt in (each for each in left if each.host in hosts and each.state is not State.PARKED):
            if owed := [h for h in self._candidates.handlers_of(debt) if not self._holds.is_held(debt.host, h)]:
                found.setdefault(debt.host, []).extend((*owed, *self._candidates.begun_with(debt)))
        return found
