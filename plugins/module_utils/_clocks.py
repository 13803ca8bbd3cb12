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
        if hasattr(time, "clock_gettime"):
            return time.time() - time.clock_gettime(clock) + seconds
        now = (ctypes.c_long * 2)()
        if ctypes.CDLL(None).clock_gettime(clock, now) == 0:
            return float(time.time() - now[0] - now[1] / 1e9 + seconds)
    except (OSError, AttributeError):
        pass
    return None
