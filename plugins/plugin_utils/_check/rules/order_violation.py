"""The `order-violation` rule."""

from collections.abc import Iterator

from ..._model.events import FlushStarted
from ..._model.findings import Finding, mention
from ..._model.ordering import Edge
from ..._model.records import Unreached
from ..._model.resolver import HandlerTable
from ..rule import Rule
from ..view import PlayView, Sender

RULE = Rule("order-violation", "error", "The run order breaks belfry_after or belfry_before", breaks_handlers=True)
OBSERVES = FlushStarted


def check(view: PlayView) -> Iterator[Finding]:
    for edge in _broken(view, view.table):
        meetings = [
            meeting
            for one in view.setters.get(edge.first.definition, [])
            for other in view.setters.get(edge.then.definition, [])
            if (meeting := _meeting(view, edge, one, other))
        ]
        if meetings:
            yield _report(view.table, edge, *min(meetings, key=lambda meeting: (not meeting[1], bool(meeting[0]))))
        elif not view.outline.partial and not all(h.definition in view.setters for h in (edge.first, edge.then)):
            yield _report(view.table, edge, edge.mover.unreached or "unnotified")


def _meeting(view: PlayView, edge: Edge, one: Sender, other: Sender) -> tuple[Unreached | None, bool] | None:
    """If these two tasks can put the edge's handlers in one flush: why a run may not, and whether it is certain."""
    if one.stretch != other.stretch or one.step.effects.never_changes or other.step.effects.never_changes:
        return None
    if one.step.traits.excludes(other.step.traits):
        return None
    if view.misses_flushes or view.moment(one, edge.first) != view.moment(other, edge.then):
        return None
    stretch = view.stretches[one.stretch]
    start, end = sorted((stretch.index(one.step), stretch.index(other.step)))
    between = [step for step in stretch[start:end] if step.runs]
    if any(step.opaque for step in between):
        return None
    may_flush = any(step.meta == "flush_handlers" and step.declared.only is None for step in between)
    return one.step.unreached or other.step.unreached, not may_flush


def observe(event: FlushStarted, view: PlayView) -> Iterator[Finding]:
    for edge in _broken(view, view.table):
        if edge.first in event.handlers and edge.then in event.handlers:
            yield _report(view.table, edge, None)


def _broken(view: PlayView, table: HandlerTable) -> list[Edge]:
    edges = view.declared_order[0] if view.order == "defined" else []
    return [edge for edge in edges if table.rank[edge.first] > table.rank[edge.then]]


def _cure(table: HandlerTable, edge: Edge) -> str:
    if any(each.definition == edge.first.definition for each in table.handlers[: table.rank[edge.then]]):
        return (
            f"loading its role again has put `{edge.first.title}` last, as each host's `include_role` does under "
            "`free`; load the role once, with `roles:` or `import_role`"
        )
    return f"define `{edge.first.title}` above `{edge.then.title}`"


def _report(table: HandlerTable, edge: Edge, unreached: Unreached | None, certain: bool = True) -> Finding:
    other, side = (edge.then, "before") if edge.mover is edge.first else (edge.first, "after")
    return RULE.finding(
        f"`{edge.mover.title}` must run {side} `{other.title}` ({edge.why}), "
        f"but Ansible {'will' if certain else 'may'} run them the other way round",
        mention("declared", edge.mover),
        mention("runs first" if other is edge.then else "runs later", other),
        help=f"{_cure(table, edge)}, or set `order = sorted`",
        subject=other.source_name,
        certain=certain,
        unreached=unreached,
        misordered=(edge.first, edge.then),
    )
