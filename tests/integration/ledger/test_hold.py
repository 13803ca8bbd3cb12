"""`belfry_hold` keeps handlers back, and a mistake in it stops the run."""

import json

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play
from service_machine import Machine, guarded
from steps import breakdown, edit, gate, on, reach, timelines

pytestmark = pytest.mark.slow(every=3)

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")


def hold(value):
    return "-e", json.dumps({"belfry_hold": value})


def held(ledger):
    return {host for (host,) in ledger.sql("SELECT host FROM belfry_debts WHERE state = 'held'")}


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_held_handler_waits_for_a_delivery_or_a_new_change(project, sqlite, strategy):
    handlers = [
        handler("render", changed_when=True, notify="restart db"),
        handler("restart db"),
        handler("restart web"),
    ]
    project.site(play([edit("write", ["render", "restart web"])], handlers, strategy=strategy))
    run = sqlite.first("-e", 'belfry_hold="restart db"')
    assert (run.rc, run.timeline(), ("restart db", "held", None) in run.outcomes()) == (
        0,
        ["render", "restart web"],
        True,
    )
    assert "HELD  restart db  h1, h2" in run.recap
    assert (sqlite.run(max_age="0s", replay="all").timeline(), held(sqlite)) == ([], {"h1", "h2"})
    delivery = sqlite.run(*DELIVER, *hold("all"), "--limit", "h1", max_age="0s")
    assert (delivery.rc, delivery.timeline(), held(sqlite)) == (0, ["restart db"], {"h2"})
    assert (sqlite.first("--limit", "h2").timeline("h2").count("restart db"), sqlite.owed()) == (1, set())


def test_an_inventory_holds_by_host_and_by_template_with_all_that_belongs_together(project, sqlite):
    window = "{{ [] if now().year < 2000 else ['upgrade', 'start', 'once', 'of another playbook'] }}"
    project.write("hosts.yml", {"all": {"hosts": {"h1": {"belfry_hold": window}, "h2": None}}})
    sequence = {"vars": {"belfry_sequence": "app"}}
    handlers = [handler("leave", **sequence), handler("upgrade", **sequence), handler("stop"), handler("start")]
    handlers += [handler("once", run_once=True), handler("other")]
    project.site(play([edit("write", [each["name"] for each in handlers])], handlers))
    run = sqlite.first(inventory="hosts.yml")
    assert timelines(run, ["h1", "h2"]) == {
        "h1": ["stop", "other"],
        "h2": ["leave", "upgrade", "stop", "start", "other"],
    }


def test_a_hold_covers_a_replay_and_outlives_a_failure_and_a_kill(project, sqlite):
    tasks = [edit("write", "restart"), breakdown(on("h1", "h2")), gate("wait")]
    project.site(play(tasks, [handler("restart")]))
    hosts = {"inventory": "h1,h2,h3,"}
    sqlite.first("--limit", "h1", **hosts)
    assert sqlite.run(*hold("restart"), **hosts).timeline() == []
    process = sqlite.start("-e", "first=1", *hold("restart"), "--limit", "h2,h3", **hosts)
    reach(project, "wait")
    process.kill()
    process.wait()
    assert (sqlite.run(**hosts).of("outcome", status="ran"), held(sqlite)) == ([], {"h1", "h2", "h3"})


def test_a_hold_never_leaves_a_service_stopped(project):
    machine, both = Machine(project), {"callbacks": (TRACE, LEDGER)}
    stop = {"name": "stop b", "command": "systemctl stop b", "notify": "bring b back"}
    tasks = [edit("write", ["stop a", "start a"]), stop]
    machine.site(play(tasks, [{"name": "bring b back", "command": "systemctl start b"}], roles=[guarded("a")]))
    run = machine.run("-e", "first=1", *hold(["start a", "bring b back"]), **both)
    assert (machine.log(), "this run stopped its service" in run.stderr) == (["stop b", "test a", "start b"], True)
    machine.run(*DELIVER, **both)
    assert (machine.log(), machine.owed()) == (["test a", "stop a", "start a"], [])


def test_a_hold_that_cannot_be_kept_stops_the_run_before_any_change(project, sqlite):
    early = change("early", "snapshot", vars={"belfry_timing": "before"})
    project.site(play([mark("began"), early], [handler("snapshot"), handler("restart postgres")]))
    project.write("hosts", "[all]\nh1\n[all:vars]\nbelfry_hold=restart postgress\n")
    project.write("rubbish", "not a ledger " * 99)
    for words, args, settings in (
        ("""-e 'belfry_hold="restart postgres"'""", ("-e", "belfry_hold=restart postgres"), {}),
        ("names `db`, which is no handler", hold("db"), {}),
        ("did you mean `restart postgres`?", (), {"inventory": "hosts"}),
        ('must run before "early"', hold("all"), {"strategy": LINEAR}),
        ("cannot be recorded", hold("all"), {"ledger": "rubbish", "ledger_errors": "warn"}),
    ):
        run = sqlite.run(*args, **settings)
        assert (run.rc > 0, "TASK" in run.stdout, words in run.stderr) == (True, False, True), run
    assert "NOTHING WILL BE HELD" in sqlite.run(*hold("all"), callbacks=(TRACE,)).stderr


def test_a_hold_that_cannot_be_rendered_holds_everything(project, sqlite):
    project.site(play([edit("write", "restart")], [handler("restart")], vars={"belfry_hold": "{{ no_such_window }}"}))
    run = sqlite.first(**ONE)
    assert (run.timeline(), held(sqlite), "no_such_window" in run.stderr) == ([], {"h1"}, True)


def test_a_hold_is_heard_wherever_it_can_be_and_refused_where_it_cannot(project, sqlite):
    project.write("more.yml", {"belfry_hold": "all"})
    project.write("systemctl", "#!/bin/sh\n").chmod(0o755)
    stop = play([{"raw": "./systemctl stop b"}])
    handlers = [handler("restart"), {"name": "start", "raw": "./systemctl start b"}]
    tasks = [edit("write", ["restart", "start"]), {"include_vars": "more.yml", "register": "loaded"}]
    project.site(stop, play(tasks, handlers))
    run = sqlite.first(inventory="h1,")
    assert (sqlite.owed(), "`start` is not held" in run.stderr) == ({"h1 restart"}, True), run
    project.site(play([edit("write", "restart", vars={"belfry_hold": "restart"})], handlers))
    run = sqlite.first()
    assert (run.rc, "TASK" in run.stdout) == (2, False), run
