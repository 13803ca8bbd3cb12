"""Playbooks that once made reading ahead endless. Each process runs under a cap on CPU time and memory."""

import contextlib
import json
import os
import resource
import signal
import subprocess

import pytest
from harness import LEDGER, TRACE, change, handler, play, wait_for

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="capping another process needs Linux")


def capped(process):
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (40, 40))
    resource.prlimit(process.pid, resource.RLIMIT_AS, (2 << 30, 2 << 30))
    return process


def checked(project, *args):
    stdout, stderr = capped(project.start_command("check", "--format", "json", *args)).communicate(timeout=300)
    assert stdout, stderr
    return json.loads(stdout)


def site(project, task, **keywords):
    project.site(play([change("write", "restart"), {**task, "when": "false"}], [handler("restart")], **keywords))


def each_other(project):
    for own in range(5):
        project.write(f"f{own}.yml", [{"include_tasks": f"f{other}.yml"} for other in range(5) if other != own])
    site(project, {"include_tasks": "f0.yml"})


def doubling_includes(project):
    for level in range(16):
        project.write(f"f{level}.yml", [{"include_tasks": f"f{level + 1}.yml"} for _ in range(2)])
    project.write("f16.yml", [{"debug": {}}])
    site(project, {"include_tasks": "f0.yml"})


def doubling(levels=40):
    value = ["x"]
    for _ in range(levels):
        value = [value, value]
    return value


def circular():
    value = ["x"]
    value.append(value)
    return value


def in_an_include(value):
    def write(project):
        project.write("f0.yml", [{"debug": {"msg": value}, "loop": value, "vars": {"a": value}, "notify": "restart"}])
        site(project, {"include_tasks": "f0.yml"})

    return write


CASES = {
    "each other": (each_other, None),
    "doubling includes": (doubling_includes, "repeats includes more than 1,000 times"),
    "doubling alias": (in_an_include(doubling()), "f0.yml"),
    "circular alias": (in_an_include(circular()), "f0.yml"),
}


@pytest.mark.slow(every=4)
@pytest.mark.parametrize("case", CASES)
def test_a_run_and_check_both_end(project, case):
    write, gap = CASES[case]
    write(project)
    run = project.finish(capped(project.start(callbacks=(TRACE, LEDGER), inventory="h1,")))
    assert "RUNNING HANDLER [restart]" in run.output and "failed=0" in run.output, run
    report = checked(project, "site.yml")
    assert gap in json.dumps(report) if gap else not report["findings"]


@pytest.mark.slow(every=2)
def test_a_doubling_alias_in_the_variables_that_a_handler_reads(project):
    project.write("vars.yml", {"big": doubling(19)})
    restart = {"name": "restart", "command": "echo {{ big | length }}"}
    project.site(play([change("write", "restart"), {"fail": {}}], [restart], vars_files=["vars.yml"]))
    run = project.finish(capped(project.start(callbacks=(LEDGER,), inventory="h1,")))
    assert "failed=1" in run.output and "restart" in project.command("owed", "-i", "h1,").output, run


def test_a_role_that_is_named_by_a_lookup_is_a_gap(project):
    project.site(play(roles=[{"role": "{{ lookup('env', 'ROLE') | basename }}"}]))
    assert "only a run has" in json.dumps(checked(project, "site.yml"))


def living(group):
    rows = subprocess.check_output(["ps", "-e", "-o", "pgid=,stat="], text=True).splitlines()
    return sum(row.split()[0] == str(group) and "Z" not in row for row in rows)


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_child_ends_with_its_parent(project, number):
    project.write("filter_plugins/stall.py", """
        import pathlib, time

        class FilterModule:
            def filters(self):
                return {"stall": lambda _value: (pathlib.Path("stalled").touch(), time.sleep(600))}
    """)  # fmt: skip
    project.site(play([change("write", "restart")], [handler("{{ 1 | stall }}")]))
    process = project.start_command("check", "--trust", "site.yml")
    try:
        wait_for((project.path / "stalled").exists)
        assert living(process.pid) == 2
        process.send_signal(number)
        wait_for(lambda: not living(process.pid), seconds=20)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def with_a_filter(project, body, **keywords):
    """The filter is used in a handler's name, and its body runs only in the process that reads ahead."""
    project.write("filter_plugins/costly.py", f"""
        import sys, time

        def costly(_value):
            limits = sys.modules[next(name for name in sys.modules if name.endswith(".reading.limits"))]
            if limits.watchdog._parent:
                {body}
            return "other"

        class FilterModule:
            def filters(self):
                return {{"costly": costly}}
    """)  # fmt: skip
    project.site(play([change("write", "restart")], [handler("restart"), handler("{{ 1 | costly }}")], **keywords))


OUT_OF_TIME = "limits.watchdog._deadline = 0; time.sleep(60)"
OUT_OF_MEMORY = "limits.watchdog._most_memory = limits._peak_megabytes() + 50; big = b'x' * 200_000_000; time.sleep(60)"


@pytest.mark.slow(every=2)
@pytest.mark.parametrize(("body", "says"), [(OUT_OF_TIME, "seconds of CPU"), (OUT_OF_MEMORY, "MB of memory")])
def test_check_reports_a_play_that_takes_too_much(project, body, says):
    with_a_filter(project, body)
    assert says in json.dumps(checked(project, "--trust", "site.yml"))


@pytest.mark.slow(every=3)
@pytest.mark.parametrize(
    ("callback", "variables", "rc", "restarts"),
    [
        (LEDGER, {}, 0, True),
        (LEDGER, {"belfry_hold": "restart"}, 0, False),
        (TRACE, {"belfry_hold": "restart"}, 2, False),
    ],
)
def test_a_playbook_that_cannot_be_read_ahead_keeps_its_hold(project, callback, variables, rc, restarts):
    with_a_filter(project, OUT_OF_TIME, vars=variables)
    run = project.run(callbacks=(callback,), inventory="h1,", faulty=True)
    assert "the play at site.yml:1" in run.output and "has stopped" not in run.output, run
    assert (run.rc, "RUNNING HANDLER [restart]" in run.output) == (rc, restarts), run


@pytest.mark.slow
def test_a_delivery_does_not_start_unread(project):
    with_a_filter(project, OUT_OF_TIME)
    run = project.command("deliver", "-i", "h1,", "-c", "local", "site.yml")
    assert run.rc and "No task has run" in " ".join(run.output.split()) and "TASK [" not in run.output, run


@pytest.mark.slow
def test_a_delivery_ends_when_the_command_is_killed(project):
    with_a_filter(project, "open('stalled', 'w'); time.sleep(600)")
    process = project.start_command("deliver", "-i", "h1,", "-c", "local", "site.yml")
    try:
        wait_for((project.path / "stalled").exists)
        process.kill()
        wait_for(lambda: not living(process.pid), seconds=20)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("make", [doubling, circular])
def test_an_endless_alias_in_the_playbook_itself(project, make):
    value = make()
    tasks = [{"command": "true", "notify": "restart"}, {"debug": {"msg": value}, "loop": value, "tags": "never"}]
    other = {"name": "other", "command": "echo {{ endless }}", "vars": {"own": value}}
    project.site(play(tasks, [handler("restart"), other], vars={"endless": value}))
    run = project.finish(capped(project.start(callbacks=(TRACE, LEDGER), inventory="h1,")))
    assert run.rc == 0 and "RUNNING HANDLER [restart]" in run.output, run
