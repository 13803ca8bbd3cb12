# GNU General Public License v3.0 or later (see COPYING)
"""What /proc shows of the processes of a unit."""

from __future__ import absolute_import, division, print_function

__metaclass__ = type

import errno
import os

from ._clocks import BOOTTIME, wall_time

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

CGROUP_ROOTS = ("/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/systemd")
DELETED = " (deleted)"
# Programs unpack code into these and delete it at once.
SCRATCH = ("/tmp/", "/var/tmp/", "/run/", "/dev/", "/memfd:")
# systemd notes a start only after it has made the process, which on a busy host may be this much later.
SPAWN = 1.0


def describe_processes(unit, paths):
    # type: (dict[str, Any], set[str]) -> dict[str, Any]
    unit_start = (unit["start_began"] or {}).get("monotonic") or 0
    starts, workers, replaced, is_readable = [], [], set(), True
    for pid in _pids(unit):
        try:
            ticks = int(_read("/proc/%s/stat" % pid).rpartition(")")[2].split()[19])
            started = wall_time(ticks / os.sysconf("SC_CLK_TCK"), BOOTTIME)
            if started is None:
                continue
            starts.append(started)
            if _read("/proc/%s/cmdline" % pid).strip("\0 ") == "nginx: worker process":
                workers.append(started)
            # A process that outlived the last restart would outlive the next one too.
            if started + SPAWN >= unit_start:
                replaced.update(_replaced(pid, paths))
        except EnvironmentError as error:
            is_readable = is_readable and error.errno in (errno.ENOENT, errno.ESRCH)
    return {
        "oldest_process": min(starts) if starts else None,
        "oldest_worker": min(workers) if workers else None,
        "replaced": sorted(replaced) if replaced or is_readable else None,
    }


def _pids(unit):
    # type: (dict[str, Any]) -> set[str]
    pids = {str(unit["main_pid"])} if unit["main_pid"] else set()
    for root in CGROUP_ROOTS if unit["control_group"] else ():
        try:
            return pids | set(_read(root + unit["control_group"] + "/cgroup.procs").split())
        except EnvironmentError:
            continue
    return pids


def _replaced(pid, paths):
    # type: (str, set[str]) -> set[str]
    found = set()
    for line in _read("/proc/%s/maps" % pid).splitlines():
        fields = line.split(None, 5)
        if line.endswith(DELETED) and len(fields) == 6:
            path = fields[5][: -len(DELETED)]
            is_code = "x" in fields[1] and not path.startswith(SCRATCH)
            if path in paths or (is_code and (path.startswith(("/usr/", "/lib")) or os.path.exists(path))):
                found.add(path)
    return found


def _read(path):
    # type: (str) -> str
    with open(path, "rb") as stream:
        return stream.read().decode("utf-8", "replace")
