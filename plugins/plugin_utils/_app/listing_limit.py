"""Chooses the hosts whose rows a listing reads from the ledger, and refuses one that would not fit in memory."""

from collections.abc import Collection

from .._ansible.caller import Caller
from .._model.errors import BelfryError

MOST_ROWS = 200_000


def hosts_to_list(caller: Caller, counts: Collection[tuple[str, int]], rows: str, flags: str) -> set[str] | None:
    """The hosts within --limit, or None for all hosts. `counts` pairs each host with its number of rows."""
    within = caller.within_limit(host for host, _count in counts)
    total = sum(count for host, count in counts if within is None or host in within)
    if total > MOST_ROWS:
        raise BelfryError(f"{total:,} {rows} match, and at most {MOST_ROWS:,} can be listed; narrow them with {flags}")
    return within
