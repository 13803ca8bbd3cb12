"""Hears a task's results several at a time while core is busy starting workers.

Core forks for each host, and after a fork the first write to each page of memory is a fault. So our code costs far
more on its first pass than on the next. Putting results off is safe only while nothing depends on them:
within one plain task, and never while core waits.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .._model.records import Step
from .results import is_simulated, runs_once

_PATIENCE_SECONDS = 0.2


class Backlog:
    def __init__(self) -> None:
        self.is_open = False
        # The task that it is open for, if its start must reach the ledger at once.
        self.notifier: Step | None = None
        self.calls: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._due = 0.0

    def open_for(self, task: Any, step: Step) -> None:
        declares = step.declared.timing or step.declared.changed_items_only
        special = step.loops or declares or task.throttle or runs_once(task)
        if not special and not (step.notify and (step.in_handlers or is_simulated(task, step))):
            self.is_open, self.notifier = True, step if step.notify else None

    def close(self) -> None:
        self.is_open, self.notifier = False, None

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._due

    def put_off(self, method: Callable[..., None], *args: object) -> None:
        if not self.calls:
            self._due = time.monotonic() + _PATIENCE_SECONDS
        self.calls.append((method, args))

    def work_off(self) -> None:
        while self.calls:
            method, args = self.calls.popleft()
            method(*args)
