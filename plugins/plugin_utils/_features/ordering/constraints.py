"""Orders handlers under constraints. Nothing here recurses, so chains may be of any length."""

from __future__ import annotations

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from itertools import accumulate

from ..._model.ordering import Edge, Move
from ..._model.records import Handler


class Constraints:
    """An acyclic set of edges. Order carries through handlers that do not run."""

    def __init__(self, edges: Iterable[Edge] = ()) -> None:
        self._onward: dict[Handler, list[Edge]] = defaultdict(list)
        for edge in edges:
            self._onward[edge.first].append(edge)

    def with_wishes(self, wishes: Iterable[Edge]) -> Constraints:
        """A copy that also holds each of these edges that contradicts nothing."""
        merged = Constraints(edge for edges in self._onward.values() for edge in edges)
        for edge in wishes:
            if not merged._leads(edge.then, edge.first):
                merged._onward[edge.first].append(edge)
        return merged

    def _leads(self, start: Handler, goal: Handler) -> bool:
        seen, waiting = {start}, [start]
        while waiting and goal not in seen:
            fresh = {edge.then for edge in self._onward.get(waiting.pop(), ())} - seen
            seen |= fresh
            waiting.extend(fresh)
        return goal in seen

    def among(self, handlers: Sequence[Handler]) -> list[Edge]:
        present, edges = set(handlers), []
        for first in handlers:
            waiting, seen = deque((edge, edge) for edge in self._onward.get(first, ())), set()
            while waiting:
                opening, edge = waiting.popleft()
                if edge.then in seen:
                    continue
                seen.add(edge.then)
                if edge.then not in present:
                    waiting.extend((opening, onward) for onward in self._onward.get(edge.then, ()))
                elif opening.mover is first:
                    edges.append(Edge(first, edge.then, first, opening.why))
                else:
                    edges.append(Edge(first, edge.then, edge.then, edge.why))
        return edges

    def arrange(self, handlers: Sequence[Handler]) -> tuple[list[Handler], list[Move]]:
        """Meet every edge. Where one is broken its mover goes just far enough, and the rest keep their order."""
        position = {handler: index for index, handler in enumerate(handlers)}
        edges = self.among(handlers)
        if all(position[edge.first] < position[edge.then] for edge in edges):
            return list(handlers), []
        slot = dict(position)
        settled = {handler: index for index, handler in enumerate(_sort(position, slot, edges))}
        for edge in sorted(edges, key=lambda edge: -settled[edge.first]):
            # What must precede a handler that moves up goes up with it.
            if edge.mover is edge.first or slot[edge.then] < position[edge.then]:
                slot[edge.first] = min(slot[edge.first], slot[edge.then])
        order = _sort(position, slot, edges)
        return order, _moves(position, slot, order, edges)


def _sort(position: dict[Handler, int], slot: dict[Handler, int], edges: list[Edge]) -> list[Handler]:
    handlers = list(position)
    sorter: TopologicalSorter[Handler] = TopologicalSorter(dict.fromkeys(handlers, ()))
    for edge in edges:
        sorter.add(edge.then, edge.first)
    sorter.prepare()
    ready: list[tuple[int, int]] = []
    order = []
    while sorter.is_active():
        for handler in sorter.get_ready():
            heapq.heappush(ready, (slot[handler], position[handler]))
        order.append(handlers[heapq.heappop(ready)[1]])
        sorter.done(order[-1])
    return order


def _moves(
    position: dict[Handler, int], slot: dict[Handler, int], order: list[Handler], edges: list[Edge]
) -> list[Move]:
    """A move for each handler that was pulled up past another, or held back while another went ahead."""
    now = {handler: index for index, handler in enumerate(order)}
    waited_for = {edge.then: edge for edge in sorted(edges, key=lambda edge: now[edge.first])}
    pulled_by = {edge.first: edge for edge in edges if slot[edge.then] == slot[edge.first] < position[edge.first]}
    lowest_later = list(accumulate((position[handler] for handler in reversed(order)), min))[::-1]
    moves, furthest = [], -1
    for index, handler in enumerate(order):
        if handler in pulled_by and lowest_later[index] < position[handler]:
            moves.append(Move(handler, "before", pulled_by[handler].then, pulled_by[handler].why))
        elif slot[handler] < furthest:
            moves.append(Move(handler, "after", waited_for[handler].first, waited_for[handler].why))
        furthest = max(furthest, slot[handler])
    return moves
