"""Steps into one batch of a play, at the moments when core picks a host's next task."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.handler import Handler as CoreHandler

from .._session import Session
from .compat import C, task_of, text
from .winddown import WindDown


class _Results(deque[Any]):
    """Core's queue of results, which remembers the one that core is working on."""

    current: Any = None

    def popleft(self) -> Any:
        self.current = super().popleft()
        return self.current


class _Nobody:
    """Answers a notification that no handler does, so that core goes on and what is pending can be delivered."""

    def notify_host(self, _host: Any) -> bool:
        return False


class Conductor:
    def __init__(self, strategy: Any, iterator: Any, play_context: Any, session: Session) -> None:
        assert session.feed and session.review
        self.strategy, self.iterator, self.play_context, self.session = strategy, iterator, play_context, session
        self.feed, self.review, self.live = session.feed, session.review, session.feed.live
        self._core_next_task, self._core_add_tasks = iterator.get_next_task_for_host, iterator.add_tasks
        iterator.get_next_task_for_host, iterator.add_tasks = self._next_task, self._add_tasks
        self._results = strategy._results = _Results()
        self._wind_down = WindDown(iterator, self.feed, self._core_next_task)
        self._flushing = False

    def _add_tasks(self, host: Any, blocks: list[Any]) -> None:
        self._core_add_tasks(host, blocks)
        with self.session.guard():
            self.feed.catch_up()
            tasks = [task for block in blocks for task in block.get_tasks()[:1] if not task.implicit]
            if any(not self.live.knows(task) and not isinstance(task, CoreHandler) for task in tasks):
                self.review.reveal(self.live.reveal(blocks))

    def _next_task(self, host: Any, peek: bool = False) -> tuple[Any, Any]:
        # Core also peeks while a host is at work, and must then see what it would see without us.
        if not peek or self.strategy._blocked_hosts.get(host.name) or self.session.broken:
            return self._core_next_task(host, peek)  # type: ignore[no-any-return]
        state, task = self._core_next_task(host, peek)
        if task is not None and not task.implicit:
            with self.session.guard():
                self.feed.catch_up()
                self.review.approach(self.live.step(task))
        if stopping := self.review.stopping(self.live.outline):
            with self.session.guard():
                return self._wind_down.next_task(host, stopping)
        return state, task

    def flush(self, task: Any, host: Any, execute: Callable[[], Any]) -> Any:
        self._flushing = True
        try:
            results = execute()
        finally:
            self._flushing = False
        if self.iterator.get_state_for_host(host.name).run_state == IteratingStates.HANDLERS:
            with self.session.guard():
                self.feed.tracker.announce_flush(text(host.name))
        return results

    def search(self, notification: Any, stock: Iterator[Any]) -> Iterator[Any]:
        answered = False
        for handler in stock:
            answered = True
            yield handler
        if not answered and not self._flushing and C.ERROR_ON_MISSING_HANDLER and self._refuses(text(notification)):
            yield _Nobody()

    def _refuses(self, name: str) -> bool:
        with self.session.guard():
            self.feed.catch_up()
            return self.review.report_unanswered(self.live.step(task_of(self._results.current)), name)
        return False
