"""Receives core's callback events for the follower."""

from collections.abc import Callable
from typing import Any

from ansible.plugins.callback import CallbackBase

from .exit_code import fail_at_exit
from .followed_play import FollowedPlay
from .follower import Follower


class FollowingCallback(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "belfry.handlers"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self, follower: Follower) -> None:
        super().__init__()
        self.wants_implicit_tasks = True
        self._follower = follower
        self.disabled = not follower.claim_callback()

    def set_options(self, *_args: object, **_kwargs: object) -> None:
        """The options are read once, for all our plugins."""

    def attach(self, queue_manager: Any) -> None:
        """Receive core's events although no callback of ours is enabled."""
        self._load_name = self.CALLBACK_NAME
        if hasattr(self, "_init_callback_methods"):
            self._init_callback_methods()
        queue_manager._callback_plugins.append(self)

    def _call_guarded(self, method: Callable[..., None], *args: object) -> None:
        with self._follower.guarded():
            if not self._follower.guard.failed:
                method(*args)

    def _pass_to_play(self, method: Callable[..., None], *args: object) -> None:
        if self._follower.followed:
            if self._follower.guard.failed:
                self._follower.followed.undo_adjustments()
            self._call_guarded(method, self._follower.followed, *args)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self._follower.owner.stop_without_ledger()
        self._call_guarded(self._follower.begin_run, playbook)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._call_guarded(self._follower.begin_play, play)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._call_guarded(self._follower.end_run)
        if self._follower.owner.must_fail():
            # Core's own code is 4 where a host was unreachable, unless we have stopped the play.
            is_stopped = self._follower.is_halted or self._follower.refused
            fail_at_exit(4 if stats.dark and not is_stopped else 2)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._pass_to_play(FollowedPlay.task_announced, task)

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self._pass_to_play(FollowedPlay.task_announced, task)

    def v2_playbook_on_notify(self, handler: Any, host: Any) -> None:
        self._pass_to_play(FollowedPlay.handler_armed, handler, host)

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        self._pass_to_play(FollowedPlay.all_hosts_aborted)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._pass_to_play(FollowedPlay.step_started, host, task)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.step_finished, result, "ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._pass_to_play(FollowedPlay.step_finished, result, "failed", bool(ignore_errors))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.step_finished, result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.step_finished, result, "unreachable")

    def v2_runner_retry(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.attempt_retried, result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.item_finished, result, "ok")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.item_finished, result, "failed")

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._pass_to_play(FollowedPlay.item_finished, result, "skipped")
