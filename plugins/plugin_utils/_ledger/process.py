"""Tells whether the run that wrote a row is still going."""

import os
import socket


def _birth(pid: int) -> str | None:
    """Tells a process from a later one with its pid. None if it has ended."""
    if not os.path.isdir("/proc/self"):
        try:
            os.kill(pid, 0)
        except OSError:
            return None
        return "?"
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, *fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return None
    return None if state == b"Z" else fields[18].decode()


def this_process() -> str:
    return f"{socket.gethostname()} {os.getpid()} {_birth(os.getpid())}"


def is_running(process: str) -> bool:
    """False for a process of another machine, which cannot be seen from here."""
    machine, pid, birth = process.rsplit(" ", 2)
    return machine == socket.gethostname() and _birth(int(pid)) == birth
