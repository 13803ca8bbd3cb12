"""Which run is inside a rollout. A claim has one row for each handler, and counts only while its run is alive."""

import time
from collections.abc import Collection
from typing import NamedTuple

from .schema import storable
from .store import Store

_TAKE = """INSERT INTO belfry_rollouts VALUES (?, ?, ?, ?, ?) ON CONFLICT (scope, handler) DO UPDATE
    SET process = excluded.process, entered_by = excluded.entered_by, entered_at = excluded.entered_at
    WHERE belfry_rollouts.process = ?"""
_READ = "SELECT handler, process, entered_by, entered_at FROM belfry_rollouts WHERE scope = ?"
_GIVE_UP = "DELETE FROM belfry_rollouts WHERE scope = ? AND handler = ? AND process = ?"


class Claim(NamedTuple):
    process: str
    user: str
    since: float


def claim(store: Store, scope: str, handlers: Collection[str], process: str, user: str) -> Claim | None:
    """Take all of the handlers or none. Returns the claim of the live run that is in the way."""
    scope, keys = storable(scope), sorted(set(map(storable, handlers)))
    while True:
        found = {key: Claim(*rest) for key, *rest in store._write(store._execute, _READ, scope) if key in keys}
        if other := next((c for c in found.values() if c.process != process and store.is_alive(c.process)), None):
            return other
        # Each row changes only if it is still as it was read, so of two runs that start together one reads again.
        seen = [found[key].process if key in found else process for key in keys]
        rows = [(scope, key, process, storable(user), time.time(), old) for key, old in zip(keys, seen, strict=True)]
        if store._write(store._change_all, _TAKE, rows):
            return None


def release(store: Store, scope: str, handlers: Collection[str], process: str) -> None:
    rows = [(storable(scope), key, process) for key in sorted(set(map(storable, handlers)))]
    store._write(store._commit, [(_GIVE_UP, rows)], False)
