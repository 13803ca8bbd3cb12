"""`belfry_timing` and `belfry_changed_items_only`, with the trace and the ledger on."""

import json
import os
import signal
import subprocess

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, interruptible, mark, play, wait_for

pytestmark = pytest.mark.slow(every=10)

FREE = "belfry.handlers.free"
MITOGEN = "belfry.handlers.mitogen_linear"
NOW = {"belfry_timing": {"b": "immediately"}}
AROUND = {"belfry_timing": {"stop": "before"}}
SERVICE = [handler("stop"), handler("start")]
HOST_FILE = "{{ playbook_dir }}/{{ inventory_hostname }}"


def go(project, *args, strategy=LINEAR, **settings):
    return project.run(*args, strategy=strategy, callbacks=(TRACE, LEDGER), **settings)


def install(**more):
    copy = {"content": "new", "dest": HOST_FILE}
    return {"name": "install", "copy": copy, "notify": ["stop", "start"], "vars": AROUND, **more}


def command(line, **more):
    return {"name": "install", "shell": line, "notify": ["stop", "start"], "vars": AROUND, **more}


def owed(project):
    project.tool("owed", output="owed.json")
    return sorted((e["host"], e["handler"]) for e in json.loads((project.path / "owed.json").read_text())["owed"])


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
@pytest.mark.parametrize("args", [[], ["--check"]])
def test_immediately_in_every_kind_of_task(project, strategy, args):
    project.write("included.yml", [change("included", ["a", "b"], vars=NOW), mark("m")])
    kinds = [{}, {"loop": [1, 2]}, {"until": "true", "retries": 1}, {"delegate_to": "h2"}]
    tasks = [step for kind in kinds for step in (change("t", ["a", "b"], vars=NOW, **kind), mark("m"))]
    tasks += [{"include_tasks": "included.yml"}, {"block": [mark("in")], "always": [change("t", "b", vars=NOW)]}]
    project.site(play(tasks, [handler("a"), handler("b")]))
    run = go(project, *args, strategy=strategy)
    assert run.timeline("h1") == run.timeline("h2") == ["b", "@m"] * 5 + ["@in", "b", "a"]
    assert [e["flush"]["kind"] for e in run.of("outcome", host="h1")] == ["immediately"] * 6 + ["tasks"]


def test_immediately_with_async_run_once_and_serial(project):
    job = {"name": "job", "command": "true", "async": 30, "poll": 1, "notify": "b", "vars": NOW}
    tasks = [job, mark("m"), change("once", "b", vars=NOW, run_once=True), mark("n")]
    project.site(play(tasks, [handler("b")], serial=2))
    run = go(project, inventory="h1,h2,h3,")
    assert [run.timeline(h) for h in ("h1", "h2", "h3")] == [
        ["b", "@m", "b", "@n"],
        ["b", "@m", "@n"],
        ["b", "@m", "b", "@n"],
    ]


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_a_failed_immediate_handler_is_rescued_and_the_rest_still_run(project, strategy):
    block = {"block": [change("t", ["a", "b"], vars=NOW), mark("not here")], "rescue": [mark("rescued")]}
    project.site(play([block], [handler("a"), handler("b", failed_when=True)]))
    run = go(project, strategy=strategy)
    assert (run.rc, run.timeline(), owed(project)) == (0, ["@rescued", "a"], [("h1", "b"), ("h2", "b")])


@pytest.mark.parametrize("strategy", [LINEAR, FREE, "belfry.handlers.host_pinned"])
def test_before_runs_only_where_the_task_will_change(project, strategy):
    (project.path / "h2").write_text("new")
    seen = {"name": "stop", "debug": {"msg": "RAN stop {{ (playbook_dir ~ '/' ~ inventory_hostname) is exists }}"}}
    tasks = [install(register="r", when="r is undefined"), mark("changed={{ r.changed }}")]
    project.site(play(tasks, [handler("start"), seen]))
    run = go(project, strategy=strategy)
    assert (run.timeline("h1"), run.timeline("h2")) == (["stop False", "@changed=True", "start"], ["@changed=False"])
    assert "ok=4    changed=1" in run.stdout and "ok=2    changed=0" in run.stdout
    assert run.stdout.count("changed: [h1]") == 1
    assert run.outcomes("h1") == [("stop", "ran", None), ("start", "ran", None)]
    assert (run.findings, owed(project)) == ([], [])


def test_the_probe_leaves_no_facts(project):
    count = {"name": "count", "set_fact": {"n": "{{ n | default(0) | int + 1 }}"}, "changed_when": True}
    project.site(play([{**count, "notify": "stop", "vars": AROUND}, mark("n={{ n }}")], SERVICE))
    assert go(project).timeline() == ["stop", "@n=1"]


@pytest.mark.parametrize(
    "task",
    [
        command(f"echo x >> {HOST_FILE}"),
        command(f"echo x >> {HOST_FILE}", **{"async": 30, "poll": 1}),
        command(f"echo x >> {HOST_FILE}", until="r.rc == 0", register="r", retries=2, delay=30),
        command(f"echo x >> {HOST_FILE}", check_mode=False, delegate_to="h2"),
        command(f"echo {{{{ item }}}} >> {HOST_FILE}", loop=["x", "y"], when="item == 'x'"),
        command(f"echo x | tee {HOST_FILE}", args={"creates": HOST_FILE}, register="r", changed_when="'x' in r.stdout"),
    ],
    ids=["plain", "async", "until", "delegated", "loop", "judged by its output"],
)
def test_what_cannot_be_predicted_gets_its_handler_and_runs_once(project, task):
    project.site(play([task, mark("m"), command("false", when=False), command("false", loop=[])], SERVICE))
    run = go(project)
    assert (run.timeline(), (project.path / "h1").read_text()) == (["stop", "@m", "start"], "x\n")


def test_a_change_against_the_prediction_is_a_loss_that_is_not_replayed(project):
    task = install(register="r", changed_when="r.md5sum is defined or r.mode is defined")
    project.site(play([task], SERVICE))
    run = go(project)
    assert run.outcomes() == [("start", "ran", None), ("stop", "lost", "no_flush")]
    assert "although check mode had predicted no change" in run.recap
    assert (run.findings, owed(project)) == ([("lost-handler", "warning")], [])


def test_before_with_run_once_serial_an_include_and_check_mode(project):
    project.write("included.yml", [install(run_once=True)])
    project.site(play([{"include_tasks": "{{ 'included' }}.yml"}], SERVICE, serial=2))
    for args in (["--check"], []):
        run = go(project, *args, inventory="h1,h2,h3,")
        assert [run.timeline(h) for h in ("h1", "h2", "h3")] == [["stop", "start"], [], ["stop", "start"]]
        assert (project.path / "h1").exists() == (not args)


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_a_failed_before_handler_keeps_the_task_from_running(project, strategy):
    stop = handler("stop", failed_when="inventory_hostname == 'h1'")
    project.site(play([mark("first"), {"block": [install()], "rescue": [mark("rescued")]}], [stop, handler("start")]))
    run = go(project, strategy=strategy)
    assert (run.timeline("h1"), run.timeline("h2")) == (["@first", "@rescued", "start"], ["@first", "stop", "start"])
    assert [(project.path / host).exists() for host in ("h1", "h2")] == [False, True]


def test_a_stopped_service_is_owed_its_start(project):
    project.site(play([command("exit {{ code }}")], SERVICE))
    first = go(project, "-e", "code=1", inventory="h1,")
    assert (first.outcomes(), owed(project)) == (
        [("stop", "ran", None), ("start", "lost", "host_failed")],
        [("h1", "start")],
    )
    assert go(project, "-e", "code=1", "--force-handlers", inventory="h1,").timeline() == ["stop", "start"]
    assert owed(project) == []


def test_before_is_refused_with_step(project):
    project.site(play([install()], SERVICE))
    run = go(project, "--step")
    assert (run.rc, "with --step" in run.stderr) == (2, True)


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_changed_items_only(project, strategy):
    task = change(
        "t", "{{ item }}", loop=["a", "b"], changed_when="item == 'b'", vars={"belfry_changed_items_only": True}
    )
    project.site(play([task], [handler("a"), handler("b")]))
    run = go(project, strategy=strategy)
    assert (run.timeline(), run.findings) == (["b"], [])
    assert run.outcomes() == [("b", "ran", None), ("a", "not_notified", "unchanged")]


def test_mitogen(project):
    handlers = [handler("start", vars={"belfry_after": "b"}), handler("stop"), handler("b")]
    project.site(play([install(), change("t", "b")], handlers))
    installed = subprocess.run([project.bin / "python", "-c", "import mitogen"], capture_output=True).returncode == 0
    run = go(project, strategy=MITOGEN, order="sorted")
    if installed:
        assert (run.rc, run.timeline(), (project.path / "h1").read_text()) == (0, ["stop", "b", "start"], "new")
    else:
        assert (run.rc, "needs Mitogen" in run.stderr, "TASK [" in run.stdout) == (2, True, False)


def test_what_a_before_handler_sets_off_is_not_said_to_be_owed(project):
    handlers = [handler("stop", changed_when=True, notify="drain"), handler("drain", failed_when=True)]
    project.site(play([change("install", "stop", vars=AROUND)], handlers))
    (failed,) = go(project).of("outcome", host="h1", handler="drain")
    assert failed["advice"].startswith("it must run before its task")


@pytest.mark.parametrize("strategy", [LINEAR, FREE])
def test_a_task_that_still_runs_after_a_refusal_gets_its_before_handler(project, strategy):
    block = {"block": [change("typo", "{{ inventory_hostname }}"), mark("passed over")], "always": [install()]}
    project.site(play([block], SERVICE))
    run = go(project, strategy=strategy)
    assert (run.rc, run.timeline()) == (2, ["stop", "start"])


def test_ctrl_c_leaves_no_doubt_about_what_before_has_settled(project):
    hold = {"name": "swap", "raw": "touch started; sleep 60", "notify": ["stop", "start"], "vars": AROUND}
    project.site(play([hold], SERVICE))
    with interruptible():
        process = project.start(strategy=LINEAR, callbacks=(TRACE, LEDGER), inventory="h1,")
    wait_for((project.path / "started").exists)
    os.killpg(process.pid, signal.SIGINT)
    run = project.finish(process)
    assert run.outcomes() == [("stop", "ran", None), ("start", "lost", "interrupted")]
    assert "in doubt" not in run.recap.lower()


def waits_for(check):
    """An argument that holds up h2's prediction until the check passes, or for 20 s."""
    wait = f"for i in $(seq 400); do {check} && echo in time && break; sleep 0.05; done"
    return {"msg": f"MARK {{{{ lookup('pipe', '{wait}') if inventory_hostname == 'h2' else 'at once' }}}}"}


def test_one_hosts_prediction_holds_up_no_other_under_free(project):
    once = {"raw": "touch done", "when": "inventory_hostname == 'h1'"}
    slow = change("install", ["stop", "start"], vars=AROUND, debug=waits_for("test -e done"))
    project.site(play([slow, once], SERVICE))
    assert go(project, strategy=FREE).timeline("h2") == ["stop", "@in time", "start"]


def test_nothing_is_stopped_for_a_task_that_the_end_of_the_play_has_overtaken(project):
    slow = change("install", ["stop", "start"], vars=AROUND, debug=waits_for("test -e ending && sleep 3"))
    project.site(play([slow, {"meta": "flush_handlers"}, {"raw": "touch ending"}, {"meta": "end_play"}], SERVICE))
    run = go(project, strategy=FREE)
    assert (run.timeline("h1"), run.timeline("h2"), run.outcomes("h2")) == (["stop", "@at once", "start"], [], [])


def test_timers_under_free_while_another_host_reports_loop_items(project):
    busy = change("busy", "b", loop="{{ range(150 if inventory_hostname == 'h2' else 1) | list }}")
    timed = [change("t", ["stop", "b"], vars={"belfry_timing": {"stop": "before", "b": "immediate"}}) for _ in range(3)]
    project.site(play([busy, *timed], [handler("stop"), handler("b")]))
    run = go(project, strategy=FREE)
    assert run.timeline("h1") == run.timeline("h2") == ["stop", "b"] * 3
