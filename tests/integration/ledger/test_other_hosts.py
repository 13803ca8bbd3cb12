"""`belfry_notify`."""

import json
import os
import re
import signal

import pytest
from harness import LINEAR, TRACE, change, handler, mark, play
from rolls import steps
from steps import breakdown, edit, flush, gate, reach

pytestmark = pytest.mark.slow(every=6)

FREE = "belfry.handlers.free"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")


@pytest.fixture
def ledger(sqlite):
    sqlite.project.write("hosts", "[web]\nw1\nw2\n[lb]\nl1\nl2\n[empty]\n")
    sqlite.settings["inventory"] = "hosts"
    return sqlite


def asks(name="reload", hosts="lb", payload=None, **more):
    declared = {"belfry_notify": {"handler": name, "hosts": hosts}} | ({"belfry_payload": payload} if payload else {})
    return edit("write", [], vars=declared, **more)


def balancers(*tasks):
    return play(tasks, [handler("reload")], hosts="lb", name="lb")


@pytest.mark.parametrize("strategy", [None, FREE])
def test_a_later_play_runs_it_once_after_the_last_batch(ledger, strategy):
    reload = handler("reload", debug={"msg": "RAN for {{ belfry_payloads | join('+') }}"})
    web = play([asks(payload="{{ inventory_hostname }}")], hosts="web", serial=1)
    ledger.project.site(web, play([flush(), mark("own")], [reload], hosts="lb"))
    run = ledger.first(strategy=strategy)
    assert run.timeline("l1") == run.timeline("l2") == ["@own", "for w1+w2"], run
    assert (run.rc, run.findings, ledger.owed(), "<- write on w1, w2" in run.recap) == (0, [], set(), True)
    assert [each["targets"] for each in run.of("ask")] == [["l1", "l2"]] * 2
    assert ledger.run(strategy=strategy).timeline("l1") == ["@own"]


def test_the_same_play_runs_it_once_after_every_change(ledger):
    of_web = {"when": "'web' in group_names"}
    tasks = [asks(**of_web), flush(), mark("between")]
    ledger.project.site(play(tasks, [handler("reload")], post_tasks=[asks(**of_web), flush(), mark("after")]))
    run = ledger.first()
    assert (run.timeline("l1"), run.timeline("w1")) == (["@between", "reload", "@after"], ["@between", "@after"]), run


def test_a_handler_may_ask_too(ledger):
    restart = handler("restart", changed_when=True, vars={"belfry_notify": {"handler": "reload", "hosts": "l1"}})
    ledger.project.site(play([change("write", "restart", when="'web' in group_names")], [handler("reload"), restart]))
    assert steps(ledger.run())[-1:] == ["l1 reload"]
    assert ledger.owed() == set()


def test_under_free_it_never_runs_ahead_of_a_change(ledger):
    slow = {"raw": "sleep 1", "when": "inventory_hostname == 'w2'"}
    tasks = [slow, asks(when="'web' in group_names"), mark("done")]
    ledger.project.site(play(tasks, [handler("reload")], hosts="web,l1"))
    first = ledger.first(strategy="free")
    assert "l1 reload" not in steps(first)[: steps(first).index("w2 done") - 1], first
    assert (steps(first) + steps(ledger.run(strategy="free"))).count("l1 reload") == 1


def test_a_host_outside_the_limit_is_owed_and_a_delivery_pays_it(ledger):
    ledger.project.site(play([asks()], hosts="web"), balancers())
    run = ledger.first("-l", "web,l1")
    assert (steps(run), ledger.owed(), "on w1, w2 asked for it" in run.recap) == (["l1 reload"], {"l2 reload"}, True)
    assert steps(ledger.run("--check")) == []
    (debt,) = re.findall(r"OWED.*\[(\w+)\]", run.recap)
    delivery = ledger.run(*DELIVER, "-e", f"belfry_deliver_only={debt}")
    assert (delivery.rc, steps(delivery), ledger.owed()) == (0, ["l2 reload"], set()), delivery


@pytest.mark.parametrize("strategy", [LINEAR, "free"])
@pytest.mark.parametrize("ending", ["failure", "kill"])
def test_it_outlives_the_run(ledger, strategy, ending):
    ledger.project.site(play([asks(), breakdown() if ending == "failure" else gate("wait")], hosts="web"), balancers())
    ledger.settings["strategy"] = strategy
    process = ledger.start("-e", "first=1")
    if ending == "kill":
        reach(ledger.project, "wait")
        os.killpg(process.pid, signal.SIGKILL)
    assert steps(ledger.finish(process)) == []
    assert (sorted(steps(ledger.run())), ledger.owed()) == (["l1 reload", "l2 reload"], set())


def test_it_is_owed_anew_if_the_target_fails_and_can_be_held_and_rolled(ledger):
    reload = handler("reload", vars={"belfry_serial": 1})
    ledger.project.site(
        play([asks()], hosts="web"), play([breakdown("inventory_hostname == 'l1'")], [reload], hosts="lb")
    )
    ledger.settings["strategy"] = LINEAR
    assert (steps(ledger.first()), ledger.owed()) == (["l2 reload"], {"l1 reload"})
    assert (steps(ledger.run()), ledger.owed()) == (["l1 reload"], set())

    assert steps(ledger.first("-e", "belfry_hold=reload")) == []
    assert (steps(ledger.run()), ledger.owed()) == ([], {"l1 reload", "l2 reload"})
    delivery = ledger.run(*DELIVER)
    assert (steps(delivery), ledger.owed()) == (["l1 reload", "l2 reload"], set()), delivery
    assert re.findall(r"rolling: \[(.*?)\]", delivery.stdout) == ["l1", "l2"], delivery


def test_check_finds_what_cannot_be_delivered(ledger):
    tasks = [asks("relaod"), asks(hosts="bl"), asks(hosts="empty"), asks(hosts="web"), asks()]
    ledger.project.site(play(tasks, hosts="web"), balancers())
    _run, report = ledger.project.check(settings=ledger.settings)
    assert sorted((each["severity"], each["message"].partition(" names ")[2]) for each in report["findings"]) == [
        ("error", "`bl`, which matches no host"),
        ("error", "`relaod`, which no play of the playbook has as a handler"),
        ("warning", "`empty`, which matches no host"),
        ("warning", "`reload`, which no play of the playbook has for w1, w2"),
    ]


def test_a_hold_sticks_to_what_is_owed_and_a_start_there_cancels_no_request(ledger):
    start = {"debug": {}, "changed_when": "inventory_hostname == 'l1'", "vars": {"belfry_cancels": "reload"}}
    ledger.project.site(play([asks()], hosts="web"), balancers(start))
    assert (steps(ledger.first()), ledger.owed()) == (["l1 reload", "l2 reload"], set())
    ledger.first("-l", "web", "-e", "belfry_hold=all")
    assert (steps(ledger.run()), ledger.owed()) == ([], {"l1 reload", "l2 reload"})


def test_a_delivery_goes_on_to_the_hosts_that_its_handlers_ask(ledger):
    restart = handler("restart", changed_when=True, vars={"belfry_notify": {"handler": "reload", "hosts": "l1"}})
    ledger.project.site(play([edit("write", "restart")], [restart], hosts="w1"), balancers())
    ledger.first("-e", "belfry_hold=restart")
    run = ledger.run(*DELIVER)
    assert (run.rc, steps(run)) == (0, ["w1 restart", "l1 reload"]), run


def test_a_template_is_rendered_when_its_task_runs(ledger):
    tasks = [
        {"set_fact": {"target": "l2", "more": [{"handler": "tell", "hosts": "l2"}]}},
        asks(hosts="{{ target | default('l1') }}"),
        edit("whole", [], vars={"belfry_notify": "{{ more | default([]) }}"}),
        asks("tell", "{{ item }}", loop=["l1", "w2"], changed_when="item == 'l1'"),
        asks(hosts="{{ nothing }}", ignore_errors=True),
    ]
    ledger.project.site(play(tasks, hosts="w1"), play([], [handler("reload"), handler("tell")]))
    run = ledger.first()
    assert (run.rc, steps(run), ledger.owed()) == (0, ["l2 reload", "l1 tell", "l2 tell"], set()), run
    assert "its `belfry_notify` cannot be rendered" in run.output


def test_what_could_not_be_read_ahead_and_is_not_delivered_fails_the_run(ledger):
    ledger.project.write("late.yml", [asks(hosts="l1")])
    include = {"include_tasks": "{{ lookup('env', 'NOTHING') }}late.yml", "when": "inventory_hostname == 'w1'"}
    ledger.project.site(play([include], [handler("reload")]))
    run = ledger.first()
    assert (run.rc, steps(run), ledger.owed(), "told beforehand" in run.stderr) == (2, [], {"l1 reload"}, True), run
    run = ledger.run()
    assert (run.rc, steps(run), ledger.owed()) == (0, ["l1 reload"], set()), run


def test_a_request_that_would_be_lost_stops_the_run_unless_it_is_only_traced(ledger):
    ledger.project.site(play([asks()], hosts="web"), balancers())
    assert ledger.first(callbacks=(TRACE,)).rc == 0
    runs = [ledger.first(callbacks=(), strategy=LINEAR)]
    ledger.project.site(play([edit("write", [], vars={"belfry_notify": {"handler": "reload"}})]))
    runs.append(ledger.first())
    assert [(run.rc, "TASK" in run.stdout, "`belfry_notify`" in run.stderr) for run in runs] == [(2, False, True)] * 2


@pytest.mark.parametrize("last", [(), DELIVER], ids=["run", "delivery"])
def test_a_slice_that_sees_no_target_leaves_the_request_owed(ledger, last):
    ledger.project.site(play([asks()], hosts="web"), balancers())
    ledger.project.write("slice1", "[web]\nw1\n[lb]\n")
    ledger.project.write("slice2", "[web]\n[lb]\nl1\n")
    ledger.settings["scope"] = "prod"
    sliced, unseen = ("-e", "tower_workflow_job_id=1"), {"(other-hosts) reload"}
    run = ledger.first(*sliced, inventory="slice1")
    assert (run.rc, "may be a slice" in run.stderr, ledger.owed()) == (0, True, unseen), run
    settings = {"ANSIBLE_BELFRY_LEDGER": ledger.location, "ANSIBLE_BELFRY_SCOPE": "prod"}
    (entry,) = json.loads(ledger.project.command("owed", "-i", "hosts", "--format", "json", env=settings).stdout)[
        "owed"
    ]
    assert (steps(ledger.run(*sliced, inventory="slice2")), ledger.owed()) == (["l1 reload"], unseen)
    run = ledger.run(*last, "-e", f"belfry_deliver_only={entry['id']}" if last else "x=1")
    assert (run.rc, steps(run), ledger.owed()) == (0, ["l2 reload"], set()), run
