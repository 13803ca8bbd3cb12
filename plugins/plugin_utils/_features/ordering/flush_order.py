"""Chooses each host's next handler in the flushes that we steer, and which handler the hosts of `linear` run first."""

from collections.abc import Callable, Collection, Mapping
from typing import Protocol

from ..._model.events import Event, Notified, Reordered, StepStarted
from ..._model.ordering import Edge
from ..._model.records import Handler, Step
from ..._model.results import Cause
from ..._model.steering import SteerablePlay, merge_copies, withhold
from ..._model.tracker import Tracker
from .agenda import Agenda, Planner


class OrderRules(Protocol):
    """What the checker knows about the order of the play's handlers."""

    def edges(self, notifiers: list[Step]) -> tuple[list[Edge], list[Edge]]:
        """The order that is declared, and the order that should hold unless it contradicts the first."""

    def check_flush(self, handlers: list[Handler]) -> None: ...

    def report_loop(self, loop: list[Handler]) -> bool:
        """True if the loop stops the run."""


class FlushOrder:
    """For one batch of a play. `order` is the value of that option."""

    def __init__(self, play: SteerablePlay, tracker: Tracker, order: str, rules: OrderRules) -> None:
        self._play, self._tracker, self._order, self._rules = play, tracker, order, rules
        # By host that is in a flush which we steer.
        self.agendas: dict[str, Agenda] = {}
        self._notifiers: dict[Step, None] = {}
        self._cached_planner: Planner | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, Notified):
            # The rules about services judge by the tasks that have really notified, so a new one needs a new plan.
            step = event.notification.step
            if step not in self._notifiers and not step.in_handlers:
                self._notifiers[step] = self._cached_planner = None
        elif isinstance(event, StepStarted) and (agenda := self.agendas.get(event.host)):
            for move in agenda.start(event.run) if event.run and event.run.handler is event.step else ():
                self._tracker.emit(Reordered(event.host, agenda.flush, move))

    @property
    def _planner(self) -> Planner:
        table = self._play.table
        if self._cached_planner is None or self._cached_planner.table is not table:
            edges = ([], []) if self._order == "defined" else self._rules.edges(list(self._notifiers))
            self._cached_planner = Planner(table, self._order, *edges)
        return self._cached_planner

    def begin(self, host: str, only: Collection[Handler] | None) -> None:
        """The host has entered a flush. With `only`, its other handlers stay pending."""
        log = self._tracker.host(host)
        self.agendas[host] = Agenda(self._planner, log.flushes.current, only)
        if self._order != "defined":
            self._rules.check_flush(self.agendas[host].forecast(log.due))

    def remaining(self, host: str) -> list[Handler]:
        """The pending handlers that the host's present flush may still run."""
        agenda = self.agendas.get(host)
        pending = agenda.candidates(self._tracker.host(host).due) if agenda else ()
        return [each for each in pending if self._play.is_armed(each, host)]

    def next_handler(
        self,
        host: str,
        must_wait: Callable[[str, Handler], bool] | None = None,
        is_refused: Callable[[str, Handler], bool] | None = None,
    ) -> Handler | None:
        """A handler that must wait may still come later in this flush. One that is refused does not."""
        agenda, log = self.agendas[host], self._tracker.host(host)
        if agenda.planner.table is not self._play.table:
            merge_copies(self._play, self._tracker, host, log.due, agenda.planner.table)
        due = {each: sent for each, sent in log.due.items() if not must_wait(host, each)} if must_wait else log.due
        while handler := agenda.next(due):
            if loop := agenda.loop_through(handler, log.due):
                if self._rules.report_loop(loop):
                    withhold(self._play, self._tracker, host, handler, Cause("withheld", handler))
            elif self._play.is_armed(handler, host) and not (is_refused and is_refused(host, handler)):
                return handler
            agenda.deferred.add(handler)
        return None

    def first_of(self, next_steps: Mapping[str, Step]) -> Step:
        """Given each host's next step, the one to run now. A handler's included steps come before any handler."""
        if included := next((step for step in next_steps.values() if step not in self._play.table.rank), None):
            return included
        handlers = [each for each in dict.fromkeys(next_steps.values()) if isinstance(each, Handler)]
        awaited = {
            handler
            for host, step in next_steps.items()
            for handler in handlers
            if handler is not step and handler in self._tracker.host(host).due
        }
        return self._planner.first_across_hosts(handlers, awaited, self._play.may_run_once)
