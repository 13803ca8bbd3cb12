"""The batches of one rollout."""

from dataclasses import dataclass, field
from itertools import count

_numbers = count(1)


@dataclass
class Rollout:
    """The hosts go through a unit in batches. The next batch begins when the last is full and has finished."""

    sizes: tuple[str, ...]
    number: int = field(default_factory=lambda: next(_numbers))
    # The hosts that are known to take part.
    hosts: set[str] = field(default_factory=set)
    inside: set[str] = field(default_factory=set)
    batch: int = 1
    _admitted: int = 0

    @property
    def _size(self) -> int:
        size = self.sizes[min(self.batch, len(self.sizes)) - 1]
        return max(1, len(self.hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size)

    @property
    def is_between_batches(self) -> bool:
        return not self.inside and not 0 < self._admitted < self._size

    def admit(self, host: str) -> bool:
        if self._admitted >= self._size:
            if self.inside:
                return False
            self.batch, self._admitted = self.batch + 1, 0
        self._admitted += 1
        self.inside.add(host)
        return True
