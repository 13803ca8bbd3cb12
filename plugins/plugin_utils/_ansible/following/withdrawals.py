"""Takes a handler back from a host, even when core has already picked it to run next.

On a stock strategy, the end of an `include_tasks` handler shows only when the next handler is announced. By then core
has decided to run that one, and raises an error if the host is no longer notified. So it is skipped instead.
"""

from collections.abc import Callable
from typing import Any

from ..._model.records import Handler, Step
from ..._model.tracker import Tracker
from .core_play import CorePlay


class Withdrawals:
    def __init__(self, play: CorePlay, tracker: Tracker) -> None:
        self._play, self._tracker = play, tracker
        self._task: Any = None
        self._started: set[str] = set()
        self._unwanted: dict[tuple[str, Handler], Callable[[], object]] = {}
        # By host, the step that is being skipped. The tracker hears nothing of it.
        self.skipping: dict[str, Step] = {}

    def announced(self, task: Any) -> None:
        self._task, self._started = task, set()
        earlier, self._unwanted = self._unwanted, {}
        for (host, handler), skip in earlier.items():
            if handler not in self._tracker.host(host).due:
                self.take_back(host, handler, skip)

    def take_back(self, host: str, handler: Handler, skip: Callable[[], object]) -> None:
        # `linear` disarms a handler after it has started it, and `free` before it announces it.
        is_next = self._play.core_handler(handler) is self._task and host not in self._started
        if is_next and self._play.is_armed(handler, host) == self._play.lockstep:
            self._unwanted[host, handler] = skip
        else:
            self._play.disarm(handler, host)

    def skip_if_unwanted(self, host: str, step: Step) -> bool:
        self.skipping.pop(host, None)
        if isinstance(step, Handler) and step in self._play.table.rank:
            self._tracker.finish_include(host)
            if (skip := self._unwanted.pop((host, step), None)) and step not in self._tracker.host(host).due:
                self.skipping[host] = step
                skip()
        return host in self.skipping

    def started(self, host: str, step: Step) -> None:
        self._started.add(host)
        if isinstance(step, Handler):
            self._unwanted.pop((host, step), None)
