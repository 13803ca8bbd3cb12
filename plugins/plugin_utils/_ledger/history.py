"""What became of each handler on each host, for `belfry history`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .debt import Debt

# In the place of a host, for a hold on a whole scope.
EVERY_HOST = "(all)"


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
    # Or an operator's: `forgotten`, `hold_set`, `hold_ended`, `imported` or `renamed`.
    status: str
    # Each with `task`, `file`, `line` and `notification`, and for an earlier run's change `owed_since` (as `time`)
    # and that run's `user`, `commit`, `awx_job` and `uncommitted`.
    notifiers: Sequence[dict[str, Any]]
    user: str
    playbook: str
    commit: str | None = None
    awx_job: str | None = None
    uncommitted: bool | None = None
    # For an operator's act: the reason given, the debt's id, a hold's end, and the former host or ledger.
    note: str | None = None
    id: str | None = None
    until: float | None = None
    source: str | None = None

    @property
    def text(self) -> str:
        unset = (key for key in ("uncommitted", "note", "id", "until", "source") if getattr(self, key) is None)
        left_out = {"host", "time", *unset}
        return json.dumps({key: value for key, value in self._asdict().items() if key not in left_out})

    @classmethod
    def parse(cls, host: str, time: float, text: str) -> "Entry":
        """A later release may add keys."""
        return cls(host, time, **{key: value for key, value in json.loads(text).items() if key in cls.__annotations__})


def notifier_of(debt: Debt) -> dict[str, Any]:
    """The change that a debt is owed for, and whose it was."""
    task, author = debt.terms.task, debt.evidence.author
    about = {"task": task.name, "file": task.file, "line": task.line, "notification": debt.terms.notification}
    whose = {key: getattr(author, key) for key in ("user", "commit", "awx_job", "uncommitted")} if author else {}
    return {**about, "owed_since": debt.recorded, **whose}


def debt_entry(status: str, debts: Sequence[Debt], time: float, **more: Any) -> Entry:
    """For what an operator has done to the debts of one id."""
    first, handler = debts[0], debts[0].terms.handler
    name = first.terms.label.removeprefix(f"{handler.role} : ")
    topics = sorted({debt.terms.notification for debt in debts} - {name, first.terms.label})
    about = name, handler.role, topics, status, list(map(notifier_of, debts))
    return Entry(first.host, time, None, *about, playbook=first.terms.playbook, **more)
