"""The ledger in a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

from .process import is_running
from .schema import CREATE_DEBTS, OLDEST_READER
from .store import LOCK_SECONDS, Batch, Store

_APPLICATION_ID = int.from_bytes(b"BLFY", "big")


class SqliteStore(Store):
    errors = (sqlite3.Error, OSError)

    def __init__(self, path: str, migrates: bool) -> None:
        super().__init__(migrates)
        self.name = path

    def _connect(self) -> sqlite3.Connection:
        os.makedirs(os.path.dirname(self.name), mode=0o700, exist_ok=True)
        if not os.path.exists(self.name):
            os.close(os.open(self.name, os.O_CREAT | os.O_RDWR, 0o600))
        connection = sqlite3.connect(self.name, LOCK_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        # Nothing is written until the file is known to be ours and whole.
        self._is_new(connection)
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        self._use_write_ahead_log(connection)
        # Debian's SQLite would write zeros over each page that it frees.
        connection.execute("PRAGMA secure_delete = OFF")
        # A run reads the ledger once, and each page of the controller's memory is a cost at every fork.
        connection.execute("PRAGMA cache_size = 32")
        # A checkpoint costs two syncs, so make them rare.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 16384; BEGIN IMMEDIATE")
        if is_new := self._is_new(connection):
            connection.execute(CREATE_DEBTS.format(integer="INTEGER"))
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {OLDEST_READER}")
        has_meta = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'belfry_meta'").fetchone()
        self._bring_up_to_date(connection, is_new, bool(has_meta))
        connection.execute("COMMIT")

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        application, version, tables = connection.execute(query).fetchone()
        self.check_version(version if application in (0, _APPLICATION_ID) else 0)
        if application != _APPLICATION_ID and (tables or application):
            raise self.unusable("it is the database of another program")
        return not tables

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        # SQLite does not wait for this lock when several runs start on a new file at once.
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return str(error.strerror)
        if type(error) is sqlite3.DatabaseError:
            return f"it is corrupt ({error}). It was left as it is; move it aside to start a new one"
        if "locked" in str(error):
            return f"another process has kept it locked for {LOCK_SECONDS} seconds"
        return f"{error}; the disk may be full" if "I/O" in str(error) else str(error)

    def _commit(self, batch: Batch, durable: bool) -> None:
        connection = self._connection
        if len(batch) == 1 and len(batch[0][1]) == 1 and not durable:
            # Most commits are one row, which is a transaction by itself at two thirds of the cost.
            connection.execute(batch[0][0], batch[0][1][0])
            return
        if durable:
            connection.execute("PRAGMA synchronous = FULL")
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for statement, rows in batch:
                connection.executemany(statement, rows)
        if durable:
            connection.execute("PRAGMA synchronous = NORMAL")

    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        self._connection.execute("BEGIN IMMEDIATE")
        changed_all: bool = self._connection.executemany(statement, rows).rowcount == len(rows)
        self._connection.execute("COMMIT" if changed_all else "ROLLBACK")
        return changed_all

    def _select(self, query: str, *values: object) -> list[Any]:
        return list(self._connection.execute(query, values))

    def is_alive(self, process: str) -> bool:
        return is_running(process)
