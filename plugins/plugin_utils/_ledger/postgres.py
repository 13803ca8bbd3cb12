"""The ledger in PostgreSQL, for controllers that keep no disk."""

import os
import re
import socket
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from .process import this_process
from .schema import CREATE_DEBTS, OLDEST_READER
from .store import LOCK_SECONDS, Batch, Store

_HOST = r"(?:\[[^\]/@]*\]|[^:/@?,\[]*)(?::\d*)?"
# Strict, so that no piece of a password with a stray `@` or `/` can pass for a host, a port or a database.
_URL = re.compile(rf"(\w+://)(?:([^:/@]*)(?::[^/@]*)?(@))?({_HOST}(?:,{_HOST})*(?:/[^@?]*)?)(?:\?.*)?")
_MALFORMED = "the URL is malformed; percent-encode special characters in it"
# Advisory locks: one for making the tables, and one that each run holds for as long as it is connected.
_SETUP_LOCK, _RUN_LOCKS = 0x424C4659, 0x424C465A
# Longer than a wait for a lock, which has a message of its own.
_ANSWER_SECONDS = LOCK_SECONDS + 5
_T = TypeVar("_T")


def _lock_of(process: str) -> int:
    return zlib.crc32(process.encode()) >> 1


@contextmanager
def _watched(connection: Any) -> Iterator[None]:
    """A stalled server's kernel still answers TCP, so no timeout of libpq's or of the server's would end the wait."""
    late = threading.Event()

    def hang_up() -> None:
        late.set()
        with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as line:
            line.shutdown(socket.SHUT_RDWR)

    descriptor, timer = connection.fileno(), threading.Timer(_ANSWER_SECONDS, hang_up)
    # Ctrl-C can fall between any two lines, and a timer that is left behind must not hold up the exit.
    timer.daemon = True
    try:
        # Python starts no thread once it is exiting.
        with suppress(RuntimeError):
            timer.start()
        yield
    except Exception:
        if late.is_set():
            raise TimeoutError(f"timeout: the server did not answer within {_ANSWER_SECONDS} seconds") from None
        raise
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()


class PostgresStore(Store):
    def __init__(self, url: str, migrates: bool) -> None:
        super().__init__(migrates)
        self._url = url
        parts = _URL.fullmatch(url)
        # All but the password and the query, which can hold another.
        self.name = "".join(parts.groups("")) if parts else "in PostgreSQL"
        if not parts:
            raise self.unusable(_MALFORMED)
        try:
            import psycopg
        except ImportError:
            raise self.unusable("PostgreSQL needs the Python package psycopg on the controller") from None
        self._psycopg = psycopg
        self.errors = (psycopg.Error, UnicodeError, TimeoutError)
        os.register_at_fork(after_in_child=self._let_go)

    def _let_go(self) -> None:
        """A worker that outlives a killed run must not keep its session open, and with it the run's locks."""
        if self._connection and not self._connection.closed:
            with open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), self._connection.fileno(), inheritable=False)

    def _connect(self) -> Any:
        try:
            settings = {"connect_timeout": LOCK_SECONDS, **self._psycopg.conninfo.conninfo_to_dict(self._url)}
        except (ValueError, self._psycopg.Error):
            # libpq's own message would quote the URL.
            raise self.unusable(_MALFORMED) from None
        settings.setdefault("tcp_user_timeout", LOCK_SECONDS * 1000)
        # A SQL_ASCII database would otherwise answer in bytes.
        settings["client_encoding"] = "UTF8"
        connection = self._psycopg.connect(self._psycopg.conninfo.make_conninfo("", **settings), autocommit=True)
        try:
            with _watched(connection):
                self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: Any) -> None:
        connection.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'; SET synchronous_commit = off")
        # The server then notices within a minute that a controller has vanished.
        connection.execute(
            "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
        )
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(%s, 0)", [_SETUP_LOCK])
            schema, meta = connection.execute(
                "SELECT to_regclass('belfry_schema'), to_regclass('belfry_meta')"
            ).fetchone()
            if schema is None:
                connection.execute("CREATE TABLE belfry_schema (version INTEGER NOT NULL)")
                connection.execute("INSERT INTO belfry_schema VALUES (%s)", [OLDEST_READER])
                connection.execute(CREATE_DEBTS.format(integer="BIGINT"))
            version = connection.execute("SELECT max(version) FROM belfry_schema").fetchone()[0]
            if version is None:
                raise self.unusable("it is corrupt, for it has no schema version")
            self.check_version(version)
            self._bring_up_to_date(connection, schema is None, meta is not None)
            connection.execute("INSERT INTO belfry_debts VALUES (0, '', '', '', 0, '', 0, '', '')")
            connection.execute("DELETE FROM belfry_debts WHERE id = 0")
        connection.execute("SELECT pg_advisory_lock_shared(%s, %s)", [_RUN_LOCKS, _lock_of(this_process())])

    def _cause(self, error: Exception) -> str:
        cause = " ".join(str(error).split())
        if isinstance(error, self._psycopg.errors.InsufficientPrivilege):
            return f"{cause}. Its tables are made and upgraded by their owner, who needs CREATE on the schema"
        return f"it is locked ({cause})" if isinstance(error, self._psycopg.errors.LockNotAvailable) else cause

    def _ask(self, work: Callable[[], _T]) -> _T:
        try:
            with _watched(self._connection):
                return work()
        except self._psycopg.Error:
            if not self._connection.broken:
                raise
        # Servers and firewalls drop a connection that sat idle through a long task.
        self.close()
        self._connection = self._connect()
        with _watched(self._connection):
            return work()

    def _commit(self, batch: Batch, durable: bool) -> None:
        self._ask(lambda: self._transact(batch, durable))

    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        def change() -> bool:
            with self._connection.transaction(), self._connection.cursor() as cursor:
                cursor.executemany(statement.replace("?", "%s"), rows)
                if cursor.rowcount != len(rows):
                    raise self._psycopg.Rollback
                return True
            return False

        return self._ask(change)

    def _transact(self, batch: Batch, durable: bool) -> None:
        with self._connection.transaction(), self._connection.cursor() as cursor:
            if durable:
                cursor.execute("SET LOCAL synchronous_commit = on")
            for statement, rows in batch:
                cursor.executemany(statement.replace("?", "%s"), rows)

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._ask(lambda: list(self._connection.execute(query.replace("?", "%s"), values)))

    def is_alive(self, process: str) -> bool:
        query = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = ? AND objid = ?"
        return bool(self._connected(self._select, query, _RUN_LOCKS, _lock_of(process)))
