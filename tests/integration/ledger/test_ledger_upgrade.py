"""Ledgers that releases 0.1.1 and 0.2.0 wrote: what is read from them, and how they move to schema 3."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.postgres import PostgresStore
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.sqlite import SqliteStore
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.errors import BelfryError
from harness import ROOT
from steps import inventory
from stores import assert_stopped, connect

FIXTURES = ROOT / "tests" / "fixtures"
# By release: what a rerun does, and the hosts whose debts it keeps.
RERUN = {
    "0.1.1": (
        ["failed reloaded shop", "failed restarted shop"],
        {"killed", "reboot", "registered", "gate", "ignored"},
    ),
    "0.2.0": (
        ["failed restarted shop", "older restarted shop", "payload reloaded a c"],
        {"killed", "held", "ignored"},
    ),
}
STATES = {
    "0.1.1": {"failed": "owed", "killed": "pending", "ignored": "parked", "gate": "owed"},
    "0.2.0": {"failed": "owed", "killed": "pending", "ignored": "parked", "held": "held", "older": "owed"},
}


def sample(release, name):
    return json.loads((FIXTURES / f"ledger-{release}" / f"{name}.json").read_text())[name]


def ids(entries):
    return {(each["id"], each["host"], each["handler"]) for each in entries}


@pytest.fixture(params=list(RERUN))
def release(request):
    return request.param


def load_sample(ledger, release):
    folder = FIXTURES / f"ledger-{release}"
    ledger.project.copy(folder)
    if ledger.is_postgres:
        ledger.sql((folder / "postgres.sql").read_text())
    else:
        shutil.copy(folder / "ledger.db", ledger.location)
    hosts = inventory(sorted({each["host"] for each in sample(release, "owed")}))
    ledger.settings |= {"scope": "sample", "max_age": "9999w", "inventory": hosts, "replay_in_doubt": "false"}
    return ledger


@pytest.fixture
def old(ledger, release):
    return load_sample(ledger, release)


def open_store(ledger, migrates):
    return closing((PostgresStore if ledger.is_postgres else SqliteStore)(ledger.location, migrates))


def contents(ledger):
    """The names of its tables and indexes, and every column of every debt."""
    names = "SELECT relname FROM pg_class WHERE relname LIKE 'belfry%'"
    names = names if ledger.is_postgres else "SELECT name FROM sqlite_master"
    return sorted(ledger.sql(names)), sorted(ledger.sql("SELECT * FROM belfry_debts"))


def version(ledger):
    return ledger.sql("SELECT version FROM belfry_schema" if ledger.is_postgres else "PRAGMA user_version")[0][0]


def listed(ledger, name, /, **settings):
    """With the callback on, as it is for anyone who has it in ansible.cfg."""
    output = ledger.project.scratch / "listed.json"
    run = ledger.run("-e", f"belfry_output={output}", playbook=f"belfry.handlers.{name}", **settings)
    assert run.rc == 0, run
    return json.loads(output.read_text())[name]


def effects(ledger):
    log = ledger.project.path / "log"
    return sorted(log.read_text().splitlines()) if log.exists() else []


def test_a_migrated_ledger_reads_as_it_did_before(old, release):
    def read(store):
        debts = [
            (d.id, d.host, d.state, d.in_doubt, d.recorded, d.reason, d.evidence.text) for d in store.debts("sample")
        ]
        return debts, store.history("sample"), store.salt

    with open_store(old, migrates=False) as reader:
        before = read(reader)
        assert version(old) == 1
        with open_store(old, migrates=True) as writer:
            writer.open()
        assert (version(old), read(reader)[:2]) == (3, before[:2])
        debts = reader.debts("sample")
        assert release == "0.1.1" or (reader.salt, len(before[1])) == (before[2], len(sample(release, "history")))
    assert {debt.host: debt.state.value for debt in debts}.items() >= STATES[release].items()
    assert all(debt.recorded > 0 for debt in debts)
    for why, evidence in old.sql("SELECT reason, evidence FROM belfry_debts WHERE host IN ('failed', 'older')"):
        assert json.loads(why)["text"].startswith('host failed at "Break down"')
        assert json.loads(evidence)["failed_at"][0][0] == "Break down"


def test_a_failed_migration_leaves_the_ledger_whole(old):
    before = contents(old)
    # The last table that the migration makes.
    old.sql("CREATE TABLE belfry_runs (name TEXT)")
    with open_store(old, migrates=True) as store, pytest.raises(BelfryError, match="belfry_runs"):
        store.open()
    old.sql("DROP TABLE belfry_runs")
    assert (contents(old), version(old)) == (before, 1)


def test_a_store_that_only_reads_migrates_at_its_first_write(old):
    with open_store(old, migrates=False) as store:
        first, *rest = store.debts("sample")
        salt = store.salt
        store.apply()
        assert version(old) == 1
        store.apply(remove=[first])
        assert (version(old), len(store.debts("sample"))) == (3, len(rest))
        store.end_run()
    assert old.sql("SELECT value FROM belfry_meta") == [(salt,)]


def test_an_older_run_that_is_connected_loses_the_columns_that_it_reads_and_claims_by(old):
    import psycopg

    with connect(old.location) as older_run:
        assert older_run.execute("SELECT behind FROM belfry_debts").fetchall()
        with open_store(old, migrates=True) as store:
            store.open()
        for column in ("behind", "claim"):
            with pytest.raises((sqlite3.Error, psycopg.Error), match=column):
                older_run.execute(f"SELECT {column} FROM belfry_debts")


@pytest.mark.slow(every=6)
def test_listing_and_checking_change_nothing_and_a_rerun_pays_the_everyday_debts(old, release):
    before = contents(old)
    entries = listed(old, "owed")
    # Each of 0.2.0's two samples has its own salt, and so its own ids.
    compared = slice(1 if old.is_postgres and release == "0.2.0" else 0, None)
    assert {each[compared] for each in ids(entries)} == {each[compared] for each in ids(sample(release, "owed"))}
    assert len(listed(old, "history")) == (len(sample(release, "history")) if release == "0.2.0" else 0)
    # As AWX does it.
    old.project.write("owed.yml", [{"import_playbook": "belfry.handlers.owed"}])
    assert old.run(playbook="owed.yml").rc == 0
    assert re.search("(OWED|would run) .* failed ", old.run("--check", "--limit=failed").recap)
    assert (contents(old), version(old)) == (before, 1)

    run, (paid, kept) = old.run(), RERUN[release]
    assert (run.rc, effects(old), version(old)) == (0, paid, 3), run
    assert ids(listed(old, "owed")) == {each for each in ids(entries) if each[1] in kept}


@pytest.mark.slow(every=2)
def test_on_postgres_a_reader_lists_and_only_the_owner_migrates(postgres, release):
    name = "colleague_" + re.sub(r"\W", "", release)
    old, url = load_sample(postgres, release), postgres.new_user(name)
    hosts, before = {each["host"] for each in sample(release, "owed")}, contents(old)
    old.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
    assert {each["host"] for each in listed(old, "owed", ledger=url)} == hosts
    assert_stopped(old.run(ledger=url), "made and upgraded by their owner")
    assert contents(old) == before

    assert old.run("--limit=ignored").rc == 0
    old.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
    assert {each["host"] for each in listed(old, "owed", ledger=url)} == hosts
    old.sql(f"GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {name}")
    assert (old.run("--limit=failed", ledger=url).rc, effects(old)[-1]) == (0, "failed restarted shop")
