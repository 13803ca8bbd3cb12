"""What became of each handler on each host, for `belfry history`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple


class Entry(NamedTuple):
    host: str
    # Seconds since the epoch, and seconds. A handler that never began has no duration.
    time: float
    duration: float | None
    handler: str
    role: str | None
    # The topics that it listens to.
    listen: Sequence[str]
    # An outcome's: `ran`, `started`, `failed`, `died`, `held` or `lost`, or `skipped` if already loaded.
    status: str
    # Each with `task`, `file`, `line` and `notification`, and `owed_since` (as `time`) if it is an earlier run's.
    notifiers: Sequence[dict[str, Any]]
    user: str
    playbook: str
    commit: str | None = None
    awx_job: str | None = None
    uncommitted: bool | None = None

    @property
    def text(self) -> str:
        return json.dumps({key: value for key, value in self._asdict().items() if key not in ("host", "time")})

    @classmethod
    def parse(cls, host: str, time: float, text: str) -> "Entry":
        """A later release may add keys."""
        return cls(host, time, **{key: value for key, value in json.loads(text).items() if key in cls.__annotations__})
