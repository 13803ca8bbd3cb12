"""A later run takes a rollout up where it stopped."""

import os
import signal

import pytest
from harness import LINEAR, handler, interruptible, mark, play
from rolls import HOSTS, batches, rolling_play, sequence, steps
from steps import FIRST, edit, gate, on, reach

pytestmark = pytest.mark.slow(every=8)

FREE = "belfry.handlers.free"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")


@pytest.fixture
def ledger(sqlite):
    sqlite.settings |= {"strategy": LINEAR, "inventory": HOSTS}
    return sqlite


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_the_half_done_host_goes_first_and_the_finished_are_left_alone(ledger, strategy):
    ledger.project.site(rolling_play(1, f"{on('h2')} and {FIRST}"))
    assert ledger.first().rc == 2
    run = ledger.run(
        inventory="h4,h3,h2,h1,", scope=ledger.sql("SELECT scope FROM belfry_debts")[0][0], strategy=strategy
    )
    assert (run.rc, batches(run)[0], sorted(batches(run)), ledger.owed()) == (0, "h2", ["h2", "h3", "h4"], set()), run


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_rollout_is_resumed_by_a_delivery(ledger, ending):
    handlers = sequence([1, 2])
    handlers.insert(2, gate("wait", listen="app", vars=handlers[0]["vars"], when=on("h3")))
    ledger.project.site(play([edit("write", "app")], handlers, order="reverse_sorted"))
    with interruptible():
        process = ledger.start("-e", "first=1")
    reach(ledger.project, "wait")
    os.killpg(process.pid, ending)
    assert ("UNFINISHED" in ledger.finish(process).output) == (ending == signal.SIGINT)
    (ledger.project.path / "wait.open").touch()
    ledger.project.site(play([edit("write", "app")], handlers))
    run = ledger.run(*DELIVER, "-e", "first=1")
    assert (run.rc, batches(run), ledger.owed()) == (0, ["h2", "h1 h3"], set()), run


def test_a_host_that_keeps_failing_keeps_the_others_in_service(ledger):
    ledger.project.site(rolling_play(1, on("h2"), post_tasks=[mark("after")]))
    ledger.first()
    for converges in (False, True, True):
        run = ledger.run()
        assert (run.rc, batches(run), "h3 after" in steps(run)) == (2, ["h2"], converges), run


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_no_host_follows_a_half_done_one_that_does_not_resume(ledger, strategy):
    down = {"fail": {}, "when": [on("h2"), "down is defined"]}
    ledger.project.site(rolling_play(1, f"{on('h2')} and {FIRST}", pre_tasks=[down]))
    ledger.first()
    run = ledger.run("-e", "down=1", strategy=strategy)
    assert (run.rc, steps(run), "an earlier run left h2 half done" in run.recap) == (2, [], True), run
    assert batches(ledger.run("-l", "!h2")) == ["h3", "h4"]


def test_a_held_host_sits_the_rollout_out(ledger):
    ledger.project.site(rolling_play(1, vars={"belfry_hold": f"{{{{ 'restart' if {on('h2')} else [] }}}}"}))
    run = ledger.first()
    assert (run.rc, batches(run), ledger.owed()) == (0, ["h1", "h3", "h4"], {"h2 drain", "h2 restart", "h2 undrain"})


def test_a_delivery_that_failed_on_a_held_host_begins_no_other(ledger):
    down = {"fail": {}, "when": [on("h2"), "down is defined"]}
    ledger.project.site(rolling_play(1, on("h2"), pre_tasks=[down]))
    ledger.first("-e", "belfry_hold=all")
    assert batches(ledger.run(*DELIVER)) == ["h1", "h2"]
    assert steps(ledger.run(*DELIVER, "-e", "down=1")) == []


def test_a_half_done_host_of_a_later_serial_batch_is_not_overtaken(ledger):
    ledger.project.site(rolling_play(1, f"{on('h3')} and broken is defined", serial=2))
    ledger.first("-e", "broken=1")
    run = ledger.first()
    assert (run.rc, batches(run)) == (2, ["h3", "h4"]), run
    assert (batches(ledger.run()), ledger.owed()) == (["h1", "h2"], set())


def test_only_the_members_that_were_notified_are_replayed(ledger):
    block = [handler("drain"), handler("postgres"), handler("nginx", failed_when=FIRST), handler("undrain")]
    tasks = [edit("prepare", "drain"), edit("write", ["nginx", "undrain"])]
    ledger.project.site(play(tasks, [{"block": block, "vars": {"belfry_serial": 1}}]))
    ledger.first("-l", "h1")
    assert ledger.run().timeline() == ["drain", "nginx", "undrain"]


def test_a_start_cancels_the_restart_of_all_but_a_half_done_host(ledger):
    start = {"debug": {}, "changed_when": "first is undefined", "vars": {"belfry_cancels": "restart"}}
    ledger.project.site(rolling_play(1, FIRST, tasks=[start]))
    ledger.first("-l", "h1,h2")
    run = ledger.run()
    assert (run.timeline("h1"), run.timeline("h2")) == (["drain", "restart", "undrain"], ["drain", "undrain"]), run
    assert ledger.owed() == set()
