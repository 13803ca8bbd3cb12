"""Follows one host through a play's tasks in a delivery, and looks ahead to those that it has yet to reach."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._model.delivery import Preview, Route
from ..._model.inputs import IS_DEFINED, Path, Reads, merged
from ..._model.play import RunningPlay
from ..._model.records import Handler, Step
from ..._templates.scanner import WILDCARDS
from .positions import Positions
from .tasks import facts, is_guard, may_undo, notifies, sets_unnamed_variables, treatment_of
from .variables import UNKNOWN_LOOKUP, lookups_with_effects, reads_on

# In a set of variables: any of them.
_ANY = "*"
_ASKS_HOW_IT_ENDED = ("changed", "failed", "skipped", IS_DEFINED)


class Fate(NamedTuple):
    """What becomes of one task on one host."""

    runs: bool = False
    # Its own `when` or loop leaves it out.
    is_skipped: bool = False
    is_undecided: bool = False
    # The task that did not run, and whose result this one needs.
    lacks: Step | None = None


@dataclass
class Findings:
    # The variables that a task which did not run would have set, each with that task.
    missing: dict[str, Step] = field(default_factory=dict)
    # The variables that were worked out from a missing one.
    unsure: set[str] = field(default_factory=set)
    # The variables that are missing on any host, for what is read through `hostvars`.
    elsewhere: dict[str, Step] = field(default_factory=dict)
    undecided: list[Step] = field(default_factory=list)
    # The guards and needed tasks that cannot run, each with the dropped task whose result it needs.
    stuck: list[tuple[Step, Step]] = field(default_factory=list)
    # The file, package, account and service tasks that were dropped before the flush.
    states: list[Step] = field(default_factory=list)
    # The guards and needed tasks that run.
    running: list[Step] = field(default_factory=list)

    def copy(self) -> "Findings":
        return Findings(**{name: copy(value) for name, value in vars(self).items()})

    def setter_of(self, path: Path) -> Step | None:
        """The task that did not run, if the path's variable is missing."""
        return self.elsewhere.get(path[2]) if path[0] == "hostvars" and len(path) > 2 else self.missing.get(path[0])

    def lacked_by(self, reads: Reads) -> Step | None:
        """A dropped notifier's `changed` is known: it is true if a handler is owed for that task."""
        for path in sorted(reads.paths):
            if (task := self.setter_of(path)) and not (path[-1] == "changed" and notifies(task) and task.registers):
                return task
        return None

    def add(self, step: Step, fate: Fate, reads: Reads) -> None:
        is_relied_on = is_guard(step) or facts(step).needed is True
        if fate.runs or fate.is_skipped:
            # A notifier that runs again does not report the change that is owed for.
            is_unsure = notifies(step) or not reads.names.isdisjoint({*self.missing, *self.unsure})
            for name in step.registers if fate.is_skipped or step.gates else step.sets:
                self.missing.pop(name, None)
                self.unsure.discard(name)
            self.unsure |= step.sets if is_unsure and fate.runs else set()
        else:
            self.missing |= dict.fromkeys(step.sets, fate.lacks or step)
        if fate.is_undecided:
            self.undecided.append(step)
        elif fate.lacks and is_relied_on:
            self.stuck.append((step, fate.lacks))
        elif fate.runs and is_relied_on and not step.includes:
            self.running.append(step)
        elif treatment_of(step) == "state" and not fate.is_skipped:
            self.states.append(step)


class HostWalk:
    def __init__(self, play: RunningPlay, positions: Positions, host: str, findings: Findings) -> None:
        self._play, self._positions, self._host, self.found = play, positions, host, findings
        self._position, self._flush = -1, len(positions.tasks)
        # The place of the first task that a handler is owed for.
        self._notifier = len(positions.tasks)
        # The variables that the latest step may still be setting. Core stores a result after it has reported it.
        self._in_flux: set[str] = set()
        self._previews: dict[Route, Preview] = {}
        self._ahead: Findings | None = None
        self._last_forecast = Findings()
        # The results of the tasks that handlers are owed for. Tasks that run see them as changed.
        self.owed_results: set[str] = set()

    def owe(self, notifier: Step | None) -> None:
        """A handler is to be delivered for this task."""
        before = self._flush
        self._flush = min(self._flush, self._positions.flush_for(notifier))
        if notifier and (position := self._positions.of(notifier)) is not None:
            self._notifier = min(self._notifier, position)
            self.owed_results |= notifier.registers
        self._ahead = self._ahead if self._flush == before else None

    def move_to(self, step: Step | None) -> None:
        """The host has finished the step before this one. None stands for the end of a section."""
        stale = (route for route, each in self._previews.items() if _overlap(each.reads.names, self._in_flux))
        for route in list(stale):
            del self._previews[route]
        position = None if step is None or step.in_handlers else self._positions.of(step, self._position)
        # The forecast stands for as long as the host does just what it foresaw.
        if self._in_flux or position != self._position + 1 or (step and step.meta):
            self._ahead = None
        self._in_flux = _set_by(step) if step and step.in_handlers else set()
        if step is None or position is None:
            return
        is_past_the_flush = position > self._flush or (position == self._flush and step.meta != "flush_handlers")
        if is_past_the_flush and self._position <= self._flush:
            # What kept a debt from its own flush also keeps it from a later one.
            self.found.undecided = [*dict.fromkeys([*self.found.undecided, *self._last_forecast.undecided])]
            self.found.stuck = [*dict.fromkeys([*self.found.stuck, *self._last_forecast.stuck])]
        self._position = position
        if step.meta == "flush_handlers" and self._position >= self._notifier:
            self._flush = min(self._flush, self._position)
            # The rest of this include stands behind the flush, and we cannot see it.
            include = self._positions.tasks[self._position]
            if not self._positions.was_read_ahead(step) and facts(include).needed not in (True, False):
                self.found.undecided.append(include)

    def fate_of(self, step: Step, reads: Reads) -> Fate:
        """For the task that the host is at."""
        if len(facts(step).route) > 1:
            # Each pass of an include has its own variables.
            self._previews.pop(facts(step).route, None)
        return self._fate(step, self._position, reads, self.found, set())

    def record(self, step: Step, fate: Fate, reads: Reads) -> None:
        self.found.add(step, fate, reads)
        self._in_flux = _set_by(step) if fate.runs else set(step.registers if fate.is_skipped else ())
        if fate != Fate() or treatment_of(step) not in ("drop", "state"):
            self._ahead = None

    def expect(self, step: Step) -> None:
        """The task that the host is at may run, and set its variables."""
        self._in_flux, self._ahead = _set_by(step), None

    def may_yet_change(self, variable: str) -> bool:
        """Whether a task that is still ahead may set it. An empty name stands for any variable."""
        changing = self._in_flux.union(*map(_set_by, self._positions.tasks[self._position + 1 :]))
        return _overlap({variable or "vars"}, changing)

    def replay(self, step: Step, preview: Preview) -> None:
        """Takes in a task that the host has already passed, in a run that is no delivery."""
        self.move_to(step)
        self._previews[facts(step).route], self._ahead = preview, None
        self.found.add(step, self._fate(step, self._position, preview.reads, self.found, set()), preview.reads)

    def lacked_by_handlers(self, handlers: list[Handler], differing: Collection[str]) -> Step | None:
        """The dropped task whose result one of them needs. `differing` variables have changed since the debt."""
        set_by_handlers = {name for each in self._play.table.handlers for part in each.parts for name in part.sets}
        for handler in handlers if self.found.missing or self.found.elsewhere else ():
            own = merged(facts(part).reads for part in handler.parts)
            for path in sorted(reads_on(self._play, handler, self._host, own=own).paths):
                name = path[2] if path[0] == "hostvars" and len(path) > 2 else path[0]
                # How a task ended is recorded with the debt, so it can be compared. What it returned cannot.
                is_comparable = path[-1] in _ASKS_HOW_IT_ENDED or name in set_by_handlers
                if (task := self.found.setter_of(path)) and (name in differing or not is_comparable):
                    return task
        return None

    def forecast(self) -> Findings:
        """What will have been found at the end of the play, as far as can be told now."""
        if self._ahead is None:
            self._ahead = self._last_forecast = self._look_ahead()
        return self._ahead

    def _look_ahead(self) -> Findings:
        found, tasks = self.found.copy(), self._positions.tasks
        changing = self._in_flux.union(*(_set_by(part) for each in self._play.table.handlers for part in each.parts))
        left_out: Route | None = None
        for index in range(self._position + 1, len(tasks)):
            step, route = tasks[index], facts(tasks[index]).route
            if left_out and route[: len(left_out)] == left_out:
                continue
            # Behind the flush, a rescue may be the rollback for a restart that went wrong. Its guards can wait.
            if step.in_rescue and (index < self._flush or treatment_of(step) in ("run", "needed")):
                continue
            may_run = treatment_of(step) in ("run", "needed")
            reads = self._preview(step, index).reads if may_run and facts(step).reads.paths else facts(step).reads
            fate = self._fate(step, index, reads, found, changing)
            if fate.runs and (step.includes or is_guard(step) or facts(step).needed is True):
                if self._is_skipped(step, index, found, changing):
                    fate = Fate(is_skipped=True)
                elif step.opaque and index >= self._flush:
                    fate = Fate(runs=True, is_undecided=facts(step).needed not in (True, False))
            found.add(step, fate, reads)
            changing |= _set_by(step) if fate.runs else step.sets
            left_out = None if fate.runs else route
        behind = [each for each in found.running if (self._positions.of(each) or 0) >= self._flush]
        found.undecided += [each for each in found.states if any(may_undo(later, each) for later in behind)]
        return found

    def _fate(self, step: Step, index: int, reads: Reads, found: Findings, changing: set[str]) -> Fate:
        """`changing` are the variables that may get another value before the host comes to the task."""
        treatment = treatment_of(step)
        if treatment == "drop" or (treatment == "state" and index < self._flush):
            return Fate()
        may_run = treatment in ("run", "needed")
        lacks = found.lacked_by(reads) if may_run else None
        has_effect = treatment == "run" and bool(lookups_with_effects(reads))
        if may_run and not has_effect and (not lacks or step.meta == "flush_handlers"):
            return Fate(runs=True)
        if self._is_skipped(step, index, found, changing):
            return Fate(is_skipped=True)
        if not may_run:
            return Fate(is_undecided=True)
        if is_guard(step):
            # A `false` around a guard is meant for the work beside it, so only the guard's own counts.
            return Fate() if step.declared.needed is False else Fate(is_undecided=not lacks, lacks=lacks)
        # If a named variable is left unset, whatever needs it says so. Nothing can tell who needs the rest.
        is_unaccounted = step.includes or bool(step.meta) or sets_unnamed_variables(step)
        return Fate(is_undecided=is_unaccounted and facts(step).needed not in (True, False), lacks=lacks)

    def _is_skipped(self, step: Step, index: int, found: Findings, changing: set[str]) -> bool:
        if not (step.gates or step.loops):
            return False
        unsure = {*found.missing, *found.elsewhere, *found.unsure, *changing}
        return any(not _overlap(names, unsure) for names in self._preview(step, index).skips)

    def _preview(self, step: Step, index: int) -> Preview:
        """A preview costs a process, so each one also covers the tasks up to the next that may change any variable."""
        if facts(step).route not in self._previews:
            steps = [step]
            for task in self._positions.tasks[index + 1 :]:
                if treatment_of(task) != "drop" and facts(task).route not in self._previews:
                    steps += [task] * bool(task.gates or task.loops or facts(task).reads.paths)
                if index == self._position and sets_unnamed_variables(task):
                    break
            previews = self._play.preview(steps, self._host, step if index == self._position else None)
            for each in map(facts, steps):
                # What could not be previewed may call any lookup.
                unknown = Preview(each.reads._replace(lookups=each.reads.lookups | {UNKNOWN_LOOKUP}))
                self._previews[each.route] = previews.get(each.route, unknown)
        return self._previews[facts(step).route]


def _set_by(step: Step) -> set[str]:
    return {*step.sets, *([_ANY] if sets_unnamed_variables(step) else ())}


def _overlap(read: set[str] | frozenset[str], changed: set[str]) -> bool:
    return bool(read and changed) and (_ANY in changed or not read.isdisjoint(changed | WILDCARDS))
