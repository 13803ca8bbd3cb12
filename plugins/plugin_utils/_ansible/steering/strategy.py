"""The mixin behind our strategies. It wraps a few of core's methods and never copies its loop."""

from __future__ import annotations

import atexit
import gc
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

from ansible.plugins.strategy import free

from ..._check.review import Review
from ..._features.rolling.declared import mentions_rolling
from ..._model.dispatch import Guard
from ..._model.options import Options, read_word
from ..._model.reasons import Reason, reason
from ..._output.diagnostics import tally
from ..._output.reasons import placed, sentence
from ..environment import argument
from ..following.callback import FollowingCallback
from ..following.follower import Follower
from ..private_names import lacking_to_steer
from .after_failure import StopAfterFailure, has_a_size
from .play_steering import PlaySteering

if TYPE_CHECKING:
    Base = Any
else:
    Base = object


class StrategyParts(Protocol):
    """What a strategy needs from the session."""

    options: Options
    follower: Follower
    # Fails with any part that steering relies on.
    steering_guard: Guard

    def review_for_steering(self) -> Review | None: ...


class SteeringStrategy(Base):  # type: ignore[misc]
    _parts: StrategyParts

    def run(self, iterator: Any, play_context: Any) -> Any:
        follower, guard, play = self._parts.follower, self._parts.steering_guard, iterator._play
        if follower.is_halted:
            return self._tqm.RUN_FAILED_BREAK_PLAY
        if problem := lacking_to_steer(self, iterator, not isinstance(self, free.StrategyModule)):
            if has_a_size(play):
                return self._refuse(iterator, reason("core_cannot_roll", problem=problem))
            if self._parts.options.fail_on != "never":
                follower.terminal.error(sentence(reason("core_cannot_steer", problem=problem)))
                return self._tqm.RUN_FAILED_BREAK_PLAY
            follower.terminal.warn(sentence(reason("play_unchecked", problem=problem)))
            return super().run(iterator, play_context)
        with follower.guarded():
            if not follower.has_callback:
                FollowingCallback(follower).attach(self._tqm)
                follower.join_run(play)
        self._use_stock_name(play)
        review, steering = self._parts.review_for_steering(), None
        if review is None and not guard.failed:
            return super().run(iterator, play_context)
        if review and not guard.failed:
            with follower.dispatcher.guarded(guard):
                if why := _why_not_to_start(review):
                    return self._refuse(iterator, why)
                steering = PlaySteering(self, iterator, play_context, follower, review, guard)
        stop = StopAfterFailure(
            self, iterator, guard, lambda: bool(steering and steering.has_changed_the_play) or self._reorders(play)
        )
        result = self._run_steered(iterator, play_context, steering)
        if stop.must_stop():
            waiting = ", ".join(host.name for host in self.get_hosts_left(iterator) if stop.has_pending_handlers(host))
            return self._halt(
                iterator, reason("steering_lost_with_pending" if waiting else "steering_lost", hosts=waiting)
            )
        if steering and (gates := steering.flushes.gates):
            if obstacle := gates.obstacle:
                return self._halt(iterator, reason("rollout_refused", obstacle=placed(obstacle.why, obstacle.place)))
            if host := gates.halted_at:
                return self._halt(iterator, reason("rollout_halted", host=host))
        if review and not guard.failed and (stopping := review.stopping(review.view.outline)):
            rules = ", ".join(dict.fromkeys(finding.rule for finding in stopping))
            return self._refuse(iterator, reason("findings_revealed", rules=rules))
        return result

    def _run_steered(self, iterator: Any, play_context: Any, steering: PlaySteering | None) -> Any:
        follower = self._parts.follower
        _freeze_heap()
        if steering:
            follower.dispatcher.add(steering.hear, self._parts.steering_guard)
        try:
            result = super().run(iterator, play_context)
            if steering:
                steering.close()
        finally:
            if steering:
                follower.dispatcher.remove(steering.hear)
        with follower.guarded():
            if not follower.guard.failed:
                follower.end_play()
        return result

    def _reorders(self, play: Any) -> bool:
        """By the outline where there is one, since `belfry_order` may come from a file or a template."""
        read = next((each.options for each in self._parts.follower.outlines if each.uid in play._uuid), {})
        given = play.vars | play.get_variable_manager().extra_vars
        return read_word(read.get("order", given.get("belfry_order", self._parts.options.order))) != "defined"

    def _use_stock_name(self, play: Any) -> None:
        """Callbacks and core's debugger tell strategies apart by name. This play is a copy for one batch."""
        play.strategy = type(self).__module__.rpartition(".")[2]
        for callback in (getattr(self._tqm, "_stdout_callback", None), *self._tqm._callback_plugins):
            # ansible.posix.json and jsonl have already read the name.
            if hasattr(callback, "_is_lockstep"):
                vars(callback)["_is_lockstep"] = play.strategy == "linear"

    def _refuse(self, iterator: Any, why: Reason) -> Any:
        self._parts.follower.refuse(sentence(why))
        # After `end_play`, core would disregard the result and start the next play.
        iterator.end_play = False
        return self._tqm.RUN_FAILED_BREAK_PLAY

    def _halt(self, iterator: Any, why: Reason) -> Any:
        self._parts.follower.halt(sentence(why))
        # Core goes on to the play's next `serial` batch unless every host of this one has failed.
        self._tqm._failed_hosts.update({host.name: True for host in self.get_hosts_left(iterator)})
        iterator.end_play = False
        return self._tqm.RUN_FAILED_BREAK_PLAY


def _why_not_to_start(review: Review) -> Reason | None:
    if review.config_errors:
        return reason("configuration_wrong")
    for outline in filter(mentions_rolling, review.outlines):
        from ..._features.rolling.obstacles import first_obstacle

        will_run = outline.unreached != "no_host" or outline.uid == review.view.outline.uid
        if will_run and (obstacle := first_obstacle(outline, review.checker.options.for_play(outline.options).order)):
            return reason("play_cannot_roll", obstacle=placed(obstacle.why, obstacle.place))
    if stopping := review.stopping(review.view.outline, and_later=True):
        found = tally({finding.cause: finding for finding in stopping}.values())
        return reason("findings_ahead", found=found)
    ours = (step for outline in review.outlines if outline.has_our_strategy for step in outline.tasks)
    if argument("step") and (timed := next((s for s in ours if s.runs and s.declared.times("before")), None)):
        return reason("before_under_step", place=timed.place)
    return None


@cache
def _freeze_heap() -> None:
    """Core forks for each task and host, and a garbage collection would copy every page that they share."""
    gc.freeze()
    # Python closes a callback's files in its last garbage collection.
    atexit.register(gc.unfreeze)
