"""Chooses the next handler of a flush that does not simply follow Ansible's order."""

from collections.abc import Callable, Collection, Mapping, Sequence

from ..._model.ordering import Edge, Move
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..._model.results import Flush, Notification, Run
from .constraints import Constraints

Due = Mapping[Handler, Sequence[Notification]]
_Plan = tuple[dict[Handler, int], list[Move]]


class Planner:
    """What the hosts of a play share: the order in force, its constraints, and the plans made so far."""

    def __init__(self, table: HandlerTable, order: str, declared: list[Edge], repairs: list[Edge]) -> None:
        self.table = table
        self.order = order
        self._constrained = bool(declared or repairs) and order != "defined"
        self._constraints = Constraints(declared).with_wishes(repairs) if self._constrained else Constraints()
        self._plans: dict[tuple[Handler, ...], _Plan] = {}

    def plan(self, pending: tuple[Handler, ...]) -> _Plan:
        """Positions for the pending handlers and for all that they may set off."""
        if pending not in self._plans:
            present = set(pending)
            possible = self.table.with_chains(pending)
            if self.order == "notified":
                possible = [*pending, *(handler for handler in possible if handler not in present)]
            # Under `notified` each runs once, so it waits for a handler that would notify it again.
            wishes = [
                Edge(source, target, target, "notified by it")
                for source in possible
                for target in self.table.notified_by(source)
                if self.order == "notified" or (self._constrained and target not in present)
            ]
            order, moves = self._constraints.with_wishes(wishes).arrange(possible)
            self._plans[pending] = {handler: position for position, handler in enumerate(order)}, moves
        return self._plans[pending]

    def first_across_hosts(
        self, heads: Collection[Handler], awaited: Collection[Handler], runs_once: Callable[[Handler], bool]
    ) -> Handler:
        """Which of the hosts' next handlers to serve. `awaited` ones are further down some host's queue."""
        ordered = self._constraints.arrange(sorted(heads, key=self.table.rank.__getitem__))[0]
        # A `run_once` handler covers every host that waits for it, so it lets the others catch up.
        patient = self.order == "notified" or all(handler in awaited for handler in ordered)
        return min(ordered, key=lambda handler: (handler in awaited, patient and runs_once(handler)))


class Agenda:
    """Orders one host's flush. With `only` the other handlers stay pending, and so do any that are loaded later."""

    def __init__(self, planner: Planner, flush: Flush | None, only: Collection[Handler] | None) -> None:
        self.planner = planner
        self.flush = flush
        self.deferred: set[Handler] = set()
        self._only = only
        self._started: dict[Handler, None] = {}
        self._last_rank = -1
        self._position: dict[Handler, int] = {}
        self._planned_for: set[Handler] = set()
        self._moves: list[Move] = []
        self._waiting: list[Handler] = []

    def candidates(self, due: Due) -> list[Handler]:
        rank, forward_only = self.planner.table.rank, self.planner.order == "defined"
        return [
            handler
            for handler, notifications in due.items()
            if handler in rank
            and handler not in self.deferred
            and not (forward_only and rank[handler] <= self._last_rank)
            and (self._only is None or handler in self._only or any(self._is_ours(each.run) for each in notifications))
        ]

    def _is_ours(self, run: Run | None) -> bool:
        return run is not None and run.flush is self.flush

    def _plan(self, waiting: list[Handler], due: Due) -> _Plan:
        rank, by_arrival = self.planner.table.rank, self.planner.order == "notified"

        def turn(handler: Handler) -> tuple[int, int]:
            return min((each.sequence for each in due[handler]), default=0) if by_arrival else 0, rank[handler]

        return self.planner.plan(tuple(sorted(waiting, key=turn)))

    def forecast(self, due: Due) -> list[Handler]:
        """The pending handlers in the order in which they will run."""
        waiting = self.candidates(due)
        return sorted(waiting, key=self._plan(waiting, due)[0].__getitem__)

    def next(self, due: Due) -> Handler | None:
        waiting = self._waiting = self.candidates(due)
        if len(waiting) <= 1:
            return waiting[0] if waiting else None
        if not (self._planned_for if self.planner.order == "notified" else self._position.keys()) >= set(waiting):
            self._position, moves = self._plan(waiting, due)
            self._planned_for = set(waiting)
            self._moves += [move for move in moves if move not in self._moves]
        return min(waiting, key=self._position.__getitem__)

    def start(self, run: Run) -> list[Move]:
        """Note that the handler has started. Returns the moves that explain why it runs at this point."""
        handler, rank = run.handler, self.planner.table.rank
        moves = [move for move in self._moves if move.handler is handler]
        self._moves = [move for move in self._moves if move.handler is not handler]
        source = next((each.run.handler for each in run.notifications if each.run and self._is_ours(each.run)), None)
        overtaken = min(self._waiting, key=rank.__getitem__, default=handler)
        if not moves and source and rank[source] >= rank[handler]:
            moves = [Move(handler, "after", source, "notified by it")]
        elif not moves and self.planner.order == "notified" and overtaken is not handler:
            explained = any(move.handler is overtaken for move in self._moves)
            moves = [] if explained else [Move(handler, "before", overtaken, "notified first")]
        self._started[handler] = None
        self._planned_for.discard(handler)
        self._last_rank = rank[handler]
        return moves

    def loop_through(self, handler: Handler, due: Due) -> list[Handler]:
        """The handlers by which this one has come to notify itself in this flush, in order; else nothing."""
        if handler not in self._started:
            return []
        led_to: dict[Run, Run | None] = {n.run: None for n in due[handler] if n.run and self._is_ours(n.run)}
        waiting = list(led_to)
        while waiting:
            run = waiting.pop()
            if run.handler is handler:
                path = [run]
                while following := led_to[path[-1]]:
                    path.append(following)
                return [each.handler for each in path]
            earlier = {n.run: run for n in run.notifications if n.run and self._is_ours(n.run) and n.run not in led_to}
            led_to |= earlier
            waiting += earlier
        return []
