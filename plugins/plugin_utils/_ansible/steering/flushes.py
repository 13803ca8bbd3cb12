"""Runs flushes in another order than core's, or for some handlers only.

`play.handlers` is never touched, because it decides which duplicate wins. Instead, each time core is about to pick
a host's next handler, it is given a list that holds only the one that we chose.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.handler import Handler as CoreHandler

from ..._check.existing_order import existing_order
from ..._check.review import Review
from ..._check.rules import order_cycle, restart_before_daemon_reload, stop_after_start, validate_after_apply
from ..._features.ordering.agenda import Agenda, Planner
from ..._features.rolling.units import sequence_edges
from ..._model.events import Outcome, Reordered, StepStarted
from ..._model.payloads import canonical, payloads_of
from ..._model.records import Handler, Step
from ..._replay.payload_readers import reads_payloads
from ..compat import name_of
from ..following.followed_play import FollowedPlay
from ..following.results import runs_once
from .arming import merge_copies, withhold
from .early_stop import is_rescued
from .rolling import Head, Rolling

_REPAIRS = (
    stop_after_start.repairs,
    restart_before_daemon_reload.repairs,
    validate_after_apply.repairs,
    existing_order,
)


class Flushes:
    def __init__(self, iterator: Any, manager: Any, followed: FollowedPlay, review: Review) -> None:
        self._iterator, self._followed, self._review = iterator, followed, review
        self._play, self._tracker = followed.play, followed.tracker
        self._order = review.view.options.order
        self.agendas: dict[str, Agenda] = {}
        # The hosts whose last flush was for some handlers only.
        self._partly_flushed: set[str] = set()
        self._notifying: dict[Step, None] = {}
        self._planner: Planner | None = None
        self.rolling = Rolling(followed, self._order, self.agendas, partial(is_rescued, iterator, manager))

    def note_notifier(self, step: Step) -> None:
        """The service rules judge by the tasks that have really notified."""
        if step not in self._notifying and not step.in_handlers:
            self._notifying[step] = None
            self._planner = None

    @property
    def planner(self) -> Planner:
        table = self._play.table
        if self._planner is None or self._planner.table is not table:
            declared, repairs = [], []
            if self._order != "defined":
                view = self._review.checker.view(self._play.excerpt(list(self._notifying)), table=table)
                declared = self._review.view.declared_order[0]
                repairs = [edge for repair in _REPAIRS for edge in repair(view)]
                ignored = view.options.ignore
                repairs = [
                    e for e in repairs if e.why not in ignored + e.first.declared.ignore + e.then.declared.ignore
                ]
            self._planner = Planner(table, self._order, declared, [*repairs, *sequence_edges(table)])
        return self._planner

    def begin(self, name: str, kind: str | None, step: Step | None, only: Collection[Handler] | None) -> None:
        """Core has just put this host into a flush."""
        self.rolling.flush_begins()
        units = self.rolling.units
        if only is not None and kind != "before":
            only = {*only, *(member for each in only if each in units for member in units[each].members)}
        if self._order != "defined" or only is not None or units or name in self._partly_flushed:
            merge_copies(self._followed, name, self._tracker.host(name).due, self._play.table)
        (self._partly_flushed.discard if only is None else self._partly_flushed.add)(name)
        self._tracker.announce_flush(name, kind, step, only)
        # The announcement has had the sizes rendered.
        if self._order == "defined" and only is None and not self.rolling.units:
            self.agendas.pop(name, None)
            return
        log = self._tracker.host(name)
        self._tracker.expect(name, self._play.armed_on(name))
        self.agendas[name] = Agenda(self.planner, log.flushes.current, only)
        if self._order != "defined":
            for finding in stop_after_start.in_flush(self._play.table, self.agendas[name].forecast(log.due)):
                self._review.report(finding)
        self._offer(name, [])

    def _offer(self, name: str, handlers: list[Any]) -> None:
        state = self._iterator.get_state_for_host(name)
        state.handlers, state.cur_handlers_task, state.update_handlers = handlers, 0, False

    def prepare(self, host: Any) -> None:
        """Core is about to pick this host's next task."""
        name = name_of(host)
        log, agenda = self._tracker.host(name), self.agendas.get(name)
        if agenda is None and log.run is None:
            return
        state = self._iterator.get_state_for_host(name)
        if state.run_state != IteratingStates.HANDLERS:
            if self.agendas.pop(name, None):
                # After a failure, core would resume the next flush at this position.
                state.cur_handlers_task = 0
            return
        steps = [t for t in state.handlers[state.cur_handlers_task :] if t.is_host_notified(host) and self._is_step(t)]
        if not steps:
            self._tracker.finish_include(name)
        if agenda:
            handler = None if steps else self._choose(name, agenda)
            self._offer(name, [self._play.core_handler(handler)] if handler else steps)

    def _is_step(self, task: Any) -> bool:
        return self._play.step(task) not in self._play.table.rank

    def _choose(self, name: str, agenda: Agenda) -> Handler | None:
        log = self._tracker.host(name)
        if agenda.planner.table is not self._play.table:
            merge_copies(self._followed, name, log.due, agenda.planner.table)
        due = log.due
        if self.rolling.units:
            due = {handler: sent for handler, sent in due.items() if not self.rolling.must_wait(name, handler)}
        while handler := agenda.next(due):
            if loop := agenda.loop_through(handler, log.due):
                if self._review.report(order_cycle.notification_loop(loop)):
                    withhold(self._followed, name, handler, handler)
            elif self._play.is_armed(handler, name) and not self.rolling.turns_away(name, handler):
                return handler
            agenda.deferred.add(handler)
        return None

    def lockstep(self, upcoming: list[Head]) -> list[tuple[Any, Any]] | None:
        """Given each host with its next state and task, those that run a handler now. None asks for a fresh look.

        Core's own cursor knows only definition order, and stays where it is.
        """
        heads = [(host, state, task) for host, state, task in upcoming if isinstance(task, CoreHandler)]
        if self.rolling.units:
            allowed = self.rolling.lockstep(heads, self._first)
            if allowed is None:
                return None
            heads = allowed
        if not heads or not self.agendas:
            return []
        chosen = self._first(heads)
        self.rolling.hide_waiting(chosen)
        served = [(host, state, task) for host, state, task in heads if task._uuid == chosen._uuid]
        for host, state, _task in served:
            self._iterator.set_state_for_host(host.name, state)
        return [(host, task) for host, _state, task in served]

    def _first(self, heads: list[Head]) -> Any:
        if step := next((task for _host, _state, task in heads if self._is_step(task)), None):
            return step
        by_uid = {handler.uid: handler for handler in (self._play.step(task) for _host, _state, task in heads)}
        handlers = [handler for handler in by_uid.values() if isinstance(handler, Handler)]
        awaited = {
            handler
            for host, _state, task in heads
            for handler in handlers
            if handler.uid != task._uuid and handler in self._tracker.host(name_of(host)).due
        }
        first = self.planner.first_across_hosts(handlers, awaited, lambda h: runs_once(self._play.core_handler(h)))
        return self._play.core_handler(first)

    def step_started(self, event: StepStarted) -> None:
        agenda = self.agendas.get(event.host)
        if agenda and event.run and event.run.handler is event.step:
            for move in agenda.start(event.run):
                self._followed.emit(Reordered(event.host, agenda.flush, move))

    def absorb(self, outcome: Outcome) -> None:
        if not outcome.has_run or not outcome.handler.declared.absorbs:
            return
        due = self._tracker.host(outcome.host).due
        table = self._play.table
        absorbed = table.reached_by(outcome.handler.declared.absorbs)
        for handler in sorted((each for each in due if table.latest(each) in absorbed), key=table.rank.__getitem__):
            notifications = due[handler]
            handed = {canonical(each.text) for each in payloads_of(outcome.notifications)}
            left_out = any(canonical(each.text) not in handed for each in payloads_of(notifications))
            if left_out and reads_payloads(outcome.handler, self._play, outcome.host):
                continue
            if notifications and all(
                n.sequence < outcome.started and n.simulated >= outcome.simulated for n in notifications
            ):
                self._play.disarm(handler, outcome.host)
                self._tracker.absorb(outcome.host, handler, outcome.handler)
