"""The one interface to a ledger. SQLite and PostgreSQL differ only in how they connect and commit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from .._model.errors import BelfryError
from .debt import Debt, Terms

SCHEMA_VERSION = 1
LOCK_SECONDS = 10
CREATE_DEBTS = """CREATE TABLE belfry_debts (
    id {integer} PRIMARY KEY, scope TEXT NOT NULL, host TEXT NOT NULL, terms TEXT NOT NULL,
    recorded DOUBLE PRECISION NOT NULL, process TEXT NOT NULL, in_doubt INTEGER NOT NULL,
    reason TEXT NOT NULL, behind TEXT NOT NULL)"""
_COLUMNS = "id, scope, host, terms, recorded, process, in_doubt, reason, behind"
# The row may be there already: as a doubt, or from a commit that only seemed to fail.
_PUT = f"""INSERT INTO belfry_debts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET in_doubt = excluded.in_doubt"""
_EXPLAIN = "UPDATE belfry_debts SET reason = ?, behind = ? WHERE id = ?"
# A doubt that has since become certain is a change that the remover has not seen.
_REMOVE = "DELETE FROM belfry_debts WHERE id = ? AND in_doubt >= ?"
Batch = Sequence[tuple[str, Sequence[Sequence[object]]]]
_T = TypeVar("_T")


@lru_cache(maxsize=4096)
def _storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else text.encode(errors="replace").decode().replace("\0", "")


def _row(debt: Debt) -> tuple[object, ...]:
    scope, host, why = _storable(debt.scope), _storable(debt.host), _storable(debt.reason)
    return debt.row, scope, host, debt.terms.text, debt.recorded, debt.process, int(debt.in_doubt), why, debt.behind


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

    def _connected(self, work: Callable[..., _T], *arguments: object) -> _T:
        try:
            self._connection = self._connection or self._connect()
            return work(*arguments)
        except self.errors as error:
            self.close()
            raise self.unusable(self._cause(error)) from None
        except KeyboardInterrupt:
            # It may have left a transaction open, which would fail the run's last commit.
            self.close()
            raise

    def debts(self, scope: str) -> list[Debt]:
        rows = self._connected(self._select, f"SELECT {_COLUMNS} FROM belfry_debts WHERE scope = ?", _storable(scope))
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
        batch: list[tuple[str, Sequence[Sequence[object]]]] = []
        if add:
            batch.append((_PUT, list(map(_row, add))))
        if explain:
            batch.append((_EXPLAIN, [(_storable(debt.reason), debt.behind, debt.row) for debt in explain]))
        if remove:
            batch.append((_REMOVE, [(debt.row, int(debt.in_doubt)) for debt in remove]))
        self._connected(self._commit, batch, durable)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
