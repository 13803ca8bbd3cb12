"""The base of our callbacks. The first one that core loads passes the events on for all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.plugins.callback import CallbackBase

from .._session import current_session
from .compat import name_of
from .feed import PlayFeed


class SessionCallback(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "belfry.handlers"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self.wants_implicit_tasks = True
        self.session = current_session()
        self.session.source = self.session.source or self
        self.disabled = self.session.source is not self

    def set_options(self, *_args: object, **_kwargs: object) -> None:
        """The session reads the options, for all parts at once."""

    def attach(self, queue_manager: Any) -> None:
        """Receive core's events although no callback of ours is enabled."""
        self._load_name = self.CALLBACK_NAME
        if hasattr(self, "_init_callback_methods"):
            self._init_callback_methods()
        queue_manager._callback_plugins.append(self)

    def _tell(self, method: Callable[..., None], *args: object) -> None:
        with self.session.guard():
            if self.session.feed and not self.session.broken:
                method(self.session.feed, *args)

    def _tell_soon(self, method: Callable[..., None], *args: object) -> None:
        if self.session.backlog.is_open:
            self.session.backlog.put_off(method, self.session.feed, *args)
        else:
            self._tell(method, *args)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        with self.session.guard():
            self.session.begin_run(playbook)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        with self.session.guard():
            if not self.session.broken:
                self.session.begin_play(play)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        with self.session.guard():
            self.session.end_run()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._tell(PlayFeed.task_announced, task)

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self._tell(PlayFeed.task_announced, task)

    def v2_playbook_on_notify(self, handler: Any, host: Any) -> None:
        self._tell(PlayFeed.handler_armed, handler, host)

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        self._tell(PlayFeed.all_hosts_aborted)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        if step := self.session.backlog.notifier:
            self.session.write_ahead(name_of(host), step)
        self._tell_soon(PlayFeed.step_started, host, task)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._tell_soon(PlayFeed.step_finished, result, "ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._tell(PlayFeed.step_finished, result, "failed", bool(ignore_errors))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._tell_soon(PlayFeed.step_finished, result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._tell(PlayFeed.step_finished, result, "unreachable")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._tell(PlayFeed.item_finished, result, "ok")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._tell(PlayFeed.item_finished, result, "failed")

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._tell(PlayFeed.item_finished, result, "skipped")
