"""The ledger in a SQLite file."""

import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import run_locks
from .mounts import is_local
from .process import is_of_older_release, is_running
from .schema import VERSION
from .store import LOCK_SECONDS, Batch, Store

_APPLICATION_ID = int.from_bytes(b"BLFY", "big")


class SqliteStore(Store):
    errors = (sqlite3.Error, OSError)
    _integer = "INTEGER"

    def __init__(self, path: str, migrates: bool, is_read_only: bool = False) -> None:
        super().__init__(migrates)
        self._is_read_only = is_read_only
        self.name = path
        # SQLite keeps its own files beside the target of a link, and so do we.
        self._file = Path(os.path.realpath(path))

    def _connect(self) -> sqlite3.Connection:
        if self._writes and not self._file.exists():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self._file, os.O_CREAT | os.O_RDWR, 0o600))
        uri = f"{self._file.as_uri()}?{'mode=rw' if self._writes else self._reading_mode()}"
        return sqlite3.connect(uri, uri=True, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)

    def _reading_mode(self) -> str:
        try:
            self._file.stat()
        except FileNotFoundError:
            return "mode=memory"
        if not self._is_read_only and os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK):
            # Only so can SQLite recover from a killed writer, and remove its side files when we close.
            return "mode=rw"
        # Without a side file, nobody is writing. `immutable` keeps SQLite from making one that the owner cannot use.
        is_in_use = any(os.path.exists(f"{self._file}-{side}") for side in ("wal", "journal"))
        return "mode=ro" if is_in_use else "immutable=1"

    def _prepare(self) -> None:
        # Nothing is written until the file is known to be ours and whole.
        self._inspect()
        if (verdict := self._execute("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        # A run reads the ledger once, and each page of the controller's memory is a cost at every fork.
        self._execute("PRAGMA cache_size = 32")
        if not self._writes:
            return
        self._choose_journal()
        # Debian's SQLite would write zeros over each page that it frees.
        self._execute("PRAGMA secure_delete = OFF")
        # A checkpoint costs two syncs, so make them rare.
        self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 16384")
        self._execute("BEGIN IMMEDIATE")
        self._migrate()
        # Written each time, to prove that the ledger can be.
        self._execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._execute(f"PRAGMA user_version = {VERSION}")
        self._execute("COMMIT")
        run_locks.hold(self._file)

    def _stored_version(self) -> int:
        ((application, version, tables, has_meta),) = self._execute(
            """SELECT *, (SELECT count(*) FROM sqlite_master),
            (SELECT count(*) FROM sqlite_master WHERE name = 'belfry_meta')
            FROM pragma_application_id, pragma_user_version"""
        )
        if application != _APPLICATION_ID and (tables or application):
            raise self.unusable("it is the database of another program")
        # Schema 2 called itself 1.
        return 2 if version == 1 and has_meta else int(version)

    def _choose_journal(self) -> None:
        """A write-ahead log is far cheaper, but it works through memory that all of its users must share.

        A ledger that has left it never goes back, since the file server itself sees a local disk.
        """
        may_log = self._version == 0 or self._execute("PRAGMA journal_mode") == [("wal",)]
        mode = "WAL" if may_log and is_local(self._file) else "PERSIST"
        # SQLite does not wait for this lock when several runs start on a new file at once.
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                self._execute(f"PRAGMA journal_mode = {mode}")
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
            self._execute_all(batch)
        if durable:
            connection.execute("PRAGMA synchronous = NORMAL")

    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        self._connection.execute("BEGIN IMMEDIATE")
        changed_all: bool = self._connection.executemany(statement, rows).rowcount == len(rows)
        self._connection.execute("COMMIT" if changed_all else "ROLLBACK")
        return changed_all

    def _execute(self, statement: str, *values: object) -> list[Any]:
        return list(self._connection.execute(statement, values))

    def _execute_all(self, batch: Batch) -> None:
        for statement, rows in batch:
            self._connection.executemany(statement, rows)

    def is_alive(self, process: str) -> bool:
        if running := is_running(process):
            return True
        if is_of_older_release(process):
            return False
        try:
            return run_locks.is_held(self._file, process)
        except OSError:
            return running is None
