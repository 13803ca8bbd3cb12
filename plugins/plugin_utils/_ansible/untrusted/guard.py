"""The one place that refuses to run the checked tree's code. It is an audit hook, so it sees every loader.

The hook also keeps a template from using the machine, whichever filter it goes through.
"""

import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any, NoReturn

from ..._model.errors import UntrustedError
from .tree import CheckedTree

# For each event that runs a file, the position of that file among the event's arguments.
_RUNS = {"subprocess.Popen": 0, "os.exec": 0, "os.posix_spawn": 0, "os.spawn": 1, "ctypes.dlopen": 0, "import": 1}
_USES_THE_MACHINE = ("open", "os.", "shutil.", "socket.", "subprocess.", "ctypes.", "sqlite3.")
# Core does its own work in the middle of a template: it loads plugins and variables, and quotes a file in a warning.
_OWN_WORK = (
    *("importlib.", "ansible.plugins.loader", "ansible.utils.collection_loader.", "ansible.vars."),
    *("linecache", "ansible.utils.display", "ansible._internal._errors."),
)


class Guard:
    def __init__(self) -> None:
        self.tree: Any = None
        # The real paths of the scripts that the caller has named.
        self.allowed: set[str] = set()
        # What was needed and refused: a file's absolute path, or else a description.
        self.refused: list[str] = []
        # The password scripts that the tree's ansible.cfg names. They are needed only if something is encrypted.
        self.password_scripts: list[str] = []

    def start(self, tree: CheckedTree) -> None:
        self.tree = tree
        sys.path[:] = [entry for entry in sys.path if not tree.holds(entry)]
        check_for = cache(self._check_for)

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if check := check_for(event):
                check(event, arguments)

        sys.addaudithook(hook)

    def distrusts(self, path: str) -> bool:
        return self.tree is not None and self.tree.holds(path)

    def refuse(self, name: str) -> NoReturn:
        self.refused.append(name)
        raise UntrustedError(name)

    def _check_for(self, event: str) -> Callable[[str, tuple[Any, ...]], None] | None:
        if event in ("exec", "import"):
            return self._check_code
        return self._check_use if event.startswith(_USES_THE_MACHINE) else None

    def _check_code(self, event: str, arguments: tuple[Any, ...]) -> None:
        file = _path(getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[_RUNS[event]])
        if event in _RUNS and file and os.sep not in file:
            file = shutil.which(file) or ""
        if os.path.isfile(file) and self.tree.holds(file) and os.path.realpath(file) not in self.allowed:
            self.refuse(os.path.abspath(file))

    def _check_use(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = _path(arguments[0]) if arguments else ""
        if event in _RUNS:
            self._check_code(event, arguments)
        elif ("__pycache__" in path or path.endswith(".pyc")) and self.tree.holds(path):
            # Compiled code can claim to come from any file. Python goes on to the source, and writes no cache.
            raise PermissionError(path)
        if is_in_a_template():
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
            if writes or event not in ("open", "os.listdir", "os.scandir") or self.tree.leads_outside(path):
                self.refuse(f"a template that uses {path or event}")


def _path(given: object) -> str:
    return os.fsdecode(given) if isinstance(given, (str, bytes, os.PathLike)) else ""


def is_in_a_template() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_OWN_WORK):
            return False
        # Jinja already calls a filter with constant arguments while it compiles the template.
        if module.startswith("jinja2.") or "__jinja_template__" in frame.f_globals:
            return True
        frame = frame.f_back
    return False


guard = Guard()
