"""Shows findings as they are made. A warning that the playbook's last run also had is only counted."""

from collections.abc import Callable
from functools import cache

from .._ansible.terminal import Terminal
from .._model.events import Event, Found, PlayStarted, RunEnded, RunStarted
from .._model.findings import Finding
from .._model.text import Line
from .._output.diagnostics import diagnostic, known_warnings
from .commands import commands_for_user


class FindingDisplay:
    def __init__(self, terminal: Terminal, fail_on: str, tracing: bool) -> None:
        self._terminal, self._fail_on, self._tracing = terminal, fail_on, tracing
        # Gives the rule, the file and the message of each warning in the last run. Only the trace knows them.
        self.warnings_before: Callable[[RunStarted], set[tuple[str, str, str]]] = lambda _run: set()
        self._known: Callable[[], set[tuple[str, str, str]]] = set
        self._playbook, self._count = "", 0

    def hear(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._playbook, self._known = event.playbook, cache(lambda: self.warnings_before(event))
        elif isinstance(event, Found):
            self._show(event.finding)
        elif isinstance(event, (PlayStarted, RunEnded)):
            if self._count:
                self._terminal.show([known_warnings(self._count, self._playbook, commands_for_user())], stderr=True)
            # What is found from here on is about this run, so it is always shown.
            self._known, self._count = set, 0

    def _show(self, finding: Finding) -> None:
        if not self._terminal.verbose:
            # The recap tells of a loss, and notes would crowd a quiet run.
            if finding.severity == "note" or (finding.in_recap and self._tracing):
                return
            is_mild = finding.severity == "warning" and not finding.stops_run(self._fail_on)
            if is_mild and (finding.rule, finding.place.file, finding.message) in self._known():
                self._count += 1
                return
        self._terminal.show([Line(""), *diagnostic(finding)], stderr=True)
