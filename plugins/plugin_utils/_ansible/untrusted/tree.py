"""Tells which files belong to the checked tree. It is used before ansible-core is imported."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_SIGNS_OF_A_ROOT = (".git", "ansible.cfg", "galaxy.yml", "roles")


def _spellings(path: str | Path) -> set[Path]:
    return {Path(os.path.abspath(path)), Path(os.path.realpath(path))}


def _installation() -> list[str]:
    """The folders that this command runs from. They may lie inside the tree, as a virtual environment often does."""
    collection = Path(__file__).parents[4]
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")] + site.getsitepackages()
    folders += [entry for entry in sys.path if os.path.basename(entry) == "site-packages"]
    return [*folders, str(collection / "plugins"), str(collection / "src")]


class CheckedTree:
    """The projects around the named paths and around the working directory."""

    def __init__(self) -> None:
        self._installed = {each for folder in _installation() for each in _spellings(folder)}
        self._roots: set[Path] = set()

    def add_projects_of(self, paths: Iterable[str]) -> None:
        cwd, named = Path.cwd(), [each for path in paths if os.path.exists(path) for each in _spellings(path)]
        # These hold the caller's own settings and plugins, so they count only where they are plainly what is checked.
        shared = {Path(os.sep), *_spellings(os.path.expanduser("~"))}
        if not named or cwd not in shared or os.path.exists(cwd / ".git"):
            named.append(cwd)
        for path in named:
            around = (each for each in reversed(path.parents) if each not in shared and _looks_like_a_root(each))
            self.add(next(around, path if os.path.isdir(path) else path.parent))

    def add(self, folder: str | Path) -> None:
        self._roots |= _spellings(folder)

    def holds(self, path: str) -> bool:
        """Whether the tree decides what is at this path. A link into the tree counts, and so does a link out of it."""
        return any(self._nearest(each) in self._roots for each in _spellings(path))

    def leads_outside(self, path: str) -> bool:
        """Whether the file, with its links followed, is neither in the tree nor installed with this command."""
        return self._nearest(Path(os.path.realpath(path))) is None

    def _nearest(self, path: Path) -> Path | None:
        return next((each for each in (path, *path.parents) if each in self._roots or each in self._installed), None)


def _looks_like_a_root(folder: Path) -> bool:
    return any(os.path.exists(folder / sign) for sign in _SIGNS_OF_A_ROOT)
