"""The one interface to a ledger. SQLite and PostgreSQL differ in how they connect, commit and see other runs."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar

from .._model.errors import BelfryError
from .._model.scope import Scope
from . import holds
from .debt import Debt, State
from .history import Entry
from .holds import StandingHold, holds_of_older_release
from .migrations import SELECTED, Statement, converted, row_changes, table_changes
from .schema import COLUMNS, VERSION, debts_of, row_of, storable

LOCK_SECONDS = 10
# The row may be there already: as a doubt, or from a commit that only seemed to fail.
_PUT = f"""INSERT INTO belfry_debts ({", ".join(COLUMNS)}) VALUES ({", ".join("?" * len(COLUMNS))})
    ON CONFLICT (id) DO UPDATE SET in_doubt = excluded.in_doubt, reason = excluded.reason"""
_AMENDED = [COLUMNS.index(name) for name in ("recorded", "reason", "queued_behind", "state", "evidence", "ids")]
_AMEND = f"UPDATE belfry_debts SET {', '.join(f'{COLUMNS[index]} = ?' for index in _AMENDED)} WHERE id = ?"
# A doubt that has since become certain is a change that the remover has not seen.
_REMOVE = "DELETE FROM belfry_debts WHERE id = ? AND in_doubt >= ?"
_CLAIM = "UPDATE belfry_debts SET claimed_by = ? WHERE id = ? AND claimed_by = ? AND state = ?"
_MOVE = "UPDATE belfry_debts SET host = ?, ids = ? WHERE id = ?"
_HOSTS_IN_A_QUERY = 500
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError)
_BAD_ROW = "it is corrupt: one of its rows cannot be read"
Batch = Sequence[Statement]
_T = TypeVar("_T")


class Store(ABC):
    """A connection must never be used or closed in a forked child.

    With `migrates`, opening the ledger makes or migrates it, and proves that it can be written. Without, that waits
    for the first write, and until then any schema is read as it is.
    """

    name: str
    errors: tuple[type[Exception], ...]
    # The type of a debt's id.
    _integer: str

    def __init__(self, migrates: bool) -> None:
        self._connection: Any = None
        self._writes = migrates
        # 0 where there is no ledger yet.
        self._version = 0
        # The ledger's own takes its place. A ledger that has none is given this one.
        self.salt = secrets.token_hex(16)

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _prepare(self) -> None:
        """Set up a new connection. A writer calls `_migrate` in a transaction that keeps other writers out."""

    @abstractmethod
    def _stored_version(self) -> int: ...

    @abstractmethod
    def _execute(self, statement: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def _execute_all(self, batch: Batch) -> None: ...

    @abstractmethod
    def _commit(self, batch: Batch, durable: bool) -> None: ...

    @abstractmethod
    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        """One transaction, which is undone unless each of the rows changes one."""

    @abstractmethod
    def is_alive(self, process: str) -> bool:
        """False only if the run that wrote under this name is shown to have ended."""

    def _cause(self, error: Exception) -> str:
        return str(error)

    def unusable(self, cause: str) -> BelfryError:
        return BelfryError(f"cannot use the ledger {self.name}: {cause}")

    def _inspect(self) -> None:
        """Learn the ledger's version and salt."""
        version = self._stored_version()
        if version > VERSION:
            raise self.unusable(f"it has schema version {version}, from a newer belfry.handlers; upgrade this one")
        if version > 1:
            if not (salt := self._execute("SELECT value FROM belfry_meta WHERE name = 'salt'")):
                raise self.unusable("it is corrupt: `belfry_meta` has no salt")
            self.salt = salt[0][0]
        self._version = version

    def _migrate(self) -> bool:
        """Whether there was anything to do. The caller then stores the new version."""
        self._inspect()
        if self._version == VERSION:
            return False
        for statement in table_changes(self._version, self._integer):
            self._execute(statement)
        if self._version < 2:
            self._execute("INSERT INTO belfry_meta VALUES ('salt', ?)", self.salt)
        try:
            rows = self._execute(f"SELECT {SELECTED[VERSION]} FROM belfry_debts")
            changes, standing = row_changes(rows), holds_of_older_release(debts_of(map(converted, rows)))
        except _UNREADABLE:
            raise self.unusable(_BAD_ROW) from None
        self._execute_all([changes, (holds.PUT, [each.row for each in standing])])
        self._version = VERSION
        return True

    def _reconnect(self) -> None:
        self.close()
        self._connection = self._connect()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _attempt(self, work: Callable[[], _T]) -> _T:
        return work()

    def _connected(self, work: Callable[..., _T], *arguments: object) -> _T:
        try:
            if not self._connection:
                self._reconnect()
            return self._attempt(lambda: work(*arguments))
        except self.errors as error:
            self.close()
            raise self.unusable(self._cause(error)) from None
        except KeyboardInterrupt:
            # It may have left a transaction open, which would fail the run's last commit.
            self.close()
            raise

    def _write(self, work: Callable[..., _T], *arguments: object) -> _T:
        if not self._writes:
            self.close()
            self._writes = True
        return self._connected(work, *arguments)

    def open(self) -> None:
        # Another run may have migrated the ledger since we last looked.
        self._connected(self._inspect if self._connection and self._version < VERSION else lambda: None)

    def _has_schema(self, version: int) -> bool:
        self.open()
        return self._version >= version

    def _rows(self, query: str, hosts: Collection[str] | None, *values: object) -> Iterator[Any]:
        names = sorted({*map(storable, hosts or ())})
        if hosts is None:
            yield from self._connected(self._execute, query, *values)
        for start in range(0, len(names), _HOSTS_IN_A_QUERY):
            some = names[start : start + _HOSTS_IN_A_QUERY]
            narrowed = f"{query} AND host IN ({', '.join('?' * len(some))})"
            yield from self._connected(self._execute, narrowed, *values, *some)

    def debts(self, scope: str, hosts: Collection[str] | None = None, elsewhere: bool = False) -> list[Debt]:
        """Those of the scope or, with `elsewhere`, of every other."""
        if not self._has_schema(1):
            return []
        version = self._version
        query = f"SELECT {SELECTED[version]} FROM belfry_debts WHERE scope {'<>' if elsewhere else '='} ?"
        rows = sorted(self._rows(query, hosts, storable(scope)))
        try:
            return debts_of(rows if version == VERSION else map(converted, rows))
        except _UNREADABLE:
            raise self.unusable(_BAD_ROW) from None

    def holds(self, scope: Scope) -> list[StandingHold]:
        """Those that are in force."""
        return [hold for hold in self._all_holds(scope) if not hold.has_expired(time.time())]

    def _all_holds(self, scope: Scope) -> list[StandingHold]:
        names = [name for name in (scope.name, scope.former) if name]
        if not self._has_schema(3):
            return holds_of_older_release(debt for name in names for debt in self.debts(name))
        return [StandingHold(*row) for name in names for row in self._rows(holds.SELECT, None, storable(name))]

    def other_scopes(self, scope: str, hosts: Collection[str]) -> list[tuple[str, str]]:
        """Each other scope that owes something to one of these host names, with that name."""
        query = "SELECT DISTINCT scope, host FROM belfry_debts WHERE scope <> ?"
        return sorted(map(tuple, self._rows(query, hosts, storable(scope)))) if self._has_schema(1) else []

    def indebted_hosts(self, scope: str) -> set[str]:
        query = "SELECT DISTINCT host FROM belfry_debts WHERE scope = ?"
        return {host for (host,) in self._rows(query, None, storable(scope))} if self._has_schema(1) else set()

    def scopes(self) -> list[str]:
        """Each that has a debt, a hold or any history."""
        tables = enumerate(("belfry_debts", "belfry_history", "belfry_holds"), 1)
        queries = [f"SELECT DISTINCT scope FROM {table}" for since, table in tables if self._has_schema(since)]
        return sorted({scope for query in queries for (scope,) in self._rows(query, None)})

    def imported(self) -> set[str]:
        query = "SELECT digest FROM belfry_imported"
        return {each for (each,) in self._rows(query, None)} if self._has_schema(3) else set()

    def debt_counts(self) -> list[tuple[str, str, int]]:
        """By scope and host."""
        query = "SELECT scope, host, COUNT(*) FROM belfry_debts GROUP BY scope, host"
        return list(self._rows(query, None)) if self._has_schema(1) else []

    def apply(
        self,
        add: Collection[Debt] = (),
        amend: Collection[Debt] = (),
        remove: Collection[Debt] = (),
        durable: bool = False,
        history: Collection[tuple[str, Entry]] = (),
        standing: Collection[StandingHold] = (),
        released: Collection[StandingHold] = (),
        moved: Collection[Debt] = (),
        imported: Collection[str] = (),
    ) -> None:
        """One transaction. Any commit outlives this process; a `durable` one outlives a power cut too."""
        batch: list[Statement] = []
        if imported:
            # Of two imports at once, the second fails here.
            batch.append(("INSERT INTO belfry_imported VALUES (?)", [(each,) for each in imported]))
        if moved:
            batch.append((_MOVE, [(storable(debt.host), " ".join(debt.stored_ids), debt.row) for debt in moved]))
        if released:
            batch.append((holds.REMOVE, [(each.id,) for each in released]))
        if add:
            batch.append((_PUT, [row_of(debt) for debt in add]))
        if amend:
            batch.append((_AMEND, [(*(row[index] for index in _AMENDED), row[0]) for row in map(row_of, amend)]))
        if history:
            entries = [(storable(scope), storable(each.host), each.time, each.text) for scope, each in history]
            batch.append(("INSERT INTO belfry_history VALUES (?, ?, ?, ?)", entries))
        if remove:
            batch.append((_REMOVE, [(debt.row, int(debt.in_doubt)) for debt in remove]))
        if standing:
            batch.append((holds.PUT, [each.row for each in standing]))
        if ended := [(debt.row,) for debt in remove if debt.state is State.HELD]:
            batch.append((holds.END, ended))
        if batch:
            self._write(self._commit, batch, durable)
        else:
            self.open()

    def history_counts(self, scope: str, since: float) -> list[tuple[str, int]]:
        """By host."""
        query = "SELECT host, COUNT(*) FROM belfry_history WHERE scope = ? AND time >= ? GROUP BY host"
        return list(self._rows(query, None, storable(scope), since)) if self._has_schema(2) else []

    def history(self, scope: str, since: float = 0, hosts: Collection[str] | None = None) -> list[Entry]:
        """Newest first."""
        query = "SELECT host, time, entry FROM belfry_history WHERE scope = ? AND time >= ?"
        rows = list(self._rows(query, hosts, storable(scope), since)) if self._has_schema(2) else []
        # Nothing is running when a hold's time comes, so its row stays to tell of that.
        expired = [h for h in self._all_holds(Scope(scope)) if h.has_expired(time.time())] if self._version > 2 else []
        ended = (hold.entry("hold_ended", hold.expires_at or 0) for hold in expired)
        entries = {(e.host, e.time, e.text) for e in ended if e.time >= since and (hosts is None or e.host in hosts)}
        rows += entries.difference(map(tuple, rows)) if entries else ()
        try:
            return sorted((Entry.parse(*row) for row in rows), key=lambda entry: (-entry.time, entry.host))
        except _UNREADABLE:
            raise self.unusable("it is corrupt: an entry of its history cannot be read") from None

    def prune_history(self, scope: str, before: float) -> None:
        old = ("belfry_history WHERE scope = ? AND time < ?", "belfry_holds WHERE scope = ? AND expires_at < ?")
        self._write(self._commit, [(f"DELETE FROM {each}", [(storable(scope), before)]) for each in old], False)

    def claim(self, debts: Collection[Debt], process: str) -> bool:
        """All or none, and only if each is still as this run saw it."""
        rows = [(process, debt.row, debt.claim, debt.state.value) for debt in sorted(debts, key=lambda d: d.row)]
        return not rows or self._write(self._change_all, _CLAIM, rows)

    def end_run(self) -> None:
        """Close the ledger after the run's last commit. After a plain `close`, the run is still seen to be alive."""
        self.close()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
