"""The `order-violation` rule."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.events import FlushStarted
from .._model.findings import Finding, mention
from .._model.ordering import Edge
from .._model.records import Unreached
from .._model.resolver import HandlerTable
from ._rule import Rule
from ._view import PlayView

RULE = Rule("order-violation", "error", "The run order breaks belfry_after or belfry_before")
OBSERVES = FlushStarted


def check(view: PlayView) -> Iterator[Finding]:
    for edge in _broken(view, view.table):
        meetings = [
            (one.step, other.step)
            for one in view.setters.get(edge.first.definition, [])
            for other in view.setters.get(edge.then.definition, [])
            if one.stretch == other.stretch
        ]
        if meetings:
            yield _report(edge, min(((one.unreached or other.unreached) for one, other in meetings), key=bool))
        elif not view.outline.partial and not all(h.definition in view.setters for h in (edge.first, edge.then)):
            yield _report(edge, edge.mover.unreached or "unnotified")


def observe(event: FlushStarted, view: PlayView) -> Iterator[Finding]:
    for edge in _broken(view, view.table):
        if edge.first in event.handlers and edge.then in event.handlers:
            yield _report(edge, None)


def _broken(view: PlayView, table: HandlerTable) -> list[Edge]:
    edges = view.declared_order[0] if view.order == "defined" else []
    return [edge for edge in edges if table.rank[edge.first] > table.rank[edge.then]]


def _report(edge: Edge, unreached: Unreached | None) -> Finding:
    other, side = (edge.then, "before") if edge.mover is edge.first else (edge.first, "after")
    return RULE.finding(
        f"`{edge.mover.title}` must run {side} `{other.title}` ({edge.why}), "
        "but Ansible will run them the other way round",
        mention("declared", edge.mover),
        mention("runs first" if other is edge.then else "runs later", other),
        help=f"define `{edge.first.title}` above `{edge.then.title}`, or set `order = sorted`",
        subject=other.source_name,
        unreached=unreached,
        misordered=(edge.first, edge.then),
    )
