# GNU General Public License v3.0 or later (see COPYING)
"""When a file changed, and when the links and folders that lead to it did."""

from __future__ import absolute_import, division, print_function

__metaclass__ = type

import ctypes
import errno
import os
import stat
import struct
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

MOST_ENTRIES = 20000
MOST_LINKS = 40
# Two times that one operation has set are no further apart than this.
SAME_OPERATION = 0.02
# From statx(2).
AT_FDCWD, AT_SYMLINK_NOFOLLOW, STATX_BTIME, BTIME_OFFSET = -100, 0x100, 0x800, 80


class Files:
    def __init__(self):
        # type: () -> None
        self._folders = {}  # type: dict[str, dict[str, Any]]
        self._statx = getattr(ctypes.CDLL(None), "statx", None)

    def describe(self, path):
        # type: (str) -> dict[str, Any]
        if not os.path.isabs(path):
            return {"problem": "not_absolute"}
        try:
            found = self._follow(path)
            is_folder = found["file"] and os.path.isdir(path)
            inside = self._newest_inside(found["file"]["path"]) if is_folder else []
        except (OSError, ValueError, TypeError):
            return {"problem": "unreadable"}
        return {"problem": "too_many_files"} if inside is None else dict(found, problem=None, inside=inside)

    def last_made(self, paths):
        # type: (list[str]) -> str | None
        """The plain file among these that was made last."""
        found = []
        for path in paths:
            try:
                status = os.lstat(path)
                if stat.S_ISREG(status.st_mode):
                    found.append((self._born(path) or status.st_ctime, path))
            except (OSError, ValueError):
                continue
        return max(found)[1] if found else None

    def _follow(self, path):
        # type: (str) -> dict[str, Any]
        """Resolves the path one name at a time, to see every link and folder on the way."""
        links = []  # type: list[dict[str, Any]]
        folders = [self._folder("/")]
        here, names = "/", path.split("/")
        while names:
            step = os.path.normpath(os.path.join(here, names.pop(0)))
            try:
                mode = os.lstat(step).st_mode
            except OSError as error:
                if error.errno != errno.ENOENT:
                    raise
                return {"file": None, "links": links, "folders": folders + [self._folder(here)]}
            if stat.S_ISLNK(mode):
                links.append(self._times(step))
                if len(links) > MOST_LINKS:
                    raise OSError(errno.ELOOP, path)
                target = os.readlink(step)
                here, names = "/" if os.path.isabs(target) else here, target.split("/") + names
                continue
            if step != here and any(names):
                folders.append(self._folder(step))
            here = step
        return {"file": self._times(here), "links": links, "folders": folders}

    def _folder(self, path):
        # type: (str) -> dict[str, Any]
        if path not in self._folders:
            times = self._times(path)
            self._folders[path] = dict(times, added_to=self._was_added_to(path, times["mtime"]))
        return self._folders[path]

    def _was_added_to(self, folder, changed):
        # type: (str, float) -> bool
        """Whether a new file or folder explains the last change. If not, a folder may have been moved in."""
        try:
            # Entries come and go all the time in a folder like /tmp.
            if os.stat(folder).st_mode & stat.S_ISVTX:
                return True
            for name in os.listdir(folder)[:MOST_ENTRIES]:
                path = os.path.join(folder, name)
                times = self._times(path)
                made = [times["born"]] if os.path.isdir(path) else [times["born"], times["ctime"]]
                if any(each and abs(each - changed) < SAME_OPERATION for each in made):
                    return True
        except (OSError, ValueError):
            pass
        return False

    def _newest_inside(self, top):
        # type: (str) -> list[dict[str, Any]] | None
        """The entry that changed last, and the last that was unpacked: made with an mtime from before its birth."""
        entries, folders = [self._times(top)], [top]
        while folders:
            folder = folders.pop()
            for name in os.listdir(folder):
                path = os.path.join(folder, name)
                entries.append(self._times(path))
                if os.path.islink(path):
                    entries += [self._times(os.path.realpath(path))] if os.path.exists(path) else []
                elif os.path.isdir(path):
                    folders.append(path)
            if len(entries) > MOST_ENTRIES:
                return None
        unpacked = [each for each in entries if each["born"] and each["mtime"] < each["born"]]
        newest = [max(entries, key=lambda each: each["ctime"])]
        return newest + sorted(unpacked, key=lambda each: each["born"])[-1:]

    def _times(self, path):
        # type: (str) -> dict[str, Any]
        status = os.lstat(path)
        return {"path": path, "mtime": status.st_mtime, "ctime": status.st_ctime, "born": self._born(path)}

    def _born(self, path):
        # type: (Any) -> float | None
        if self._statx is None:
            return None
        if not isinstance(path, bytes):
            path = os.fsencode(path) if sys.version_info[0] > 2 else path.encode("utf-8")
        answer = ctypes.create_string_buffer(256)
        if self._statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, answer) != 0:
            return None
        seconds, nanoseconds = struct.unpack_from("qI", answer.raw, BTIME_OFFSET)
        is_kept = struct.unpack_from("I", answer.raw)[0] & STATX_BTIME
        return float(seconds + nanoseconds / 1e9) if is_kept and seconds else None
