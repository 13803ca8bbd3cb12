"""What core's results show beyond their status: a step that was cut off, a retried change, a hidden failure."""

import os
import signal

import pytest
from harness import TRACE, change, handler, interruptible, mark, play, wait_for

ONE_HOST = {"inventory": "h1,"}
DIES = "#!/bin/sh\n# WANT_JSON\nkill -9 $$\n"
REFUSES = """#!/bin/sh\n# WANT_JSON\necho '{"failed": true, "msg": "no such service"}'\n"""
# The `silent_ssh` fixture gives the program, which exits as a lost connection does and prints nothing.
UNREACHABLE = {"vars": {"ansible_connection": "ssh", "ansible_ssh_executable": "./ssh"}, "ignore_unreachable": True}
CUT_OFF = {
    "timeout": {"command": "sleep 5", "timeout": 1},
    "hidden timeout": {"command": "sleep 5", "timeout": 1, "no_log": True},
    "async": {"command": "sleep 9", "async": 1, "poll": 1},
    "signal": {"shell": "kill -9 $$"},
    "signal in an item": {"shell": "{{ item }}", "loop": ["exit 1", "kill -9 $$"]},
    "module": {"dies": {}},
    "connection": {"command": "true", **UNREACHABLE},
}
FAILED = {"exit code": {"shell": "exit 1"}, "in time": {"shell": "exit 1", "timeout": 60}}


@pytest.fixture(autouse=True)
def silent_ssh(project):
    project.write("ssh", "#!/bin/sh\nexit 255\n").chmod(0o755)


def outcomes(run):
    return {event["handler"]: event for event in run.of("outcome")}


def test_a_task_that_is_cut_off_leaves_a_doubt(project):
    project.write("library/dies.sh", DIES)
    ways = CUT_OFF | FAILED | {"run later": CUT_OFF["signal"]}
    tasks = [{"name": name, **task, "notify": name, "ignore_errors": True} for name, task in ways.items()]
    project.site(play([*tasks, change("again", "run later")], map(handler, ways)))
    run = project.run(**ONE_HOST)
    assert [(each["task"], each["handlers"][0]["handler"]) for each in run.of("doubt")] == [(n, n) for n in CUT_OFF]
    assert (run.recap.count("IN DOUBT"), run.recap.count("not notified")) == (len(CUT_OFF), len(FAILED))


def test_a_handler_that_is_cut_off_says_so(project):
    ways = {name: CUT_OFF[name] for name in ("signal", "signal in an item", "connection")} | FAILED
    ways["hidden signal"] = {**CUT_OFF["signal"], "failed_when": False}
    handlers = [{"name": name, **task, "ignore_errors": True} for name, task in ways.items()]
    project.site(play([change("write", list(ways))], handlers))
    found = outcomes(project.run(**ONE_HOST))
    assert {name: each.get("cut_off", False) for name, each in found.items()} == {n: n not in FAILED for n in ways}


def test_ctrl_c_cuts_off_only_the_running_handler(project):
    handlers = [{"name": "slow", "shell": "touch began; sleep 20"}, handler("next")]
    project.site(play([change("write", ["slow", "next"])], handlers))
    with interruptible():
        process = project.start(**ONE_HOST)
    wait_for((project.path / "began").exists)
    os.killpg(process.pid, signal.SIGINT)
    found = outcomes(project.finish(process))
    assert [(each["reason"], each.get("cut_off")) for each in found.values()] == [
        ("interrupted", True),
        ("interrupted", None),
    ]


def retried(name, **more):
    """Its first attempt prints `new` and fails, and its second passes."""
    script = (
        f"[ -e {name}{{{{ item | default('') }}}} ] || {{ touch {name}{{{{ item | default('') }}}}; echo new; false; }}"
    )
    until = {"register": "result", "until": "result is succeeded", "retries": 2, "delay": 0}
    return {"name": name, "shell": script, **until, "changed_when": "'new' in result.stdout", "notify": name, **more}


def test_the_change_of_a_retried_attempt_counts(project):
    tasks = [
        retried("once"),
        retried("loop", loop=[1], notify="{{ 'loop' }}"),
        retried("notifies", changed_when="result.rc < 2"),
        retried("later"),
        retried("polls", changed_when="'other' in result.stdout"),
        retried("unjudged", changed_when="result.rc != 0 and result.missing.key"),
        retried("hopeless", shell="false", changed_when=[], ignore_errors=True),
    ]
    project.site(play([*tasks, change("again", "later")], [handler(task["name"]) for task in tasks]))
    assert project.run(**ONE_HOST).outcomes() == [
        ("notifies", "ran", None),
        ("later", "ran", None),
        ("once", "lost", "retried"),
        ("loop", "lost", "retried"),
        ("polls", "not_notified", "unchanged"),
        ("unjudged", "not_notified", "unchanged"),
        ("hopeless", "not_notified", "task_failed"),
    ]


def test_a_real_change_is_lost_when_check_mode_skips_its_handler(project):
    tasks = [change("real", ["guarded", "forced", "empty"], check_mode=False), change("predicted", "unasked")]
    guard = {"when": "not ansible_check_mode"}
    handlers = [handler("guarded", **guard), handler("forced", check_mode=False, **guard), handler("empty", loop=[])]
    project.site(play(tasks, [*handlers, handler("unasked", **guard)]))
    assert project.run("--check", **ONE_HOST).outcomes() == [
        ("guarded", "lost", "check_mode"),
        ("forced", "lost", "check_mode"),
        ("empty", "skipped", "condition"),
        ("unasked", "skipped", "condition"),
    ]


def test_a_hidden_failure_is_a_failure(project):
    hidden = {"shell": "exit 1", "failed_when": False}
    steps = {
        "hidden step": hidden,
        "ignored step": {"shell": "exit 1", "ignore_errors": True},
        "judged step": {"shell": "exit 1", "ignore_errors": True, "register": "result"},
    }
    for name, step in steps.items():
        project.write(f"{name}.yml", [{"name": f"in {name}", **step}, mark("last")])
    project.write("library/fake_service.sh", REFUSES)
    ways = {
        "hidden": hidden,
        "in a list": {**hidden, "failed_when": ["true", "false"]},
        "item": {**hidden, "shell": "exit {{ item }}", "loop": [1, 0]},
        "service": {"service": {"name": "app", "state": "restarted", "use": "fake_service"}, "failed_when": False},
        **{name: {"include_tasks": f"{name}.yml"} for name in steps},
        "passes": {**hidden, "shell": "exit 0", "loop": [1]},
        "accepted": {**hidden, "register": "result", "failed_when": "result.rc > 1"},
        "probe": {**hidden, "register": "result", "changed_when": False},
    }
    project.site(play([change("write", list(ways))], [{"name": name, **task} for name, task in ways.items()]))
    run = project.run(**ONE_HOST)
    failed = {name: each["cause"] for name, each in outcomes(run).items() if each["status"] != "ran"}
    assert (run.rc, len(outcomes(run)), {each["kind"] for each in failed.values()}) == (0, len(ways), {"ignored"})
    tasks = ["hidden", "in a list", "item", "service", "in hidden step", "in ignored step"]
    assert [each["task"] for each in failed.values()] == tasks


PRINTS_ACTS = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.belfry.handlers.plugins.plugin_utils._app.session import current_session
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.dispatch import Guard
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import HostStopped, StepFinished

def hear(event):
    if isinstance(event, StepFinished):
        print("HEARD", event.step.title, *(f"{act.verb}:{act.unit.name}" for act in event.result.acts))
    elif isinstance(event, HostStopped):
        print("HEARD", event.cause.kind, event.cause.step.title)

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE = 2.0, "notification"

    def v2_playbook_on_start(self, playbook):
        current_session().follower.dispatcher.add(hear, Guard(print))
"""


def test_listeners_hear_what_a_task_did_to_services_and_where_the_host_stopped(project):
    project.write("callback_plugins/acts.py", PRINTS_ACTS)
    project.write("library/fake_service.sh", REFUSES.replace('"failed": true', '"changed": false'))
    stop = {"service": {"name": "{{ item | default('app') }}", "state": "{{ wanted }}", "use": "fake_service"}}
    tasks = {
        "plain": stop,
        "loop": {**stop, "loop": ["a", "b", "c"], "when": "item != 'b'"},
        "command": {"command": "systemctl {{ 'stop' }} app", "environment": {"PATH": "/none"}, "failed_when": False},
        "delegated": {**stop, "delegate_to": "localhost"},
        "simulated": {**stop, "check_mode": True},
        "leave": {"meta": "end_host"},
    }
    project.site(play([{"name": name, **task} for name, task in tasks.items()], vars={"wanted": "stopped"}))
    heard = [line[6:] for line in project.run(**ONE_HOST).stdout.splitlines() if line.startswith("HEARD")]
    assert heard == [
        "plain stop:app",
        "loop stop:a stop:c",
        "command stop:app",
        "delegated",
        "simulated",
        "ended leave",
    ]


REPORTER = """
import atexit
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NEEDS_ENABLED = 2.0, "notification", True

    def v2_playbook_on_stats(self, stats):
        atexit.register(print, "reported")
"""
MUST_FAIL = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.belfry.handlers.plugins.plugin_utils._app.session import Session

Session.must_fail = lambda self: True

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE = 2.0, "notification"
"""
CLEARED = [{"fail": {}, "when": "inventory_hostname == 'h1'"}, {"meta": "clear_host_errors"}]


@pytest.mark.slow(every=3)
@pytest.mark.parametrize(
    ("last", "code"),
    [([], 2), (CLEARED, 2), ([{"command": "true", **UNREACHABLE, "ignore_unreachable": False}], 4)],
    ids=["no failure", "a cleared failure", "a code of core's own"],
)
def test_the_exit_code_is_set_after_everything_else(project, last, code):
    project.write("callback_plugins/must_fail.py", MUST_FAIL)
    project.write("collections/ansible_collections/example/tools/plugins/callback/report.py", REPORTER)
    project.write("first.yml", [play([mark("first")])])
    project.site(play([mark("second"), *last]))
    run = project.run("first.yml", callbacks=(TRACE, "example.tools.report"))
    assert (run.rc, run.timeline(), run.stdout.count("reported")) == (code, ["@first", "@second"], 2)
