"""Finds when a debt's turn has come: its notifying task has succeeded in this run, or a delivery has reached it."""

from collections import defaultdict
from typing import NamedTuple

from .._ledger.debt import Debt
from .._model import events
from .._model.records import Step
from .context import Context
from .matching import Matcher, Names


class Turn(NamedTuple):
    task: Step | None = None
    # The task's `notify`, as rendered.
    names: tuple[str, ...] = ()


def _has_succeeded(event: events.StepFinished) -> bool:
    """A module such as `unarchive` reports a skip when `creates` shows that its work is done."""
    result = event.result
    has_no_items = event.step.loops and event.parts[0] is result
    return result.status == "ok" or (result.status == "skipped" and not (result.false_conditions or has_no_items))


class Readiness:
    """For one batch of a play."""

    def __init__(self, run: Context, names: Names, matcher: Matcher) -> None:
        self._ledger, self._options, self._play, self._matcher = run.ledger, run.options, names.play, matcher
        # By host.
        self.turns: dict[str, dict[Debt, Turn]] = defaultdict(dict)
        self.registrars: dict[str, dict[str, Step]] = defaultdict(dict)
        self._reached: dict[str, set[object]] = defaultdict(set)

    def has_ready(self, host: str) -> bool:
        return host in self.turns and any(debt in self.turns[host] for debt in self._ledger.old(host))

    def task_of(self, debt: Debt) -> Step | None:
        notifiers = (each for each in self._play.outline.tasks if each.notify)
        task = self.turns[debt.host].get(debt, Turn()).task
        return task or next((each for each in notifiers if self._matcher.belongs_to(debt, each)), None)

    def play_begins(self, host: str) -> None:
        """A task that --start-at-task passes over counts as done. Under `replay = all`, an empty play has no wait."""
        tasks = self._play.outline.tasks
        passed = [step for step in tasks if self._play.batch == 1 and step.unreached == "start_at" and step.notify]
        nothing_to_wait_for = self._options.replay == "all" and not any(s.runs and not s.meta for s in tasks)
        for debt in self._ledger.old(host):
            step = next((step for step in passed if self._matcher.belongs_to(debt, step)), None)
            if step or nothing_to_wait_for:
                self.turns[host][debt] = Turn(step)

    def task_finished(self, host: str, event: events.StepFinished) -> None:
        step, status = event.step, event.result.status
        self._reached[host].add(step.place)
        self.registrars[host] |= dict.fromkeys(step.registers, step)
        for debt in (each for each in self._ledger.old(host) if not each.evidence.asked_by):
            if step.notify and _has_succeeded(event) and self._matcher.belongs_to(debt, step, event.named):
                self.turns[host][debt] = Turn(step, event.named)
            elif self._options.replay == "all" and status in ("ok", "skipped") and self._has_waited(debt, step):
                self.turns[host].setdefault(debt, Turn())

    def step_dropped(self, host: str, step: Step | None) -> None:
        """A delivery has come to a task that it drops. A debt whose task is gone waits for the end of a section."""
        if step:
            self.registrars[host] |= dict.fromkeys(step.registers, step)
        for debt in (each for each in self._ledger.old(host) if not each.evidence.asked_by):
            if step and step.notify and self._matcher.belongs_to(debt, step):
                self.turns[host][debt] = Turn(step)
            elif step is None and not self._matcher.has_its_task_ahead(debt):
                self.turns[host].setdefault(debt, Turn(self.task_of(debt)))

    def section_ended(self, host: str) -> None:
        """A debt of `belfry_notify` has its task on another host, so it waits only for the end of a section."""
        asked = (debt for debt in self._ledger.old(host) if debt.evidence.asked_by and self._matcher.handlers_of(debt))
        self.turns[host] |= dict.fromkeys(asked, Turn())

    def _has_waited(self, debt: Debt, step: Step) -> bool:
        """Under `replay = all`, a handler still waits for the tasks of the play that notify it."""
        table, handlers = self._play.table, {*self._matcher.handlers_of(debt)}
        tasks = [task for task in self._play.outline.tasks if task.runs and not task.meta]
        if not handlers or (step.section == "pre_tasks" and any(task.section != "pre_tasks" for task in tasks)):
            return False
        later = tasks[next((i for i, task in enumerate(tasks) if task.place == step.place), len(tasks)) :]
        ahead = (t for t in later if t.notify and t.place not in self._reached[debt.host])
        coming = (task for task in ahead if task.unreached in (None, "when"))
        return not any(handlers.intersection(table.with_chains(table.notified_by(task))) for task in coming)
