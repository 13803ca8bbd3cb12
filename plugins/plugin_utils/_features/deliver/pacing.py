"""`deliver --serial`: takes the hosts a few at a time, and no more once one has failed."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..._model import events

_Host = TypeVar("_Host")


def is_a_size(text: str) -> bool:
    return re.fullmatch(r"[1-9][0-9]*|([1-9][0-9]?|100)%", text) is not None


class Pacing:
    def __init__(self, size: str) -> None:
        self._size = size
        self.failed: set[str] = set()
        # The hosts whose turn did not come.
        self.left: set[str] = set()

    def split(self, batches: Sequence[list[_Host]]) -> Iterator[list[_Host]]:
        """It only divides the play's own batches, so that none grows beyond the play's `serial`."""
        size = int(self._size.removesuffix("%"))
        if self._size.endswith("%"):
            size = max(1, sum(map(len, batches)) * size // 100)
        return (batch[start : start + size] for batch in batches for start in range(0, len(batch), size))

    def hear(self, event: events.Event) -> None:
        """A handler's failure counts even if the play rescues it, but not if it is ignored."""
        match event:
            case events.StepFinished(result=result) if result.status in ("failed", "unreachable"):
                if not result.ignored and (event.step.in_handlers or not result.rescued):
                    self.failed.add(event.host)
            case events.Outcome() if event.status == "died" or event.reason == "not_running":
                self.failed.add(event.host)
