"""The two stores: shared, broken, and failing during a run."""

import re
import resource
import shutil
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import LEDGER, ROOT, handler, mark, play
from steps import breakdown, edit, gate, reach, release
from stores import PASSWORD, Ledger, assert_stopped, connect, free_port, stalling_proxy

pytestmark = pytest.mark.slow(every=10)

ONE = {"inventory": "h1,"}


@pytest.fixture(autouse=True)
def site(project):
    project.site(play([mark("began"), edit("write", "restart"), breakdown()], [handler("restart")]))


def test_the_default_ledger_is_private_and_versioned(project, sqlite):
    sqlite.first(ledger=None, **ONE)
    sqlite.location = f"{project.env['ANSIBLE_HOME']}/belfry/ledger.db"
    assert stat.S_IMODE(Path(sqlite.location).stat().st_mode) == 0o600
    assert (sqlite.sql("PRAGMA user_version"), sqlite.owed()) == ([(3,)], {"h1 restart"})


def test_a_ledger_that_may_only_be_read_is_listed_and_gets_no_side_files(project, sqlite):
    # In a user namespace with no mapping, even root is bound by a file's mode.
    unprivileged = ["unshare", "--user"]
    if subprocess.run([*unprivileged, "true"]).returncode:
        pytest.skip("needs user namespaces")
    ledger = project.scratch / "shelf" / "ledger.db"
    sqlite.first(ledger=ledger, **ONE)
    before = sorted(ledger.parent.iterdir())
    for path in before:
        path.chmod(0o400)
    command = [*unprivileged, project.bin / "python", "-m", "belfry_handlers", "owed", "--all-scopes"]
    env = project.env | {"PYTHONPATH": str(ROOT / "src"), "ANSIBLE_BELFRY_LEDGER": str(ledger)}
    for mode in (0o500, 0o700):
        ledger.parent.chmod(mode)
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert (done.returncode, "restart" in done.stdout, sorted(ledger.parent.iterdir())) == (0, True, before), done


def test_a_version_1_ledger_still_delivers(project, sqlite):
    project.copy(ROOT / "tests" / "fixtures" / "ledger-v1")
    shutil.move(project.path / "ledger.db", sqlite.location)
    run = sqlite.run(scope="sample", max_age="9999w")
    assert (run.timeline("h1"), run.timeline("h2")) == (["reload web", "restart app"], [])
    assert sqlite.owed() == {"h2 restart app?"}


def test_a_locked_ledger_stops_the_run(ledger):
    ledger.first(**ONE)
    with connect(ledger.location) as other:
        other.execute("BEGIN; LOCK belfry_debts" if ledger.is_postgres else "BEGIN IMMEDIATE")
        assert_stopped(ledger.run(**ONE), "locked")
    assert ledger.owed() == {"h1 restart"}


def test_a_damaged_or_newer_ledger_stops_the_run_and_is_kept(ledger):
    ledger.first(**ONE)
    ledger.sql("UPDATE belfry_debts SET terms = 'rubbish'")
    assert_stopped(ledger.run(**ONE), "corrupt")
    ledger.sql("UPDATE belfry_schema SET version = 4" if ledger.is_postgres else "PRAGMA user_version = 4")
    assert_stopped(ledger.run(**ONE), "schema version 4, from a newer")
    assert ledger.sql("SELECT terms FROM belfry_debts") == [("rubbish",)]
    assert ledger.sql("SELECT version FROM belfry_schema" if ledger.is_postgres else "PRAGMA user_version") == [(4,)]


def test_a_file_that_is_not_a_ledger_is_never_overwritten(sqlite):
    path = Path(sqlite.location)
    sqlite.sql("CREATE TABLE recipes (name TEXT)")
    foreign = path.read_bytes()
    path.unlink()
    sqlite.first(**ONE)
    torn = path.read_bytes()[:4096] + b"\xff" * 4096
    for content, cause in ((foreign, "another program"), (torn, "corrupt"), (b"my notes\n" * 99, "corrupt")):
        path.write_bytes(content)
        assert_stopped(sqlite.run(**ONE), cause)
        assert path.read_bytes() == content

    warned = sqlite.run(ledger_errors="warn", **ONE)
    assert (warned.rc, warned.timeline(), path.read_bytes()) == (0, ["@began"], content)
    assert re.search("WARNING.*corrupt", warned.stderr)


def fill_postgres(ledger):
    ledger.sql(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql"
        " AS $$ BEGIN RAISE disk_full USING MESSAGE = 'the disk is full'; END $$;"
        " CREATE TRIGGER no_room BEFORE INSERT ON belfry_debts EXECUTE FUNCTION no_room()"
    )


def test_a_full_ledger_stops_the_run(ledger):
    ledger.first(**ONE)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if ledger.is_postgres:
        fill_postgres(ledger)
    else:
        # The run inherits this, so its files cannot grow.
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        process = ledger.start(**ONE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_stopped(ledger.finish(process), "full")
    assert ledger.owed() == {"h1 restart"}


def test_a_server_that_cannot_be_used_stops_the_run_and_no_password_shows(postgres):
    url = postgres.location
    closed = re.sub(r":\d+/", f":{free_port()}/", url)
    assert_stopped(postgres.run("-vvv", ledger=closed), "refused")
    assert_stopped(postgres.run(ledger=url.replace(PASSWORD, PASSWORD * 2)), "authentication failed")
    assert_stopped(postgres.run(scope=None), "needs `scope`")
    listing = postgres.tool("-vvv", ledger=closed)
    assert (listing.rc, "refused" in listing.output) == (2, True)


def test_the_grant_in_the_manual_is_enough_even_in_a_sql_ascii_database(project, new_database):
    ledger = Ledger(project, new_database("ENCODING SQL_ASCII TEMPLATE template0"))
    ledger.settings |= {"ledger": ledger.new_user("deployer"), "scope": "Zürich", "inventory": "hôte,"}
    project.site(play([edit("écrire", "redémarrer"), breakdown()], [handler("redémarrer")]))
    if int(ledger.sql("SHOW server_version_num")[0][0]) >= 150000:
        assert_stopped(ledger.first(), "permission denied for schema public.*needs CREATE on the schema")
    grant = re.search(r"`(GRANT .* TO) belfry`", (ROOT / "docs" / "storage.md").read_text()).group(1)
    ledger.sql(f"{grant} deployer")
    ledger.first()
    assert ledger.sql("SELECT scope, host FROM belfry_debts") == [("Zürich", "hôte")]
    assert (ledger.run().timeline("hôte"), ledger.sql("SELECT host FROM belfry_debts")) == (["redémarrer"], [])


def test_a_stalled_server_gives_a_timeout(project, new_database):
    project.site(play([edit("write", "restart"), mark("went on"), {"meta": "end_host"}], [handler("restart")]))
    # At the login, in the transaction that opens the ledger, and at the first record. They wait side by side.
    stalls = {b"client_encoding": "", b"to_regclass": "", b"ON CONFLICT (id)": "?connect_timeout=2"}
    with ExitStack() as proxies:
        ledgers = [
            Ledger(project, proxies.enter_context(stalling_proxy(new_database(), trigger)) + query)
            for trigger, query in stalls.items()
        ]
        processes = [ledger.start("-e", "first=1", **ONE) for ledger in ledgers]
        at_login, at_opening, midway = map(Ledger.finish, ledgers, processes)
    assert_stopped(at_login, "timeout")
    assert_stopped(at_opening, "timeout: the server did not answer")
    assert (midway.rc, midway.timeline()) == (2, ["@went on"]), midway
    assert re.search("timeout: the server did not answer.*NOTHING IS BEING RECORDED", midway.stderr)
    assert re.search(r"THE LEDGER FAILED.*\nNOT RECORDED +restart +h1", midway.recap)


def test_a_wrong_option_stops_the_run(sqlite):
    assert_stopped(sqlite.run(max_age="soon"), "`max_age` is `soon` in ANSIBLE_BELFRY_MAX_AGE")


def test_options_are_read_from_ansible_cfg(project, sqlite):
    project.write("ansible.cfg", f"[defaults]\ncallbacks_enabled = {LEDGER}\n[belfry]\nledger = state/l.db\nscope = x")
    sqlite.first(callbacks=(), ledger=None, **ONE)
    sqlite.location = str(project.path / "state" / "l.db")
    assert sqlite.sql("SELECT scope, host FROM belfry_debts") == [("x", "h1")]


def start_at_gate(project, ledger):
    project.site(play([gate("wait"), edit("write", "restart"), breakdown()], [handler("restart")]))
    process = ledger.start("-e", "first=1", **ONE)
    reach(project, "wait")
    return process


def test_a_failure_during_the_run_names_what_went_unrecorded(project, ledger):
    process = start_at_gate(project, ledger)
    ledger.sql("ALTER TABLE belfry_debts RENAME TO gone")
    release(project, "wait")
    run = ledger.finish(process)
    assert run.stderr.count("NOTHING IS BEING RECORDED") == 1
    assert re.search(r"THE LEDGER FAILED.*\nNOT RECORDED +restart +h1 +host failed", run.recap)


def test_a_connection_that_was_closed_while_idle_is_opened_again(project, postgres):
    process = start_at_gate(project, postgres)
    others = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
    assert postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    release(project, "wait")
    assert ("NOTHING IS BEING RECORDED" in postgres.finish(process).output, postgres.owed()) == (False, {"h1 restart"})


def test_eight_runs_at_once_lose_nothing(project, ledger):
    names = [f"restart {number}" for number in range(4)]
    project.site(play([*(edit(f"write for {name}", name) for name in names), breakdown()], map(handler, names)))
    hosts = [f"h{number}" for number in range(8)]
    for process in [ledger.start("-e", "first=1", inventory=f"{host},", callbacks=(LEDGER,)) for host in hosts]:
        assert "belfry.handlers:" not in ledger.finish(process).stderr
    assert ledger.owed() == {f"{host} {name}" for host in hosts for name in names}
    run = ledger.run(inventory=",".join(hosts))
    assert ([run.timeline(host) for host in hosts], ledger.owed()) == ([names] * 8, set())


def test_a_debt_recorded_after_the_handler_started_is_not_settled_by_it(project, ledger):
    project.site(play([edit("write", "restart"), breakdown("late is defined")], [gate("restart")]))
    process = ledger.start("-e", "first=1", **ONE)
    reach(project, "restart")
    ledger.first("-e", "late=1", **ONE)
    release(project, "restart")
    assert ledger.finish(process).outcomes() == [("restart", "ran", None)]
    assert ledger.owed() == {"h1 restart"}


def test_only_one_run_replays_a_debt_and_a_killed_one_passes_it_on(project, ledger):
    def pause(name):
        return gate(name, when=f"pause | default('') == '{name}'")

    tasks = [pause("early"), edit("write", "restart", changed_when="broken is defined")]
    project.site(play([*tasks, breakdown("broken is defined"), pause("late")], [handler("restart")]))
    ledger.first("-e", "broken=1", **ONE)
    # The rival plays twice: on what it read before the claim was made, and then on the claim itself.
    rival = ledger.start("-e", "first=1 pause=early", "site.yml", **ONE)
    reach(project, "early")
    claimant = ledger.start("-e", "first=1 pause=late", **ONE)
    reach(project, "late")
    release(project, "early")
    run = ledger.finish(rival)
    assert (run.rc, run.timeline(), run.output.count("another run is at work on it")) == (0, [], 2), run

    # Its worker lives on, and must not keep the claim alive.
    claimant.kill()
    assert ledger.finish(claimant).timeline() == []
    assert (ledger.run(**ONE).timeline(), ledger.owed()) == (["restart"], set())
