"""Beside the other ways of running Ansible."""

import json
import re
import subprocess
import sys

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play, read_trace

pytestmark = pytest.mark.slow(every=4)

ALL_ON = {"ANSIBLE_CALLBACKS_ENABLED": f"{TRACE},{LEDGER}", "ANSIBLE_STRATEGY": LINEAR}


def command(project, *words, **settings):
    trace = project.scratch / "trace.jsonl"
    environment = project.env | ALL_ON | {"ANSIBLE_BELFRY_TRACE_FILE": str(trace), **settings}
    done = subprocess.run(
        words, cwd=project.path, env=environment, text=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0 and "belfry.handlers:" not in done.stderr, done.stdout + done.stderr
    return done.stdout, [(e["handler"], e["status"]) for e in read_trace(trace) if e["event"] == "outcome"]


def test_ad_hoc(project):
    for loads_callbacks in ("true", "false"):
        words = [project.bin / "ansible", "-i", "h1,", "-c", "local", "-m", "debug", "-a", "msg=hello", "all"]
        stdout, outcomes = command(project, *words, ANSIBLE_LOAD_CALLBACK_PLUGINS=loads_callbacks)
        assert ("hello" in stdout, "HANDLER RECAP" in stdout, outcomes) == (True, False, [])


def test_several_playbooks_are_several_runs(project):
    for name in ("a", "b"):
        project.write(f"{name}.yml", [play([change("t", name)], [handler(name)])])
    run = project.run("a.yml", playbook="b.yml", callbacks=(TRACE, LEDGER), strategy=LINEAR)
    assert (run.timeline(), [e["playbook"] for e in run.of("run")]) == (["a", "b"], ["a.yml", "b.yml"])
    assert run.stdout.count("HANDLER RECAP") == 2


def test_a_later_playbook_is_checked_with_no_callback_enabled(project):
    project.write("a.yml", [play([change("t", "a")], [handler("a")])])
    project.write("b.yml", [play([change("t", "typo")], [handler("b")])])
    run = project.run("a.yml", playbook="b.yml", callbacks=(), strategy=LINEAR)
    assert (run.rc, run.timeline(), run.stdout.count("TASK [")) == (2, ["a"], 1)


def test_minimal_stdout(project):
    project.site(play([change("t", "a")], [handler("a")]))
    run = project.run(callbacks=(TRACE, LEDGER), strategy=LINEAR, env={"ANSIBLE_STDOUT_CALLBACK": "minimal"})
    assert "ran  a  h1, h2" in run.stdout


@pytest.mark.parametrize("strategy", ["belfry.handlers.free", "belfry.handlers.host_pinned"])
def test_a_late_result_is_shown_under_its_own_task(project, strategy):
    wait = "{{ 'until test -e done; do sleep 0.05; done' if inventory_hostname == 'h1' else 'true' }}"
    project.site(play([{"name": "wait", "raw": wait}, mark("next"), {"name": "release", "raw": "touch done"}]))
    sections = re.split(r"^TASK \[(\w+)\]", project.run(strategy=strategy).stdout, flags=re.M)[1:]
    shown = [name for name, body in zip(sections[::2], sections[1::2], strict=True) if ": [h1]" in body]
    assert shown == ["wait", "next", "release"]


def test_ansible_pull(project):
    project.write("local.yml", [play([change("t", "a")], [handler("a")], hosts="localhost")])
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Add a playbook"]):
        subprocess.run(["git", *words], cwd=project.path, check=True)
    checkout = project.scratch / "checkout"
    stdout, outcomes = command(
        project, project.bin / "ansible-pull", "-U", project.path, "-d", checkout, "-i", "localhost,"
    )
    assert ("HANDLER RECAP" in stdout, outcomes) == (True, [("a", "ran")])


def test_ansible_runner(project):
    project.site(play([change("t", "a")], [handler("a")], hosts="localhost"))
    stdout, outcomes = command(
        project, sys.executable, "-m", "ansible_runner", "run", project.scratch, "-p", "site.yml", "-j"
    )
    events = [json.loads(line) for line in stdout.splitlines() if line.startswith("{")]
    assert outcomes == [("a", "ran")]
    assert any("HANDLER RECAP" in event["stdout"] for event in events)
