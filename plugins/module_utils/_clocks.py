# GNU General Public License v3.0 or later (see COPYING)
"""The host's clocks. Like all of module_utils, this runs on the host, where Python may be 2.7."""

from __future__ import absolute_import, division, print_function

__metaclass__ = type

import ctypes
import time

# Linux's numbers. systemd counts by the first, and /proc by the second.
MONOTONIC, BOOTTIME = 1, 7


def wall_time(seconds, clock):
    # type: (float, int) -> float | None
    """What the wall clock, as it is set now, showed when the other clock showed `seconds`."""
    try:
        # The process may be put aside between reading two clocks, so take the quickest of a few tries.
        tries = [(time.time(), _read(clock), time.time()) for _ in range(3)]
    except (OSError, AttributeError):
        return None
    wall, other, _after = min(tries, key=lambda each: each[2] - each[0])
    return wall - other + seconds


def _read(clock):
    # type: (int) -> float
    if hasattr(time, "clock_gettime"):
        return time.clock_gettime(clock)
    now = (ctypes.c_long * 2)()
    if ctypes.CDLL(None).clock_gettime(clock, now) != 0:
        raise OSError("there is no such clock")
    return float(now[0] + now[1] / 1e9)
