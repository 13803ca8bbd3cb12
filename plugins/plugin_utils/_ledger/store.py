"""The one interface to a ledger. SQLite and PostgreSQL differ only in how they connect and commit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from .._model.errors import BelfryError
from .debt import Debt
from .history import Entry
from .schema import ADDED_COLUMNS, FIRST_COLUMNS, OLDEST_READER, READ_SALT, debts_of, migration, row_of, storable

LOCK_SECONDS = 10
# A doubt that has since become certain is a change that the remover has not seen.
_REMOVE = "DELETE FROM belfry_debts WHERE id = ? AND in_doubt >= ?"
_CLAIM = "UPDATE belfry_debts SET claim = ? WHERE id = ? AND claim = ? AND state IN ('', ?)"
_AMENDABLE = ("recorded", "reason", "behind", "state", "evidence")
_HOSTS_IN_A_QUERY = 500
Batch = Sequence[tuple[str, Sequence[Sequence[object]]]]
_T = TypeVar("_T")


class Store(ABC):
    """A connection must never be used or closed in a forked child."""

    name: str
    errors: tuple[type[Exception], ...]

    def __init__(self, migrates: bool) -> None:
        self._connection: Any = None
        self._migrates = migrates
        # Empty for as long as the ledger has schema 1.
        self.salt = ""

    @abstractmethod
    def _connect(self) -> Any:
        """Open the ledger, making it if it is new, and prove that it can be written."""

    @abstractmethod
    def _commit(self, batch: Batch, durable: bool) -> None: ...

    @abstractmethod
    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        """One transaction, which is undone unless each of the rows changes one."""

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
        if version > OLDEST_READER:
            raise self.unusable(f"it has schema version {version}, from a newer belfry.handlers; upgrade this one")

    def _bring_up_to_date(self, connection: Any, is_new: bool, has_schema_2: bool) -> None:
        """Within the transaction that opens the ledger."""
        if not has_schema_2 and (is_new or self._migrates):
            for statement in migration():
                connection.execute(statement)
        if has_schema_2 or is_new or self._migrates:
            if not (salt := connection.execute(READ_SALT).fetchone()):
                raise self.unusable("it is corrupt, for `belfry_meta` has no salt")
            self.salt = salt[0]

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

    def open(self) -> None:
        self._connected(lambda: None)

    @property
    def _columns(self) -> tuple[str, ...]:
        self.open()
        return (*FIRST_COLUMNS, *ADDED_COLUMNS) if self.salt else FIRST_COLUMNS

    def _rows(self, query: str, hosts: Collection[str] | None, *values: object) -> Iterator[Any]:
        names = sorted({*map(storable, hosts or ())})
        if hosts is None:
            yield from self._connected(self._select, query, *values)
        for start in range(0, len(names), _HOSTS_IN_A_QUERY):
            some = names[start : start + _HOSTS_IN_A_QUERY]
            narrowed = f"{query} AND host IN ({', '.join('?' * len(some))})"
            yield from self._connected(self._select, narrowed, *values, *some)

    def debts(self, scope: str, hosts: Collection[str] | None = None, elsewhere: bool = False) -> list[Debt]:
        """Those of the scope or, with `elsewhere`, of every other."""
        query = f"SELECT {', '.join(self._columns)} FROM belfry_debts WHERE scope {'<>' if elsewhere else '='} ?"
        rows = list(self._rows(query, hosts, storable(scope)))
        try:
            return debts_of(sorted(rows))
        except (ValueError, TypeError, KeyError, AttributeError):
            raise self.unusable("it is corrupt, for one of its rows cannot be read") from None

    def other_scopes(self, scope: str, hosts: Collection[str]) -> list[tuple[str, str]]:
        """Each other scope that owes something to one of these host names, with that name."""
        query = "SELECT DISTINCT scope, host FROM belfry_debts WHERE scope <> ?"
        return sorted(map(tuple, self._rows(query, hosts, storable(scope))))

    def debt_counts(self) -> list[tuple[str, str, int]]:
        """By scope and host."""
        return self._connected(self._select, "SELECT scope, host, COUNT(*) FROM belfry_debts GROUP BY scope, host")

    def apply(
        self,
        add: Collection[Debt] = (),
        amend: Collection[Debt] = (),
        remove: Collection[Debt] = (),
        durable: bool = False,
        history: Collection[tuple[str, Entry]] = (),
    ) -> None:
        """One transaction. Any commit outlives this process; a `durable` one outlives a power cut too."""
        columns = self._columns
        batch: list[tuple[str, Sequence[Sequence[object]]]] = []
        if add:
            # The row may be there already: as a doubt, or from a commit that only seemed to fail.
            put = f"""INSERT INTO belfry_debts ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
                ON CONFLICT (id) DO UPDATE SET in_doubt = excluded.in_doubt, reason = excluded.reason"""
            batch.append((put, [row_of(debt)[: len(columns)] for debt in add]))
        if amend:
            story = [index for index, name in enumerate(columns) if name in _AMENDABLE]
            update = f"UPDATE belfry_debts SET {', '.join(f'{columns[index]} = ?' for index in story)} WHERE id = ?"
            batch.append((update, [(*(row[index] for index in story), row[0]) for row in map(row_of, amend)]))
        if history and self.salt:
            entries = [(storable(scope), storable(each.host), each.time, each.text) for scope, each in history]
            batch.append(("INSERT INTO belfry_history VALUES (?, ?, ?, ?)", entries))
        if remove:
            batch.append((_REMOVE, [(debt.row, int(debt.in_doubt)) for debt in remove]))
        self._connected(self._commit, batch, durable)

    def history_counts(self, scope: str, since: float) -> list[tuple[str, int]]:
        """By host."""
        self.open()
        query = "SELECT host, COUNT(*) FROM belfry_history WHERE scope = ? AND time >= ? GROUP BY host"
        return self._connected(self._select, query, storable(scope), since) if self.salt else []

    def history(self, scope: str, since: float = 0, hosts: Collection[str] | None = None) -> list[Entry]:
        """Newest first."""
        self.open()
        query = "SELECT host, time, entry FROM belfry_history WHERE scope = ? AND time >= ?"
        rows = list(self._rows(query, hosts, storable(scope), since)) if self.salt else []
        try:
            return sorted((Entry.parse(*row) for row in rows), key=lambda entry: (-entry.time, entry.host))
        except (ValueError, TypeError, AttributeError):
            raise self.unusable("it is corrupt, for an entry of its history cannot be read") from None

    def prune_history(self, scope: str, before: float) -> None:
        prune = "DELETE FROM belfry_history WHERE scope = ? AND time < ?"
        self._connected(self._commit, [(prune, [(storable(scope), before)])], False)

    def claim(self, debts: Collection[Debt], process: str) -> bool:
        """All or none, and only if each is still as this run saw it."""
        rows = [(process, debt.row, debt.claim, debt.state.value) for debt in sorted(debts, key=lambda d: d.row)]
        return self._connected(self._change_all, _CLAIM, rows)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
