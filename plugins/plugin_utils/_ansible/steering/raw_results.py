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
    """Stands in for core's queue. It keeps the results of probes from core, and lets us see the others first."""

    def __init__(self, before_core: Callable[[Any], None]) -> None:
        super().__init__()
        self._before_core = before_core
        self.current: Any = None
        # For each probe under way, its results by host.
        self.probed: dict[str, dict[str, Any]] = {}

    def append(self, result: Any) -> None:
        if self.probed and task_of(result)._uuid in self.probed:
            self.probed[task_of(result)._uuid][host_of(result).name] = result
        else:
            super().append(result)

    def popleft(self) -> Any:
        self.current = super().popleft()
        self._before_core(self.current)
        return self.current
