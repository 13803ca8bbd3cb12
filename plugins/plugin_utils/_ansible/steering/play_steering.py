"""Steers one batch of a play, by stepping in where core picks a host's next task.

The code for ordering, timing and rolling is imported only once the play is seen to use it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ansible.errors import AnsibleError
from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task import Task

from ..._check.review import Review
from ..._features.rolling.declared import may_roll
from ..._model.dispatch import Guard
from ..._model.errors import required
from ..._model.events import Event, HalfDone, HandlersLoaded, Outcome, StepFinished
from ..._model.records import Handler, Place, Step
from .. import patches
from ..compat import C, meta_of, name_of, task_of, text
from ..following.follower import Follower
from .early_stop import CleanUpOnly, is_rescued, withhold_misordered
from .flushes import Flushes
from .raw_results import ResultQueue

if TYPE_CHECKING:
    from .timed_tasks import TimedTasks

Stock = Callable[..., Any]
# Stands for any task that core adds by itself, such as the flush at the end of a section.
_IMPLICIT = Step("", "", "meta", Place("", 0))


class _NoHandler:
    """Answers a notification that no handler does, so that core goes on and what is pending can be delivered."""

    def notify_host(self, _host: Any) -> bool:
        return False


class PlaySteering:
    """Once `guard` has failed, every wrapper here only calls core."""

    def __init__(
        self, strategy: Any, iterator: Any, context: Any, follower: Follower, review: Review, guard: Guard
    ) -> None:
        self._strategy, self._iterator, self._play_context = strategy, iterator, context
        self._dispatcher, self._review, self._guard = follower.dispatcher, review, guard
        self._followed = required(follower.followed)
        self._play, self._tracker = self._followed.play, self._followed.tracker
        self._core_next_task, self._core_add_tasks = iterator.get_next_task_for_host, iterator.add_tasks
        self._results = ResultQueue()
        self.flushes = Flushes(iterator, self._followed, review)
        self._timing: TimedTasks | None = None
        self._clean_up = CleanUpOnly(iterator)
        self._is_flushing = False
        # The kind, the task and the handlers of the flush that `_flush_now` is starting.
        self._requested: tuple[str, Step, Collection[Handler]] | None = None
        self._tracker.obeys_declarations = True
        if any(map(may_roll, self._play.table.handlers)):
            self._need_gates()
        patches.replace(strategy, "_results", self._results, "strategies")
        patches.wrap(strategy, "_execute_meta", self._execute_meta, "strategies")
        patches.wrap(strategy, "search_handlers_by_notification", self._search_handlers, "strategies")
        patches.wrap(iterator, "get_next_task_for_host", self._next_task, "strategies")
        patches.wrap(iterator, "add_tasks", self._add_tasks, "strategies")
        if self._play.lockstep:
            patches.wrap(strategy, "_get_next_task_lockstep", self._next_in_lockstep, "strategies")

    @property
    def has_changed_the_play(self) -> bool:
        return bool(self.flushes.order or self._timing or self._clean_up.has_begun)

    def _need_gates(self) -> None:
        if self.flushes.gates is None:
            from ..._features.rolling.gates import RolloutGates

            order, rescued = self._review.view.options.order, partial(is_rescued, self._iterator, self._strategy._tqm)
            remaining = self.flushes.need_order().remaining
            self.flushes.gates = RolloutGates(self._play, self._tracker, order, remaining, rescued)
            patches.wrap(self._strategy, "_queue_task", self._queue_task, "rolling")

    def _need_timing(self) -> TimedTasks:
        if self._timing is None:
            from .dry_runs import DryRunner
            from .timed_tasks import TimedTasks

            runner = DryRunner(self._strategy, self._play, self._play_context, self._results)
            self._timing = TimedTasks(self._iterator, self._followed, runner, self._flush_now, self._dispatcher.lock)
            self._results.before_core = self._filter_notifications
        return self._timing

    def _guarded(self) -> AbstractContextManager[None]:
        return self._dispatcher.guarded(self._guard)

    @contextmanager
    def _guarded_without_lock(self) -> Iterator[None]:
        """For code that waits on core's results thread, which needs the lock. Core's own errors pass through."""
        try:
            yield
        except AnsibleError:
            raise
        except Exception as error:
            self._guard.trip(error)

    def hear(self, event: Event) -> None:
        if isinstance(event, HalfDone) or (isinstance(event, HandlersLoaded) and any(map(may_roll, event.handlers))):
            self._need_gates()
        elif isinstance(event, Outcome) and event.has_run and event.handler.declared.absorbs:
            from ..._features.ordering.absorbing import absorb

            absorb(self._play, self._tracker, event)
        elif self._timing and isinstance(event, StepFinished):
            self._timing.flushes.step_finished(event)
        if self.flushes.order:
            self.flushes.order.hear(event)
        if self.flushes.gates:
            self.flushes.gates.hear(event)

    def close(self) -> None:
        """Core has ended the play, perhaps with no further look at the hosts that were inside a rollout."""
        if self.flushes.gates and not self._guard.failed:
            with self._guarded():
                self._followed.catch_up()
                self.flushes.gates.close()

    def _filter_notifications(self, result: Any) -> None:
        with self._guarded():
            self._need_timing().filter_notifications(result)

    def _queue_task(self, stock: Stock, host: Any, task: Any, task_vars: Any, play_context: Any) -> Any:
        if batch := required(self.flushes.gates).batch_of(host.name):
            task_vars["belfry_batch"] = batch
        return stock(host, task, task_vars, play_context)

    def _add_tasks(self, stock: Stock, host: Any, blocks: list[Any]) -> None:
        """Check the tasks that an include has loaded, before any of them runs."""
        stock(host, blocks)
        if self._guard.failed:
            return
        with self._guarded():
            self._followed.catch_up()
            tasks = [task for block in blocks for task in block.get_tasks()[:1] if not task.implicit]
            if any(not self._play.knows(task) and not isinstance(task, CoreHandler) for task in tasks):
                self._review.reveal(self._play.reveal(blocks))

    def _next_task(self, stock: Stock, host: Any, peek: bool = False) -> Any:
        if self._timing and self._guard.failed:
            self._timing.runner.abandon()
        if not peek or self._guard.failed:
            return stock(host, peek)
        with self._guarded_without_lock():
            is_in_dry_run = self._timing and self._timing.is_in_dry_run(host, self._choose_next)
            # Core also peeks while a host is at work, and must then see what it would see without us.
            if is_in_dry_run or self._strategy._blocked_hosts.get(host.name):
                return stock(host, True)
            if self._timing:
                self._timing.flush_immediate(host)
            if self._play.lockstep:
                return self._choose_next(host)
            state, task = self._choose_next_in_turn(host)
            if not self._needs_dry_run(host, task):
                return state, task
            self._iterator.set_state_for_host(host.name, state)
            # Core counts no dry run towards a throttle or the pinned hosts, so there they go one at a time.
            waits = bool(task.throttle) or self._play.core.strategy == "host_pinned"
            self._need_timing().flush_before(task, [host], self._core_add_tasks, waits)
        return self._next_task(stock, host, True)

    def _peek(self, host: Any) -> Any:
        self.flushes.offer_next_handler(host)
        return self._core_next_task(host, True)

    def _choose_next(self, host: Any) -> Any:
        """The host's next state and task. If the play is being stopped, that is a task which cleans up."""
        with self._guarded():
            self._followed.catch_up()
            state, task = self._peek(host)
            if task is not None and not task.implicit:
                self._review.approach(self._play.step(task))
            findings, gates = self._review.stopping(self._play.outline), self.flushes.gates
            if findings or (gates and gates.stops(name_of(host))):
                withhold_misordered(self._followed, name_of(host), findings)
                return self._clean_up.next_task(host, self._peek)
            return state, task
        return self._core_next_task(host, True)

    def _choose_next_in_turn(self, host: Any) -> Any:
        """Under `free`, a host that must wait for its batch of a rollout has no task for now."""

        def next_step(name: str) -> Step | None:
            return self._step_of(self._choose_next(self._play.core_host(name))[1])

        while True:
            state, task = self._choose_next(host)
            if self._guard.failed or not (gates := self.flushes.active_gates):
                return state, task
            with self._dispatcher.lock:
                is_busy = self._strategy._blocked_hosts.get
                passes = gates.pass_freely(name_of(host), self._step_of(task), next_step, is_busy)
            if passes is not None:
                return state, task if passes else None

    def _step_of(self, task: Any) -> Step | None:
        return None if task is None else _IMPLICIT if task.implicit else self._play.step(task)

    def _needs_dry_run(self, host: Any, task: Any) -> bool:
        """Every task passes here before it runs, so the first that declares a timing turns that feature on."""
        step = None if self._guard.failed else self._step_of(task)
        if step is None or not (step.declared.timing or step.declared.changed_items_only):
            return False
        return self._need_timing().needs_dry_run(host, step)

    def _next_in_lockstep(self, stock: Stock, hosts: list[Any], iterator: Any) -> Any:
        self.flushes.restore_later_batches()
        handlers = None
        while handlers is None and not self._guard.failed:
            if not self.flushes.is_steering and not (self._timing and self._timing.flushes.immediate):
                break
            upcoming = [(host, *iterator.get_next_task_for_host(host, True)) for host in hosts]
            with self._guarded():
                if not self._guard.failed and (handlers := self.flushes.next_in_lockstep(upcoming)):
                    return handlers
        chosen = stock(hosts, iterator)
        with self._guarded_without_lock():
            if chosen and self._needs_dry_run(*chosen[0]):
                self._need_timing().flush_before(chosen[0][1], [host for host, _task in chosen], self._core_add_tasks)
                iterator.cur_task -= 1
                return self._next_in_lockstep(stock, hosts, iterator)
        return chosen

    def _flush_now(self, host: Any, kind: str, step: Step, only: Collection[Handler]) -> None:
        if self._iterator.get_state_for_host(host.name).run_state == IteratingStates.COMPLETE:
            return
        task: Any = Task(block=Block(play=self._play.core))
        task.action, task.args, task.implicit = "meta", {"_raw_params": "flush_handlers"}, True
        self._requested = (kind, step, only)
        self._strategy._execute_meta(task, self._play_context, self._iterator, host)

    def _execute_meta(self, stock: Stock, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        if meta_of(task) != "flush_handlers":
            return stock(task, play_context, iterator, target_host)
        requested, self._requested, self._is_flushing = self._requested, None, True
        try:
            results = stock(task, play_context, iterator, target_host)
        finally:
            self._is_flushing = False
        has_begun = iterator.get_state_for_host(target_host.name).run_state == IteratingStates.HANDLERS
        if has_begun and not self._guard.failed:
            with self._guarded():
                targets = None if task.implicit else self._play.step(task).declared.only
                only = None if targets is None else self._play.table.reached_by(targets)
                self.flushes.begin(name_of(target_host), *(requested or (None, None, only)))
        return results

    def _search_handlers(self, stock: Stock, notification: Any, iterator: Any) -> Iterator[Any]:
        """Core's search for the handlers of a notification, answered from our index where that is certain."""
        indexed = None
        if isinstance(notification, str) and not self._guard.failed:
            with self._guarded():
                self._followed.catch_up()
                indexed = self._play.core_matches(text(notification))
        is_answered = False
        for handler in stock(notification, iterator) if indexed is None else indexed:
            is_answered = True
            yield handler
        is_fatal = not is_answered and not self._is_flushing and C.ERROR_ON_MISSING_HANDLER
        if is_fatal and not self._guard.failed and self._stops_for_unanswered(text(notification)):
            yield _NoHandler()

    def _stops_for_unanswered(self, name: str) -> bool:
        with self._guarded():
            self._followed.catch_up()
            return self._review.report_unanswered(self._play.step(task_of(self._results.current)), name)
        return False
