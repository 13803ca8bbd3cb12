"""Remembers the restarts of a play, and later looks at whether their units have stayed up."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..._model import events
from ..._model.declarations import USUAL_WATCH
from ..._model.effects import Unit
from ..._model.probes import Death, Route
from ..._model.records import Step
from ..._model.results import Cause
from .inquiries import Reply, death_of

# A rollout stops looking at a unit that has stayed up for this many seconds. Otherwise its probes would grow with the
# square of its hosts.
_PROVEN_AFTER = 300


class Request(NamedTuple):
    """One probe that belongs to no task. It reaches the host as `step` would or, with a `route`, as it did."""

    host: str
    step: Step
    route: Route | None
    arguments: dict[str, Any]


AskAll = Callable[[Sequence[Request]], list[Reply]]


class _Target(NamedTuple):
    unit: Unit
    step: Step
    route: Route


@dataclass(eq=False)
class _Restart:
    """One run of a handler on one host, with the units that it restarted or reloaded."""

    outcome: events.Outcome
    targets: list[_Target]
    is_in_a_rollout: bool
    was_seen_up: bool
    ended: float = field(default_factory=time.time)
    last_look: float = 0

    @property
    def is_proven(self) -> bool:
        return self.last_look - self.ended >= _PROVEN_AFTER


class Restarts:
    """For one play, through all its `serial` batches."""

    def __init__(self, ask_all: AskAll, emit: events.Emit) -> None:
        self._ask_all, self._emit = ask_all, emit
        self._by_host: dict[str, list[_Restart]] = defaultdict(list)

    def step_finished(self, event: events.StepFinished) -> None:
        """A unit that is stopped on purpose can end as `failed`, so it is no longer ours to judge."""
        if event.result.status == "unreachable":
            self._by_host.pop(event.host, None)
        self._forget(event.host, {act.unit.name for act in event.result.acts if act.verb == "stop"})

    def _forget(self, host: str, names: Collection[str]) -> None:
        for restart in self._by_host.get(host, ()) if names else ():
            restart.targets = [each for each in restart.targets if each.unit.name.removesuffix(".service") not in names]

    def handler_ran(self, outcome: events.Outcome, is_in_a_rollout: bool) -> None:
        targets = [_Target(unit, step, probe.route) for step, probe in outcome.probes for unit in probe.units]
        if targets:
            is_verified = all(probe.is_verified for _step, probe in outcome.probes if probe.units)
            self._by_host[outcome.host].append(_Restart(outcome, targets, is_in_a_rollout, is_verified))

    def look_at_play_end(self, hosts: Collection[str], is_paced: bool) -> None:
        """Looks once at each restart that has not been seen to work and, under `--serial`, at earlier batches."""
        earlier = self._on([host for host in self._by_host if host not in hosts]) if is_paced else []
        unseen = [each for each in self._on(hosts) if not each.was_seen_up]
        self._look([*unseen, *(each for each in earlier if not each.is_proven)])
        for host in () if is_paced else self._by_host.keys() & hosts:
            self._by_host[host] = [each for each in self._by_host[host] if each.is_in_a_rollout]

    def look_before_batch(self, members: Collection[Step]) -> Cause | None:
        """Why the rollout must halt, if the unit of an earlier batch has died since."""
        places = {member.place for member in members}

        def is_due(restart: _Restart) -> bool:
            steps = (restart.outcome.handler, *(each.step for each in restart.outcome.notifications))
            is_of_it = restart.is_in_a_rollout and any(step.place in places for step in steps)
            return is_of_it and not restart.is_proven

        dead = self._look([each for each in self._on(self._by_host) if is_due(each)])
        return Cause("earlier_died", dead[0].handler, dead[0].host) if dead else None

    def _on(self, hosts: Iterable[str]) -> list[_Restart]:
        return [each for host in hosts for each in self._by_host.get(host, ())]

    def _look(self, restarts: list[_Restart]) -> list[events.Outcome]:
        """Emits and returns an outcome for each that has died."""
        groups: dict[tuple[str, Route, str], list[tuple[_Restart, _Target]]] = defaultdict(list)
        for restart in restarts:
            for target in restart.targets:
                groups[restart.outcome.host, target.route, target.unit.context].append((restart, target))
        requests = []
        for (host, route, context), group in groups.items():
            names = list(dict.fromkeys(target.unit.name for _restart, target in group))
            min_age = 0 if all(restart.was_seen_up for restart, _target in group) else USUAL_WATCH
            arguments = {"units": names, "scope": context or "system", "min_age": min_age}
            requests.append(Request(host, group[0][1].step, route, arguments))
        deaths: dict[_Restart, Death] = {}
        for group, reply in zip(groups.values(), self._ask_all(requests), strict=True):
            for restart, target in group:
                restart.was_seen_up, restart.last_look = True, time.time()
                restarted = restart.ended + reply.offset.latest if reply.offset else None
                if death := death_of(reply.answer, target.unit, restarted, _is_secret(restart)):
                    deaths.setdefault(restart, death)
        return [self._report(restart, death) for restart, death in deaths.items()]

    def _report(self, restart: _Restart, death: Death) -> events.Outcome:
        self._by_host[restart.outcome.host].remove(restart)
        self._emit(died := replace(restart.outcome, status="died", death=death, flush=None, began=None, duration=None))
        return died


def _is_secret(restart: _Restart) -> bool:
    return restart.outcome.handler.no_log or any(each.step.no_log for each in restart.targets)
