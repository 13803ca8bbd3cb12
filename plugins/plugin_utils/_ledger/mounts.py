"""Tells what kind of disk a file is on."""

import os
import re
from pathlib import Path

_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_TEMPORARY = {"overlay", "fuse.fuse-overlayfs", "ramfs", "tmpfs"}
_MOUNTS = Path("/proc/self/mounts")


def is_local(file: Path) -> bool:
    """False where we cannot tell, as without /proc."""
    return _mount_of(file)[1] in _LOCAL


def outlives_container(file: Path) -> bool:
    """Whether it is on a volume that was mounted into the container. /runner is a job's own scratch folder."""
    place, kind = _mount_of(file)
    return place != "/" and kind not in _TEMPORARY and not file.is_relative_to("/runner")


def _mount_of(file: Path) -> tuple[str, str]:
    """The mount point, and the type of its file system."""
    try:
        mounts = [os.fsdecode(line).split(" ") for line in _MOUNTS.read_bytes().splitlines()]
    except OSError:
        return "/", ""
    # A space in a path is written \040. Of two mounts at one place, the later is the one in use.
    kinds = {re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place): kind for _, place, kind, *_ in mounts}
    return next(((place, kinds[place]) for place in map(str, (file, *file.parents)) if place in kinds), ("/", ""))
