"""Tells whether a file is on a disk of this machine."""

import os
import re
from pathlib import Path

_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_MOUNTS = Path("/proc/self/mounts")


def is_local(file: Path) -> bool:
    """False where we cannot tell, as without /proc."""
    try:
        mounts = [os.fsdecode(line).split(" ") for line in _MOUNTS.read_bytes().splitlines()]
    except OSError:
        return False
    # A space in a path is written \040. Of two mounts at one place, the later is the one in use.
    kinds = {re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place): kind for _, place, kind, *_ in mounts}
    return next((kinds[place] in _LOCAL for place in map(str, (file, *file.parents)) if place in kinds), False)
