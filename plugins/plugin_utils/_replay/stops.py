"""Condition 2 of a replay: each task that the host stopped at has since passed."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from .._ledger.debt import Debt
from .._ledger.evidence import Stop
from .._model.inputs import Path, Reads, merged
from .._model.records import Outline, Place, Step
from .._model.results import Result
from .._templates.conditions import awaited_results
from .._templates.scanner import reads_in, reads_in_expression
from .fingerprinter import Fingerprinter
from .matching import Names
from .relations import CHANGES_NOTHING, names_set_by

# As in `selectattr('changed')`, which the paths of a template do not show.
_NAMES_CHANGED = re.compile(r"""["']changed["']""")


@dataclass
class _Reached:
    """The tasks that one host has come to in this play."""

    # The variables whose values depend on whether something has changed.
    after_a_change: set[str]
    # The results that tasks have registered, and the facts that were made of those.
    results: set[str] = field(default_factory=set)
    # Those that tell of work that the lost run has already done, such as the result of a `git` task.
    of_work: set[str] = field(default_factory=set)
    # The conditions of each skipped task whose work may itself have made them false, as an upgrade's does.
    skipped_work: set[frozenset[str]] = field(default_factory=set)
    passed: dict[Step, bool] = field(default_factory=dict)
    visits: Counter[Place] = field(default_factory=Counter)
    # The conditions of each include that was skipped and has passed. The tasks inside it have passed with it.
    skipped_includes: list[frozenset[str]] = field(default_factory=list)


class PassedTasks:
    """For one batch of a play. It is told only of hosts that have a debt with a stop."""

    def __init__(self, names: Names, fingerprinter: Fingerprinter, plays: list[Outline], is_delivery: bool) -> None:
        self._names, self._fingerprinter, self._plays, self._play = names, fingerprinter, plays, names.play
        self._is_delivery = is_delivery
        here = next((i for i, play in enumerate(plays) if play.place == self._play.outline.place), len(plays))
        self._earlier, self._later = plays[:here], plays[here + 1 :]
        self._hosts: dict[str, _Reached] = defaultdict(lambda: _Reached(self._after_a_change_at_first()))
        # The flush that is near is a `meta` task, so a task that has passed may yet come again for another item.
        self.is_mid_section = False
        self._from_stop: dict[Stop, list[Step]] = {}

    def _after_a_change_at_first(self) -> set[str]:
        """What this play's handlers set, and what earlier plays have made of a change."""
        steps = [step for play in self._earlier for step in play.steps if step.sets]
        sources = (s for s in steps if s.notify or s.in_handlers or (s.facts and _asks_for_a_change(s, _paths_of(s))))
        earlier = derived_from({name for step in sources for name in step.sets}, steps)
        return earlier.union(*map(names_set_by, self._play.table.handlers))

    def task_finished(self, host: str, step: Step, result: Result) -> None:
        reached = self._hosts[host]
        reached.visits[step.place] += 1
        is_skipped = result.status == "skipped"
        paths = self._paths_behind(host, step) if is_skipped or step.facts else set()
        names = Reads(frozenset(paths)).names
        waits = (is_skipped or bool(step.facts)) and _asks_for_a_change(step, paths)
        waits |= not names.isdisjoint(reached.after_a_change)
        if is_skipped and names & reached.results and not step.effects.kinds <= CHANGES_NOTHING:
            # An include may hold both the task that did the work and the one that failed.
            follows_work = step.includes or any(gates <= step.gates for gates in reached.skipped_work)
            waits |= follows_work or bool(names & reached.of_work)
            reached.skipped_work |= {step.gates} if step.gates else set()
        reached.results |= step.sets if names & reached.results else step.registers
        reached.of_work -= step.registers
        if "state" in step.effects.kinds or names & reached.of_work:
            reached.of_work |= step.sets
        if step.notify or waits:
            reached.after_a_change |= step.sets
        else:
            reached.after_a_change -= step.sets
        if waits and step.includes and step.gates:
            inside = (task for task in self._play.outline.tasks if task.gates >= step.gates)
            reached.after_a_change.update(*(task.sets for task in inside))
        if is_skipped:
            reached.passed[step] = not waits
            reached.skipped_includes += [step.gates] if step.includes and step.gates and not waits else []
        else:
            reached.passed[step] = result.status == "ok" or result.ignored or result.rescued

    def _paths_behind(self, host: str, step: Step) -> set[Path]:
        paths = _paths_of(step)
        return self._fingerprinter.paths_behind(paths, step, host) if paths else set()

    def stop_at(self, step: Step) -> Stop:
        name = self._names.mask(step.source_name or step.action)
        return Stop(name, step.action, self._names.of(step).key, self._play.outline.key, *step.place)

    def never_passed(self, debt: Debt) -> list[Step]:
        """The tasks that the lost run did not get past: the last that it stopped at, and those behind that."""
        tasks = self._play.outline.tasks
        for stop in [each for each in debt.evidence.failed_at if each.was_reached][-1:]:
            if stop not in self._from_stop:
                found = self.matching(stop, tasks)
                self._from_stop[stop] = tasks[tasks.index(found[-1]) :] if found else []
            return self._from_stop[stop]
        return []

    def _unreached_notifiers(self, debt: Debt) -> Iterator[Stop]:
        """The tasks behind the stop that would have notified more handlers for the debt's change, in the same flush.

        A rerun skips them. One of those handlers may be the start that undoes this one's stop.
        """
        profile, table = debt.evidence.profile, self._play.table
        behind = self.never_passed(debt) if profile and not profile.goes_alone else []
        up_to_the_flush = takewhile(lambda t: t.meta != "flush_handlers" and t.section == behind[0].section, behind[1:])
        gated = [task for task in up_to_the_flush if task.notify and task.gates and task.runs and not task.in_rescue]
        tasks = self._play.outline.tasks if gated else []
        for source in (task for task in tasks if task.notify and self._names.of(task).key == debt.terms.task.key):
            for task in gated:
                is_set_off = any(source.registers & awaited_results(gate) for gate in task.gates)
                if is_set_off and not {*table.notified_by(task)} <= {*table.notified_by(source)}:
                    yield self.stop_at(task)._replace(was_reached=False)

    def unpassed(self, debt: Debt, has_stopped: bool = False) -> tuple[Stop, ...]:
        """A host that has stopped shows nothing about the tasks that it did not come to."""
        goes_on = not has_stopped and debt.host not in self._play.removed
        stops = dict.fromkeys((*debt.evidence.failed_at, *self._unreached_notifiers(debt)))
        return tuple(stop for stop in stops if not self._has_passed(stop, debt, goes_on))

    def matching(self, stop: Stop, steps: Iterable[Step]) -> list[Step]:
        """Tasks of one name, or with none, are told apart by their lines for as long as the line still holds one."""
        if not stop.key:
            written = ((step, (step.title, step.source_name or step.action)) for step in steps)
            return [step for step, names in written if stop.name in (*names, *map(self._names.mask, names))]
        named = [step for step in steps if self._names.of(step).key == stop.key]
        return [step for step in named if step.place.line == stop.line] or named

    def _has_passed(self, stop: Stop, debt: Debt, goes_on: bool) -> bool:
        reached = self._hosts[debt.host]
        ahead = (play for play in self._later if play.key == stop.play != self._play.outline.key)
        if any(debt.host in play.hosts or not play.hosts for play in ahead) and self._is_its_playbook(debt):
            return False
        for key, _, nth in (cause.partition(":") for cause in stop.rescues.split()):
            cause = stop._replace(key=key, line=0, rescues="", nth=int(nth or 1))
            if self._has_passed(cause, debt, goes_on):
                return True
        tasks = self.matching(stop, dict.fromkeys((*self._play.outline.tasks, *reached.passed)))
        if not tasks:
            return goes_on and self._is_gone(stop, debt, reached)
        # An include gives its tasks new records each time, so a task is known here by its place.
        results = {step.place: passed for step, passed in reached.passed.items()}
        if any(0 < reached.visits[task.place] < stop.nth for task in tasks):
            has_sections_ahead = {t.section for t in tasks} != {t.section for t in tasks if t in reached.passed}
            if not goes_on or self.is_mid_section or has_sections_ahead:
                return False
        return all(
            task.runs and results.get(task.place, any(task.gates >= gates for gates in reached.skipped_includes))
            for task in tasks
        )

    def _is_its_playbook(self, debt: Debt) -> bool:
        return os.path.basename(debt.terms.playbook) == os.path.basename(self._names.playbook)

    def _is_gone(self, stop: Stop, debt: Debt, reached: _Reached) -> bool:
        """Only a whole run of the playbook that had the task shows that it has been taken out."""
        left_out = (task for play in self._plays for task in play.tasks if not (task.runs or task.opted_out))
        if self._is_delivery or any(left_out) or not (self._is_its_playbook(debt) or _is_deleted(stop, debt)):
            return False
        others = (play for play in self._plays if play.key != self._play.outline.key)
        if any(play.key == (stop.play or debt.terms.play) for play in others):
            return False
        # It may only have been renamed, or be inside an include that could not be read, and now be left out or skipped.
        waiting = [step for step, passed in reached.passed.items() if not passed]
        may_be_hidden = any(task.opaque for task in (*self._play.outline.tasks, *waiting))
        if may_be_hidden and (self._play.outline.is_narrowed or any(step.includes for step in waiting)):
            return False
        return not any(step.action == stop.action or not stop.action for step in waiting)


def _paths_of(step: Step) -> frozenset[Path]:
    """What decides whether it runs, and what it sets."""
    return merged([reads_in_expression(list(step.gates)), reads_in([*step.loop_templates, *step.fact_templates])]).paths


def _asks_for_a_change(step: Step, paths: Iterable[Path]) -> bool:
    texts = (*step.gates, *step.loop_templates, *step.fact_templates)
    return any(map(_NAMES_CHANGED.search, texts)) or any("changed" in path[1:] for path in paths)


def _is_deleted(stop: Stop, debt: Debt) -> bool:
    return not os.path.exists(stop.file or debt.terms.playbook)


def derived_from(names: Iterable[str], steps: Iterable[Step]) -> set[str]:
    """These variables, and those that the steps make of them or set only on a condition about them."""
    found = set(names)
    for step in (each for each in steps if each.sets):
        if found & (reads_in(step.fact_templates).names | reads_in_expression(list(step.gates)).names):
            found |= step.sets
    return found
