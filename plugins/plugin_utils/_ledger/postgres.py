"""The ledger in PostgreSQL, for controllers that keep no disk."""

import os
import re
import socket
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from .process import is_of_older_release, is_running, this_process
from .schema import VERSION
from .store import LOCK_SECONDS, Batch, Store

_HOST = r"(?:\[[^\]/@]*\]|[^:/@?,\[]*)(?::\d*)?"
# Strict, so that no piece of a password with a stray `@` or `/` can pass for a host, a port or a database.
_URL = re.compile(rf"(\w+://)(?:([^:/@]*)(?::[^/@]*)?(@))?({_HOST}(?:,{_HOST})*(?:/[^@?]*)?)(?:\?.*)?")
_MALFORMED = "the URL is malformed; percent-encode special characters in it"
# Advisory locks: one for making the tables, and one that each run holds for as long as it is connected.
_SETUP_LOCK, _RUN_LOCKS = 0x424C4659, 0x424C465A
# Longer than a wait for a lock, which has a message of its own.
_ANSWER_SECONDS = LOCK_SECONDS + 5
# A run says this often that it is alive. One that has no lock, and has been silent for the longer time, is dead.
_BEAT_SECONDS, _SILENT_SECONDS = 10, 60
# Only the server's clock is used, since controllers' clocks differ.
_NOW = "extract(epoch FROM clock_timestamp())"
_BEAT = f"INSERT INTO belfry_runs VALUES (%s, {_NOW}) ON CONFLICT (process) DO UPDATE SET seen = excluded.seen"
# No run could speak while the server was down, so silence counts only from its start.
_WAS_HEARD = f"""SELECT 1 FROM belfry_runs WHERE process = ?
    AND greatest(seen, extract(epoch FROM pg_postmaster_start_time())) > {_NOW} - {_SILENT_SECONDS}"""
_HAS_LOCK = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = ? AND objid = ?"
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
    _integer = "BIGINT"

    def __init__(self, url: str, migrates: bool) -> None:
        super().__init__(migrates)
        self._url = url
        # Set to stop the heartbeat. None while there is none.
        self._run_ended: threading.Event | None = None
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
        return self._psycopg.connect(self._psycopg.conninfo.make_conninfo("", **settings), autocommit=True)

    def _prepare(self) -> None:
        with _watched(self._connection):
            self._execute(f"SET lock_timeout = '{LOCK_SECONDS}s'; SET synchronous_commit = off")
            if self._writes:
                self._prepare_to_write()
                self._show_life()
            else:
                self._inspect()

    def _prepare_to_write(self) -> None:
        with self._connection.transaction():
            self._execute("SELECT pg_advisory_xact_lock(?, 0)", _SETUP_LOCK)
            if self._migrate():
                self._execute("CREATE TABLE IF NOT EXISTS belfry_schema (version INTEGER NOT NULL)")
                self._execute(f"DELETE FROM belfry_schema; INSERT INTO belfry_schema VALUES ({VERSION})")
            self._execute("INSERT INTO belfry_debts VALUES (0, '', '', '', 0, '', 0, '', '', '', '', '')")
            self._execute("DELETE FROM belfry_debts WHERE id = 0")
            self._execute(f"DELETE FROM belfry_runs WHERE seen < {_NOW} - 86400")

    def _stored_version(self) -> int:
        ((schema, meta),) = self._execute("SELECT to_regclass('belfry_schema'), to_regclass('belfry_meta')")
        if schema is None:
            return 0
        version: int = self._execute("SELECT max(version) FROM belfry_schema")[0][0] or 0
        if version < 1:
            raise self.unusable("it is corrupt: it has no schema version")
        # Schema 2 called itself 1.
        return 2 if version == 1 and meta else version

    def _show_life(self) -> None:
        # The server then notices within a minute that a controller has vanished, and frees its lock.
        self._execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3")
        # Servers before version 14 have no such setting.
        self._execute("SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'")
        self._execute("SELECT pg_advisory_lock_shared(?, ?)", _RUN_LOCKS, _lock_of(this_process()))
        self._execute(_BEAT, this_process())
        if not self._run_ended:
            self._run_ended = threading.Event()
            # Python starts no thread once it is exiting.
            with suppress(RuntimeError):
                threading.Thread(target=self._beat, args=[self._run_ended], daemon=True).start()

    def _beat(self, run_ended: threading.Event) -> None:
        """Has a connection of its own, so that it never holds up the run or shares a transaction with it."""
        while not run_ended.wait(_BEAT_SECONDS):
            with suppress(*self.errors), closing(self._connect()) as connection:
                while not run_ended.is_set():
                    with _watched(connection):
                        connection.execute(_BEAT, [this_process()])
                    run_ended.wait(_BEAT_SECONDS)

    def is_alive(self, process: str) -> bool:
        if self._connected(self._execute, _HAS_LOCK, _RUN_LOCKS, _lock_of(process)):
            return True
        if is_of_older_release(process):
            return False
        # A live run loses its lock when a server, a pool or a firewall ends its connection.
        running = is_running(process)
        return bool(self._connected(self._execute, _WAS_HEARD, process)) if running is None else running

    def end_run(self) -> None:
        run_ended, self._run_ended = self._run_ended, None
        if run_ended:
            run_ended.set()
        # If this fails, the run is found dead by its silence.
        if run_ended and self._connection:
            with suppress(*self.errors), _watched(self._connection):
                self._execute("DELETE FROM belfry_runs WHERE process = ?", this_process())
        self.close()

    def _cause(self, error: Exception) -> str:
        cause = " ".join(str(error).split())
        if isinstance(error, self._psycopg.errors.InsufficientPrivilege):
            if not self._writes:
                return f"{cause}. Listing needs SELECT on each `belfry_` table"
            return f"{cause}. Its tables are made and upgraded by their owner, who needs CREATE on the schema"
        return f"it is locked ({cause})" if isinstance(error, self._psycopg.errors.LockNotAvailable) else cause

    def _attempt(self, work: Callable[[], _T]) -> _T:
        try:
            with _watched(self._connection):
                return work()
        except self._psycopg.Error:
            if not self._connection.broken:
                raise
        # Servers and firewalls drop a connection that sat idle through a long task.
        self._reconnect()
        with _watched(self._connection):
            return work()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        cursor = self._connection.execute(statement.replace("?", "%s"), values or None)
        return list(cursor) if cursor.description else []

    def _execute_all(self, batch: Batch) -> None:
        with self._connection.cursor() as cursor:
            for statement, rows in batch:
                cursor.executemany(statement.replace("?", "%s"), rows)

    def _commit(self, batch: Batch, durable: bool) -> None:
        with self._connection.transaction():
            if durable:
                self._execute("SET LOCAL synchronous_commit = on")
            self._execute_all(batch)

    def _change_all(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        with self._connection.transaction(), self._connection.cursor() as cursor:
            cursor.executemany(statement.replace("?", "%s"), rows)
            if cursor.rowcount != len(rows):
                raise self._psycopg.Rollback
            return True
        return False
