"""The HANDLER RECAP's rows for what happened in this run. Under --check they are a preview of the real run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._model import events
from .._model.events import Event, InDoubt, Outcome
from .._model.records import Handler, Step
from .._model.relays import RelayFolder
from .._model.resolver import HandlerTable
from .._model.text import Line, counted, listed
from . import explanations
from .commands import Commands
from .rows import TROUBLE, Row, Story, table

if TYPE_CHECKING:
    from .._model.play import RunningPlay
    from .._trace.untested import Untested


def _kind(outcome: Outcome) -> str:
    if outcome.reason == "task_failed":
        return "task_failed"
    if explanations.is_unforeseeable(outcome):
        return "may_run"
    if outcome.status == "lost":
        return "would_lose" if outcome.is_hypothetical else "lost"
    if outcome.status == "held":
        return "would_hold" if outcome.is_hypothetical else "held"
    if outcome.status == "skipped" and (outcome.simulated or outcome.is_hypothetical):
        # Check mode passes over a `command` that a real run would run.
        return "would_run" if outcome.reason == "check_mode" else "would_skip"
    return "would_run" if outcome.has_run and outcome.simulated else outcome.status


def _not_tested(step: Step, cause: Step) -> str:
    if cause is step:
        return f'if "{step.title}" changes, which check mode cannot tell'
    return f'if "{step.title}" changes, which depends on "{cause.title}", a task that check mode skipped'


def _failed_in_check_mode(outcome: Outcome) -> str:
    step = outcome.cause.step if outcome.cause else None
    if outcome.reason == "unreachable" or step is None:
        return f"(not tested: {explanations.why(outcome)})"
    return f'(not tested: "{step.title}" failed in check mode, perhaps only because no change was really made)'


class Recap:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self._rows: list[Row] = []
        self._stories: dict[Story, Story] = {}
        # Rows that no debt stands for, although the host may have one of the same handler.
        self._never_owed: set[Row] = set()
        self._quiet: set[object] = set()
        self._doubted: set[tuple[str, object]] = set()
        self._play: RunningPlay | None = None
        self._relays = RelayFolder(lambda: self._play.table if self._play else HandlerTable([]))
        self._untested: Untested | None = None
        # The handlers that are shown under the name of their relay.
        self._inner: set[Handler] = set()
        # The first host that failed.
        self.failed_host = ""

    def hear(self, event: Event) -> None:
        if isinstance(event, events.RunStarted) and event.check_mode:
            from .._trace.untested import Untested

            self._untested = Untested()
        elif isinstance(event, events.PlayStarted):
            self._play = event.play
        elif isinstance(event, events.StepFinished):
            if event.result.status in ("failed", "unreachable") and not (event.result.ignored or event.result.rescued):
                self.failed_host = self.failed_host or event.host
        elif isinstance(event, InDoubt):
            text = f"{event.step.located} was cut off before it said whether it had changed the host"
            advice = "see whether the task changed the host; if so, run the handler by hand"
            for handler in event.handlers:
                self._add(Story("in_doubt", handler.label, text, advice), event.host)
                self._doubted.add((event.host, handler.definition))
        if self._untested:
            self._untested.hear(event)
        for outcome, parts in self._relays.hear(event):
            self._inner.update(part.handler for part in parts if part.handler is not outcome.handler)
            self._outcome(outcome)
            if self.verbose:
                self._add_steps(outcome, parts)
        if isinstance(event, events.PlayEnded) and self._untested:
            self._add_untested(self._untested)

    def _add(self, story: Story, host: str) -> Row:
        self._rows.append(Row(self._stories.setdefault(story, story), host))
        return self._rows[-1]

    def _add_steps(self, outcome: Outcome, parts: list[Outcome]) -> None:
        for part in (part for part in parts if part.handler is not outcome.handler):
            self._add(self._story(part)._replace(advice=""), part.host)

    def _outcome(self, outcome: Outcome) -> None:
        host, handler = outcome.host, outcome.handler
        if outcome.status == "not_notified":
            if (host, handler.definition) in self._doubted:
                return
            if self._untested and (host, handler) in self._untested.notifiers:
                return
            self._quiet.add(handler.definition)
            # A task may have changed the host before it failed.
            if outcome.reason != "task_failed" and not self.verbose:
                return
        elif _kind(outcome) == "died":
            ran = [row for row in self._rows if row.host == host and row.story[:2] == ("ran", handler.label)]
            if ran:
                self._rows.remove(ran[-1])
        row = self._add(self._story(outcome), host)
        if row.story.kind in TROUBLE and (outcome.is_for_before or outcome.is_hypothetical):
            self._never_owed.add(row)

    def _add_untested(self, untested: Untested) -> None:
        told = {(row.host, row.story.handler) for row in self._rows if row.story.kind != "not_notified"}
        for (host, handler), step in untested.notifiers.items():
            if (host, handler.label) not in told and step not in self._inner:
                self._add(Story("may_run", handler.label, _not_tested(step, untested.steps[host, step])), host)
        untested.notifiers.clear()

    def _doubt_of(self, outcome: Outcome) -> str:
        """Why a real run may not do what this --check run did."""
        host, untested = outcome.host, self._untested
        if untested is None or not outcome.is_hypothetical or outcome.status not in ("ran", "started", "skipped"):
            return ""
        conditions = [each.expression for each in outcome.conditions] or outcome.handler.gates
        if cause := untested.rests_on(host, outcome.handler, conditions):
            if cause is outcome.handler:
                return "its `when` reads `ansible_check_mode`, so a real run may decide otherwise"
            return f'its `when` reads the result of "{cause.title}", which check mode skipped'
        steps = [root.step for each in outcome.notifications for root in each.roots]
        if outcome.reason != "condition" and all((host, step) in untested.steps for step in steps):
            return _not_tested(steps[0], untested.steps[host, steps[0]])
        return ""

    def _story(self, outcome: Outcome) -> Story:
        kind, why = _kind(outcome), explanations.why(outcome)
        cause = explanations.notified_by(outcome, None if self.verbose else 2)
        if kind == "may_run":
            parts = [cause, _failed_in_check_mode(outcome)]
        elif doubt := self._doubt_of(outcome):
            kind, parts = "may_run", [cause, f"({doubt})"]
        elif kind == "would_run" and outcome.reason == "check_mode":
            parts = [cause, "(not tested now)"]
        elif kind in ("would_hold", "would_skip"):
            parts = [cause, f"({why})"]
        else:
            parts = [why, cause if outcome.has_run or (self.verbose and outcome.status != "not_notified") else ""]
        parts.append(explanations.handed(outcome, None if self.verbose else 5))
        if outcome.ran_on:
            parts.append(f"(once, on {outcome.ran_on})")
        if outcome.delegates:
            parts.append(f"(delegated to {listed(outcome.delegates, None if self.verbose else 3)})")
        if self.verbose and outcome.flush:
            parts.append(f"at {explanations.flush_name(outcome.flush)}")
        if self.verbose and outcome.steps:
            parts.append("steps: " + ", ".join(f"{step.title} ({result.status})" for step, result in outcome.steps))
        advice = explanations.advice(outcome) if kind in TROUBLE else ""
        return Story(kind, outcome.handler.label, " ".join(filter(None, parts)), advice)

    @property
    def is_quiet(self) -> bool:
        return not self._rows

    def one_line(self, refused: bool, interrupted: bool) -> Line:
        if refused or interrupted:
            return Line(f"HANDLER RECAP: the run was {'refused' if refused else 'interrupted'} with no handler pending")
        idle = f" ({counted(len(self._quiet), 'handler')} had no change to act on)" if self._quiet else ""
        return Line(f"HANDLER RECAP: no handler {'would be' if self._untested else 'was'} notified{idle}", "ok")

    def lines(self, debts: Sequence[Row] = (), commands: Commands | None = None) -> list[Line]:
        """`debts` are the ledger's rows. Each takes the place of this run's own row for the same loss."""
        told = {(row.host, row.story.handler): row for row in debts}
        rows, changed = [], {}
        for row in self._rows:
            debt, story = told.get((row.host, row.story.handler)), row.story
            if debt and debt.story.kind == "would_run" and story.kind in ("would_run", "may_run", "not_notified"):
                also = f"; also {story.text}" if story.kind == "would_run" else ""
                changed[debt] = debt.story._replace(text=debt.story.text + also)
            elif debt and debt.story.kind in TROUBLE and story.kind in TROUBLE and row not in self._never_owed:
                if story.kind in ("failed", "died"):
                    changed[debt] = debt.story._replace(kind=story.kind)
            elif not (debt and story.kind == "not_notified"):
                rows.append(row)
        rows += [row._replace(story=changed.get(row, row.story)) for row in debts]
        return table(rows, self.verbose, commands)
