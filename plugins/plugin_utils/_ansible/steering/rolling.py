"""`belfry_serial`: lets hosts into a rolling sequence batch by batch, and halts if one does not finish it.

A host is at the gate when its next handler rolls. It is inside from then until its flush has no handler left that is
of that sequence, or that one of those has notified.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..._features.ordering.agenda import Agenda
from ..._features.rolling.batches import Rollout
from ..._features.rolling.obstacles import Obstacle, chained_obstacle, obstacles_of
from ..._features.rolling.units import Unit, is_set_off_by, units_in
from ..._model.events import Outcome, Rolled, RolloutHalted, StepFinished
from ..._model.orders import EnterRollout
from ..._model.records import Handler, Step
from ..._model.results import Cause
from ..compat import name_of
from ..following.followed_play import FollowedPlay
from ..following.results import runs_once
from .sizes import take_away

# A host with its next state and task.
Head = tuple[Any, Any, Any]
# By the play's uid, why its rollouts have halted. That holds for its later `serial` batches too.
_HALTED: dict[str, Cause] = {}


class _Stay(NamedTuple):
    unit: Unit
    rollout: Rollout
    batch: int


class Rolling:
    def __init__(
        self, followed: FollowedPlay, order: str, agendas: dict[str, Agenda], is_rescued: Callable[[str], bool]
    ) -> None:
        self._followed, self._play, self._tracker = followed, followed.play, followed.tracker
        self._order, self._agendas, self._is_rescued = order, agendas, is_rescued
        self._rollouts: dict[object, Rollout] = {}
        self._inside: dict[str, _Stay] = {}
        self._at_gate: set[str] = set()
        self._failed: dict[str, Unit] = {}
        # The hosts that have left a rollout early, with no failure that core knows of.
        self._unfinished: list[str] = []
        # By host that is inside, a handler of its turn that a hold has kept back.
        self._held: dict[str, Handler] = {}
        # By a unit's key, the ledger's answer: why this run must stay out, or None.
        self._refusals: dict[object, Cause | None] = {}
        # The hosts that have been through a gate, or were turned away at one.
        self._met: set[str] = set()
        self._hidden: list[tuple[Any, Any]] = []
        self.half_done: dict[str, list[Handler]] = {}
        # Set while one of those hosts is not resuming.
        self._waits_for: Cause | None = None
        # What an include has revealed too late to refuse the play for it.
        self.obstacle: Obstacle | None = None

    @property
    def units(self) -> dict[Handler, Unit]:
        return units_in(self._play.table)

    @property
    def culprit(self) -> str | None:
        """A host that has left a rollout unfinished, and that no `rescue` has saved."""
        return next(filter(self._is_out, self._failed), None) or next(iter(self._unfinished), None)

    def _is_out(self, host: str) -> bool:
        return host in self._play.removed and not self._is_rescued(host)

    def stops(self, host: str) -> bool:
        """Whether the play is over for the host. Under `free`, one that is still at its tasks finishes them first."""
        return bool(self.obstacle or self.culprit) and (self._play.lockstep or host in self._met)

    def batch_of(self, host: str) -> list[str] | None:
        stay = self._inside.get(host)
        return stay and [name for name in self._play.hosts if name in stay.rollout.inside]

    def _unit_of(self, task: Any) -> Unit | None:
        return self.units.get(self._play.step(task)) if task is not None and not task.implicit else None  # type: ignore[call-overload]

    def _rollout(self, unit: Unit) -> Rollout:
        if unit.key not in self._rollouts:
            self._rollouts[unit.key] = Rollout(unit.sizes)
        return self._rollouts[unit.key]

    def _tell(self, host: str, unit: Unit, state: Any, **more: Any) -> None:
        self._followed.emit(Rolled(host, self._rollout(unit).number, unit.name, state, unit.members, **more))

    def _join(self, host: str, unit: Unit) -> None:
        if host not in self._rollout(unit).hosts:
            self._rollout(unit).hosts.add(host)
            self._tell(host, unit, "waiting")

    def _admit(self, host: str, unit: Unit) -> bool:
        rollout = self._rollout(unit)
        rollout.sizes = unit.sizes or rollout.sizes
        if admitted := rollout.admit(host):
            self._inside[host] = _Stay(unit, rollout, rollout.batch)
            self._met.add(host)
            self._tell(host, unit, "begun", batch=rollout.batch)
        return admitted

    def _leave(self, host: str, state: str, **more: Any) -> None:
        stay = self._inside.pop(host)
        stay.rollout.inside.remove(host)
        self._held.pop(host, None)
        # A host that has left early stays on record as begun.
        if state != "begun":
            self._tell(host, stay.unit, state, batch=stay.batch, **more)

    def _is_of(self, handler: Handler, unit: Unit) -> bool:
        return handler in self.units and self.units[handler].key == unit.key

    def _is_part(self, host: str, handler: Handler, unit: Unit) -> bool:
        """Whether this pending handler is a member, or was notified by one."""
        return self._is_of(handler, unit) or is_set_off_by(self._tracker.host(host).due[handler], unit.members)

    def _has_ahead(self, host: str, unit: Unit, through_chains: bool = True) -> bool:
        """Whether the rest of the host's flush may come to the unit, or to what that has notified."""
        agenda = self._agendas.get(host)
        pending = agenda.candidates(self._tracker.host(host).due) if agenda else ()
        waiting = [each for each in pending if self._play.is_armed(each, host)]
        chains = self._play.table.with_chains(waiting) if through_chains else ()
        return any(self._is_part(host, h, unit) for h in waiting) or any(self._is_of(h, unit) for h in chains)

    def _see_if_done(self, host: str, task: Any) -> bool:
        """False if the host has left unfinished, which halts the rollout."""
        unit, upcoming, log = self._inside[host].unit, self._unit_of(task), self._tracker.host(host)
        is_a_member = upcoming is not None and upcoming.key == unit.key
        if task is not None and (log.run or is_a_member or self._has_ahead(host, unit, self._order != "defined")):
            return True
        if step := self._cut_short_at(host, unit):
            self._halt_at(host, step)
            return False
        self._leave(host, "done")
        self.half_done[host] = [each for each in self.half_done.get(host, ()) if not self._is_of(each, unit)]
        if self._waits_for and not any(map(self.units.get, self.half_done.get(self._waits_for.host or "", ()))):
            self._waits_for = None
        return True

    def _cut_short_at(self, host: str, unit: Unit) -> Step | None:
        """For a host with nothing more to run in the rollout: the step that shows it to be unfinished, if any."""
        log = self._tracker.host(host)
        # A `refresh_inventory` makes core forget the hosts that are still waiting.
        refreshes = (c for each in self._tracker.hosts for h, c in each.problems.dropped.items() if h in unit.members)
        causes = (log.problems.stop, self._tracker.ending.ended, next(refreshes, None))
        if ending := next((cause.step for cause in causes if cause and cause.kind in ("ended", "refreshed")), None):
            return ending
        left = (each for each in log.due if self._is_part(host, each, unit))
        return log.run.handler if log.run else self._held.get(host) or next(left, None)

    def _halt_at(self, host: str, step: Step) -> None:
        unit, is_aborted = self._inside[host].unit, self.culprit is not None
        self._leave(host, "begun")
        cause = _HALTED.setdefault(self._play.outline.uid, Cause("left_unfinished", step, host))
        # Another host's failure may have taken this one out of the play, and has then halted the rollout.
        if not is_aborted:
            self._unfinished.append(host)
            self._halt(unit, cause, fails_the_run=True)

    def close(self) -> None:
        """Core has ended the play, perhaps with no further look at the hosts that were inside."""
        self._followed.catch_up()
        for host in list(self._inside):
            self._see_if_done(host, None)

    def note_outcome(self, outcome: Outcome) -> None:
        stay = self._inside.get(outcome.host)
        if stay and outcome.status == "held" and is_set_off_by(outcome.notifications, stay.unit.members):
            self._held[outcome.host] = outcome.handler

    def flush_begins(self) -> None:
        """Under `linear` a finished rollout gives up its claim, so each flush asks the ledger again."""
        if self._play.lockstep:
            self._refusals.clear()

    def _refusal_of(self, unit: Unit) -> Cause | None:
        if unit.key not in self._refusals:
            self._followed.emit(order := EnterRollout(unit.name, unit.members))
            self._refusals[unit.key] = order.refusal
            if order.refusal:
                self._halt(unit, order.refusal, fails_the_run=True)
        return self._refusals[unit.key]

    def must_wait(self, host: str, handler: Handler) -> bool:
        """A host is in one rollout at a time, or two hosts could wait for each other."""
        stay = self._inside.get(host)
        is_of_another = stay and handler in self.units and not self._is_of(handler, stay.unit)
        if not (stay and is_of_another) or self._is_part(host, handler, stay.unit):
            return False
        return self._has_ahead(host, stay.unit)

    def _is_half_done(self, host: str, unit: Unit) -> bool:
        return any(self._is_of(each, unit) for each in self.half_done.get(host, ()))

    def turns_away(self, host: str, handler: Handler) -> bool:
        """The handler is the host's next. If it must not run, this takes it and the rest of its sequence away."""
        unit, stay = self.units.get(handler), self._inside.get(host)
        if unit is None or (stay and stay.unit.key == unit.key):
            return False
        obstacle = next(obstacles_of(unit, self._play.table, self._order), None)
        if stay and is_set_off_by(self._tracker.host(host).due[handler], stay.unit.members):
            obstacle = obstacle or chained_obstacle(stay.unit, handler)
        if obstacle:
            self.obstacle = obstacle
            cause: Cause | None = Cause("cannot_roll", obstacle.mentions[0].step)
        elif host in self._failed and not self._is_out(host):
            # Its `rescue` has notified the sequence anew.
            return False
        else:
            cause = _HALTED.get(self._play.outline.uid) or self._refusal_of(unit)
            cause = cause or (None if self._is_half_done(host, unit) else self._waits_for)
        if cause:
            self._join(host, unit)
            self._take_away(host, unit, cause)
        return cause is not None

    def _take_away(self, host: str, unit: Unit, cause: Cause) -> None:
        self._met.add(host)
        take_away(self._followed, host, unit.members, cause)

    def _halt(self, unit: Unit, cause: Cause, fails_the_run: bool) -> None:
        self._followed.emit(RolloutHalted(self._rollout(unit).number, unit.name, cause, fails_the_run))

    def step_finished(self, event: StepFinished) -> None:
        host, result = event.host, event.result
        has_failed = result.status == "failed" and (result.spared or not result.ignored)
        if host not in self._inside or not (has_failed or result.status == "unreachable"):
            return
        unit = self._inside[host].unit
        self._leave(host, "failed", step=event.step)
        if result.ignored and not has_failed:
            self._unfinished.append(host)
            self._take_away(host, unit, Cause("unreachable", event.step))
        else:
            self._failed[host] = unit
        if has_failed and not result.spared:
            # After a rescue, core would go on with the sequence at the next flush.
            self._take_away(host, unit, Cause("handler_failed", event.step))
        cause = _HALTED.setdefault(self._play.outline.uid, Cause("rollout_halted", event.step, host))
        self._halt(unit, cause, result.ignored or result.spared)

    def _halt_for(self, unit: Unit, absent: Iterable[str]) -> bool:
        """A host that an earlier run has left inside is still out of service, so no other may follow it."""
        host = next(iter(absent), None)
        if halts := host is not None and self._waits_for is None:
            self._waits_for = Cause("left_half_done", None, host)
            self._halt(unit, self._waits_for, fails_the_run=True)
        return halts

    def lockstep(self, heads: list[Head], first: Callable[[list[Head]], Any]) -> list[Head] | None:
        """Of the hosts whose next task is a handler, those that may go on. None asks for a fresh look at them all."""
        upcoming = {name_of(host): task for host, _state, task in heads}
        finished = [self._see_if_done(name, upcoming.get(name)) for name in list(self._inside)]
        if not all(finished):
            return None
        if self._inside:
            return [head for head in heads if head[0].name in self._inside]
        gates: dict[Unit | None, list[Head]] = defaultdict(list)
        for head in heads:
            gates[self._unit_of(head[2])].append(head)
        self._rollouts = {u.key: self._rollouts[u.key] for u in gates if u and u.key in self._rollouts}
        unit = next((each for each in gates if each and each.key in self._rollouts), None)
        if unit is None:
            unit = self._unit_of(first(heads)) if heads else None
            # Under another order than core's, a host may have something else to do first.
            behind = [head for head in gates[None] if unit is None or self._has_ahead(head[0].name, unit)]
            if unit is None or behind:
                return behind
        names = [name_of(host) for host, _state, _task in gates[unit]]
        for name in names:
            self._join(name, unit)
        resuming = [name for name in self.half_done if self._is_half_done(name, unit)]
        if set(names) - set(resuming) and self._halt_for(unit, (name for name in resuming if name not in names)):
            return None
        for name in sorted(names, key=lambda name: name not in resuming):
            if not self._admit(name, unit):
                break
        return [head for head in heads if head[0].name in self._inside]

    def hide_waiting(self, task: Any) -> None:
        """Core takes a `run_once` handler away from every host, but the later batches are to have their own."""
        if self._inside and runs_once(task):
            self._hidden = [(task, host) for host in task.notified_hosts if host.name not in self._inside]
            for _task, host in self._hidden:
                task.remove_host(host)

    def show_waiting(self) -> None:
        while self._hidden:
            task, host = self._hidden.pop()
            task.notify_host(host)

    def lets_pass(
        self, host: str, task: Any, peek: Callable[[str], Any], is_busy: Callable[[str], bool]
    ) -> bool | None:
        """Under `free`: whether the host may begin its next task now. None asks for a fresh look at it."""
        self._at_gate.discard(host)
        if host in self._inside and not self._see_if_done(host, task):
            return None
        if host in self._inside or (unit := self._unit_of(task)) is None:
            return True
        rollout = self._rollout(unit)
        if host not in rollout.hosts:
            for log in self._tracker.hosts:
                if log.name not in self._play.removed and any(log.awaits(m, self._play.table) for m in unit.members):
                    self._join(log.name, unit)
            self._join(host, unit)
        # Core ends the play once no host has a task, so the one that waits must see for itself who has finished.
        for other in [each for each in rollout.inside if not is_busy(each)]:
            if not self._see_if_done(other, peek(other)):
                return None
        self._at_gate.add(host)
        resuming = [name for name in self.half_done if self._is_half_done(name, unit) and name not in self._inside]
        if resuming and host not in resuming:
            present = (name for name in resuming if name in self._play.hosts and name not in self._play.removed)
            if any(is_busy(name) or self._is_coming(peek(name), name, unit) for name in present):
                return False
            if self._halt_for(unit, resuming):
                return None
        return self._admit(host, unit)

    def _is_coming(self, task: Any, host: str, unit: Unit) -> bool:
        upcoming = self._unit_of(task)
        return task is not None and (upcoming is None or upcoming.key == unit.key or host not in self._at_gate)
