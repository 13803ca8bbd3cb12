"""Names a run's process, and tells whether a process of that name is still going on this machine."""

import hashlib
import os
import secrets
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

_UNKNOWN = "?"


@cache
def _pid_space() -> str:
    """Equal for two processes only if a pid means the same to both: one boot of one machine, and one namespace."""
    try:
        if sys.platform == "darwin":
            parts = [subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True)]
        elif os.readlink("/proc/self") == str(os.getpid()):
            # A time namespace shifts the start times that /proc shows.
            spaces = [path for path in ("/proc/self/ns/time",) if os.path.exists(path)]
            parts = [Path("/proc/sys/kernel/random/boot_id").read_text()]
            parts += map(os.readlink, ("/proc/self/ns/pid", *spaces))
        else:
            return _UNKNOWN
    except (OSError, subprocess.SubprocessError):
        return _UNKNOWN
    return hashlib.sha256(repr([socket.gethostname(), *parts]).encode()).hexdigest()[:16]


def _start_time(pid: int) -> str | None:
    """Tells a process from a later one with its pid. None if it has ended."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return None
    except PermissionError:
        pass
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        # There is no /proc, or it hides the processes of other users.
        return _UNKNOWN
    return None if state == b"Z" else fields[18].decode()


@cache
def _name_of(pid: int) -> str:
    return f"{_pid_space()}:{pid}:{_start_time(pid)}:{secrets.token_hex(8)}"


def this_process() -> str:
    return _name_of(os.getpid())


def is_of_older_release(process: str) -> bool:
    """Releases 0.1 and 0.2 wrote `hostname pid start`, and kept no file lock or heartbeat."""
    return " " in process


def is_running(process: str) -> bool | None:
    """None if that cannot be told from here."""
    if is_of_older_release(process):
        machine, pid, started = process.rsplit(" ", 2)
        return machine == socket.gethostname() and _start_time(int(pid)) == started
    space, *rest = process.split(":")
    if space == _UNKNOWN or space != _pid_space():
        return None
    now, started = _start_time(int(rest[0])), rest[1]
    return None if now and _UNKNOWN in (now, started) else now == started
