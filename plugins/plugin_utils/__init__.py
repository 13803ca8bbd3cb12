"""Has Python's own loader import this package's modules.

Core's loader compiles them in every run, keeps their source, and leaves the code scattered among the compiler's
leavings. That is a cost at each of core's forks, which copy every page that is touched.
"""

from __future__ import annotations

import marshal
import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from typing import Any


class _CompactLoader(SourceFileLoader):
    def source_to_code(self, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Where no bytecode can be cached, this lays the code out as if it had been."""
        return marshal.loads(marshal.dumps(super().source_to_code(*args, **kwargs)))


class _Finder:
    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None, /) -> ModuleSpec | None:
        if path and fullname.startswith(f"{__name__}."):
            return FileFinder(path[0], (_CompactLoader, [".py"])).find_spec(fullname)
        return None


sys.meta_path.insert(0, _Finder())
