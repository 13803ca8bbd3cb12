"""A replay must not undo what has run since, nor leave a service stopped."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, play
from service_machine import ALL_ON, Machine, guarded, service
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=12)

FIRST_RUN, CALLBACKS = ("-e", "first=1"), {"callbacks": (TRACE, LEDGER)}


@pytest.fixture
def machine(project):
    return Machine(project)


def systemctl(words, **more):
    return {"name": words, "command": f"systemctl {words}", **more}


@pytest.mark.parametrize("role", [False, True], ids=["own handlers", "service role"])
@pytest.mark.parametrize(
    ("first", "then", "log"),
    [("stop a", "start a", ["stop a", "start a"]), ("daemon-reload a", "restart a", ["daemon-reload", "restart a"])],
)
def test_a_replay_brings_along_what_must_follow_it(machine, role, first, then, log):
    tasks = [edit("write", [first, then]), breakdown(), change("other", then, tags=["never", "other"])]
    own = [systemctl(log[0]) | {"name": first}, systemctl(then)]
    machine.site(play(tasks, roles=[service("a")]) if role else play(tasks, own))
    machine.set("a.stopped")
    machine.run(*FIRST_RUN, rc=2, **CALLBACKS)
    machine.run("--tags", "other", **CALLBACKS)
    assert first in machine.owed()
    machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed()) == (log, [])


def test_a_start_stays_owed_behind_the_stop_of_another_task(machine):
    tasks = [
        edit("one", "stop a"),
        edit("two", "start a"),
        breakdown(),
        change("3", "start a", tags=["never", "other"]),
    ]
    machine.site(play(tasks, [systemctl("stop a"), systemctl("start a")]))
    machine.run(*FIRST_RUN, rc=2, **CALLBACKS)
    machine.run("--tags", "other", **CALLBACKS)
    machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed()) == (["stop a", "start a"], [])


def test_the_recap_says_how_to_deliver_a_stop_that_waits_for_a_start_in_doubt(project, sqlite):
    machine, settings = Machine(project), {"ledger": sqlite.location, **CALLBACKS}
    tasks = [edit("one", "stop a"), edit("two", "start a"), breakdown()]
    machine.site(play(tasks, [systemctl("stop a"), systemctl("start a")]))
    machine.run(*FIRST_RUN, rc=2, **settings)
    sqlite.sql("""UPDATE belfry_debts SET in_doubt = 1 WHERE terms LIKE '%"name": "two"%'""")
    run = machine.run(**settings)
    assert machine.log() == []
    assert "it needs `start a`, which stays owed" in run.recap
    machine.run(replay_in_doubt="true", **settings)
    assert machine.log() == ["stop a", "start a"]


def test_a_stop_that_failed_is_replayed_with_the_start_that_ran_after_its_rescue(machine):
    flush = {"meta": "flush_handlers"}
    tasks = [edit("write", ["stop a", "start a"]), {"block": [flush], "rescue": [flush]}]
    machine.site(play(tasks, [systemctl("stop a", failed_when="first is defined"), systemctl("start a")]))
    machine.run(*FIRST_RUN, **CALLBACKS)
    assert (machine.log(), machine.owed()) == (["stop a", "start a"], ["stop a"])
    machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed()) == (["stop a", "start a"], [])


@pytest.mark.parametrize(("order", "log"), [("defined", []), ("sorted", ["stop a", "start a"])])
def test_a_stop_is_not_replayed_behind_its_start(machine, order, log):
    task = edit("write", ["stop a", "start a"], vars={"belfry_timing": {"stop a": "immediately"}})
    machine.site(play([task], [systemctl("start a"), systemctl("stop a", failed_when="first is defined")]))
    machine.run(*FIRST_RUN, rc=2, order=order, **ALL_ON)
    run = machine.run(order=order, **ALL_ON)
    assert machine.log() == log
    assert ("would run it after `start a`" in run.recap) == (order == "defined")


def test_a_replay_that_its_variables_skip_is_settled(machine):
    task = edit("write", ["daemon-reload", "restart a"], register="unit")
    handlers = [systemctl("daemon-reload", when="1 == 2"), systemctl("restart a")]
    machine.site(play([task, breakdown()], handlers))
    machine.run(*FIRST_RUN, rc=2, **CALLBACKS)
    machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed()) == (["restart a"], [])


def test_a_stop_takes_its_start_along_although_that_task_is_skipped(machine):
    tasks = [edit("fetch", "stop a", register="file"), change("unpack", "start a", when="file is changed"), breakdown()]
    machine.site(play(tasks, [systemctl("stop a"), systemctl("start a")]))
    machine.run(*FIRST_RUN, rc=2, **CALLBACKS)
    machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed()) == (["stop a", "start a"], [])


def test_a_stop_waits_if_its_start_would_be_skipped(machine):
    other = edit("other", [], register="file")
    tasks = [other, edit("fetch", ["stop a", "start a"]), breakdown()]
    machine.site(play(tasks, [systemctl("stop a"), systemctl("start a", when="file is changed")]))
    machine.run(*FIRST_RUN, rc=2, **CALLBACKS)
    run = machine.run(**CALLBACKS)
    assert (machine.log(), "it needs `start a`" in run.recap) == ([], True)


@pytest.mark.parametrize(("acts", "timeline"), [(False, ["look", "restart"]), (True, [])])
def test_a_replay_that_reads_what_an_earlier_handler_registers(project, sqlite, acts, timeline):
    look = handler("look", register="unit", changed_when=acts)
    restart = handler("restart", when="unit is succeeded", failed_when="first is defined")
    project.site(play([edit("write", ["look", "restart"])], [look, restart]))
    sqlite.first(inventory="h1,")
    run = sqlite.run(inventory="h1,")
    assert (run.rc, run.timeline(), "is not set in this run" in run.recap) == (0, timeline, acts)


def test_an_ignored_failure_is_not_replayed_behind_the_handlers_that_followed_it(project, sqlite):
    stop = handler("stop", failed_when="first is defined", ignore_errors=True)
    project.site(play([edit("write", ["stop", "start"])], [stop, handler("start")]))
    sqlite.first(inventory="h1,")
    run = sqlite.run(inventory="h1,")
    assert (run.timeline(), sqlite.owed()) == ([], {"h1 stop"})
    assert "the error was ignored; the playbook went on without it, so it is not repeated" in run.recap


@pytest.mark.parametrize("strategy", ["linear", LINEAR])
def test_a_restart_settles_an_owed_reload(machine, strategy):
    tasks = [edit("one", "reload a"), change("two", "restart a", changed_when="restart is defined"), breakdown("lose")]
    machine.site(play(tasks, roles=[guarded("a")], strategy=strategy))
    machine.run(*FIRST_RUN, "-e", '{"restart": 1, "lose": true}', rc=2, **CALLBACKS)
    run = machine.run(**CALLBACKS)
    assert (machine.log(), machine.owed(), run.findings) == (["test a", "restart a"], [], [])

    machine.set("a.broken")
    machine.run(*FIRST_RUN, "-e", '{"lose": false}', rc=2, **CALLBACKS)
    (machine.state / "a.broken").unlink()
    machine.run("-e", "restart=1", **CALLBACKS)
    assert (machine.log(), machine.owed()) == (["test a", "restart a"], [])
