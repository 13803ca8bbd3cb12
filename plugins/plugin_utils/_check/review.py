"""Applies the rules to a run: to the whole playbook first, then to whatever the run reveals."""

from collections.abc import Sequence
from dataclasses import replace

from .._model.errors import required
from .._model.events import (
    CutOff,
    Emit,
    Event,
    FailedAgain,
    Found,
    HandlersLoaded,
    PlayReread,
    PlayStarted,
    RunStarted,
    StepAnnounced,
)
from .._model.findings import Finding
from .._model.play import RunningPlay
from .._model.records import Outline, Step, Unreached
from .._trace.unread_facts import FlagUnread
from .checker import Checker
from .rules import unknown_handler
from .view import PlayView


class Review:
    def __init__(self, checker: Checker, emit: Emit, config_errors: Sequence[str] = ()) -> None:
        self.checker = checker
        self.config_errors = config_errors
        self.outlines: list[Outline] = []
        self._emit = emit
        # For each play, the findings that reach its `fail_on`.
        self._stopping: dict[str, dict[object, Finding]] = {}
        self._play: RunningPlay | None = None
        self._view: PlayView | None = None
        self._checked: set[Step] = set()
        self._foreseen: set[Step] = set()
        # The notifying tasks since the last flush. A later include may load a handler that shadows theirs.
        self._unflushed: list[Step] = []

    def _check(self, outline: Outline) -> list[Finding]:
        view = self.checker.view(outline, self.outlines, self._play.table if self._play and outline.partial else None)
        findings = self.checker.check(view)
        self._note_stops(findings, view)
        return findings

    def _note_stops(self, findings: list[Finding], view: PlayView) -> None:
        for finding in findings:
            if finding.stops_run(view.options.fail_on):
                self._stopping.setdefault(view.outline.uid, {})[finding.cause, finding.misordered] = finding

    def _announce(self, findings: list[Finding]) -> None:
        for finding in self.checker.unreported(findings):
            self._emit(Found(finding))

    @property
    def view(self) -> PlayView:
        """The running play with the handlers that it has now."""
        play = required(self._play)
        if self._view is None or self._view.table is not play.table:
            self._view = self.checker.view(play.excerpt([]), self.outlines, play.table)
        return self._view

    def stopping(self, outline: Outline, and_later: bool = False) -> list[Finding]:
        uids = [each.uid for each in self.outlines]
        later = uids[uids.index(outline.uid) + 1 :] if and_later and outline.uid in uids else []
        return [finding for uid in (outline.uid, *later) for finding in self._stopping.get(uid, {}).values()]

    def hear(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self.outlines = event.outlines
            self._announce([finding for outline in self.outlines for finding in self._check(outline)])
        elif isinstance(event, PlayReread):
            self.outlines = [event.new if each is event.old else each for each in self.outlines]
            self.outlines += [] if event.new in self.outlines else [event.new]
            self._announce(self._check(event.new))
        elif isinstance(event, PlayStarted):
            self._play, self._view, self._checked, self._unflushed = event.play, None, set(), []
            self._foreseen = set(event.play.outline.tasks)
        elif self._play is None or isinstance(event, (Found, FailedAgain, FlagUnread)):
            # `_app/hindsight.py` reports the last two, also in a run that has no review.
            return
        elif isinstance(event, CutOff):
            self._explain_fatal_notify(event.step)
        elif isinstance(event, StepAnnounced):
            self.approach(event.step)
            self._note_progress(event.step)
        elif isinstance(event, HandlersLoaded):
            self.reveal(self._play.excerpt(self._unflushed))
        elif findings := self.checker.observe(event, self.view):
            self._note_stops(findings, self.view)
            self._announce(findings)

    def _explain_fatal_notify(self, step: Step) -> None:
        """Reports a notify that matches no handler. Core aborts the run there, and sends no result for the task."""
        table = self.view.table
        for name in (name for entry in step.notify if not entry.literal for name in entry.guess):
            if not table.resolve(name) and not table.may_yet_answer(name):
                self.report_unanswered(step, name)

    def _note_progress(self, step: Step) -> None:
        if step.in_handlers:
            self._unflushed = []
        elif step.notify and step not in self._unflushed:
            self._unflushed.append(step)

    def reveal(self, excerpt: Outline) -> None:
        self._checked.update(step for step in excerpt.tasks if not step.behind_opaque)
        self._announce(self._check(excerpt))

    def approach(self, step: Step) -> None:
        """Check a task that is about to start, if an include had kept it from being checked in full."""
        if step in self._checked or step.in_handlers or not (step.bears_on_handlers or step.declared.problems):
            return
        play = required(self._play)
        self._checked.add(step)
        if step.behind_opaque or step.unreached == "end" or step not in self._foreseen:
            unreached: Unreached | None = "when" if step.conditions else "loop" if step.loops else None
            self.reveal(play.excerpt([replace(step, behind_opaque=False, unreached=unreached)]))

    def report(self, finding: Finding) -> bool:
        """Report what the strategy has seen for itself. True if it stops the run."""
        findings = self.checker.admit([finding], self.view)
        self._note_stops(findings, self.view)
        self._announce(findings)
        return any(each.stops_run(self.view.options.fail_on) for each in findings)

    def report_unanswered(self, step: Step, name: str) -> bool:
        return self.report(unknown_handler.report(self.view, step, name))
