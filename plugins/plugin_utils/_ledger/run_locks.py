"""Shows which runs on a SQLite ledger are alive: each locks one byte of an empty file beside it.

The kernel, or the file server, frees a POSIX lock when its process ends. It is seen from any container or machine that
has the folder, and forked workers do not inherit it.
"""

import fcntl
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from .process import this_process

# Never closed: closing any descriptor of a file drops all of the process's locks on it.
_descriptors: dict[tuple[Path, int], int] = {}


def _descriptor(ledger: Path, flags: int) -> int:
    if (ledger, flags) not in _descriptors:
        _descriptors[ledger, flags] = os.open(f"{ledger}-runs", flags, 0o600)
    return _descriptors[ledger, flags]


def _byte_of(process: str) -> int:
    return int.from_bytes(hashlib.sha256(process.encode()).digest()[:7], "big")


def hold(ledger: Path) -> None:
    """Until this process ends."""
    descriptor, like = _descriptor(ledger, os.O_RDWR | os.O_CREAT), ledger.stat()
    # Whoever may use the ledger must be able to use this file. Only its owner, or root, can see to that.
    with suppress(OSError):
        os.fchmod(descriptor, like.st_mode & 0o666)
        os.fchown(descriptor, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
    fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _byte_of(this_process()))


def is_held(ledger: Path, process: str) -> bool:
    if process == this_process():
        # To test our own lock would be to replace it.
        return True
    try:
        descriptor = _descriptor(ledger, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, _byte_of(process))
    except (BlockingIOError, PermissionError):
        return True
    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _byte_of(process))
    return False
