"""Applies the rules to a run: to the whole playbook first, then to whatever the run reveals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ._core.live import LivePlay
from ._errors import required
from ._model.events import Event, Found, HandlersLoaded, StepAnnounced
from ._model.findings import Finding
from ._model.records import Outline, Step, Unreached
from ._rules import unknown_handler
from ._rules._view import PlayView
from ._rules.checker import Checker


class Review:
    def __init__(self, checker: Checker, outlines: list[Outline], emit: Callable[[Event], None]) -> None:
        self.checker = checker
        self.outlines = outlines
        self._emit = emit
        # For each play, the findings that reach its `fail_on`.
        self._stopping: dict[str, dict[object, Finding]] = {}
        self._live: LivePlay | None = None
        self._view: PlayView | None = None
        self._checked: set[Step] = set()
        # The notifying tasks since the last flush. A later include can still take over their names.
        self.unflushed: list[Step] = []

    def check_playbook(self) -> None:
        findings = [finding for outline in self.outlines for finding in self._check(outline)]
        self._announce(findings)

    def _check(self, outline: Outline) -> list[Finding]:
        view = self.checker.view(outline, self.outlines, self._live.table() if self._live and outline.partial else None)
        findings = self.checker.check(view)
        self._note_stops(findings, view)
        return findings

    def _note_stops(self, findings: list[Finding], view: PlayView) -> None:
        for finding in findings:
            if finding.stops(view.options.fail_on):
                self._stopping.setdefault(view.outline.uid, {})[finding.cause, finding.misordered] = finding

    def _announce(self, findings: list[Finding]) -> None:
        for finding in self.checker.unreported(findings):
            self._emit(Found(finding))

    def replace_outline(self, outline: Outline) -> None:
        """A play that had no host at the start has some now."""
        self.outlines = [outline if each.uid == outline.uid else each for each in self.outlines]
        self._announce(self._check(outline))

    def begin_play(self, live: LivePlay) -> None:
        self._live, self._view, self._checked, self.unflushed = live, None, set(), []

    @property
    def view(self) -> PlayView:
        """The running play with the handlers that it has now."""
        live = required(self._live)
        if self._view is None or self._view.table is not live.table():
            self._view = self.checker.view(live.excerpt([]), self.outlines, live.table())
        return self._view

    def stopping(self, outline: Outline, and_later: bool = False) -> list[Finding]:
        uids = [each.uid for each in self.outlines]
        later = uids[uids.index(outline.uid) + 1 :] if and_later and outline.uid in uids else []
        return [finding for uid in (outline.uid, *later) for finding in self._stopping.get(uid, {}).values()]

    def hear(self, event: Event) -> None:
        if self._live is None or isinstance(event, Found):
            return
        if isinstance(event, StepAnnounced):
            self.approach(event.step)
            self._note_progress(event.step)
        elif isinstance(event, HandlersLoaded):
            self.reveal(self._live.excerpt(self.unflushed))
        elif findings := self.checker.observe(event, self.view):
            self._note_stops(findings, self.view)
            self._announce(findings)

    def _note_progress(self, step: Step) -> None:
        if step.in_handlers:
            self.unflushed = []
        elif step.notify and step not in self.unflushed:
            self.unflushed.append(step)

    def reveal(self, excerpt: Outline) -> None:
        self._checked.update(step for step in excerpt.tasks if not step.behind_opaque)
        self._announce(self._check(excerpt))

    def approach(self, step: Step) -> None:
        """Check a task that is about to start, if an include had kept it from being checked in full."""
        if step in self._checked or step.in_handlers or not (step.notify or step.declared.problems):
            return
        live = required(self._live)
        self._checked.add(step)
        if step.behind_opaque or step.unreached == "end" or step not in live.foreseen:
            unreached: Unreached | None = "when" if step.conditions else "loop" if step.loops else None
            self.reveal(live.excerpt([replace(step, behind_opaque=False, unreached=unreached)]))

    def report(self, finding: Finding) -> bool:
        """Report what the strategy has seen for itself. True if it stops the run."""
        findings = self.checker.admit([finding], self.view)
        self._note_stops(findings, self.view)
        self._announce(findings)
        return any(each.stops(self.view.options.fail_on) for each in findings)

    def report_unanswered(self, step: Step, name: str) -> bool:
        return self.report(unknown_handler.report(self.view, step, name))
