"""Findings as terminal lines, and their count by severity."""

from collections import Counter
from collections.abc import Iterable

from .._model.findings import Finding
from .._model.text import Line, columns, counted
from .commands import Commands


def diagnostic(finding: Finding) -> list[Line]:
    rows = columns([(each.part, str(each.place), each.text) for each in finding.mentions], widest=70)
    return [
        Line(f"{finding.severity}[{finding.rule}]: {finding.message}", finding.severity),
        *(Line(f"  {row}") for row in rows),
        Line(f"  help: {finding.help}"),
    ]


def tally(findings: Iterable[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(counts[each], each) for each in ("error", "warning", "note") if counts[each])


def known_warnings(count: int, playbook: str, commands: Commands) -> Line:
    said = f"{counted(count, 'warning')} about handlers, the same as in the last run"
    command = commands._replace(inventory=(), scope="").verb("check", playbook=playbook)
    return Line(f"belfry.handlers: {said}. To read them, add -v or run: {command}", "warning")
