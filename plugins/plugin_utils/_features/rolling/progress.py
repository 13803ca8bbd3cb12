"""Notes how far a host has come in a sequence, so that a later run finishes it, and with that host first."""

from dataclasses import replace

from ..._ledger.cache import LedgerCache
from ..._ledger.debt import Debt, State
from ..._model import events
from ..._model.records import Handler
from ..._replay.candidates import ReplayCandidates
from ..._replay.recorder import Recorder
from ..._replay.relations import relations_in
from ..hold.in_force import Holds


class Progress:
    def __init__(
        self, ledger: LedgerCache, recorder: Recorder, candidates: ReplayCandidates, holds: Holds, emit: events.Emit
    ) -> None:
        self._ledger, self._recorder, self._candidates, self._holds, self._emit = (
            ledger,
            recorder,
            candidates,
            holds,
            emit,
        )
        self._play = candidates.play
        self._inside: dict[str, list[Handler]] = {}
        self._told: dict[str, list[Handler]] = {}

    def _debts_of(self, host: str, handlers: list[Handler]) -> list[Debt]:
        old = (
            debt for debt in self._ledger.standing.get(host, ()) if {*handlers} & {*self._candidates.handlers_of(debt)}
        )
        return [*self._recorder.pending_for(host, handlers), *old]

    def member_started(self, host: str, handler: Handler) -> None:
        key = self._candidates.key_of(handler)
        for debt in self._recorder.pending_for(host, relations_in(self._play.table).sequence_of(handler)):
            if key not in debt.evidence.ran_with:
                self._ledger.amend(debt, replace(debt.evidence, ran_with=(*debt.evidence.ran_with, key)))

    def rolled(self, event: events.Rolled) -> None:
        if event.state == "begun":
            self._inside[event.host] = event.members
            self.keep_up(event.host)
        elif event.state == "done":
            self._mark(event.host, self._inside.pop(event.host), False)
            self._ledger.commit()

    def keep_up(self, host: str) -> None:
        """A member may notify another. The step's own commit stores the mark."""
        if host in self._inside:
            self._mark(host, self._inside[host], True)

    def _mark(self, host: str, members: list[Handler], half_done: bool) -> None:
        for debt in self._debts_of(host, members):
            if debt.evidence.half_done != half_done:
                self._ledger.amend(debt, replace(debt.evidence, half_done=half_done))

    def flush_near(self) -> None:
        """A host of another `serial` batch, or one that a delivery passes by, is out of service all the same."""
        indebted = (host for host, debts in self._ledger.standing.items() if debts)
        hosts = (host for host in indebted if host in self._play.outline.hosts or host in self._play.hosts)
        found = {host: handlers for host in hosts if (handlers := self._left_on(host))}
        if found != self._told:
            self._told = found
            self._emit(events.HalfDone(found))

    def _left_on(self, host: str) -> list[Handler]:
        """A hold that is in force is the operator's word that the others are to go on."""
        debts = (d for d in self._ledger.old(host) if d.evidence.half_done and d.state is not State.PARKED)
        return [h for debt in debts for h in self._candidates.handlers_of(debt) if not self._holds.is_held(host, h)]
