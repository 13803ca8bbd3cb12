"""What the recap, the trace and the reports say is true, and safe to keep."""

import os
import signal

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, interruptible, mark, play, wait_for

pytestmark = pytest.mark.slow(every=4)

REFRESH = {"name": "reread", "meta": "refresh_inventory"}


def acts(name, **more):
    return {"name": name, "raw": "true", **more}


def line(run, name):
    (found,) = [" ".join(each.split()) for each in run.recap.splitlines() if f"  {name}  " in each]
    return found


def verify(project, trace, **arguments):
    project.write("verify.yml", [play([{"belfry.handlers.verify": {"trace": str(trace), **arguments}}])])
    return project.run(playbook="verify.yml", callbacks=(), inventory="h1,")


def reports(project, trace):
    for kind in ("html", "junit", "mermaid"):
        assert project.tool("report", trace=str(trace), format=kind.upper(), output=kind).rc == 0
    return [(project.path / kind).read_text() for kind in ("html", "junit", "mermaid")]


def test_a_failed_notifier_is_named(project):
    project.site(play([change("Migrate", "restart", failed_when=True)], [handler("restart")]))
    assert line(project.run("--force-handlers"), "restart").startswith('not notified restart h1, h2 "Migrate"')


def test_a_refresh_is_blamed_for_what_it_drops(project):
    project.write("steps.yml", [handler("one"), REFRESH, handler("two")])
    project.site(
        play([change("t", ["reread", "restart"])], [REFRESH, handler("restart")]),
        play([change("t", "steps")], [{"name": "steps", "include_tasks": "steps.yml"}]),
        play([change("t", "spared"), REFRESH], [handler("spared")]),
    )
    run = project.run()
    assert run.timeline() == run.timeline("h2") == ["one", "spared"]
    lost = [(each["handler"], each["cause"]["kind"]) for each in run.of("outcome", status="lost")]
    assert lost == [("restart", "refreshed")] * 2 + [("steps", "refreshed")] * 2
    assert 'refresh_inventory` at "reread"' in line(run, "restart")


def test_delegation_is_told_without_false_alarms(project):
    project.write("steps.yml", [acts("step", delegate_to="h2")])
    handlers = [
        *(acts("there", delegate_to="h2"), acts("missed"), acts("built"), acts("of secret")),
        acts("hidden", delegate_to="h2", no_log=True),
        acts("looped", delegate_to="{{ item }}", loop=["h2"]),
        {"name": "included", "include_tasks": "steps.yml"},
    ]
    tasks = [
        change("t", ["there", "missed", "hidden", "looped", "included"], delegate_to="h2"),
        change("t", "built", delegate_to="localhost"),
        change("t", "of secret", delegate_to="h2", no_log=True),
    ]
    project.site(play(tasks, handlers, hosts="h1"))
    run = project.run()
    for name in ("there", "included"):
        assert line(run, name) == f"ran {name} h1 <- t (delegated to h2)"
    assert line(run, "missed") == "ran missed h1 the change was on h2, where it did not act <- t"
    for name in ("built", "of secret", "hidden", "looped"):
        assert line(run, name) == f"ran {name} h1 <- t"


def test_a_handler_that_nothing_waits_for_is_only_started(project):
    job = {"command": "true", "async": 30, "poll": 0}
    wait = {"async_status": {"jid": "{{ job.ansible_job_id }}"}, "register": "r", "until": "r.finished", "delay": 1}
    project.write("left.yml", [job, mark("after")])
    project.write("awaited.yml", [job | {"register": "job"}, wait | {"retries": 30}])
    handlers = [
        job | {"name": "job", "no_log": True, "vars": {"belfry_absorbs": "reload"}},
        job | {"name": "looped", "poll": "{{ item }}", "loop": [0]},
        job | {"name": "polled", "poll": 1},
        *({"name": name, "include_tasks": f"{name}.yml"} for name in ("left", "awaited")),
        handler("reload"),
    ]
    names = [each["name"] for each in handlers]
    project.site(play([change("t", names)], handlers, vars={"ansible_async_dir": "{{ playbook_dir }}/async"}))
    process = project.start(inventory="h1,", strategy=LINEAR)
    run = project.finish(process)
    statuses = {name: status for name, status, _reason in run.outcomes()}
    assert [statuses[name] for name in names] == ["started", "started", "ran", "started", "ran", "skipped"]
    assert line(run, "job").startswith("started job h1 nothing waited")
    assert verify(project, process.trace, ran="job", order=["job", "polled"], nothing_lost=True).rc == 0
    assert verify(project, process.trace, not_ran="job").rc == 2
    html, junit, mermaid = reports(project, process.trace)
    assert ("▷ started" in html, 'failures="0" skipped="1"' in junit, "started 1" in mermaid) == (True, True, True)


def test_check_mode_says_would(project):
    handlers = [handler("simulated"), acts("bare"), handler("idle", when=False), handler("real", check_mode=False)]
    project.site(
        play([change("t", [each["name"] for each in handlers])], handlers),
        play([change("t", "ended"), {"meta": "end_play"}], [handler("ended")]),
    )
    run = project.run("--check")
    looks = {"simulated": "would run", "bare": "would run", "idle": "would skip", "real": "ran"}
    for name, look in (looks | {"ended": "WOULD BE LOST"}).items():
        assert line(run, name).startswith(f"{look} {name}")


def interrupt(project, number, *flags, **settings):
    with interruptible():
        process = project.start(**settings)
    wait_for(lambda: all((project.path / flag).exists() for flag in flags))
    os.killpg(process.pid, number)
    return process


def test_a_doubt_names_the_step_and_each_hosts_own_handler(project):
    hold = "touch {{ inventory_hostname }}; sleep 60"
    project.write("steps.yml", [{"name": "Compile", "raw": hold, "notify": "restart {{ inventory_hostname }}"}])
    handlers = [{"name": "build", "include_tasks": "steps.yml"}, handler("restart h1"), handler("restart h2")]
    project.site(play([change("t", "build")], handlers))
    run = project.finish(interrupt(project, signal.SIGINT, "h1", "h2"))
    doubts = {each["host"]: (each["task"], [h["handler"] for h in each["handlers"]]) for each in run.of("doubt")}
    assert doubts == {host: ("Compile", [f"restart {host}"]) for host in ("h1", "h2")}
    assert '"Compile" (steps.yml:1) was cut off' in line(run, "restart h1")


@pytest.mark.parametrize("callbacks", [(TRACE,), (TRACE, LEDGER)])
def test_a_lost_before_handler_is_not_to_be_run_afterwards(project, callbacks):
    task = change("upgrade", ["drain", "stop"], vars={"belfry_timing": "before"})
    project.site(play([task], [handler("drain", failed_when=True), handler("stop")]))
    run = project.run(strategy=LINEAR, callbacks=callbacks, inventory="h1,")
    assert ["do not run it now" in each["advice"] for each in run.of("outcome")] == [True, True]
    assert ("do not run it now" in run.recap, "ledger" in run.recap.split("trace:")[0]) == (True, False)


def test_nor_is_it_after_a_kill(project):
    task = change("upgrade", "stop", vars={"belfry_timing": "before"})
    project.site(play([task], [{"name": "stop", "raw": "touch held; sleep 60"}]))
    process = interrupt(project, signal.SIGKILL, "held", strategy=LINEAR, inventory="h1,")
    project.finish(process)
    project.tool("report", trace=str(process.trace), format="junit", output="junit")
    assert "do not run it now" in (project.path / "junit").read_text()


def test_the_name_of_a_no_log_handler_stays_as_written(project):
    handlers = [
        handler("restart {{ secret }}", no_log=True, vars={"belfry_after": "restrat {{ 1 }}"}),
        handler("reload {{ lookup('env', 'WORD') }}", no_log=True),
    ]
    tasks = [
        change("idle", "reload {{ secret }}", changed_when="1 > 2"),
        change("typo", "Restart {{ secret }}", changed_when="1 > 2"),
        change("t", "restart {{ secret }}"),
        change("items", "reload {{ item }}", loop=["{{ secret }}"]),
    ]
    project.site(play(tasks, handlers, vars={"secret": "hunter2"}))
    process = project.start("-v", inventory="h1,", env={"WORD": "hunter2"})
    run = project.finish(process)
    assert [status for _name, status, _reason in run.outcomes()] == ["ran", "ran"]
    assert ("unknown-handler", "warning") in run.findings
    said = [each for each in run.stdout.splitlines() if each.startswith("notified:")]
    ours = [process.trace.read_text(), run.recap, run.stderr, *said, *reports(project, process.trace)]
    assert [text for text in (*ours, project.check()[0].output) if "hunter2" in text] == []
    assert verify(project, process.trace, order=["restart hunter2", "reload hunter2"]).rc == 0
    refuted = verify(project, process.trace, not_ran="restart hunter2")
    assert (refuted.rc, "`restart hunter2`" in refuted.output) == (2, False)


def test_an_unknown_key_is_named_once(project):
    project.write("ansible.cfg", "[DEFAULT]\nshared = 1\n[belfry]\nledgr = x\norder = SORTED\nreplay = All\n")
    project.site(play([change("t", "a")], [handler("a")]), play([mark("again")]))
    runs = [
        project.run(callbacks=(TRACE, LEDGER), strategy=LINEAR),
        project.run(callbacks=(LEDGER,)),
        project.run(callbacks=(), strategy=LINEAR),
        project.tool("owed"),
        project.tool("check", playbook="site.yml", settings={"callbacks": ()}),
    ]
    for run in runs:
        assert (run.rc, run.output.count("[belfry]"), "did you mean `ledger`?" in run.output) == (0, 1, True), run


def test_an_unset_variable_stops_the_ledger(project):
    project.site(play([mark("only")]))
    run = project.run(callbacks=(LEDGER,), ledger="$NOT_SET/ledger.db")
    assert (run.rc, run.timeline(), "`$NOT_SET`" in run.stderr) == (1, [], True)
