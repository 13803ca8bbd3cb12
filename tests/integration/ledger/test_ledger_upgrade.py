"""Ledgers that release 0.1.1 wrote: what is read from them, and how they move to schema 2."""

import json
import re
import shutil

import pytest
from harness import ROOT
from steps import inventory
from stores import assert_stopped

pytestmark = pytest.mark.slow(every=2)

SAMPLE = ROOT / "tests" / "fixtures" / "ledger-0.1.1"
OLD_IDS = {(e["id"], e["host"], e["handler"]) for e in json.loads((SAMPLE / "owed.json").read_text())["owed"]}
KEPT = {
    "reboot": "a reboot is replayed only with `belfry_replay: always`",
    "registered": "it reads `release.stdout`, a task's result that was not recorded",
    "gate": 'the host failed at "Test the app\'s config", which has not passed since',
    "ignored": "the error was ignored, so it is not repeated",
}
# Every statement that release 0.1.1 sends to a ledger that exists, as it wrote them.
COLUMNS = "id, scope, host, terms, recorded, process, in_doubt, reason, behind"
OLD_READ = f"SELECT {COLUMNS} FROM belfry_debts WHERE scope = ?"
OLD_PUT = f"""INSERT INTO belfry_debts ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET in_doubt = excluded.in_doubt"""
OLD_EXPLAIN = "UPDATE belfry_debts SET reason = ?, behind = ? WHERE id = ?"
OLD_REMOVE = "DELETE FROM belfry_debts WHERE id = ? AND in_doubt >= ?"
OLD_POSTGRES_PROBE = (
    "INSERT INTO belfry_debts VALUES (0, '', '', '', 0, '', 0, '', ''); DELETE FROM belfry_debts WHERE id = 0"
)


def load_sample(ledger):
    ledger.project.copy(SAMPLE)
    if ledger.is_postgres:
        ledger.sql((SAMPLE / "postgres.sql").read_text())
    else:
        shutil.copy(SAMPLE / "ledger.db", ledger.location)
    ledger.settings |= {"scope": "sample", "max_age": "9999w", "inventory": inventory(["failed", "killed", *KEPT])}
    return ledger


@pytest.fixture
def old(ledger):
    return load_sample(ledger)


def contents(ledger):
    """The names of its tables and indexes, and every column of every debt."""
    names = "SELECT relname FROM pg_class WHERE relname LIKE 'belfry%'"
    names = names if ledger.is_postgres else "SELECT name FROM sqlite_master"
    return sorted(ledger.sql(names)), sorted(ledger.sql("SELECT * FROM belfry_debts"))


def run_and_list(ledger, *args):
    """A run of the sample's playbook, and what the listing ahead of it has found."""
    output = ledger.project.scratch / "owed.json"
    run = ledger.run("-e", f"belfry_output={output}", *args, "belfry.handlers.owed")
    assert run.rc == 0, run
    return run, {(e["id"], e["host"], e["handler"]) for e in json.loads(output.read_text())["owed"]}


def effects(ledger):
    log = ledger.project.path / "log"
    lines = sorted(log.read_text().splitlines()) if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


def test_old_debts_keep_their_ids_and_are_delivered_unless_a_rule_forbids_it(old):
    paid = ["failed reloaded shop", "failed restarted shop", "killed restarted shop"]
    run, listed = run_and_list(old)
    assert old.sql("SELECT value FROM belfry_meta WHERE name = 'schema'") == [("2",)]
    assert (listed, effects(old)) == (OLD_IDS, paid)
    for debt, host, handler in (each for each in OLD_IDS if each[1] in KEPT):
        assert re.search(rf"OWED +{handler} +{host} .*{re.escape(KEPT[host])}.*\[{debt}\]", run.recap), run

    # A controller that is still on 0.1.1 opens the ledger, records a debt and settles another.
    assert old.sql("SELECT max(version) FROM belfry_schema" if old.is_postgres else "PRAGMA user_version") == [(1,)]
    if old.is_postgres:
        old.sql(OLD_POSTGRES_PROBE)
    rows = {row[2]: row for row in old.sql(OLD_READ, "sample")}
    assert set(rows) == set(KEPT)
    for in_doubt in (1, 0):
        old.sql(OLD_PUT, 1, "sample", "failed", *rows["gate"][3:6], in_doubt, "", "")
    old.sql(OLD_EXPLAIN, 'host failed at "Break down" (site.yml:32)', "", 1)
    old.sql(OLD_REMOVE, rows["reboot"][0], 0)
    assert old.run().rc == 0
    assert effects(old) == ["failed restarted shop"]
    assert {row[2] for row in old.sql(OLD_READ, "sample")} == set(KEPT) - {"reboot"}


def test_a_listing_a_check_and_a_failed_migration_leave_schema_1_whole(old):
    before = contents(old)
    output = old.project.scratch / "listed.json"
    # With the callback on, as it is for anyone who has it in ansible.cfg.
    assert old.tool("-e", f"belfry_output={output}").rc == 0
    assert {(e["id"], e["host"], e["handler"]) for e in json.loads(output.read_text())["owed"]} == OLD_IDS
    assert contents(old) == before
    assert "a real run would deliver it" in old.run("--check", "--limit=failed").recap
    assert contents(old) == before

    # The migration comes to this name after it has added its columns.
    old.sql("CREATE TABLE belfry_debts_by_host (name TEXT)")
    assert_stopped(old.run(), "belfry_debts_by_host")
    old.sql("DROP TABLE belfry_debts_by_host")
    assert (contents(old), effects(old)) == (before, [])


def test_on_postgres_the_owner_migrates_and_then_shares_the_new_table(postgres):
    old, url = load_sample(postgres), postgres.new_user("colleague")
    share = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO colleague"
    old.sql(share)
    before = contents(old)
    assert_stopped(old.run(ledger=url), "made and upgraded by their owner")
    assert contents(old) == before
    assert old.run("--limit=reboot").rc == 0
    old.sql(share)
    assert (old.run("--limit=killed", ledger=url).rc, effects(old)) == (0, ["killed restarted shop"])
