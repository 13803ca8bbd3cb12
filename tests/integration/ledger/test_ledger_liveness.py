"""Another run is alive until it is shown to be dead. Each run here is a real process that has opened the ledger."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.postgres import PostgresStore
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.sqlite import SqliteStore
from harness import wait_for

RUN = """
import os, sys
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger import postgres, process, sqlite
postgres._BEAT_SECONDS = 0.1
store = (postgres.PostgresStore if "://" in sys.argv[1] else sqlite.SqliteStore)(sys.argv[1], True)
store.open()
if not os.fork():
    # A worker, which outlives a killed run.
    sys.stdin.read()
    os._exit(0)
print(process.this_process(), flush=True)
sys.stdin.read()
store.end_run()
"""
CONTAINER = ["unshare", "--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
OTHERS = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"


@pytest.fixture
def start(project):
    def start(ledger, contained=False):
        if contained and subprocess.run([*CONTAINER, "true"]).returncode:
            pytest.skip("needs user and PID namespaces")
        command = [*(CONTAINER if contained else ()), sys.executable, "-c", RUN, ledger.location]
        env = project.env | {"PYTHONPATH": project.env["ANSIBLE_COLLECTIONS_PATH"]}
        run = runs.enter_context(
            subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        assert (name := run.stdout.readline().strip())
        return run, name

    with ExitStack() as runs:
        yield start


def is_alive(ledger, name):
    with closing((PostgresStore if ledger.is_postgres else SqliteStore)(ledger.location, False)) as store:
        return store.is_alive(name)


def has_lock(postgres):
    return postgres.sql(f"SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE objid > 0 AND {OTHERS}")


def test_a_killed_run_on_this_machine_is_dead_at_once_though_its_worker_lives(ledger, start):
    run, name = start(ledger)
    assert is_alive(ledger, name)
    run.kill()
    run.wait()
    wait_for(lambda: not is_alive(ledger, name), 2)


def test_runs_in_containers_are_told_apart_and_are_alive_until_they_end(ledger, start):
    (first, first_name), (_, second_name) = start(ledger, True), start(ledger, True)
    assert (is_alive(ledger, first_name), is_alive(ledger, second_name)) == (True, True)
    first.stdin.close()
    first.wait()
    wait_for(lambda: not is_alive(ledger, first_name), 2)
    assert is_alive(ledger, second_name)


def test_a_killed_container_frees_its_file_lock(sqlite, start):
    run, name = start(sqlite, True)
    run.kill()
    wait_for(lambda: not is_alive(sqlite, name), 5)


@pytest.mark.parametrize("contained", [False, True])
def test_a_run_whose_connections_were_ended_is_alive_and_beats_again(postgres, start, contained):
    _, name = start(postgres, contained)
    postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {OTHERS}")
    wait_for(lambda: not has_lock(postgres))
    assert is_alive(postgres, name)
    postgres.sql("UPDATE belfry_runs SET seen = 0")
    wait_for(lambda: postgres.sql("SELECT 1 FROM belfry_runs WHERE seen > 0"), 5)


@pytest.mark.slow
def test_a_vanished_container_is_dead_after_a_minute_of_silence(postgres, start):
    run, name = start(postgres, True)
    run.kill()
    killed = time.monotonic()
    wait_for(lambda: not has_lock(postgres))
    while is_alive(postgres, name):
        assert time.monotonic() - killed < 70
        time.sleep(1)
    assert time.monotonic() - killed > 55


def test_a_run_of_an_older_release_is_judged_by_its_own_rules(ledger, start):
    start(ledger)
    assert not is_alive(ledger, "another-machine 1 100")
