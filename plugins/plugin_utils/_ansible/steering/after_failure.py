"""Stops a play that depends on steering once our own code has failed. It reads only core's objects."""

from collections.abc import Callable
from typing import Any

from ..._model.dispatch import Guard
from .. import patches

_ON_TASKS = {"belfry_timing", "belfry_changed_items_only", "belfry_only", "belfry_payload", "belfry_cancels"}
_ON_HANDLERS = {"belfry_after", "belfry_before", "belfry_absorbs", "belfry_guards"}


def _handlers_of(play: Any) -> list[Any]:
    return [handler for block in play.handlers for handler in block.block]


def has_a_size(play: Any) -> bool:
    return any(str(each.get_vars().get("belfry_serial", False)).lower() != "false" for each in _handlers_of(play))


class StopAfterFailure:
    """The play goes on as stock Ansible's until it is seen to declare something. From then on no host has a task.

    `is_steered` tells whether the play has another `order` than core's, or steering has already changed its course.
    """

    def __init__(self, strategy: Any, iterator: Any, guard: Guard, is_steered: Callable[[], bool]) -> None:
        self._iterator, self._guard, self._is_steered = iterator, guard, is_steered
        self._has_met_a_declaration = self._has_stopped = False
        patches.wrap(iterator, "get_next_task_for_host", self._next_task, "strategies")
        if hasattr(strategy, "_get_next_task_lockstep"):
            patches.wrap(strategy, "_get_next_task_lockstep", self._next_in_lockstep, "strategies")

    def must_stop(self) -> bool:
        if self._guard.failed and not self._has_stopped:
            play = self._iterator._play
            self._has_stopped = (
                self._is_steered()
                or self._has_met_a_declaration
                or any(_ON_HANDLERS.intersection(handler.vars) for handler in _handlers_of(play))
                or has_a_size(play)
            )
        return self._has_stopped

    def has_pending_handlers(self, host: Any) -> bool:
        is_armed = any(handler.is_host_notified(host) for handler in _handlers_of(self._iterator._play))
        return is_armed or bool(self._iterator.get_state_for_host(host.name).handler_notifications)

    def _next_task(self, stock: Callable[..., Any], host: Any, peek: bool = False) -> tuple[Any, Any]:
        state, task = stock(host, peek)
        if peek and task is not None and not _ON_TASKS.isdisjoint(task.vars):
            self._has_met_a_declaration = True
        return state, None if peek and self.must_stop() else task

    def _next_in_lockstep(self, stock: Callable[..., Any], *args: Any) -> Any:
        """The failure may have come after core had chosen a task for some of the hosts."""
        chosen = stock(*args)
        return [] if self.must_stop() else chosen
