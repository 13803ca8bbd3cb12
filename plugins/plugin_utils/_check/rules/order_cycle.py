"""The `order-cycle` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.records import Handler
from ..rule import Rule
from ..view import PlayView

RULE = Rule("order-cycle", "error", "The declared order is a cycle", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    for cycle in view.declared_order[1]:
        start = min(range(len(cycle)), key=lambda index: cycle[index].first.place)
        edges = cycle[start:] + cycle[:start]
        handlers = [edge.first for edge in edges]
        yield RULE.finding(
            f"the declared order is a cycle: {_path(handlers)}",
            *(mention("runs before the next", handler) for handler in handlers[:10]),
            help="remove one of these declarations",
            unreached=next((handler.unreached for handler in handlers if handler.unreached), None),
            misordered=tuple(handlers),
        )


def notification_loop(handlers: list[Handler]) -> Finding:
    """The finding for handlers that have notified each other in a circle during a run, which would never end."""
    return RULE.finding(
        f"handlers notify each other in a loop: {_path(handlers)}",
        *(mention("notifies the next", handler) for handler in handlers[:10]),
        help="remove one `notify`, or make one of these handlers report no change",
        subject="notify",
    )


def _path(handlers: list[Handler]) -> str:
    names = [f"`{handler.title}`" for handler in (*handlers, handlers[0])]
    return " -> ".join(names if len(names) <= 12 else [*names[:10], "...", names[-1]])
