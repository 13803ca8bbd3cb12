"""The part of the `check` report that lists fixes."""

from collections.abc import Sequence

from .._check.fixes.plan import Edit
from .._model.findings import Finding
from .._model.text import Line, columns, counted


def fixable(fixes: Sequence[tuple[Finding, Edit]], flag: str) -> list[Line]:
    return _table(f"{flag} can fix {{}}:", [(finding, edit.description) for finding, edit in fixes])


def fixed(fixes: Sequence[tuple[Finding, Edit]]) -> list[Line]:
    return _table("Fixed {}:", [(finding, edit.description) for finding, edit in fixes], "changed")


def left(reasons: Sequence[tuple[Finding, str]]) -> list[Line]:
    return _table("Left {} to be fixed by hand:", reasons)


def _table(heading: str, rows: Sequence[tuple[Finding, str]], style: str | None = None) -> list[Line]:
    cells = columns([(str(finding.place), finding.rule, text) for finding, text in rows])
    lines = [Line(heading.format(counted(len(rows), "finding")), style), *(Line(f"  {row}") for row in cells), Line("")]
    return lines if rows else []
