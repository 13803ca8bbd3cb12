"""Runs as one HTML page with its style and script inline. Jinja escapes every value."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from .._model.text import counted, printable
from .._trace.digest import OutcomeSummary, PlayDigest, RunDigest, Span
from .._trace.graph import STATUSES, TROUBLE, Node
from .graph_layout import MARKS, draw
from .rollout_layout import bars

_PAGE = Path(__file__).parent / "page"
# With more rows or flush orders the page is slow and unreadable.
_MOST_ROWS, _MOST_ORDERS = 1000, 50


class _Row(NamedTuple):
    summary: OutcomeSummary
    hosts: list[str]
    spans: list[Span]


class _Page:
    def __init__(self, runs: Sequence[RunDigest]) -> None:
        roles = {summary.handler.role for run in runs for play in run.plays for summary in play.summaries}
        self.roles = {role: number for number, role in enumerate(sorted(roles, key=lambda role: role or ""))}
        self.host_sets: dict[tuple[str, ...], int] = {}

    def filters(self, hosts: Iterable[str], summaries: Sequence[OutcomeSummary]) -> dict[str, object]:
        return {
            "data-hosts": self.host_sets.setdefault(tuple(sorted(set(hosts))), len(self.host_sets)),
            "data-roles": " ".join(sorted({str(self.roles[summary.handler.role]) for summary in summaries})),
            "data-statuses": " ".join(sorted({summary.status for summary in summaries})),
        }

    def filters_by_handler(self, play: PlayDigest) -> dict[Node, dict[str, object]]:
        grouped: dict[Node, list[OutcomeSummary]] = {link.handler: [] for link in play.graph.links if link.handler}
        for summary in play.summaries:
            grouped.setdefault(summary.handler, []).append(summary)
        return {
            handler: self.filters((host for summary in summaries for host in play.summaries[summary]), summaries)
            for handler, summaries in grouped.items()
        }


def _by_status(play: PlayDigest) -> list[_Row]:
    spans = play.spans_by_summary()
    rows = (_Row(summary, hosts, spans.get(summary, [])) for summary, hosts in play.summaries.items())
    return sorted(rows, key=lambda row: STATUSES.index(row.summary.status))


def _rows(run: RunDigest, *statuses: str) -> list[_Row]:
    return [row for play in run.plays for row in _by_status(play) if row.summary.status in statuses]


def _duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.{2 if seconds < 1 else 1}f}\xa0s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}\xa0min {rest}\xa0s" if minutes < 60 else f"{minutes // 60}\xa0h {minutes % 60}\xa0min"


def _count(rows: list[_Row], what: str) -> str:
    handlers, hosts = {row.summary.handler for row in rows}, {host for row in rows for host in row.hosts}
    return f"{counted(len(handlers), 'handler')} {what} on {counted(len(hosts), 'host')}"


def _headline(runs: Sequence[RunDigest], trouble: list[_Row], held: list[_Row]) -> str:
    if trouble:
        losses = _count(trouble, "lost or failed")
    elif unfinished := next((run.ending for run in runs if run.ending != "finished"), None):
        losses = f"No handler is known to be lost, but the run was {unfinished}"
    else:
        losses = "No handler was lost"
    return f"{losses}; {_count(held, 'held')}" if held else losses


def html(runs: Sequence[RunDigest]) -> str:
    def shown(value: object) -> object:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    template, style, script = ((_PAGE / f"report.{kind}").read_text("utf-8") for kind in ("html.j2", "css", "js"))
    page = _Page(runs)
    latest_first = [(run, _rows(run, *TROUBLE), _rows(run, "held")) for run in reversed(runs)]
    trouble = [row for _run, rows, _held in latest_first for row in rows]
    held = [row for _run, _trouble, rows in latest_first for row in rows]
    environment = Environment(autoescape=True, trim_blocks=True, finalize=shown)
    return environment.from_string(template).render(
        runs=latest_first,
        headline=_headline(runs, trouble, held),
        roles=page.roles,
        host_sets=page.host_sets,
        filters=page.filters,
        filters_by_handler=page.filters_by_handler,
        draw=draw,
        bars=bars,
        duration=_duration,
        by_status=_by_status,
        marks=MARKS,
        most_rows=_MOST_ROWS,
        most_orders=_MOST_ORDERS,
        style=style,
        script=script,
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
