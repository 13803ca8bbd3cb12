"""The ledger in PostgreSQL, for controllers that keep no disk."""

from __future__ import annotations

import re
import zlib
from typing import Any
from urllib.parse import unquote

from .process import this_process
from .store import CREATE_DEBTS, LOCK_SECONDS, SCHEMA_VERSION, Batch, Store

_PASSWORDS = (re.compile(r"^[^:]+://[^:/@]*:(.*)@", re.DOTALL), re.compile(r"[?&]\w*password=([^&]*)"))
# Advisory locks: one for making the tables, and one that each run holds for as long as it is connected.
_SETUP_LOCK, _RUN_LOCKS = 0x424C4659, 0x424C465A


def without_password(url: str) -> str:
    for pattern in _PASSWORDS:
        url = pattern.sub(lambda m: m.string[m.start() : m.start(1)] + "***" + m.string[m.end(1) : m.end()], url)
    return url


def _lock_of(process: str) -> int:
    return zlib.crc32(process.encode()) >> 1


class PostgresStore(Store):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self.name = without_password(url)
        try:
            import psycopg
        except ImportError:
            raise self.unusable("PostgreSQL needs the Python package psycopg on the controller") from None
        self._psycopg = psycopg
        self.errors = (psycopg.Error, UnicodeError)

    def _connect(self) -> Any:
        # libpq would quote pieces of a malformed password in its error.
        try:
            written = _PASSWORDS[0].search(self._url)
            if written and re.search("[@/]", written.group(1)):
                raise ValueError
            settings = {"connect_timeout": LOCK_SECONDS, **self._psycopg.conninfo.conninfo_to_dict(self._url)}
        except (ValueError, self._psycopg.Error):
            raise self.unusable("the URL is malformed; percent-encode special characters in it") from None
        settings.setdefault("tcp_user_timeout", LOCK_SECONDS * 1000)
        connection = self._psycopg.connect(self._psycopg.conninfo.make_conninfo("", **settings), autocommit=True)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: Any) -> None:
        connection.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'; SET synchronous_commit = off")
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(%s, 0)", [_SETUP_LOCK])
            if connection.execute("SELECT to_regclass('belfry_schema')").fetchone()[0] is None:
                connection.execute("CREATE TABLE belfry_schema (version INTEGER NOT NULL)")
                connection.execute("INSERT INTO belfry_schema VALUES (%s)", [SCHEMA_VERSION])
                connection.execute(CREATE_DEBTS.format(integer="BIGINT"))
            version = connection.execute("SELECT max(version) FROM belfry_schema").fetchone()[0]
            if version is None:
                raise self.unusable("it is corrupt, for it has no schema version")
            self.check_version(version)
            connection.execute("INSERT INTO belfry_debts VALUES (0, '', '', '', 0, '', 0, '', '')")
            connection.execute("DELETE FROM belfry_debts WHERE id = 0")
        connection.execute("SELECT pg_advisory_lock_shared(%s, %s)", [_RUN_LOCKS, _lock_of(this_process())])

    def _cause(self, error: Exception) -> str:
        cause = " ".join(str(error).split())
        for password in (found for pattern in _PASSWORDS for found in pattern.findall(self._url) if found):
            cause = cause.replace(password, "***").replace(unquote(password), "***")
        return f"it is locked ({cause})" if isinstance(error, self._psycopg.errors.LockNotAvailable) else cause

    def _commit(self, batch: Batch, durable: bool) -> None:
        with self._connection.transaction(), self._connection.cursor() as cursor:
            if durable:
                cursor.execute("SET LOCAL synchronous_commit = on")
            for statement, rows in batch:
                cursor.executemany(statement.replace("?", "%s"), rows)

    def _select(self, query: str, *values: object) -> list[Any]:
        return list(self._connection.execute(query.replace("?", "%s"), values))

    def is_alive(self, process: str) -> bool:
        query = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = ? AND objid = ?"
        with self._connected():
            return bool(self._select(query, _RUN_LOCKS, _lock_of(process)))
