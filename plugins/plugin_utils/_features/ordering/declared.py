"""The order that handlers declare among themselves, and its cycles."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from ..._model.ordering import Edge
from ..._model.records import Handler
from ..._model.resolver import HandlerTable


def declared_edges(table: HandlerTable) -> list[Edge]:
    edges = []
    for handler in table.handlers:
        declared = handler.declared
        if not (declared.after or declared.before or declared.absorbs or declared.guards):
            continue
        for other in _targets(table, handler, declared.after):
            edges.append(Edge(other, handler, handler, "belfry_after"))
        for why, names in (("before", declared.before), ("absorbs", declared.absorbs), ("guards", declared.guards)):
            edges.extend(Edge(handler, other, handler, f"belfry_{why}") for other in _targets(table, handler, names))
    return [edge for edge in edges if _can_run(table, edge.mover)]


def _targets(table: HandlerTable, handler: Handler, names: Iterable[str]) -> Iterator[Handler]:
    # A handler may name a topic that it listens to itself, meaning the other listeners.
    for name in names:
        for match in table.resolve(name):
            if match.handler is not handler or match.by != "listen":
                yield match.handler


def _can_run(table: HandlerTable, handler: Handler) -> bool:
    """False for a copy that a later load of the same role has replaced."""
    matches = table.resolve(handler.name) if handler.name else ()
    return not any(match.handler.place == handler.place and handler in match.hides for match in matches)


def find_cycle(edges: Iterable[Edge]) -> list[Edge]:
    """The edges of one cycle in order, or nothing."""
    between = {(edge.first, edge.then): edge for edge in edges}
    sorter: TopologicalSorter[Handler] = TopologicalSorter()
    for first, then in between:
        sorter.add(then, first)
    try:
        sorter.prepare()
    except CycleError as error:
        path = error.args[1]
        return [between[pair] for pair in zip(path, path[1:], strict=False)]
    return []


def split_cycles(edges: Iterable[Edge]) -> tuple[list[Edge], list[list[Edge]]]:
    """The edges that can be met, and the cycles that had to be taken out."""
    remaining, cycles = list(edges), []
    while cycle := find_cycle(remaining):
        cycles.append(cycle)
        pairs = {edge[:2] for edge in cycle}
        remaining = [edge for edge in remaining if edge[:2] not in pairs]
    return remaining, cycles
