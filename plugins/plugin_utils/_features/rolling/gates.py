"""`belfry_serial`: lets hosts into a rolling sequence batch by batch, and halts if a host does not finish it.

A host is at the gate when its next handler rolls. It is inside from then until its flush has no handler left that is
of that sequence, or that one of those has notified.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from ..._model.events import Event, HalfDone, Outcome, Rolled, RolloutHalted, StepFinished
from ..._model.orders import EnterRollout, NextBatch
from ..._model.records import Handler, Step
from ..._model.results import Cause
from ..._model.steering import SteerablePlay
from ..._model.tracker import Tracker
from .batches import Rollout
from .obstacles import Obstacle, chained_obstacle, obstacles_of
from .sizes import withhold_unit
from .units import Unit, is_set_off_by, units_in

# By host, its next step.
NextSteps = dict[str, Step]
# By the play's uid, why its rollouts have halted. That holds for its later `serial` batches too.
_HALTED: dict[str, Cause] = {}


class _Turn(NamedTuple):
    unit: Unit
    rollout: Rollout
    batch: int


class RolloutGates:
    """For one batch of a play. `remaining` gives the handlers that a host's present flush may still run."""

    def __init__(
        self,
        play: SteerablePlay,
        tracker: Tracker,
        order: str,
        remaining: Callable[[str], list[Handler]],
        is_rescued: Callable[[str], bool],
    ) -> None:
        self._play, self._tracker, self._order = play, tracker, order
        self._remaining, self._is_rescued = remaining, is_rescued
        self._rollouts: dict[object, Rollout] = {}
        self._inside: dict[str, _Turn] = {}
        self._at_gate: set[str] = set()
        self._failed: dict[str, Unit] = {}
        # The hosts that have left a rollout early, with no failure that core knows of.
        self._unfinished: list[str] = []
        # By host that is inside, a handler of its turn that a hold has kept back.
        self._held: dict[str, Handler] = {}
        # By a unit's key, the ledger's answer: why this run must stay out, or None.
        self._refusals: dict[object, Cause | None] = {}
        # The hosts that have been through a gate, or were turned away at one.
        self._reached_gate: set[str] = set()
        # By host, the handlers of a rollout that an earlier run has left it inside.
        self._half_done: dict[str, list[Handler]] = {}
        # Set while such a host is not in this flush, so that no other host may start.
        self._waits_for: Cause | None = None
        # What an include has revealed too late to refuse the play for it.
        self.obstacle: Obstacle | None = None

    @property
    def units(self) -> dict[Handler, Unit]:
        return units_in(self._play.table)

    @property
    def inside(self) -> Collection[str]:
        return self._inside.keys()

    @property
    def halted_at(self) -> str | None:
        """A host that has left a rollout unfinished, and that no `rescue` has saved."""
        return next(filter(self._is_out, self._failed), None) or next(iter(self._unfinished), None)

    def _is_out(self, host: str) -> bool:
        return host in self._play.removed and not self._is_rescued(host)

    def stops(self, host: str) -> bool:
        """Whether the play is over for the host. Under `free`, one that is still at its tasks finishes them first."""
        return bool(self.obstacle or self.halted_at) and (self._play.lockstep or host in self._reached_gate)

    def batch_of(self, host: str) -> list[str] | None:
        turn = self._inside.get(host)
        return turn and [name for name in self._play.hosts if name in turn.rollout.inside]

    def with_whole_units(self, handlers: Collection[Handler]) -> set[Handler]:
        return {*handlers, *(member for each in handlers if each in self.units for member in self.units[each].members)}

    def _unit_of(self, step: Step | None) -> Unit | None:
        return self.units.get(step) if isinstance(step, Handler) else None

    def _rollout(self, unit: Unit) -> Rollout:
        if unit.key not in self._rollouts:
            self._rollouts[unit.key] = Rollout(unit.sizes)
        return self._rollouts[unit.key]

    def _report(self, host: str, unit: Unit, state: Any, **more: Any) -> None:
        self._tracker.emit(Rolled(host, self._rollout(unit).number, unit.name, state, unit.members, **more))

    def _join(self, host: str, unit: Unit) -> None:
        if host not in self._rollout(unit).hosts:
            self._rollout(unit).hosts.add(host)
            self._report(host, unit, "waiting")

    def _admit(self, host: str, unit: Unit) -> bool:
        rollout = self._rollout(unit)
        rollout.sizes = unit.sizes or rollout.sizes
        if admitted := rollout.admit(host):
            self._inside[host] = _Turn(unit, rollout, rollout.batch)
            self._reached_gate.add(host)
            self._report(host, unit, "begun", batch=rollout.batch)
        return admitted

    def _leave(self, host: str, state: str, **more: Any) -> None:
        turn = self._inside.pop(host)
        turn.rollout.inside.remove(host)
        self._held.pop(host, None)
        # A host that has left early gets no event, so the ledger keeps it as half done.
        if state != "begun":
            self._report(host, turn.unit, state, batch=turn.batch, **more)

    def _is_of(self, handler: Handler, unit: Unit) -> bool:
        return handler in self.units and self.units[handler].key == unit.key

    def _is_part(self, host: str, handler: Handler, unit: Unit) -> bool:
        """Whether this pending handler is a member, or was notified by one."""
        return self._is_of(handler, unit) or is_set_off_by(self._tracker.host(host).due[handler], unit.members)

    def _has_ahead(self, host: str, unit: Unit, through_chains: bool = True) -> bool:
        """Whether the rest of the host's flush may come to the unit, or to what that has notified."""
        waiting = self._remaining(host)
        chains = self._play.table.with_chains(waiting) if through_chains else ()
        return any(self._is_part(host, h, unit) for h in waiting) or any(self._is_of(h, unit) for h in chains)

    def _leave_if_done(self, host: str, step: Step | None) -> bool:
        """`step` is the host's next. False if the host has left unfinished, which halts the rollout."""
        unit, upcoming, log = self._inside[host].unit, self._unit_of(step), self._tracker.host(host)
        is_a_member = upcoming is not None and upcoming.key == unit.key
        if step is not None and (log.run or is_a_member or self._has_ahead(host, unit, self._order != "defined")):
            return True
        if last := self._cut_short_at(host, unit):
            self._halt_at(host, last)
            return False
        self._leave(host, "done")
        self._half_done[host] = [each for each in self._half_done.get(host, ()) if not self._is_of(each, unit)]
        if self._waits_for and not any(map(self.units.get, self._half_done.get(self._waits_for.host or "", ()))):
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
        unit, is_aborted = self._inside[host].unit, self.halted_at is not None
        self._leave(host, "begun")
        cause = _HALTED.setdefault(self._play.outline.uid, Cause("left_unfinished", step, host))
        # Another host's failure may have taken this one out of the play, and has then halted the rollout.
        if not is_aborted:
            self._unfinished.append(host)
            self._halt(unit, cause, fails_the_run=True)

    def close(self) -> None:
        for host in list(self._inside):
            self._leave_if_done(host, None)

    def hear(self, event: Event) -> None:
        if isinstance(event, StepFinished):
            self._step_finished(event)
        elif isinstance(event, HalfDone):
            self._half_done = dict(event.handlers)
        elif isinstance(event, Outcome):
            self._note_if_held(event)

    def _note_if_held(self, outcome: Outcome) -> None:
        turn = self._inside.get(outcome.host)
        if not turn or outcome.status != "held":
            return
        if self._is_of(outcome.handler, turn.unit) or is_set_off_by(outcome.notifications, turn.unit.members):
            self._held[outcome.host] = outcome.handler

    def flush_begins(self) -> None:
        """Under `linear` a finished rollout gives up its claim, so each flush asks the ledger again."""
        if self._play.lockstep:
            self._refusals.clear()

    def _refusal_of(self, unit: Unit) -> Cause | None:
        if unit.key not in self._refusals:
            self._tracker.emit(order := EnterRollout(unit.name, unit.members))
            self._refusals[unit.key] = order.refusal
            if order.refusal:
                self._halt(unit, order.refusal, fails_the_run=True)
        return self._refusals[unit.key]

    def must_wait(self, host: str, handler: Handler) -> bool:
        """A host is in one rollout at a time, or two hosts could wait for each other."""
        turn = self._inside.get(host)
        is_of_another = turn and handler in self.units and not self._is_of(handler, turn.unit)
        if not (turn and is_of_another) or self._is_part(host, handler, turn.unit):
            return False
        return self._has_ahead(host, turn.unit)

    def _is_half_done(self, host: str, unit: Unit) -> bool:
        return any(self._is_of(each, unit) for each in self._half_done.get(host, ()))

    def turns_away(self, host: str, handler: Handler) -> bool:
        """The handler is the host's next. If it must not run, this takes it and the rest of its sequence away."""
        unit, turn = self.units.get(handler), self._inside.get(host)
        if unit is None or (turn and turn.unit.key == unit.key):
            return False
        obstacle = next(obstacles_of(unit, self._play.table, self._order), None)
        if turn and is_set_off_by(self._tracker.host(host).due[handler], turn.unit.members):
            obstacle = obstacle or chained_obstacle(turn.unit, handler)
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
            self._withhold(host, unit, cause)
        return cause is not None

    def _withhold(self, host: str, unit: Unit, cause: Cause) -> None:
        self._reached_gate.add(host)
        withhold_unit(self._play, self._tracker, host, unit.members, cause)

    def _halt(self, unit: Unit, cause: Cause, fails_the_run: bool) -> None:
        self._tracker.emit(RolloutHalted(self._rollout(unit).number, unit.name, cause, fails_the_run))

    def _step_finished(self, event: StepFinished) -> None:
        host, result = event.host, event.result
        has_failed = result.status == "failed" and (result.spared or not result.ignored)
        if host not in self._inside or not (has_failed or result.status == "unreachable"):
            return
        unit = self._inside[host].unit
        self._leave(host, "failed", step=event.step)
        if result.ignored and not has_failed:
            self._unfinished.append(host)
            self._withhold(host, unit, Cause("unreachable", event.step))
        else:
            self._failed[host] = unit
        if has_failed and not result.spared:
            # After a rescue, core would go on with the sequence at the next flush.
            self._withhold(host, unit, Cause("handler_failed", event.step))
        cause = _HALTED.setdefault(self._play.outline.uid, Cause("rollout_halted", event.step, host))
        self._halt(unit, cause, result.ignored or result.spared)

    def _halt_for(self, unit: Unit, absent: Iterable[str]) -> bool:
        """A host that an earlier run has left inside is still out of service, so no other may follow it."""
        host = next(iter(absent), None)
        if halts := host is not None and self._waits_for is None:
            self._waits_for = Cause("left_half_done", None, host)
            self._halt(unit, self._waits_for, fails_the_run=True)
        return halts

    def _halt_if_one_has_died(self, unit: Unit) -> bool:
        self._tracker.emit(order := NextBatch(unit.members))
        if cause := order.refusal:
            _HALTED.setdefault(self._play.outline.uid, cause)
            self._unfinished.append(str(cause.host))
            self._halt(unit, cause, fails_the_run=True)
        return cause is not None

    def pass_in_lockstep(self, heads: NextSteps, first: Callable[[NextSteps], Step]) -> NextSteps | None:
        """Under `linear`: of the hosts whose next step is a handler, those that may go on.

        None means that a rollout has halted, so the hosts' next steps must be looked at again.
        """
        finished = [self._leave_if_done(name, heads.get(name)) for name in list(self._inside)]
        if not all(finished):
            return None
        if self._inside:
            return {name: step for name, step in heads.items() if name in self._inside}
        gates: dict[Unit | None, list[str]] = defaultdict(list)
        for name, step in heads.items():
            gates[self._unit_of(step)].append(name)
        self._rollouts = {u.key: self._rollouts[u.key] for u in gates if u and u.key in self._rollouts}
        unit = next((each for each in gates if each and each.key in self._rollouts), None)
        if unit is None:
            unit = self._unit_of(first(heads)) if heads else None
            # Under another order than core's, a host may have something else to do first.
            behind = {name: heads[name] for name in gates[None] if unit is None or self._has_ahead(name, unit)}
            if unit is None or behind:
                return behind
        names = gates[unit]
        for name in names:
            self._join(name, unit)
        resuming = [name for name in self._half_done if self._is_half_done(name, unit)]
        if set(names) - set(resuming) and self._halt_for(unit, (name for name in resuming if name not in names)):
            return None
        if self._halt_if_one_has_died(unit):
            return None
        for name in sorted(names, key=lambda name: name not in resuming):
            if not self._admit(name, unit):
                break
        return {name: step for name, step in heads.items() if name in self._inside}

    def pass_freely(
        self, host: str, step: Step | None, peek: Callable[[str], Step | None], is_busy: Callable[[str], bool]
    ) -> bool | None:
        """Under `free`: whether the host may begin its next step now. None means that this step may have changed."""
        self._at_gate.discard(host)
        if host in self._inside and not self._leave_if_done(host, step):
            return None
        if host in self._inside or (unit := self._unit_of(step)) is None:
            return True
        rollout = self._rollout(unit)
        if host not in rollout.hosts:
            for log in self._tracker.hosts:
                if log.name not in self._play.removed and any(log.awaits(m, self._play.table) for m in unit.members):
                    self._join(log.name, unit)
            self._join(host, unit)
        # Core ends the play once no host has a task. So before this host waits, release those that have finished.
        for other in [each for each in rollout.inside if not is_busy(each)]:
            if not self._leave_if_done(other, peek(other)):
                return None
        self._at_gate.add(host)
        resuming = [name for name in self._half_done if self._is_half_done(name, unit) and name not in self._inside]
        if resuming and host not in resuming:
            present = (name for name in resuming if name in self._play.hosts and name not in self._play.removed)
            if any(is_busy(name) or self._is_coming(peek(name), name, unit) for name in present):
                return False
            if self._halt_for(unit, resuming):
                return None
        if rollout.is_between_batches and self._halt_if_one_has_died(unit):
            return None
        return self._admit(host, unit)

    def _is_coming(self, step: Step | None, host: str, unit: Unit) -> bool:
        upcoming = self._unit_of(step)
        return step is not None and (upcoming is None or upcoming.key == unit.key or host not in self._at_gate)
