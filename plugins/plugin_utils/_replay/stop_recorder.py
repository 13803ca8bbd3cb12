"""Writes down the task that each host stops at, for condition 2 of a later replay."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt
from .._ledger.evidence import Stop
from .._model import events
from .._model.records import Place, Step
from .matching import Names
from .recorder import Recorder
from .stops import PassedTasks


class StopRecorder:
    """A killed run has no time to write, so one pending debt of each host always carries the task that it is at."""

    def __init__(self, ledger: LedgerCache, names: Names, recorder: Recorder, passed: PassedTasks) -> None:
        self._ledger, self._names, self._recorder, self._passed = ledger, names, recorder, passed
        self._at: dict[str, Step] = {}
        self._carriers: dict[str, Debt] = {}
        self._rescued: dict[str, list[str]] = {}
        self._visits: Counter[tuple[str, Place]] = Counter()
        # These may still run an `always` section, which is not where they stopped.
        self._failed: set[str] = set()
        self._stopped: set[str] = set()

    def _stop_at(self, host: str, step: Step) -> Stop:
        rescued = self._rescued.get(host, []) if step.in_rescue else []
        return self._passed.stop_at(step)._replace(rescues=" ".join(rescued), nth=self._visits[host, step.place] or 1)

    def step_started(self, event: events.StepStarted) -> None:
        if not (event.step.in_handlers or event.host in self._failed):
            self._at[event.host] = event.step
            self._visits[event.host, event.step.place] += 1

    def flush_reached(self, host: str) -> None:
        """The host is past every task that stood between its changes and their handlers."""
        if host not in self._failed:
            self._at.pop(host, None)
            self._clear_position(host)

    def step_finished(self, event: events.StepFinished) -> None:
        result = event.result
        if result.rescued:
            earlier = self._rescued.get(event.host, []) if event.step.in_rescue else []
            cause = self._stop_at(event.host, event.step)
            self._rescued[event.host] = [*earlier, f"{cause.key}:{cause.nth}"]
        elif result.status in ("failed", "unreachable") and not result.ignored:
            self._failed.add(event.host)

    def write_position(self, host: str) -> None:
        """To be called before each commit for the host."""
        carrier = self._carriers.get(host)
        if carrier is None or not self._recorder.is_pending(carrier):
            self._clear_position(host)
            carrier = self._recorder.any_pending(host)
        if carrier and host in self._at:
            self._carriers[host], position = carrier, self._stop_at(host, self._at[host])
            if carrier.evidence.position != position:
                self._ledger.amend(carrier, replace(carrier.evidence, position=position))

    def _clear_position(self, host: str) -> None:
        if carrier := self._carriers.pop(host, None):
            self._ledger.amend(carrier, replace(carrier.evidence, position=None))

    def host_stopped(self, event: events.HostStopped, replayed: Collection[Debt], ready: Collection[Debt]) -> None:
        """A failed handler is not recorded as a stop, since it is owed itself. `ready` debts have had their task."""
        host, step = event.host, event.cause.step
        step = step or (self._at.get(host) if event.cause.kind == "interrupted" else None)
        if step is None or step.in_handlers:
            return
        self._stopped.add(host)
        stop = self._stop_at(host, step)
        for debt in self._ledger.standing.get(host, ()):
            unpassed = debt.evidence.failed_at
            if debt.process == self._ledger.process:
                # Ending the host on purpose says nothing against what an earlier flush has held.
                is_concerned = not step.meta or debt in self._recorder.lost
            else:
                unpassed = self._passed.unpassed(debt, has_stopped=True)
                # The host has got further than last time, but still not to the flush.
                is_concerned = debt in replayed or unpassed != debt.evidence.failed_at
            if is_concerned:
                self._ledger.amend(debt, replace(debt.evidence, failed_at=tuple(dict.fromkeys((*unpassed, stop)))))
        if any(debt in self._recorder.lost and not debt.in_doubt for debt in self._ledger.standing.get(host, ())):
            for debt in (each for each in self._ledger.old(host) if each in ready):
                runs = (*debt.evidence.lost_again_in, self._ledger.process)
                self._ledger.amend(debt, replace(debt.evidence, lost_again_in=runs))

    def close(self, is_real: bool) -> None:
        """A task that has passed stays passed, so that a delivery can follow this run."""
        for host in list(self._carriers):
            self._clear_position(host)
        for host in self._names.play.hosts if is_real else ():
            for debt in self._ledger.old(host) if host not in self._stopped else ():
                if (unpassed := self._passed.unpassed(debt)) != debt.evidence.failed_at:
                    self._ledger.amend(debt, replace(debt.evidence, failed_at=unpassed))
