"""Ends a refused play without losing a handler: only clean-up sections, flushes and handlers still run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.handler import Handler as CoreHandler

from .._model.events import Cause
from .._model.findings import Finding
from .compat import meta_of, name_of
from .feed import PlayFeed


def _levels(state: Any) -> Iterator[Any]:
    """A host's state in each block that it is inside, outermost first."""
    while state is not None and state.cur_block < len(state._blocks):
        yield state
        state = state.tasks_child_state or state.rescue_child_state or state.always_child_state


class WindDown:
    def __init__(self, iterator: Any, feed: PlayFeed, core_next_task: Callable[..., Any]) -> None:
        self._iterator = iterator
        self._feed = feed
        self._core_next_task = core_next_task
        self._entered: dict[str, set[str]] = {}

    def next_task(self, host: Any, findings: list[Finding]) -> tuple[Any, Any]:
        if host.name not in self._entered:
            levels = _levels(self._iterator.get_host_state(host))
            self._entered[host.name] = {level.get_current_block()._uuid for level in levels}
        self._withhold(host, findings)
        while True:
            state, task = self._core_next_task(host, True)
            if task is None or isinstance(task, CoreHandler) or self._still_runs(host, state, task):
                return state, task
            self._iterator.set_state_for_host(host.name, state)

    def _still_runs(self, host: Any, state: Any, task: Any) -> bool:
        if task.implicit and meta_of(task) == "flush_handlers":
            return True
        cleaning = (
            each for each in _levels(state) if each.run_state in (IteratingStates.RESCUE, IteratingStates.ALWAYS)
        )
        return any(level.get_current_block()._uuid in self._entered[host.name] for level in cleaning)

    def _withhold(self, host: Any, findings: list[Finding]) -> None:
        """Keep back handlers whose order is the very fault, with those that the same tasks notified."""
        log = self._feed.tracker.host(name_of(host))
        due = {handler.definition: handler for handler in log.due}
        for finding in findings:
            faulty = [due[each.definition] for each in finding.misordered if each.definition in due]
            if len(faulty) < 2:
                continue
            tasks = {notifier.step for handler in faulty for notifier in log.due[handler]}
            for handler, notifiers in log.due.items():
                if handler in faulty or any(notifier.step in tasks for notifier in notifiers):
                    log.withheld[handler] = Cause("withheld", faulty[0])
                    self._feed.live.disarm(handler, log.name)
