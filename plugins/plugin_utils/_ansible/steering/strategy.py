"""The mixin behind our strategies. It wraps a few of core's methods and never copies its loop."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Protocol

from ansible.plugins.strategy import free

from ..._check.review import Review
from ..._features.rolling.obstacles import first_obstacle
from ..._model.dispatch import Guard
from ..._model.options import Options, read_word
from ..._output.diagnostics import tally
from ..compat import meta_of, text
from ..environment import argument
from ..following.callback import FollowingCallback
from ..following.follower import Follower
from ..private_names import lacking_to_steer
from .fallback import Fallback, may_roll
from .play_steering import Steering

_WAYS_OUT = "fix it, or see `belfry_ignore` and `fail_on`"

if TYPE_CHECKING:
    Base = Any
else:
    Base = object


class Owner(Protocol):
    """Whoever provides the parts that a strategy works with."""

    options: Options
    follower: Follower
    # Fails with any part that steering relies on.
    steering_guard: Guard

    def review_for_steering(self, on_failure: Callable[[], None]) -> Review | None: ...


class SteeringStrategy(Base):  # type: ignore[misc]
    _owner: Owner
    _steering: Steering | None = None

    def run(self, iterator: Any, play_context: Any) -> Any:
        options, follower, guard = self._owner.options, self._owner.follower, self._owner.steering_guard
        if follower.is_halted:
            return self._tqm.RUN_FAILED_BREAK_PLAY
        if problem := lacking_to_steer(self, super(), iterator, not isinstance(self, free.StrategyModule)):
            if may_roll(iterator._play):
                return self._refuse(iterator, f"{problem}, so this play cannot roll")
            if options.fail_on != "never":
                follower.terminal.error(f"{problem}. Use a stock strategy, or set `fail_on = never`.")
                return self._tqm.RUN_FAILED_BREAK_PLAY
            follower.terminal.warn(f"{problem}. This play runs unchecked.")
            return super().run(iterator, play_context)
        with follower.guarded():
            if not follower.has_callback:
                FollowingCallback(follower).attach(self._tqm)
                follower.join_run(iterator._play)
        self._go_by_stock_name(iterator._play)
        review = self._owner.review_for_steering(self._give_up)
        if review is None and not guard.failed:
            return super().run(iterator, play_context)
        fallback = Fallback(iterator, self._reorders(iterator._play))
        if review and not guard.failed:
            with follower.dispatcher.guarded(guard):
                if why := _refusal_ahead(review):
                    return self._refuse(iterator, why)
                self._steering = Steering(self, iterator, play_context, follower, review, guard, fallback)
        result = self._run_steered(iterator, play_context, fallback)
        if fallback.stopped_at:
            return self._refuse(
                iterator, f"after that failure, the declared order or timing of {fallback.stopped_at} cannot be kept"
            )
        if self._steering and (obstacle := self._steering.rolling.obstacle):
            return self._halt(iterator, f"refused: {obstacle}")
        if self._steering and (host := self._steering.rolling.culprit):
            return self._halt(iterator, f"the rollout has halted at {host}, so no later batch or play starts")
        if review and not guard.failed and (stopping := review.stopping(review.view.outline)):
            rules = ", ".join(dict.fromkeys(finding.rule for finding in stopping))
            return self._refuse(iterator, f"the run has revealed {rules}; {_WAYS_OUT}")
        return result

    def _run_steered(self, iterator: Any, play_context: Any, fallback: Fallback) -> Any:
        follower, steering, stock = self._owner.follower, self._steering, iterator.get_next_task_for_host

        def next_task(host: Any, peek: bool = False) -> Any:
            if peek and self._active:
                return self._active.next_task(host)
            return fallback.next_task(host) if peek and not self._blocked_hosts.get(host.name) else stock(host, peek)

        iterator.get_next_task_for_host = next_task
        _freeze_heap()
        if steering:
            follower.dispatcher.add(steering.hear, self._owner.steering_guard)
        try:
            result = super().run(iterator, play_context)
            if self._active:
                with follower.dispatcher.guarded(self._owner.steering_guard):
                    self._active.rolling.close()
        finally:
            if steering:
                follower.dispatcher.remove(steering.hear)
        with follower.guarded():
            if not follower.guard.failed:
                follower.end_play()
        return result

    @property
    def _active(self) -> Steering | None:
        return None if self._owner.steering_guard.failed else self._steering

    def _give_up(self) -> None:
        if self._steering:
            self._steering.give_up()

    def _reorders(self, play: Any) -> bool:
        """By the outline where there is one, since `belfry_order` may come from a file or a template."""
        read = next((each.options for each in self._owner.follower.outlines if each.uid in play._uuid), {})
        given = play.vars | self._variable_manager.extra_vars
        return read_word(read.get("order", given.get("belfry_order", self._owner.options.order))) != "defined"

    def _go_by_stock_name(self, play: Any) -> None:
        """Callbacks and core's debugger tell strategies apart by name. This play is a copy for one batch."""
        play.strategy = text(self._load_name).rpartition(".")[2]
        for callback in (getattr(self._tqm, "_stdout_callback", None), *self._tqm._callback_plugins):
            # ansible.posix.json and jsonl have already read the name.
            if hasattr(callback, "_is_lockstep"):
                setattr(callback, "_is_lockstep", play.strategy == "linear")  # noqa: B010

    def _refuse(self, iterator: Any, why: str) -> Any:
        self._owner.follower.refuse(why)
        # After `end_play`, core would disregard the result and start the next play.
        iterator.end_play = False
        return self._tqm.RUN_FAILED_BREAK_PLAY

    def _halt(self, iterator: Any, why: str) -> Any:
        self._owner.follower.halt(why)
        # Core goes on to the play's next `serial` batch unless every host of this one has failed.
        left = (name for name in self._hosts_cache if name not in self._tqm._unreachable_hosts)
        self._tqm._failed_hosts.update(dict.fromkeys(left, True))
        iterator.end_play = False
        return self._tqm.RUN_FAILED_BREAK_PLAY

    def search_handlers_by_notification(self, notification: Any, iterator: Any) -> Any:
        stock = super().search_handlers_by_notification(notification, iterator)
        return self._active.search(notification, stock) if self._active else stock

    def _execute_meta(self, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        execute = partial(super()._execute_meta, task, play_context, iterator, target_host)
        if self._active and meta_of(task) == "flush_handlers":
            self._active.task_begins(target_host, task)
            return self._active.flush(task, target_host, execute)
        return execute()

    def _queue_task(self, host: Any, task: Any, task_vars: Any, play_context: Any) -> Any:
        if self._active:
            self._active.task_begins(host, task)
            if batch := self._active.rolling.batch_of(host.name):
                task_vars["belfry_batch"] = batch
        return super()._queue_task(host, task, task_vars, play_context)

    def _get_next_task_lockstep(self, hosts: list[Any], iterator: Any) -> Any:
        stock = partial(super()._get_next_task_lockstep, hosts, iterator)
        return self._active.lockstep(hosts, stock) if self._active else stock()


def _refusal_ahead(review: Review) -> str | None:
    if review.config_errors:
        return "its configuration is wrong, as said above"
    for outline in review.outlines:
        is_sure = outline.unreached != "no_host" or outline.uid == review.view.outline.uid
        if is_sure and (obstacle := first_obstacle(outline, review.checker.options.for_play(outline.options).order)):
            return f"{obstacle}. No task of this play has run"
    if stopping := review.stopping(review.view.outline, and_later=True):
        found = tally({finding.cause: finding for finding in stopping}.values())
        return f"{found} above. No task of this play has run; {_WAYS_OUT}"
    ours = (step for outline in review.outlines if outline.has_our_strategy for step in outline.tasks)
    if argument("step") and (timed := next((s for s in ours if s.runs and s.declared.times("before")), None)):
        return f"with --step, the `before` handlers of {timed.place} would run before you are asked about the task"
    return None


@cache
def _freeze_heap() -> None:
    """Core forks for each task and host, and a garbage collection would copy every page that they share."""
    gc.freeze()
    # Python closes a callback's files in its last garbage collection.
    atexit.register(gc.unfreeze)
