"""The ledger's tables, and a debt as a row of them."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

from .._model.reasons import Reason
from .debt import Debt, DebtKey, State
from .evidence import Evidence

VERSION = 3
COLUMNS = (
    *("id", "scope", "host", "terms", "recorded", "process", "in_doubt", "reason"),
    *("queued_behind", "state", "evidence", "claimed_by", "ids"),
)
# `terms`, `evidence`, `entry` and `details` are JSON objects that may gain keys. `reason` is a `Reason`, or empty.
# Times are seconds since the epoch.
CREATE_DEBTS = """CREATE TABLE belfry_debts (
    id {integer} PRIMARY KEY, scope TEXT NOT NULL, host TEXT NOT NULL, terms TEXT NOT NULL,
    recorded DOUBLE PRECISION NOT NULL, process TEXT NOT NULL, in_doubt INTEGER NOT NULL, reason TEXT NOT NULL,
    queued_behind TEXT NOT NULL, state TEXT NOT NULL, evidence TEXT NOT NULL, claimed_by TEXT NOT NULL,
    ids TEXT NOT NULL DEFAULT '')"""
SINCE_SCHEMA_2 = (
    "CREATE INDEX belfry_debts_by_host ON belfry_debts (host, scope)",
    """CREATE TABLE belfry_history (
    scope TEXT NOT NULL, host TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, entry TEXT NOT NULL)""",
    "CREATE INDEX belfry_history_by_time ON belfry_history (scope, time)",
    "CREATE TABLE belfry_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
SINCE_SCHEMA_3 = (
    # A hold with no host covers its whole scope. `note` is the operator's own reason, and `origin` how it was given.
    # One with a `debt` stands for as long as that row of `belfry_debts` is held.
    """CREATE TABLE belfry_holds (
    id BIGINT PRIMARY KEY, scope TEXT NOT NULL, host TEXT, target TEXT NOT NULL,
    given_by TEXT NOT NULL, given_at DOUBLE PRECISION NOT NULL, expires_at DOUBLE PRECISION,
    note TEXT NOT NULL, origin TEXT NOT NULL, debt BIGINT, details TEXT NOT NULL DEFAULT '{}')""",
    "CREATE INDEX belfry_holds_by_debt ON belfry_holds (debt)",
    # The run that is inside the rollout of each handler.
    """CREATE TABLE belfry_rollouts (
    scope TEXT NOT NULL, handler TEXT NOT NULL, process TEXT NOT NULL,
    entered_by TEXT NOT NULL, entered_at DOUBLE PRECISION NOT NULL, PRIMARY KEY (scope, handler))""",
    # When each run last showed that it is alive. SQLite has no need of it, since a file lock cannot be lost.
    "CREATE TABLE belfry_runs (process TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL)",
    # A digest of each debt and hold that `belfry import` has brought, so that it never brings one back.
    "CREATE TABLE belfry_imported (digest TEXT PRIMARY KEY)",
)
_STATES = {state.value: state for state in State}


@lru_cache(maxsize=4096)
def storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else text.encode(errors="replace").decode().replace("\0", "")


def new_rows() -> Iterator[int]:
    """Numbers for one writer's rows. They lie together, apart from those of any other."""
    return count((secrets.randbits(36) + 1) << 26)


def row_of(debt: Debt) -> tuple[object, ...]:
    why = debt.reason.text if debt.reason else ""
    what = debt.row, storable(debt.scope), storable(debt.host), debt.terms.text, debt.recorded, debt.process
    how = int(debt.in_doubt), why, debt.queued_behind, debt.state.value, debt.evidence.text
    return *what, *how, debt.claim, " ".join(debt.stored_ids)


def debts_of(rows: Iterable[Sequence[Any]]) -> list[Debt]:
    terms_of, evidence_of = lru_cache(maxsize=None)(DebtKey.parse), lru_cache(maxsize=None)(Evidence.parse)
    return [
        Debt(
            row,
            scope,
            host,
            terms_of(terms),
            recorded,
            process,
            in_doubt=bool(in_doubt),
            reason=Reason.parse(why) if why else None,
            queued_behind=behind,
            # A state that only a later release knows is not ours to act on.
            state=_STATES.get(state, State.PARKED),
            evidence=evidence_of(evidence),
            claim=claim,
            stored_ids=tuple(ids.split()),
        )
        for row, scope, host, terms, recorded, process, in_doubt, why, behind, state, evidence, claim, ids in rows
    ]
