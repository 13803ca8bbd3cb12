"""The files that `check --fix` may change, and how it replaces one."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .source import CannotFixError

# Each marks a folder that a tool has filled, or that is another repository.
_SIGNS_OF_A_COPY = ("meta/.galaxy_install_info", "MANIFEST.json", "pyvenv.cfg")
_HOMES_OF_COPIES = frozenset((".ansible", "site-packages", "dist-packages"))


class Tree:
    def __init__(self, names: Sequence[str]) -> None:
        """A named folder stands for itself. A named file stands for the project that it is in."""
        paths = [Path(os.path.abspath(name)) for name in names if os.path.exists(name)]
        self._roots = [path.resolve() if path.is_dir() else _project_of(path) for path in paths]
        # Where other plays may use the same files.
        self.projects = sorted({str(_project_of(path)) for path in paths})
        self._originals: dict[str, str] = {}

    def original(self, file: str) -> str:
        """The file's text when it was first read."""
        if file not in self._originals:
            try:
                self._originals[file] = Path(file).read_bytes().decode()
            except (OSError, UnicodeDecodeError):
                raise CannotFixError("the file cannot be read as UTF-8") from None
        return self._originals[file]

    def require_writable(self, file: str) -> None:
        """`file` is a real path, so a link counts as the file that it leads to."""
        path = Path(file)
        roots = [root for root in self._roots if path.is_relative_to(root)]
        if not roots:
            raise CannotFixError("the file is outside the checked folder")
        inside = path.relative_to(max(roots)).parts
        is_installed = any(os.path.exists(folder / sign) for folder in path.parents for sign in _SIGNS_OF_A_COPY)
        if is_installed or _HOMES_OF_COPIES & {*path.parts} or "collections/ansible_collections/" in "/".join(inside):
            raise CannotFixError("the file belongs to an installed role or collection")
        if any(os.path.exists(folder / ".git") for folder in path.parents[: len(inside) - 1]):
            raise CannotFixError("the file belongs to another repository")

    def shown(self, file: str) -> str:
        """The file's name in a patch: relative to the working directory, or else to the checked folder."""
        base = next(each for each in (Path.cwd(), *self._roots) if Path(file).is_relative_to(each))
        return str(Path(file).relative_to(base))

    def write(self, file: str, text: str) -> None:
        """Replaces the file atomically. Raises OSError if it cannot, or if the file has changed since it was read."""
        if os.path.realpath(file) != file or Path(file).read_bytes() != self.original(file).encode():
            raise OSError(0, "it has changed since it was checked")
        with tempfile.TemporaryDirectory(prefix=".belfry-", dir=os.path.dirname(file)) as folder:
            draft, old = os.path.join(folder, "draft"), os.stat(file)
            with open(draft, "wb") as stream:
                stream.write(text.encode())
                stream.flush()
                os.fsync(stream.fileno())
            for owner in ((-1, old.st_gid), (old.st_uid, -1)):
                with suppress(OSError):
                    os.chown(draft, *owner)
            shutil.copystat(file, draft)
            os.utime(draft)
            os.replace(draft, file)


def _project_of(path: Path) -> Path:
    """The working directory if the path is in it, and otherwise the path's own folder."""
    cwd = Path.cwd()
    if path.is_relative_to(cwd) and cwd not in (Path.home(), Path(cwd.root)):
        return cwd
    return (path if path.is_dir() else path.parent).resolve()
