"""Steps into one batch of a play, at the moments when core picks a host's next task."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from typing import Any

from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task import Task

from .._errors import required
from .._model.events import Event, Notified, Outcome, StepFinished, StepStarted
from .._model.records import Handler, Step
from .._session import Session
from .compat import C, name_of, task_of, text
from .flushes import Flushes
from .probe import Prober
from .raw_results import ResultQueue
from .savings import empty_attribute_cache, plugin_folders_read_once
from .timers import Timers
from .winddown import WindDown

HostTasks = list[tuple[Any, Any]]


class _Nobody:
    """Answers a notification that no handler does, so that core goes on and what is pending can be delivered."""

    def notify_host(self, _host: Any) -> bool:
        return False


class Conductor:
    def __init__(self, strategy: Any, iterator: Any, play_context: Any, session: Session) -> None:
        self._strategy, self._iterator, self._play_context, self._session = strategy, iterator, play_context, session
        self._feed, self._review = required(session.feed), required(session.review)
        self._live = self._feed.live
        self._feed.tracker.obeys_declarations = True
        self._results = strategy._results = ResultQueue(self._trim)
        self._flushes = Flushes(iterator, self._feed, self._review)
        prober = Prober(strategy, iterator, play_context, self._results)
        self._timers = Timers(iterator, self._feed, prober, self._flush_now, session.lock)
        self._core_next_task, self._core_add_tasks = iterator.get_next_task_for_host, iterator.add_tasks
        iterator.get_next_task_for_host, iterator.add_tasks = self._next_task, self._add_tasks
        self._wind_down = WindDown(iterator, self._feed, self._peek)
        self._while_forking = ExitStack()
        self._flushing = False
        self._requested: tuple[str, Step, Collection[Handler]] | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, StepStarted):
            self._flushes.step_started(event)
        elif isinstance(event, StepFinished):
            self._timers.step_finished(event)
        elif isinstance(event, Notified):
            self._flushes.note_notifier(event.notifier.step)
        elif isinstance(event, Outcome):
            self._flushes.absorb(event)

    def _trim(self, result: Any) -> None:
        if not self._session.backlog.is_open:
            with self._session.guard():
                self._timers.trim(result)

    def _add_tasks(self, host: Any, blocks: list[Any]) -> None:
        self._core_add_tasks(host, blocks)
        with self._session.guard():
            self._feed.catch_up()
            tasks = [task for block in blocks for task in block.get_tasks()[:1] if not task.implicit]
            if any(not self._live.knows(task) and not isinstance(task, CoreHandler) for task in tasks):
                self._review.reveal(self._live.reveal(blocks))

    def _peek(self, host: Any, _peek: bool = True) -> tuple[Any, Any]:
        self._flushes.prepare(host)
        return self._core_next_task(host, True)  # type: ignore[no-any-return]

    def _next_task(self, host: Any, peek: bool = False) -> tuple[Any, Any]:
        # Core also peeks while a host is at work, and must then see what it would see without us.
        is_probed = peek and self._timers.awaits_probe(host, self._choose_next)
        if not peek or is_probed or self._strategy._blocked_hosts.get(host.name):
            return self._core_next_task(host, peek)  # type: ignore[no-any-return]
        self._timers.run_immediate(host)
        state, task = self._choose_next(host)
        if not self._feed.lockstep and self._needs_probe(host, task):
            self._iterator.set_state_for_host(host.name, state)
            # Core counts no probe towards a throttle or the pinned hosts, so there they go one at a time.
            self._timers.run_before(task, [host], waits=bool(task.throttle or self._strategy._host_pinned))
            return self._next_task(host, peek)
        return state, task

    def _choose_next(self, host: Any) -> tuple[Any, Any]:
        if not self._session.broken:
            with self._session.guard():
                self._feed.catch_up()
                state, task = self._peek(host)
                if task is not None and not task.implicit:
                    self._review.approach(self._live.step(task))
                stopping = self._review.stopping(self._live.outline)
                return self._wind_down.next_task(host, stopping) if stopping else (state, task)
        self._flushes.hand_back(host)
        return self._core_next_task(host, True)  # type: ignore[no-any-return]

    def _needs_probe(self, host: Any, task: Any) -> bool:
        return task is not None and not self._session.broken and self._timers.needs_probe(host, task)

    def lockstep(self, hosts: list[Any], stock: Callable[[], HostTasks]) -> HostTasks:
        self.stop_forking()
        host_tasks = self._next_for_all(hosts, stock)
        tasks = [task for _host, task in host_tasks if task is not None and not task.implicit]
        if len(tasks) > 1 and not self._session.broken:
            with self._session.guard():
                self._start_forking(tasks[0], self._live.step(tasks[0]))
        empty_attribute_cache()
        return host_tasks

    def _start_forking(self, task: Any, step: Step) -> None:
        # Both can add plugins, and core gives no sign before it does.
        if step.meta or step.includes:
            return
        self._while_forking.enter_context(plugin_folders_read_once())
        if not self._session.terminal.verbose:
            self._session.backlog.open_for(task, step)

    def before_fork(self) -> None:
        strategy, backlog = self._strategy, self._session.backlog
        at_work = strategy._pending_results - len(self._results)
        # With every worker busy, core is about to wait.
        if backlog.calls and (at_work >= len(strategy._workers) or backlog.is_overdue):
            self._session.work_off_backlog()
            empty_attribute_cache()

    def stop_forking(self) -> None:
        """Core has started all the workers of a task."""
        self._while_forking.close()
        self._session.backlog.close()
        self._session.work_off_backlog()

    def _next_for_all(self, hosts: list[Any], stock: Callable[[], HostTasks]) -> HostTasks:
        if self._flushes.agendas or self._timers.has_immediate:
            heads = [(host, *self._next_task(host, peek=True)) for host in hosts]
            with self._session.guard():
                if handlers := self._flushes.lockstep(heads):
                    return handlers
        host_tasks = stock()
        if not (host_tasks and self._needs_probe(*host_tasks[0])):
            return host_tasks
        self._timers.run_before(host_tasks[0][1], [host for host, _task in host_tasks])
        self._iterator.cur_task -= 1
        return self._next_for_all(hosts, stock)

    def _flush_now(self, host: Any, kind: str, step: Step, only: Collection[Handler]) -> None:
        if self._iterator.get_state_for_host(host.name).run_state == IteratingStates.COMPLETE:
            return
        task: Any = Task(block=Block(play=self._live.play))
        task.action, task.args, task.implicit = "meta", {"_raw_params": "flush_handlers"}, True
        self._requested = (kind, step, only)
        self._strategy._execute_meta(task, self._play_context, self._iterator, host)

    def flush(self, task: Any, host: Any, execute: Callable[[], Any]) -> Any:
        requested, self._requested = self._requested, None
        self._flushing = True
        try:
            results = execute()
        finally:
            self._flushing = False
        if self._iterator.get_state_for_host(host.name).run_state == IteratingStates.HANDLERS:
            with self._session.guard():
                targets = None if task.implicit else self._live.step(task).declared.only
                only = None if targets is None else self._live.table().reached_by(targets)
                self._flushes.begin(name_of(host), *(requested or (None, None, only)))
        return results

    def search(self, notification: Any, stock: Iterator[Any]) -> Iterator[Any]:
        indexed = None
        if isinstance(notification, str) and not self._session.broken:
            with self._session.guard(in_turn=False):
                self._feed.catch_up()
                indexed = self._live.core_matches(text(notification))
        answered = False
        for handler in stock if indexed is None else indexed:
            answered = True
            yield handler
        if not answered and not self._flushing and C.ERROR_ON_MISSING_HANDLER and self._refuses(text(notification)):
            yield _Nobody()

    def _refuses(self, name: str) -> bool:
        with self._session.guard():
            self._feed.catch_up()
            return self._review.report_unanswered(self._live.step(task_of(self._results.current)), name)
        return False
