"""Passes events to listeners, so that the failure of one leaves the others working."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .events import Emit, Event


class Guard:
    """Isolates one listener. Its first exception is passed to `policy`, and after that it gets no more events."""

    def __init__(self, policy: Callable[[Exception], None]) -> None:
        self._policy = policy
        self.failed = False

    def trip(self, error: Exception) -> None:
        if not self.failed:
            self.failed = True
            self._policy(error)


class Dispatcher:
    def __init__(self) -> None:
        # Core reports loop items from a second thread.
        self.lock = threading.RLock()
        self._listeners: dict[Emit, Guard] = {}

    def add(self, hear: Emit, guard: Guard) -> None:
        self._listeners = {**self._listeners, hear: guard}

    def remove(self, *listeners: Emit) -> None:
        self._listeners = {hear: guard for hear, guard in self._listeners.items() if hear not in listeners}

    def emit(self, event: Event) -> None:
        for hear, guard in self._listeners.items():
            try:
                if not guard.failed:
                    hear(event)
            except Exception as error:
                guard.trip(error)

    @contextmanager
    def guarded(self, guard: Guard) -> Iterator[None]:
        """Holds the lock and passes any exception to the guard. Use it to emit events or to read a listener's state."""
        with self.lock:
            try:
                yield
            except Exception as error:
                guard.trip(error)
