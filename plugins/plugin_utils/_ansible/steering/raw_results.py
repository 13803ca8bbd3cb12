"""The results that a strategy receives, before core has acted on them."""

from collections import deque
from collections.abc import Callable
from typing import Any

from ..compat import host_of, task_of

_KEYS = {"notify": "_ansible_notify"}


class Part:
    """A result, or one loop item of it. From 2.21 core holds it as an object, and before that as a dict."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def get(self, name: str) -> Any:
        return self._data.get(_KEYS.get(name, name)) if isinstance(self._data, dict) else getattr(self._data, name)

    def set_notify(self, names: list[Any]) -> None:
        if isinstance(self._data, dict):
            self._data[_KEYS["notify"]] = names
        else:
            self._data.notify = names


def parts_of(result: Any) -> list[Part]:
    if hasattr(result, "utr"):
        whole, items = result.utr, result.utr.loop_results
    else:
        whole = result._return_data if hasattr(result, "_return_data") else result._result
        items = whole.get("results") if task_of(result).loop is not None else None
    return [Part(item) for item in items] if isinstance(items, list) else [Part(whole)]


class ResultQueue(deque[Any]):
    """Replaces core's queue of results. It keeps those of dry runs from core, and lets us edit the others first."""

    def __init__(self) -> None:
        super().__init__()
        self.before_core: Callable[[Any], None] | None = None
        # The result that core is processing.
        self.current: Any = None
        # By the uid of each dry run under way, its results by host.
        self.dry_results: dict[str, dict[str, Any]] = {}

    def append(self, result: Any) -> None:
        if self.dry_results and task_of(result)._uuid in self.dry_results:
            self.dry_results[task_of(result)._uuid][host_of(result).name] = result
        else:
            super().append(result)

    def popleft(self) -> Any:
        self.current = super().popleft()
        if self.before_core:
            self.before_core(self.current)
        return self.current
