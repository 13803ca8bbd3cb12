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
        flushes = [
            flush
            for one in view.triggers.get(edge.first.definition, [])
            for other in view.triggers.get(edge.then.definition, [])
            if (flush := _shared_flush(view, edge, one, other))
        ]
        if flushes:
            yield _report(view.table, edge, *min(flushes, key=lambda flush: (not flush[1], bool(flush[0]))))
        elif not view.outline.partial and not all(h.definition in view.triggers for h in (edge.first, edge.then)):
            yield _report(view.table, edge, edge.mover.unreached or "unnotified")


def _shared_flush(view: PlayView, edge: Edge, one: Sender, other: Sender) -> tuple[Unreached | None, bool] | None:
    """None unless these two tasks can put the edge's two handlers in one flush.

    Otherwise: why a run may not reach the tasks, if so, and whether no other flush can come between them.
    """
    if one.segment != other.segment or one.step.effects.never_changes or other.step.effects.never_changes:
        return None
    if one.step.traits.excludes(other.step.traits):
        return None
    if view.lacks_partial_flushes or view.run_position(one, edge.first) != view.run_position(other, edge.then):
        return None
    segment = view.segments[one.segment]
    start, end = sorted((segment.index(one.step), segment.index(other.step)))
    between = [step for step in segment[start:end] if step.runs]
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


def _fix(table: HandlerTable, edge: Edge) -> str:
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
        help=f"{_fix(table, edge)}, or set `order = sorted`",
        subject=other.source_name,
        certain=certain,
        unreached=unreached,
        misordered=(edge.first, edge.then),
    )
