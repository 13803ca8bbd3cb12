"""Differences between ansible-core releases, found by feature and not by version number."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants, release

from .._model.nested import written_out

# Core makes its settings at import time, so a type checker cannot see them.
C: Any = constants
CORE_VERSION: str = release.__version__


def _optional(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


Origin = _optional("ansible._internal._datatag._tags", "Origin")
VaultedValue = _optional("ansible._internal._datatag._tags", "VaultedValue")
mask_secrets: Callable[[str], str] = _optional("ansible.module_utils.secrets", "mask_secrets") or str


def as_data(value: object) -> Any:
    """Marks a value so that core never renders it. From 2.19 core renders only trusted values, so none is needed."""
    return value if Origin else _optional("ansible.utils.unsafe_proxy", "wrap_var")(value)


def text(value: object) -> str:
    """A built-in str, without core's tags or trust."""
    return str.__str__(value if isinstance(value, str) else str(value))


def name_of(host: Any) -> str:
    """The host's name, interned so that all our records share one string."""
    return sys.intern(text(host.name))


def plain(value: object) -> Any:
    """A copy in built-in types. A vaulted value stays encrypted."""
    return text(value) if isinstance(value, str) else written_out(value, _plain_scalar, text)


def _plain_scalar(value: object) -> object:
    if isinstance(value, str):
        return text(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return text(getattr(value, "_ciphertext", value))


def trusted(value: object) -> Any:
    """A copy whose templates core will render. From 2.19 it renders only text that is marked so."""
    mark = _optional("ansible.template", "trust_as_template") or str
    return written_out(value, lambda each: mark(each) if isinstance(each, str) else each)


def as_list(value: object) -> list[Any]:
    """A keyword's value as a list. Core marks an unset keyword with the class `Sentinel`."""
    if value is None or isinstance(value, type):
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def meta_of(task: Any) -> str | None:
    return text(task.args.get("_raw_params")) if task.action in C._ACTION_META else None


def host_of(result: Any) -> Any:
    return getattr(result, "host", None) or result._host


def task_of(result: Any) -> Any:
    return getattr(result, "task", None) or result._task


def content_of(result: Any) -> Mapping[str, Any]:
    """A callback result's data. It is costly from 2.19, so read it only when it decides something."""
    content: Mapping[str, Any] = result.result if hasattr(type(result), "result") else result._result
    return content


def load_tasks_file(loader: Any, path: str) -> Any:
    trusts = "trusted_as_template" in inspect.signature(loader.load_from_file).parameters
    return loader.load_from_file(path, **({"trusted_as_template": True} if trusts else {}))
