"""Runs as one HTML page that needs nothing else. Jinja escapes every value."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment
from markupsafe import Markup

from .._model.graph import STATUSES, Node
from .._model.text import counted, printable
from .._trace.digest import PlayDigest, RunDigest, Story

_PAGE = Path(__file__).parent / "page"
_MARKS = dict(zip(STATUSES, "✖!↷▷✔–", strict=True))
# Beyond these a page is neither readable nor quick.
_MOST_ROWS, _MOST_ORDERS, _MOST_LINKS = 1000, 50, 300
_COLUMNS, _BOX_WIDTH, _ROW_HEIGHT, _TOP = (2, 400, 798), 300, 54, 24


class _Box(NamedTuple):
    x: int
    y: int
    title: str
    detail: str = ""
    round: bool = False
    status: str | None = None
    filters: dict[str, object] = {}


class _Drawing(NamedTuple):
    headings: list[tuple[int, str]]
    boxes: list[_Box]
    paths: list[str]
    height: int
    left_out: int


class _Page:
    def __init__(self, runs: Sequence[RunDigest]) -> None:
        roles = {story.handler.role for run in runs for play in run.plays for story in play.stories}
        self.roles = {role: number for number, role in enumerate(sorted(roles, key=lambda role: role or ""))}
        self.host_sets: dict[tuple[str, ...], int] = {}

    def filters(self, hosts: Iterable[str], stories: Sequence[Story]) -> dict[str, object]:
        return {
            "data-hosts": self.host_sets.setdefault(tuple(sorted(set(hosts))), len(self.host_sets)),
            "data-roles": " ".join(sorted({str(self.roles[story.handler.role]) for story in stories})),
            "data-statuses": " ".join(sorted({story.status for story in stories})),
        }

    def draw(self, play: PlayDigest) -> _Drawing:
        graph = play.graph
        trouble_first = sorted(
            graph.links, key=lambda link: not link.handler or graph.worst(link.handler) not in STATUSES[:2]
        )
        drawn = set(trouble_first[:_MOST_LINKS])
        links = [link for link in graph.links if link in drawn]
        told: dict[Node, list[Story]] = defaultdict(list)
        for story in play.stories:
            told[story.handler].append(story)
        tops: list[dict[object, int]] = [{}, {}, {}]
        boxes = []
        paths: dict[str, None] = {}
        for link in links:
            for column, node in enumerate(link):
                if node is None:
                    continue
                if node not in tops[column]:
                    x, y = _COLUMNS[column], _TOP + len(tops[column]) * _ROW_HEIGHT
                    tops[column][node] = y
                    if isinstance(node, str):
                        boxes.append(_Box(x, y, node, round=True))
                    elif column == 0:
                        boxes.append(_Box(x, y, node.label, ("handler, " if node in told else "") + node.place))
                    else:
                        filters = self.filters((h for story in told[node] for h in play.stories[story]), told[node])
                        boxes.append(_Box(x, y, node.label, graph.tally(node), False, graph.worst(node), filters))
                if column:
                    left, right = _COLUMNS[column - 1] + _BOX_WIDTH, _COLUMNS[column]
                    start, end, middle = (
                        tops[column - 1][link[column - 1]] + 22,
                        tops[column][node] + 22,
                        (left + right) // 2,
                    )
                    paths[f"M{left} {start}C{middle} {start} {middle} {end} {right} {end}m-7 -4l7 4l-7 4"] = None
        headings = list(zip(_COLUMNS, ("Task", "Notification", "Handler"), strict=True))
        return _Drawing(
            headings, boxes, list(paths), _TOP + max(map(len, tops)) * _ROW_HEIGHT, len(graph.links) - len(links)
        )


def _by_status(play: PlayDigest) -> list[tuple[Story, list[str]]]:
    return sorted(play.stories.items(), key=lambda row: STATUSES.index(row[0].status))


def _headline(runs: Sequence[RunDigest], trouble: list[tuple[Story, list[str]]]) -> str:
    if trouble:
        handlers, hosts = {story.handler for story, _hosts in trouble}, {h for _story, hosts in trouble for h in hosts}
        return f"{counted(len(handlers), 'handler')} lost or failed on {counted(len(hosts), 'host')}"
    unfinished = next((run.ending for run in runs if run.ending != "finished"), None)
    return f"No handler is known to be lost, but the run was {unfinished}" if unfinished else "No handler was lost"


def html(runs: Sequence[RunDigest]) -> str:
    def shown(value: object) -> object:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    template, style, script = ((_PAGE / f"report.{kind}").read_text("utf-8") for kind in ("html.j2", "css", "js"))
    page = _Page(runs)
    latest_first = [
        (run, [row for p in run.plays for row in _by_status(p) if row[0].is_trouble]) for run in reversed(runs)
    ]
    environment = Environment(autoescape=True, trim_blocks=True, finalize=shown)
    return environment.from_string(template).render(
        runs=latest_first,
        headline=_headline(runs, [row for _run, trouble in latest_first for row in trouble]),
        roles=page.roles,
        host_sets=page.host_sets,
        filters=page.filters,
        draw=page.draw,
        by_status=_by_status,
        marks=_MARKS,
        most_rows=_MOST_ROWS,
        most_orders=_MOST_ORDERS,
        style=style,
        script=script,
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
