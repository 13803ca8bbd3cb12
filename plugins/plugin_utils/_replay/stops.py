"""Condition 2 of a replay: each task that the host stopped at has since passed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._ledger.debt import Debt, Stop
from .._model.inputs import merged, reads_in, reads_in_expression
from .._model.records import Outline, Step
from .._model.results import Result
from .fingerprinter import Fingerprinter
from .matching import Names
from .relations import names_set_by

# As in `selectattr('changed')`, which the paths of a template do not show.
_NAMES_CHANGED = re.compile(r"""["']changed["']""")


@dataclass
class _Reached:
    """The tasks that one host has come to in this play."""

    # The variables whose values depend on whether something has changed.
    after_a_change: set[str]
    passed: dict[Step, bool] = field(default_factory=dict)
    # The conditions of each include that was skipped and has passed. The tasks inside it have passed with it.
    skipped_includes: list[frozenset[str]] = field(default_factory=list)


class PassedTasks:
    """For one batch of a play. It is told only of hosts that have a debt with a stop."""

    def __init__(self, names: Names, fingerprinter: Fingerprinter, plays: list[Outline], is_delivery: bool) -> None:
        self._names, self._fingerprinter, self._plays, self._play = names, fingerprinter, plays, names.play
        self._is_delivery = is_delivery
        self._hosts: dict[str, _Reached] = defaultdict(
            lambda: _Reached({name for handler in self._play.table.handlers for name in names_set_by(handler)})
        )

    def task_finished(self, host: str, step: Step, result: Result) -> None:
        reached = self._hosts[host]
        waits = (result.status == "skipped" or bool(step.facts)) and self._waits_for_a_change(host, step, reached)
        if step.notify or waits:
            reached.after_a_change |= step.sets
        else:
            reached.after_a_change -= step.sets
        if result.status == "skipped":
            reached.passed[step] = not waits
            reached.skipped_includes += [step.gates] if step.includes and step.gates and not waits else []
        else:
            reached.passed[step] = result.status == "ok" or result.ignored or result.rescued

    def _waits_for_a_change(self, host: str, step: Step, reached: _Reached) -> bool:
        templates = [*step.loop_templates, *step.fact_templates]
        paths = merged([reads_in_expression(list(step.gates)), reads_in(templates)]).paths
        paths = frozenset(self._fingerprinter.paths_behind(paths, step, host)) if paths else paths
        return any(map(_NAMES_CHANGED.search, (*step.gates, *templates))) or any(
            "changed" in path[1:]
            or not reached.after_a_change.isdisjoint((path[0], *path[2:3] * (path[0] == "hostvars")))
            for path in paths
        )

    def unpassed(self, debt: Debt) -> tuple[Stop, ...]:
        return tuple(stop for stop in debt.evidence.failed_at if not self._has_passed(stop, debt))

    def matching(self, stop: Stop, steps: Iterable[Step]) -> list[Step]:
        """Tasks of one name, or with none, are told apart by their lines for as long as the line still holds one."""
        if not stop.key:
            written = ((step, (step.title, step.source_name or step.action)) for step in steps)
            return [step for step, names in written if stop.name in (*names, *map(self._names.mask, names))]
        named = [step for step in steps if self._names.of(step).key == stop.key]
        return [step for step in named if step.place.line == stop.line] or named

    def _has_passed(self, stop: Stop, debt: Debt) -> bool:
        reached = self._hosts[debt.host]
        tasks = self.matching(stop, dict.fromkeys((*self._play.outline.tasks, *reached.passed)))
        if not tasks:
            return self._is_gone(stop, debt, reached)
        if stop.rescues and self._has_passed(stop._replace(key=stop.rescues, line=0, rescues=""), debt):
            return True
        # An include gives its tasks new records each time, so a task is known here by its place.
        results = {step.place: passed for step, passed in reached.passed.items()}
        return all(
            task.runs and results.get(task.place, any(task.gates >= gates for gates in reached.skipped_includes))
            for task in tasks
        )

    def _is_gone(self, stop: Stop, debt: Debt, reached: _Reached) -> bool:
        """Only a whole run of the playbook that had the task shows that it has been taken out."""
        left_out = (task for play in self._plays for task in play.tasks if not (task.runs or task.opted_out))
        is_its_playbook = os.path.basename(debt.terms.playbook) == os.path.basename(self._names.playbook)
        if self._is_delivery or any(left_out) or not (is_its_playbook or _is_deleted(stop, debt)):
            return False
        others = (play for play in self._plays if play.key != self._play.outline.key)
        if any(play.key == (stop.play or debt.terms.play) for play in others):
            return False
        # It may only have been renamed, or be inside an include that could not be read and is now skipped.
        waiting = (step for step, passed in reached.passed.items() if not passed)
        return not any(step.action == stop.action or step.opaque or not stop.action for step in waiting)


def _is_deleted(stop: Stop, debt: Debt) -> bool:
    return not os.path.exists(stop.file or debt.terms.playbook)


def derived_from(names: Iterable[str], steps: Iterable[Step]) -> set[str]:
    """These variables, and those that the steps make of them or set only on a condition about them."""
    found = set(names)
    for step in (each for each in steps if each.sets):
        if found & (reads_in(step.fact_templates).names | reads_in_expression(list(step.gates)).names):
            found |= step.sets
    return found
