"""The one interface to a ledger. SQLite and PostgreSQL differ only in how they connect and commit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from .._errors import BelfryError
from .debt import Debt, Terms

SCHEMA_VERSION = 1
LOCK_SECONDS = 10
CREATE_DEBTS = """CREATE TABLE belfry_debts (
    id {integer} PRIMARY KEY, scope TEXT NOT NULL, host TEXT NOT NULL, terms TEXT NOT NULL,
    recorded DOUBLE PRECISION NOT NULL, process TEXT NOT NULL, in_doubt INTEGER NOT NULL,
    reason TEXT NOT NULL, behind TEXT NOT NULL)"""
_COLUMNS = "id, scope, host, terms, recorded, process, in_doubt, reason, behind"
# A commit that seemed to fail may have gone through, and is then tried again.
_PUT = f"INSERT INTO belfry_debts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING"
_EXPLAIN = "UPDATE belfry_debts SET reason = ?, behind = ? WHERE id = ?"
_REMOVE = "DELETE FROM belfry_debts WHERE id = ?"
Batch = Sequence[tuple[str, Sequence[Sequence[object]]]]


def _storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else text.encode(errors="replace").decode().replace("\0", "")


class Store(ABC):
    """A connection must never be used or closed in a forked child."""

    name: str
    errors: tuple[type[Exception], ...]

    def __init__(self) -> None:
        self._connection: Any = None

    @abstractmethod
    def _connect(self) -> Any:
        """Open the ledger, making it if it is new, and prove that it can be written."""

    @abstractmethod
    def _commit(self, batch: Batch, durable: bool) -> None: ...

    @abstractmethod
    def _select(self, query: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def is_alive(self, process: str) -> bool:
        """Whether the run that wrote under this name is still going."""

    def _cause(self, error: Exception) -> str:
        return str(error)

    def unusable(self, cause: str) -> BelfryError:
        return BelfryError(f"cannot use the ledger {self.name}: {cause}")

    def check_version(self, version: int) -> None:
        if version > SCHEMA_VERSION:
            raise self.unusable(f"it has schema version {version}, from a newer belfry.handlers; upgrade this one")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            self._connection = self._connection or self._connect()
            yield
        except self.errors as error:
            self.close()
            raise self.unusable(self._cause(error)) from None

    def debts(self, scope: str) -> list[Debt]:
        with self._connected():
            rows = self._select(f"SELECT {_COLUMNS} FROM belfry_debts WHERE scope = ?", _storable(scope))
        parse = lru_cache(maxsize=None)(Terms.parse)
        try:
            return [
                Debt(row, scope, host, parse(terms), recorded, process, bool(in_doubt), reason, behind)
                for row, _scope, host, terms, recorded, process, in_doubt, reason, behind in rows
            ]
        except (ValueError, TypeError, KeyError):
            raise self.unusable("it is corrupt, for one of its rows cannot be read") from None

    def apply(
        self,
        add: Collection[Debt] = (),
        explain: Collection[Debt] = (),
        remove: Collection[Debt] = (),
        durable: bool = False,
    ) -> None:
        """One transaction. Any commit outlives this process; a `durable` one outlives a power cut too."""
        rows = [
            (d.row, _storable(d.scope), _storable(d.host), d.terms.text, d.recorded, d.process, int(d.in_doubt))
            + (_storable(d.reason), d.behind)
            for d in add
        ]
        reasons = [(_storable(debt.reason), debt.behind, debt.row) for debt in explain]
        batch: Batch = [(_REMOVE, [(debt.row,) for debt in remove]), (_PUT, rows), (_EXPLAIN, reasons)]
        with self._connected():
            self._commit([each for each in batch if each[1]], durable)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
