"""`owed`, `forget` and `history`, by the command and by the playbooks."""

import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.debt import Debt, DebtKey, Identity, State
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.history import Entry
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.sqlite import SqliteStore
from harness import ROOT

pytestmark = pytest.mark.slow(every=4)

DAY = 86400
HOSTS = ("-i", "h1,h2,")
ROWS = itertools.count(1)


def debt(host, name, days=0, scope="prod", home="", **more):
    steps = (Identity(each, "", home, each, None, "site.yml", 1) for each in (name, "Write"))
    terms = DebtKey(*steps, name, "all", "site.yml")
    return Debt(next(ROWS), scope, host, terms, time.time() - days * DAY, "", **{"state": State.OWED, **more})


@pytest.fixture
def store(project):
    path = str(project.scratch / "ledger.db")
    project.env |= {"ANSIBLE_BELFRY_LEDGER": path, "ANSIBLE_BELFRY_SCOPE": "prod"}
    with closing(SqliteStore(path, True)) as store:
        yield store


@pytest.fixture
def each_state(store):
    ours = [debt("h1", "a"), debt("h1", "b", in_doubt=True), debt("h2", "c", 30, state=State.HELD), debt("h2", "d", 8)]
    store.apply(add=[*ours, debt("h1", "e", 9, scope="staging")])


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs promtool, from Debian's prometheus")

    def run(*args, given=""):
        done = subprocess.run(["promtool", *args], input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def left(store):
    return sorted(each.terms.handler.name for each in store.debts("", elsewhere=True))


def test_owed_gives_states_and_an_exit_code(project, each_state):
    run = project.command("owed", *HOSTS, "--format", "json", "--exit-code")
    listing = json.loads(run.stdout)
    states = {entry["handler"]: entry["state"] for entry in listing["owed"]}
    assert (run.rc, run.stderr, states) == (2, "", {"a": "owed", "b": "in_doubt", "c": "held", "d": "expired"})
    assert [(entry["scope"], entry["handler"]) for entry in listing["other_scopes"]] == [("staging", "e")]

    by_playbook = project.tool("owed", exit_code=True, output="owed.json")
    assert (by_playbook.rc, json.loads((project.path / "owed.json").read_text())) == (2, listing)
    assert project.command("owed", "-i", "h3,", "-l", "h3", "--exit-code").rc == 0


def test_forget(project, store, each_state):
    assert "Would forget `d` on h2" in project.command("forget", "--all", "--check", *HOSTS).stdout
    assert (project.tool("owed", forget="expired").rc, left(store)) == (0, ["a", "b", "c", "e"])
    assert (project.command("forget", "--expired", "--all-scopes").rc, left(store)) == (0, ["a", "b", "c"])
    listing = project.command("owed", "-l", "h1").stdout
    assert "belfry forget" not in listing
    assert (project.command("forget", *re.findall(r"\[(\w{8})\]", listing)).rc, left(store)) == (0, ["c"])


def test_a_long_list_is_grouped(project, store):
    store.apply(add=[debt(f"web{number}", "restart") for number in range(300)] + [debt("h1", "x", scope="staging")])
    lines = project.command("owed", "--all-scopes").stdout.splitlines()
    assert (len(lines), lines[0]) == (6, "300 handlers owed in the scope prod:")
    assert lines[1].startswith("OWED  restart  300 hosts (web0, web1, ...)  ")


def test_prometheus(project, store, each_state, promtool):
    odd = 'say "hi"\\\n\x1b[2J é'
    store.apply(add=[debt("h1", odd, 1, home="one"), debt("h1", odd, 2, home="another")])
    file = project.write("metrics/belfry.prom", "old")
    mask = os.umask(0o077)
    try:
        with file.open() as reader:
            run = project.command("owed", "--all-scopes", "--format", "prometheus", "--output", file)
            assert (run.rc, reader.read(), "\x1b" in run.output) == (0, "old", False)
    finally:
        os.umask(mask)
    assert (file.stat().st_mode & 0o777, list(file.parent.iterdir())) == (0o644, [file])
    promtool("check", "metrics", given=file.read_text())
    samples = [line.rsplit(" ", 1) for line in file.read_text().splitlines() if not line.startswith("#")]
    assert len(samples) == len(dict(samples)) == 12
    count, since = (int(value) for series, value in samples if "say" in series)
    assert (count, round((time.time() - since) / DAY)) == (2, 2)
    assert dict(samples)['belfry_handlers_owed{scope="prod",host="h2",handler="c",state="held"}'] == "1"


def test_the_alert_rule_of_the_manual_fires(project, promtool):
    rules = project.write("rules.yml", re.search(r"```yaml\n(.*?)```", (ROOT / "docs/command.md").read_text(), re.S)[1])
    series = 'belfry_handler_owed_since_timestamp_seconds{host="h1",handler="a",state="%s"}'
    alert = {
        "exp_labels": {"host": "h1", "handler": "a", "state": "owed"},
        "exp_annotations": {"summary": "h1 has waited an hour for a"},
    }
    test = {
        "interval": "1m",
        "input_series": [{"series": series % state, "values": "0+0x120"} for state in ("owed", "held")],
        "alert_rule_test": [
            {"eval_time": when, "alertname": "HandlerOwed", "exp_alerts": alerts}
            for when, alerts in (("30m", []), ("90m", [alert]))
        ],
    }
    promtool("check", "rules", rules)
    promtool("test", "rules", project.write("test.yml", {"rule_files": [str(rules)], "tests": [test]}))


def test_history(project, store):
    now = time.time()
    cause = {"task": "Write\x1b config", "file": "site.yml", "line": 4, "notification": "web", "owed_since": DAY}
    nginx = Entry(
        "h1", now - 60, 1.25, "restart", "nginx", ["web"], "ran", [cause], "ana", "site.yml", "5e1f09c2aa", "7"
    )
    entries = [
        nginx._replace(time=now - 9 * DAY),
        nginx,
        nginx._replace(host="added", time=now - 30, duration=None, status="lost"),
        nginx._replace(role="php", listen=[], time=now - 90),
    ]
    store.apply(history=[("staging", nginx), *(("prod", entry) for entry in entries)])

    def found(*args):
        history = json.loads(project.command("history", *HOSTS, "--format", "json", *args).stdout)["history"]
        return [f"{entry['host']} {entry['role']}" for entry in history]

    assert found("--handler", "restart", "--since", "7d") == ["added nginx", "h1 nginx", "h1 php"]
    assert found("--handler", "web", "-l", "add*") == ["added nginx"]
    assert found("--handler", "my.roles.php : restart") == ["h1 php"]
    run = project.command("history", *HOSTS, "--handler", "nginx : restart", "--handler", "Restart", "-l", "h1")
    assert "did you mean `restart`?" in run.stderr
    assert run.stdout.splitlines()[0].split("  ", 1)[1] == (
        "h1  nginx : restart  ran  1.2s  by ana  site.yml at 5e1f09c2, AWX job 7"
        "  <- Write\\x1b config (site.yml:4, owed since 1970-01-02T00:00:00+00:00)"
    )

    assert project.tool("history", "-l", "h1", handler="web", since="1d", output="history.json").rc == 0
    (entry,) = json.loads((project.path / "history.json").read_text())["history"]
    assert (entry["time"][-6:], entry["status"], entry["user"]) == ("+00:00", "ran", "ana")


@pytest.mark.parametrize(("verb", "table"), [("owed", "belfry_debts"), ("history", "belfry_history")])
def test_a_listing_past_the_limit_is_refused_and_can_be_narrowed(project, store, verb, table):
    entry = Entry("h1", time.time(), 1, "restart", None, [], "ran", [], "ana", "site.yml")
    store.apply(add=[debt("h1", "restart")], history=[("prod", entry)])
    with closing(sqlite3.connect(project.env["ANSIBLE_BELFRY_LEDGER"])) as connection, connection:
        columns = [each[1] for each in connection.execute(f"PRAGMA table_info({table})")]
        copy = ", ".join({"id": "NULL", "host": "'h2'"}.get(name, name) for name in columns)
        numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200000)"
        connection.execute(f"{numbers} INSERT INTO {table} SELECT {copy} FROM {table}, numbers")
    refused = project.command(verb, *HOSTS)
    assert refused.rc == 1 and "200,001" in refused.stderr and "--limit" in refused.stderr
    narrowed = project.command(verb, *HOSTS, "-l", "h1", "--format", "json")
    assert [each["host"] for each in json.loads(narrowed.stdout)[verb]] == ["h1"]


def test_listing_never_migrates(project):
    project.copy(ROOT / "tests" / "fixtures" / "ledger-v1")
    project.env |= {"ANSIBLE_BELFRY_LEDGER": "ledger.db", "ANSIBLE_BELFRY_SCOPE": "sample"}
    assert project.command("owed", "--all-scopes", "--exit-code").rc == 2
    assert "No history" in project.command("history").stdout
    with closing(sqlite3.connect(project.path / "ledger.db")) as connection:
        assert connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall() == [
            ("belfry_debts",)
        ]
