"""What a store does below the level of a playbook."""

import socket
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger import mounts
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.debt import Debt, DebtKey, Identity
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.location import choose_store
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.postgres import _watched
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.errors import BelfryError
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.options import read_options
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.scope import Scope


def store_at(location):
    return choose_store(
        read_options({"ledger": (str(location), "test"), "scope": ("test", "test")}, ""), Scope("test", True)
    )


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:hunter2@db:5432/ledger", "postgresql://me@db:5432/ledger"),
        ("postgres://me:hun?t:er%402@[::1]:1,db/ledger", "postgres://me@[::1]:1,db/ledger"),
        ("postgresql://db:5432/ledger?user=me@corp&password=hunter2", "postgresql://db:5432/ledger"),
        ("postgresql:///ledger?host=/run/postgresql&sslpassword=hunter2", "postgresql:///ledger"),
    ],
)
def test_a_url_is_shown_without_its_password(url, shown):
    pytest.importorskip("psycopg")
    assert store_at(url).name == shown


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://me@corp:hunter2@db/ledger",
        "postgresql://me:x@hunter2@db/ledger",
        "postgresql://me:12/hunter2@db/ledger",
        "postgresql://me:hunter2/ledger",
        "postgresql:/me:hunter2@db/ledger",
        "postgresql+psycopg://me:hunter2@db/ledger",
        "me:hunter2@db/ledger",
        "host=db password=hunter2",
    ],
)
def test_a_mistyped_url_is_refused_without_being_shown(location):
    with pytest.raises(BelfryError, match="URL") as refusal:
        store_at(location)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("path", ["/var/lib/postgresql/ledger.db", "/jenkins/job:1/deploy@2/ledger.db"])
def test_an_unusual_path_is_still_a_path(path):
    assert store_at(path).name == path


def test_a_run_that_saw_a_doubt_cannot_settle_the_change_that_it_became(tmp_path):
    store, step = store_at(tmp_path / "ledger.db"), Identity("key", "", "", "name", None, "site.yml", 1)
    doubt = Debt(1, "test", "h1", DebtKey(step, step, "restart", "play", "site.yml"), 0, "run", in_doubt=True)
    store.apply(add=[doubt])
    store.apply(add=[replace(doubt, in_doubt=False)])
    store.apply(remove=[doubt])
    assert [debt.in_doubt for debt in store.debts("test")] == [False]
    store.close()


def test_keys_that_a_later_release_adds_are_ignored(tmp_path):
    ledger, step = tmp_path / "ledger.db", Identity("key", "", "", "name", None, "site.yml", 1)
    terms = DebtKey(step, step, "restart", "play", "site.yml")
    with closing(store_at(ledger)) as store, closing(sqlite3.connect(ledger, isolation_level=None)) as later:
        store.apply(add=[Debt(1, "test", "h1", terms, 0, "run")])
        later.execute("UPDATE belfry_debts SET terms = json_set(terms, '$.new', 1, '$.task.new', 1)")
        later.execute("UPDATE belfry_debts SET evidence = json_set(evidence, '$.new', 1)")
        assert [debt.terms for debt in store.debts("test")] == [terms]


def test_reading_makes_no_ledger(tmp_path):
    with closing(store_at(tmp_path / "new" / "ledger.db")) as store:
        assert (store.debts("test"), store.debt_counts(), store.history("test")) == ([], [], [])
    assert list(tmp_path.iterdir()) == []


def test_a_ledger_leaves_the_write_ahead_log_for_good_once_it_is_used_over_nfs(tmp_path, monkeypatch):
    table, ledger = tmp_path / "mounts", tmp_path / "my home?" / "ledger.db"
    monkeypatch.setattr(mounts, "_MOUNTS", table)

    def has_log_on(kind):
        table.write_text(f"/dev/a / ext4 rw 0 0\nserver:/home {tmp_path}/my\\040home? {kind} rw 0 0\n")
        with closing(store_at(ledger)) as store:
            store.prune_history("test", 0)
        with closing(sqlite3.connect(ledger)) as connection:
            return connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)

    assert [has_log_on(kind) for kind in ("xfs", "xfs", "nfs4", "xfs")] == [True, True, False, False]


def test_sqlite_is_opened_as_python_3_15_demands(tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, **options: connect(database, **options))
    with closing(store_at(tmp_path / "ledger.db")) as store:
        store.prune_history("test", 0)
    assert (tmp_path / "ledger.db").stat().st_size


def test_ctrl_c_leaves_no_timer_that_holds_up_the_exit(monkeypatch):
    timers = []

    def start_and_be_interrupted(timer):
        timers.append(timer)
        threading.Thread.start(timer)
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Timer, "start", start_and_be_interrupted)
    with socket.socket() as connection, pytest.raises(KeyboardInterrupt), _watched(connection):
        pass
    assert [(timer.is_alive(), timer.daemon) for timer in timers] == [(False, True)]
