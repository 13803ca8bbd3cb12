"""The ledger's tables, and a debt as a row of them.

Schema 2 only adds to schema 1, so release 0.1 still works on it. The version that 0.1 looks at therefore stays 1,
and means the oldest schema whose code may use the ledger. `belfry_meta` has the schema itself.
"""

import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .debt import Debt, DebtKey, Evidence, State
from .history import CREATE_HISTORY

OLDEST_READER = 1
CREATE_DEBTS = """CREATE TABLE belfry_debts (
    id {integer} PRIMARY KEY, scope TEXT NOT NULL, host TEXT NOT NULL, terms TEXT NOT NULL,
    recorded DOUBLE PRECISION NOT NULL, process TEXT NOT NULL, in_doubt INTEGER NOT NULL,
    reason TEXT NOT NULL, behind TEXT NOT NULL)"""
FIRST_COLUMNS = ("id", "scope", "host", "terms", "recorded", "process", "in_doubt", "reason", "behind")
ADDED_COLUMNS = ("state", "evidence", "claim")
READ_SALT = "SELECT value FROM belfry_meta WHERE name = 'salt'"
_FAILED_AT = re.compile(r'(?:host failed|was aborted when \S+ failed) at "(.*)" \(')


def migration() -> list[str]:
    """From schema 1 to 2. A new ledger is made the same way."""
    return [
        *(f"ALTER TABLE belfry_debts ADD COLUMN {name} TEXT NOT NULL DEFAULT ''" for name in ADDED_COLUMNS),
        "CREATE INDEX belfry_debts_by_host ON belfry_debts (host, scope)",
        CREATE_HISTORY,
        "CREATE INDEX belfry_history_by_time ON belfry_history (scope, time)",
        "CREATE TABLE belfry_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        f"INSERT INTO belfry_meta VALUES ('schema', '2'), ('salt', '{secrets.token_hex(16)}')",
    ]


@lru_cache(maxsize=4096)
def storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else text.encode(errors="replace").decode().replace("\0", "")


def row_of(debt: Debt) -> tuple[object, ...]:
    where = debt.row, storable(debt.scope), storable(debt.host)
    story = int(debt.in_doubt), storable(debt.reason), debt.behind, debt.state.value, debt.evidence.text, debt.claim
    # Release 0.1 knows no hold. With its time negated, a held debt is too old for it to replay.
    recorded = -debt.recorded if debt.state is State.HELD else debt.recorded
    return *where, debt.terms.text, recorded, debt.process, *story


def debts_of(rows: Iterable[Sequence[Any]]) -> list[Debt]:
    terms_of, evidence_of = lru_cache(maxsize=None)(DebtKey.parse), lru_cache(maxsize=None)(Evidence.parse)
    debts = []
    for row, scope, host, terms, recorded, process, in_doubt, reason, behind, *added in rows:
        state, evidence, claim = added or ("", "", "")
        debt = Debt(
            row, scope, host, terms_of(terms), abs(recorded), process, bool(in_doubt), reason, behind, claim=claim
        )
        debt.state, debt.evidence = _state_of(state, reason), evidence_of(evidence)
        if not state and (failed := _FAILED_AT.search(reason)):
            debt.evidence = replace(debt.evidence, failed_at=((failed.group(1), ""),))
        debts.append(debt)
    return debts


def _state_of(stored: str, reason: str) -> State:
    """Release 0.1 keeps no state, but its reasons tell. A later release's state is not ours to act on."""
    if stored:
        return next((state for state in State if state.value == stored), State.PARKED)
    if reason.endswith("the error was ignored"):
        return State.PARKED
    if reason.startswith("its replay failed"):
        return State.FAILING
    return State.OWED if reason else State.PENDING
