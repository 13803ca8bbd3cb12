"""Steps into one batch of a play, at the moments when core picks a host's next task."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task import Task

from ..._check.review import Review
from ..._model.dispatch import Guard
from ..._model.errors import required
from ..._model.events import Event, HalfDone, Notified, Outcome, StepFinished, StepStarted
from ..._model.records import Handler, Step
from ..compat import C, name_of, task_of, text
from ..following.follower import Follower
from .early_stop import CleanUp, withhold_misordered
from .fallback import Fallback
from .flushes import Flushes
from .probe import Prober
from .raw_results import ResultQueue
from .timers import Timers

HostTasks = list[tuple[Any, Any]]


class _Nobody:
    """Answers a notification that no handler does, so that core goes on and what is pending can be delivered."""

    def notify_host(self, _host: Any) -> bool:
        return False


class Steering:
    """Once `guard` has failed, every choice is the fallback's."""

    def __init__(
        self,
        strategy: Any,
        iterator: Any,
        context: Any,
        follower: Follower,
        review: Review,
        guard: Guard,
        fallback: Fallback,
    ) -> None:
        self._strategy, self._iterator, self._play_context = strategy, iterator, context
        self._dispatcher, self._review, self._guard, self._fallback = follower.dispatcher, review, guard, fallback
        self._followed = required(follower.followed)
        self._play = self._followed.play
        self._results = ResultQueue(self._trim)
        self._flushes = Flushes(iterator, strategy._tqm, self._followed, review)
        self.rolling = self._flushes.rolling
        self._prober = Prober(strategy, iterator, context, self._results)
        self._timers = Timers(iterator, self._followed, self._prober, self._flush_now, self._dispatcher.lock)
        self._clean_up = CleanUp(iterator)
        self._core_next_task, self._core_add_tasks = iterator.get_next_task_for_host, iterator.add_tasks
        self._flushing = False
        self._requested: tuple[str, Step, Collection[Handler]] | None = None
        self._last_task: dict[str, Any] = {}
        self._followed.tracker.obey_declarations(True)
        strategy._results, iterator.add_tasks = self._results, self._add_tasks

    def _guarded(self) -> AbstractContextManager[None]:
        return self._dispatcher.guarded(self._guard)

    @contextmanager
    def _guarded_while_core_works(self) -> Iterator[None]:
        """Core's results thread needs the lock meanwhile, and core's own errors are not ours to catch."""
        try:
            yield
        except AnsibleError:
            raise
        except Exception as error:
            self._guard.trip(error)

    def give_up(self) -> None:
        """Hand over to the fallback, stopping at once if something was under way that it cannot finish."""
        self._prober.abandon()
        self.rolling.show_waiting()
        self._followed.tracker.obey_declarations(False)
        for task in self._last_task.values():
            if "belfry_timing" in task.vars or "belfry_only" in task.vars:
                self._fallback.stop(f'the handlers of "{task.get_name()}"')

    def hear(self, event: Event) -> None:
        if isinstance(event, StepStarted):
            self._flushes.step_started(event)
        elif isinstance(event, StepFinished):
            self._timers.step_finished(event)
            self.rolling.step_finished(event)
        elif isinstance(event, HalfDone):
            self.rolling.half_done = dict(event.handlers)
        elif isinstance(event, Notified):
            self._flushes.note_notifier(event.notification.step)
        elif isinstance(event, Outcome):
            self._flushes.absorb(event)
            self.rolling.note_outcome(event)

    def _trim(self, result: Any) -> None:
        with self._guarded():
            self._timers.trim(result)

    def _add_tasks(self, host: Any, blocks: list[Any]) -> None:
        self._core_add_tasks(host, blocks)
        if self._guard.failed:
            return
        with self._guarded():
            self._followed.catch_up()
            tasks = [task for block in blocks for task in block.get_tasks()[:1] if not task.implicit]
            if any(not self._play.knows(task) and not isinstance(task, CoreHandler) for task in tasks):
                self._review.reveal(self._play.reveal(blocks))

    def _peek(self, host: Any) -> tuple[Any, Any]:
        self._flushes.prepare(host)
        return self._core_next_task(host, True)  # type: ignore[no-any-return]

    def next_task(self, host: Any) -> tuple[Any, Any]:
        """What core sees when it peeks at the host's next task."""
        with self._guarded_while_core_works():
            # Core also peeks while a host is at work, and must then see what it would see without us.
            if self._timers.awaits_probe(host, self._choose_next) or self._strategy._blocked_hosts.get(host.name):
                return self._core_next_task(host, True)  # type: ignore[no-any-return]
            self._timers.run_immediate(host)
            state, task = self._choose_next(host)
            if self.rolling.units and not self._play.lockstep:
                state, task = self._at_its_turn(host, state, task)
            if self._play.lockstep or not self._needs_probe(host, task):
                return state, task
            self._iterator.set_state_for_host(host.name, state)
            self.task_begins(host, task)
            # Core counts no probe towards a throttle or the pinned hosts, so there they go one at a time.
            self._timers.run_before(task, [host], waits=bool(task.throttle or self._strategy._host_pinned))
        return self._iterator.get_next_task_for_host(host, True)  # type: ignore[no-any-return]

    def _at_its_turn(self, host: Any, state: Any, task: Any) -> tuple[Any, Any]:
        """Under `free`, a host that must wait for its batch has no task for now."""

        def peek(name: str) -> Any:
            return self._choose_next(self._play.core_host(name))[1]

        with self._guarded():
            if not self._guard.failed:
                passes = self.rolling.lets_pass(name_of(host), task, peek, self._strategy._blocked_hosts.get)
                if passes is None:
                    return self._at_its_turn(host, *self._choose_next(host))
                return state, task if passes else None
        return self._fallback.next_task(host)

    def task_begins(self, host: Any, task: Any) -> None:
        if not (task.implicit or isinstance(task, CoreHandler)):
            self._last_task[host.name] = task

    def _choose_next(self, host: Any) -> tuple[Any, Any]:
        with self._guarded():
            self._followed.catch_up()
            state, task = self._peek(host)
            if task is not None and not task.implicit:
                self._review.approach(self._play.step(task))
            if (stopping := self._review.stopping(self._play.outline)) or self.rolling.stops(name_of(host)):
                withhold_misordered(self._followed, name_of(host), stopping)
                state, task = self._clean_up.next_task(host, self._peek)
            if not self._guard.failed:
                return state, task
        return self._fallback.next_task(host)

    def _needs_probe(self, host: Any, task: Any) -> bool:
        return task is not None and not self._guard.failed and self._timers.needs_probe(host, task)

    def lockstep(self, hosts: list[Any], stock: Callable[[], HostTasks]) -> HostTasks:
        self.rolling.show_waiting()
        handlers: HostTasks | None = None
        while handlers is None and not self._guard.failed and (self._flushes.agendas or self._timers.has_immediate):
            heads = [(host, *self._iterator.get_next_task_for_host(host, True)) for host in hosts]
            with self._guarded():
                if not self._guard.failed and (handlers := self._flushes.lockstep(heads)):
                    return handlers
        had_failed, host_tasks = self._guard.failed, stock()
        tasks = [task for _host, task in host_tasks if task is not None]
        with self._guarded_while_core_works():
            if had_failed or not tasks:
                return host_tasks
            if not self._guard.failed and not self._needs_probe(*host_tasks[0]):
                return host_tasks
            if not self._guard.failed:
                self.task_begins(*host_tasks[0])
                self._timers.run_before(tasks[0], [host for host, _task in host_tasks])
                self._iterator.cur_task -= 1
                return self.lockstep(hosts, stock)
        # We failed after core had chosen for some of the hosts.
        chosen = [(host, task) for host, task in host_tasks if task is None or self._fallback.allows(task, host)]
        return chosen or stock()

    def _flush_now(self, host: Any, kind: str, step: Step, only: Collection[Handler]) -> None:
        if self._iterator.get_state_for_host(host.name).run_state == IteratingStates.COMPLETE:
            return
        task: Any = Task(block=Block(play=self._play.core))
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
        if (
            self._iterator.get_state_for_host(host.name).run_state == IteratingStates.HANDLERS
            and not self._guard.failed
        ):
            with self._guarded():
                targets = None if task.implicit else self._play.step(task).declared.only
                only = None if targets is None else self._play.table.reached_by(targets)
                self._flushes.begin(name_of(host), *(requested or (None, None, only)))
        return results

    def search(self, notification: Any, stock: Iterator[Any]) -> Iterator[Any]:
        """Core's search for the handlers of a notification, answered from our index where that is certain."""
        indexed = None
        if isinstance(notification, str):
            with self._guarded():
                self._followed.catch_up()
                indexed = self._play.core_matches(text(notification))
        answered = False
        for handler in stock if indexed is None else indexed:
            answered = True
            yield handler
        if not answered and not self._flushing and C.ERROR_ON_MISSING_HANDLER and self._refuses(text(notification)):
            yield _Nobody()

    def _refuses(self, name: str) -> bool:
        with self._guarded():
            self._followed.catch_up()
            return self._review.report_unanswered(self._play.step(task_of(self._results.current)), name)
        return False
