"""The limits that make reading ahead end. The manual's page on `check` lists them.

The counts give the same answer on every machine. Time and memory are a backstop for what core does in the child.
"""

import os
import resource
import signal
import sys
import time

from ..._model.errors import BelfryError

MOST_INCLUDES_DEEP = 20
# In one play. An include is always followed the first time, so only following it again counts.
MOST_REPEATED_INCLUDES = 1_000
MOST_TASKS = 50_000
MOST_PLAYS = 20_000
MOST_VALUES_IN_A_FILE = 1_000_000
MOST_CPU_SECONDS = 120
MOST_MEGABYTES = 2_000
_SECONDS_BETWEEN_CHECKS = 0.2


class TooLarge(BaseException):
    """Ends the reading of a play. It is no `Exception`, so that no code takes it for the fault of one task."""

    def __init__(self, why: str, is_broken: bool = False) -> None:
        self.why, self.is_broken = why, is_broken


class LimitError(BelfryError):
    """What the parent sees when a TooLarge has ended the child's work."""


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


class _Watchdog:
    """Interrupts the child when it takes too much, and ends it when its parent is gone."""

    _parent = 0
    _deadline = _most_memory = 0.0

    def start(self, parent: int) -> None:
        self._parent, self._most_memory = parent, _peak_megabytes() + MOST_MEGABYTES
        self.begin_play()
        signal.signal(signal.SIGALRM, self._check)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_CHECKS, _SECONDS_BETWEEN_CHECKS)

    def begin_play(self) -> None:
        self._deadline = time.process_time() + MOST_CPU_SECONDS

    def _check(self, *_signal: object) -> None:
        if os.getppid() != self._parent:
            os._exit(1)
        if time.process_time() > self._deadline:
            self.begin_play()
            raise TooLarge(f"reading it takes more than {MOST_CPU_SECONDS} seconds of CPU")
        if _peak_megabytes() > self._most_memory:
            # The peak never falls, so later plays need some room above it.
            self._most_memory = _peak_megabytes() + MOST_MEGABYTES / 20
            raise TooLarge(f"reading it takes more than {MOST_MEGABYTES:,} MB of memory")


watchdog = _Watchdog()
