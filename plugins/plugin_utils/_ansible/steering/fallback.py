"""Takes over when our own code has failed. It reads only core's objects, and trusts none of our records."""

from typing import Any

from ansible.executor.play_iterator import IteratingStates, PlayIterator
from ansible.playbook.handler import Handler as CoreHandler

from .early_stop import CleanUp

_ON_TASKS = ("belfry_timing", "belfry_changed_items_only", "belfry_only")
_ON_HANDLERS = ("belfry_after", "belfry_before", "belfry_absorbs", "belfry_guards")


def _has_a_size(handler: Any) -> bool:
    return str(handler.get_vars().get("belfry_serial", False)).lower() != "false"


def may_roll(play: Any) -> bool:
    return any(_has_a_size(handler) for block in play.handlers for handler in block.block)


class Fallback:
    """Lets the play go on as stock Ansible's, up to the first task that depends on a declared order or timing."""

    def __init__(self, iterator: Any, reorders: bool) -> None:
        self._iterator, self._reorders = iterator, reorders
        self._clean_up = CleanUp(iterator)
        self._handed_back: set[str] = set()
        # What could not be honoured, once the play has been stopped for it.
        self.stopped_at: str | None = None

    def stop(self, what: str) -> None:
        self.stopped_at = self.stopped_at or what

    def next_task(self, host: Any) -> tuple[Any, Any]:
        if host.name not in self._handed_back:
            self._handed_back.add(host.name)
            state = self._iterator.get_state_for_host(host.name)
            if state.run_state == IteratingStates.HANDLERS and self._is_ordered:
                # Steering offers core one handler at a time, so core must find the others again.
                state.cur_handlers_task, state.update_handlers = 0, True
        state, task = self._peek(host)
        return self._clean_up.next_task(host, self._peek) if self.stopped_at else (state, task)

    def _peek(self, host: Any) -> tuple[Any, Any]:
        while True:
            state, task = PlayIterator.get_next_task_for_host(self._iterator, host, True)
            if task is None or self.allows(task, host):
                return state, task
            self._iterator.set_state_for_host(host.name, state)

    def allows(self, task: Any, host: Any) -> bool:
        """False for a task that depends on us, which also stops the play."""
        if depends := not task.implicit and self._depends_on_us(task, host):
            self.stop(f'"{task.get_name()}"')
        return not depends

    @property
    def _handlers(self) -> list[Any]:
        return [handler for block in self._iterator._play.handlers for handler in block.block]

    @property
    def _is_ordered(self) -> bool:
        declared = any(name in handler.vars for handler in self._handlers for name in _ON_HANDLERS)
        return self._reorders or declared or may_roll(self._iterator._play)

    def _depends_on_us(self, task: Any, host: Any) -> bool:
        if not isinstance(task, CoreHandler):
            return any(name in task.vars for name in _ON_TASKS) or (bool(task.notify) and self._is_ordered)
        if may_roll(self._iterator._play) and (_has_a_size(task) or "belfry_sequence" in task.get_vars()):
            return True
        # A handler that is pending alone is in no order.
        pending = [handler for handler in self._handlers if handler.is_host_notified(host)]
        return (
            self._is_ordered
            and any(each._uuid == task._uuid for each in pending)
            and (len(pending) > 1 or bool(task.notify))
        )
