"""Hears a task's results several at a time while core is busy starting workers.

Core forks for each host, and after a fork the first write to each page of memory is a fault. So our code costs about
ten times as much on its first pass as on the next. Putting results off is safe only while nothing depends on them:
within one plain task, and never while core waits.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .._model.records import Step

_PATIENCE_SECONDS = 0.2


class Backlog:
    def __init__(self) -> None:
        self.is_open = False
        # The task that it is open for, if its start must reach the ledger at once.
        self.notifier: Step | None = None
        self.calls: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._due = 0.0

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
