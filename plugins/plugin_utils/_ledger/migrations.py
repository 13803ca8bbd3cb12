"""Makes a new ledger, and converts schema 1 (release 0.1) and schema 2 (release 0.2) to the current one."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._model.reasons import reason
from .schema import COLUMNS, CREATE_DEBTS, SINCE_SCHEMA_2, SINCE_SCHEMA_3, VERSION

Statement = tuple[str, Sequence[Sequence[object]]]

_SCHEMA_1 = "id, scope, host, terms, recorded, process, in_doubt, reason, behind"
# What to select in each schema, so that a row has the current columns.
SELECTED = {
    1: f"{_SCHEMA_1}, '', '', '', ''",
    2: f"{_SCHEMA_1}, state, evidence, claim, ''",
    VERSION: ", ".join(COLUMNS),
}
_FAILED_AT = re.compile(r'(?:host failed|was aborted when \S+ failed) at "(.*)" \(')


def converted(row: Sequence[Any]) -> tuple[Any, ...]:
    """A row of schema 1 or 2, as the current schema has it. Listing and migrating both use this."""
    old = dict(zip(COLUMNS, row, strict=True))
    sentence = old["reason"]
    why = reason("held") if sentence == "`belfry_hold` kept it back" else reason("as_recorded", text=sentence)
    # Schema 2 negated the time of a held debt.
    new = {"recorded": abs(old["recorded"]), "reason": sentence and why.text}
    # Release 0.1 stored only the sentence, even in a ledger of schema 2.
    if not old["state"]:
        new["state"] = _state_in(sentence)
        if failed := _FAILED_AT.search(sentence):
            new["evidence"] = json.dumps({"failed_at": [[failed.group(1), ""]]})
    return tuple((old | new).values())


def _state_in(sentence: str) -> str:
    if sentence.endswith("the error was ignored"):
        return "parked"
    if sentence.startswith("its replay failed"):
        return "failing"
    return "owed" if sentence else "pending"


def table_changes(version: int, integer: str) -> Iterator[str]:
    """Version 0 is an empty database. Tables are altered and not made again, so that their grants stay."""
    alter = "ALTER TABLE belfry_debts"
    if version == 0:
        yield CREATE_DEBTS.format(integer=integer)
    else:
        # An older release checks the version only as it connects. With these columns renamed, a run of it that is
        # still going can no longer read, add, amend or claim a debt, and says that its ledger has failed.
        yield f"{alter} RENAME COLUMN behind TO queued_behind"
        added = COLUMNS[-4:] if version == 1 else COLUMNS[-1:]
        yield from (f"{alter} ADD COLUMN {name} TEXT NOT NULL DEFAULT ''" for name in added)
    if version == 2:
        yield f"{alter} RENAME COLUMN claim TO claimed_by"
        yield "DELETE FROM belfry_meta WHERE name = 'schema'"
    else:
        yield from SINCE_SCHEMA_2
    yield from SINCE_SCHEMA_3


def row_changes(rows: Sequence[Sequence[Any]]) -> Statement:
    update = f"UPDATE belfry_debts SET {', '.join(f'{name} = ?' for name in COLUMNS[1:])} WHERE id = ?"
    return update, [(*rest, row_id) for row_id, *rest in map(converted, rows)]
