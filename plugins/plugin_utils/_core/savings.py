"""Spares core some work that it repeats for every host. That pays for most of what following a run costs."""

from __future__ import annotations

import atexit
import ctypes
import gc
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from ansible.plugins.loader import connection_loader, shell_loader


@cache
def freeze_heap() -> None:
    """A full collection copies every page that the controller shares with its workers, in whichever one runs it."""
    gc.freeze()
    # Python closes a callback's files in its last collection.
    atexit.register(gc.unfreeze)


@cache
def release_memory() -> None:
    # Core has read its own source to warn of our strategy.
    linecache.clearcache()
    # Only glibc has it, and only glibc needs it to give freed pages back.
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)


def empty_attribute_cache() -> None:
    """A worker evicts what the controller left in Python's cache, and each eviction copies the page of a name."""
    clear = getattr(sys, "_clear_internal_caches", None) or getattr(sys, "_clear_type_cache", None)
    # Python 3.10 would also renumber its types.
    if clear and sys.version_info >= (3, 11):
        clear()


@contextmanager
def plugin_folders_read_once() -> Iterator[None]:
    """For the workers of one task. Nothing is kept for the next, which may have new plugins or new folders."""
    with ExitStack() as undo:
        # If a folder cannot be read, core says so where it always does.
        with suppress(Exception):
            _search_ahead(connection_loader, "local", undo)
            _search_ahead(shell_loader, "sh", undo)
            _list_ahead(connection_loader, undo)
        yield


def _search_ahead(loader: Any, builtin: str, undo: ExitStack) -> None:
    """Each worker would search the folders again. The built-in plugins are in the last one."""
    for name in ("_paths", "_searched_paths", "_plugin_path_cache"):
        undo.callback(setattr, loader, name, getattr(loader, name))
    found = {suffix: dict(paths) for suffix, paths in loader._plugin_path_cache.items()}
    loader._searched_paths, loader._plugin_path_cache = set(loader._searched_paths), defaultdict(dict, found)
    loader.find_plugin(builtin)


def _list_ahead(loader: Any, undo: ExitStack) -> None:
    """Core lists the connection plugins whenever it gathers a host's variables."""
    stock, paths = loader.all, tuple(loader.all(path_only=True))
    undo.callback(delattr, loader, "all")
    loader.all = lambda *args, **kwargs: iter(paths) if kwargs == {"path_only": True} else stock(*args, **kwargs)
