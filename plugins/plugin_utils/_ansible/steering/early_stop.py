"""Ends a refused play without losing a handler: only clean-up sections, flushes and handlers still run."""

from collections.abc import Callable, Iterator
from typing import Any

from ansible.executor.play_iterator import FailedStates, IteratingStates
from ansible.playbook.handler import Handler as CoreHandler

from ..._model.findings import Finding
from ..._model.results import Cause
from ..._model.steering import withhold
from ..compat import meta_of
from ..following.followed_play import FollowedPlay


def _levels(state: Any) -> Iterator[Any]:
    """A host's state in each block that it is inside, outermost first."""
    while state is not None and state.cur_block < len(state._blocks):
        yield state
        state = state.tasks_child_state or state.rescue_child_state or state.always_child_state


def is_rescued(iterator: Any, manager: Any, host: str) -> bool:
    """Core 2.16 counts a host whose handler has failed as removed, even where a `rescue` catches that."""
    if host in manager._unreachable_hosts:
        return False
    levels = list(_levels(iterator.get_state_for_host(host)))
    return not any(level.fail_state for level in levels) or any(
        (level.run_state == IteratingStates.RESCUE and not level.fail_state & FailedStates.RESCUE)
        or (level.run_state == IteratingStates.TASKS and level.get_current_block().rescue)
        for level in levels
    )


class CleanUpOnly:
    """Passes over a host's tasks, but for flushes, handlers, and the `rescue` and `always` of blocks that it is in."""

    def __init__(self, iterator: Any) -> None:
        self._iterator = iterator
        # By host, the blocks that it was inside when the play was stopped.
        self._entered: dict[str, set[str]] = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._entered)

    def next_task(self, host: Any, peek: Callable[[Any], tuple[Any, Any]]) -> tuple[Any, Any]:
        if host.name not in self._entered:
            levels = _levels(self._iterator.get_host_state(host))
            self._entered[host.name] = {level.get_current_block()._uuid for level in levels}
        while True:
            state, task = peek(host)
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


def withhold_misordered(followed: FollowedPlay, host: str, findings: list[Finding]) -> None:
    """If the play is stopped because handlers are in a wrong order, withhold them and the others of their tasks."""
    pending = followed.tracker.host(host).due
    by_definition = {handler.definition: handler for handler in pending}
    for finding in findings:
        faulty = [by_definition[each.definition] for each in finding.misordered if each.definition in by_definition]
        tasks = {notification.step for handler in faulty for notification in pending[handler]}
        for handler, notifications in pending.items() if len(faulty) > 1 else ():
            if handler in faulty or any(notification.step in tasks for notification in notifications):
                withhold(followed.play, followed.tracker, host, handler, Cause("withheld", faulty[0]))
