"""Keeps the debt of a restart whose unit did not stay up, and notices when that unit is up again.

If the unit was found dead later, the handler and all behind it have run. Its debt is `DIED`, and is simply settled.
If it was verified at once, the handler has failed, so an undrain may still wait behind it. Its debt is marked
`is_down`, and once the unit is up it is replayed like any other, with the restart left out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._ledger.debt import Debt, State
from ..._model import events
from ..._model.causes import reason_of
from ..._model.declarations import USUAL_WATCH
from ..._model.effects import Unit
from ..._model.reasons import reason
from ..._model.records import Handler
from ..._replay.parts import PlayParts
from .inquiries import scope_of
from .restarts import AskAll, Request
from .verdicts import needs_no_restart


class Deaths:
    """For one batch of a play."""

    def __init__(self, parts: PlayParts, earlier_batch: Deaths | None) -> None:
        self._parts, self._ledger, self._candidates = parts, parts.run.ledger, parts.candidates
        # By host and the start of a handler's run, the debts that it has paid. They are owed again if its unit dies.
        # A rollout also looks at the hosts of earlier `serial` batches.
        self._paid: dict[tuple[str, int], list[Debt]] = earlier_batch._paid if earlier_batch else {}
        # Of the debts that were `is_down`: those that have been asked about, and those whose units are up again.
        self._asked: set[Debt] = set()
        self.recovered: set[Debt] = set()

    def handler_ended(self, outcome: events.Outcome, debts: list[Debt]) -> None:
        if outcome.status == "died":
            self._owe_again(outcome)
        elif outcome.death:
            # No ordinary run replays a debt that is held or parked anyway.
            for debt in (each for each in debts if each.state not in (State.HELD, State.PARKED, State.DIED)):
                if debt in self._ledger.standing[outcome.host]:
                    self._ledger.amend(debt, replace(debt.evidence, is_down=True, units=_units_of(outcome)))
        elif outcome.has_run and outcome.probes:
            self._paid[outcome.host, outcome.started] = debts

    def _owe_again(self, died: events.Outcome) -> None:
        why = self._candidates.names.masked(reason_of(died))
        for debt in {each.terms: each for each in self._paid.get((died.host, died.started), ())}.values():
            # In a rollout it stays half done, so that a rerun does not go on to the other hosts.
            evidence = replace(debt.evidence, failed_at=(), position=None, handler_cut_off=False)
            evidence = replace(evidence, is_down=False, units=_units_of(died))
            if debt.is_on_demand:
                fingerprint = self._candidates.fingerprinter.fingerprint(died.handler, died.host)
                evidence = replace(evidence, fingerprint=fingerprint)
            self._ledger.give_up(self._ledger.add(died.host, debt.terms, evidence, State.DIED), reason=why)

    def has_any(self, hosts: Iterable[str]) -> bool:
        return any(debt.state is State.DIED or debt.evidence.is_down for h in hosts for debt in self._ledger.old(h))

    def look_after_task(self, event: events.StepFinished, ask_all: AskAll) -> None:
        """Asks when a debt's turn comes, and again after a task that may have started its unit."""
        if event.step.in_handlers or event.result.status != "ok":
            return
        ready = self._candidates.readiness.turns.get(event.host, ())
        debts = [each for each in self._ledger.old(event.host) if each.evidence.is_down and each in ready]
        debts = [each for each in debts if each not in self._asked or event.result.acts]
        self._asked.update(debts)
        for debt in self._up_again(debts, ask_all):
            self.recovered.add(debt)
            self._ledger.amend(debt, replace(debt.evidence, is_down=False))
        if self.recovered.intersection(debts):
            self._parts.scheduler.debts_changed(event)

    def look_at_play_end(self, ask_all: AskAll) -> None:
        hosts = {*self._candidates.play.hosts} - {*self._candidates.play.removed}
        debts = [debt for host in hosts for debt in self._ledger.old(host) if debt.state is State.DIED]
        for debt in self._up_again(debts, ask_all):
            self._parts.run.verdicts.not_needed[debt] = reason("up_again")
            self._parts.settler.settle_without_a_replay(debt.host, [debt])

    def _up_again(self, debts: list[Debt], ask_all: AskAll) -> Iterator[Debt]:
        """Each is claimed. A host is reached as the debt's handler in this play would reach it."""
        groups: dict[tuple[str, Handler], list[Debt]] = defaultdict(list)
        for debt in debts:
            if len({unit.context for unit in debt.evidence.units}) == 1 and not debt.is_in_use:
                handlers = [h for h in self._candidates.handlers_of(debt) if self._parts.settler.is_paid_by(debt, h)]
                if handlers:
                    groups[debt.host, handlers[0]].append(debt)
        requests = [Request(host, handler, None, _arguments(group)) for (host, handler), group in groups.items()]
        for group, reply in zip(groups.values(), ask_all(requests) if requests else (), strict=True):
            for debt in group:
                names = [unit.name for unit in debt.evidence.units]
                if needs_no_restart(reply.answer, names, debt.evidence.paths) and self._ledger.claim([debt]):
                    yield debt


def _units_of(outcome: events.Outcome) -> tuple[Unit, ...]:
    """Empty if they must not be stored, or if a step of an include has reached them on another host."""
    is_direct = all(step is outcome.handler or not probe.route.delegate_to for step, probe in outcome.probes)
    is_secret = outcome.handler.no_log or any(step.no_log for step, _probe in outcome.probes)
    return tuple(unit for _step, probe in outcome.probes for unit in probe.units if is_direct and not is_secret)


def _arguments(debts: list[Debt]) -> dict[str, object]:
    units = [unit for debt in debts for unit in debt.evidence.units]
    paths = sorted({path for debt in debts for path in debt.evidence.paths})
    # A task of this run may just have started the unit, which has yet to show that it stays up.
    return {"units": sorted({u.name for u in units}), "scope": scope_of(units), "paths": paths, "min_age": USUAL_WATCH}
