"""When our own code fails, or core is not as we expect, the run is never quietly wrong."""

import subprocess
import sys

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play

pytestmark = pytest.mark.slow(every=6)

OURS = "ansible_collections.belfry.handlers.plugins.plugin_utils"
BOTH = (TRACE, LEDGER)
STRATEGIES = pytest.mark.parametrize("strategy", [LINEAR, "belfry.handlers.free"])
LOSES_A_RESTART = play(
    [change("configure", "restart", changed_when="broken is defined"), {"fail": {}, "when": "broken is defined"}],
    [handler("restart")],
)


def tamper(project, code):
    """Run the code inside ansible-playbook, before the playbook is loaded."""
    project.write(
        "callback_plugins/tamper.py",
        "from ansible.plugins.callback import CallbackBase\n"
        "class CallbackModule(CallbackBase):\n"
        "    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, 'aggregate', 'tamper'\n" + code,
    )


def break_method(project, module, method, when="True", error="RuntimeError"):
    tamper(
        project,
        f"from {OURS}.{module} import {method.split('.')[0]}\n"
        f"def broken(*args, real={method}, **more):\n"
        f"    if {when}: raise {error}('injected')\n"
        "    return real(*args, **more)\n"
        f"{method} = broken\n",
    )


@pytest.mark.parametrize(
    ("module", "method", "error"),
    [
        ("_trace.recurrence", "Recurrence.hear", "PermissionError"),
        ("_trace.writer", "TraceWriter.__init__", "OSError"),
        ("_trace.writer", "TraceWriter.hear", "ValueError"),
        ("_output.recap", "Recap.hear", "KeyError"),
        ("_check.review", "Review.hear", "KeyError"),
    ],
)
def test_a_failing_listener_leaves_the_ledger_working(project, module, method, error):
    break_method(project, module, method, error=error)
    project.site(LOSES_A_RESTART)
    assert "has stopped" in project.run("-e", "broken=1", callbacks=BOTH, faulty=True).stderr
    run = project.run(callbacks=BOTH, faulty=True)
    assert (run.rc, run.timeline()) == (0, ["restart"])


@STRATEGIES
@pytest.mark.parametrize(
    ("module", "method", "when"),
    [
        ("_model.tracker", "Tracker.step_finished", "True"),
        ("_check.review", "Review.approach", "args[1].name == 'upgrade'"),
        ("_features.timing.early_flushes", "EarlyFlushes.notify_predicted", "True"),
        ("_ansible.steering.dry_runs", "DryRunner._variables", "True"),
    ],
)
def test_the_run_stops_before_a_task_whose_timing_cannot_be_kept(project, strategy, module, method, when):
    break_method(project, module, method, when)
    upgrade = mark("upgrade", changed_when=True, notify="stop", vars={"belfry_timing": "before"})
    project.site(play([mark("first"), upgrade, mark("last")], [handler("stop")]))
    run = project.run(strategy=strategy, inventory="h1,", faulty=True)
    assert (run.rc, run.timeline()) == (2, ["@first"])
    assert "nothing more starts" in " ".join(run.stderr.split())


@STRATEGIES
def test_handlers_never_run_against_their_declared_order(project, strategy):
    break_method(project, "_features.ordering.agenda", "Agenda.next")
    handlers = [handler("start", vars={"belfry_after": "migrate"}), handler("migrate")]
    project.site(play([change("t", ["start", "migrate"])], handlers, vars={"belfry_order": "sorted"}))
    run = project.run(strategy=strategy, callbacks=BOTH, faulty=True)
    assert (run.rc, run.timeline(), run.timeline("h2")) == (2, [], [])
    assert "2 handlers owed" in project.tool("owed", "-l", "h1").stdout


@STRATEGIES
def test_a_rollout_goes_no_further_and_no_later_play_starts(project, strategy):
    break_method(project, "_features.rolling.batches", "Rollout.admit", "args[0].hosts and args[0]._admitted")
    rolls = play([change("t", "restart")], [handler("restart", vars={"belfry_serial": 1})])
    project.site(rolls, play([mark("later")]))
    run = project.run(strategy=strategy, faulty=True)
    ran = run.timeline() + run.timeline("h2")
    assert (run.rc, ran in ([], ["restart"])) == (2, True)
    assert "Notified handlers have not run on h" in " ".join(run.stderr.split())


@STRATEGIES
def test_a_play_that_declares_nothing_goes_on_as_stock_but_the_run_fails(project, strategy):
    break_method(project, "_model.tracker", "Tracker.step_finished")
    project.site(play([change("t", "a"), mark("last")], [handler("a")]))
    run = project.run(strategy=strategy, faulty=True)
    assert (run.rc, run.timeline(), run.timeline("h2")) == (2, ["@last", "a"], ["@last", "a"])


@pytest.mark.parametrize(("policy", "rc", "timeline"), [("stop", 1, []), ("warn", 0, ["@only"])])
def test_any_failure_to_open_the_ledger_obeys_ledger_errors(project, policy, rc, timeline):
    break_method(project, "_ledger.sqlite", "SqliteStore.__init__", error="MemoryError")
    project.site(play([mark("only")]))
    run = project.run(callbacks=BOTH, ledger_errors=policy, faulty=True)
    assert (run.rc, run.timeline(), "MemoryError" in run.stderr) == (rc, timeline, True)


def test_a_ledger_that_breaks_in_mid_run_fails_the_run(project):
    break_method(project, "_replay.recorder", "Recorder.step_finished")
    project.site(play([change("t", "a")], [handler("a")]))
    run = project.run(callbacks=BOTH, faulty=True)
    assert (run.rc, run.timeline(), "the ledger has stopped" in run.stderr) == (2, ["a"], True)


@pytest.mark.parametrize("name", ["_execute_meta", "_queue_task", "search_handlers_by_notification"])
def test_a_missing_method_is_noticed_although_we_wrap_it(project, name):
    tamper(project, f"from ansible.plugins.strategy import StrategyBase\ndel StrategyBase.{name}\n")
    project.site(play([mark("only")]))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline(), f"StrategyBase.{name}" in run.stderr) == (2, [], True)


def test_a_core_that_cannot_be_followed_runs_as_stock_under_the_trace(project):
    tamper(project, "from ansible.playbook.handler import Handler\ndel Handler.remove_host\n")
    project.site(play([mark("only")]))
    run = project.run(faulty=True)
    assert (run.rc, run.timeline(), "Handler.remove_host" in run.stderr) == (0, ["@only"], True)


def test_a_command_that_check_mode_does_not_call_skipped_still_gets_its_before_handler(project):
    project.write(
        "action_plugins/command.py",
        """
        from ansible.plugins.action import ActionBase

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                return {"changed": not self._task.check_mode}
        """,
    )
    upgrade = {"command": "true", "notify": "stop", "vars": {"belfry_timing": "before"}}
    project.site(play([upgrade, mark("upgraded")], [handler("stop")]))
    assert project.run(strategy=LINEAR).timeline() == ["stop", "@upgraded"]


def test_a_run_that_declares_nothing_imports_no_code_for_it(project):
    tamper(project, "import atexit, sys\natexit.register(lambda: open('modules', 'w').write(' '.join(sys.modules)))\n")
    project.site(play([change("t", "a")], [handler("a")]))
    assert project.run(strategy=LINEAR, callbacks=BOTH).timeline() == ["a"]
    features = {name.partition("._features.")[2] for name in (project.path / "modules").read_text().split()}
    steering = {name for name in features if name.startswith(("ordering.", "rolling.", "timing."))}
    assert steering == {"ordering.declared", "rolling.declared"}


def under_runner(project, *args):
    words = [sys.executable, "-m", "ansible_runner", "run", project.scratch, "-p", "site.yml", *args]
    settings = {"ANSIBLE_CALLBACKS_ENABLED": ",".join(BOTH), "ANSIBLE_STRATEGY": LINEAR}
    (project.scratch / "inventory").write_text("h[1:2] ansible_connection=local\n")
    return subprocess.run(words, env=project.env | settings, capture_output=True, stdin=subprocess.DEVNULL).returncode


def logs(name, **more):
    return {"name": name, "raw": f"echo {{{{ inventory_hostname }}}}:{name} >> {{{{ playbook_dir }}}}/log", **more}


@pytest.mark.parametrize(("order", "declared"), [("notified", {}), ("sorted", {"belfry_after": "migrate"})])
def test_under_ansible_runner_every_batch_keeps_its_order(project, order, declared):
    handlers = [logs("start", vars=declared), logs("migrate")]
    project.site(play([change("t", ["migrate", "start"])], handlers, serial=1, vars={"belfry_order": order}))
    assert under_runner(project) == 0
    assert (project.path / "log").read_text().split() == ["h1:migrate", "h1:start", "h2:migrate", "h2:start"]


def test_under_ansible_runner_a_later_batch_owes_to_the_same_play(project):
    broken = "(playbook_dir ~ '/broken') is exists"
    tasks = [change("t", "restart", changed_when=broken), {"fail": {}, "when": [broken, "inventory_hostname == 'h2'"]}]
    project.site(play([mark("other play")]), play(tasks, [logs("restart")], serial=1))
    flag = project.write("broken", "")
    assert under_runner(project) == 2
    flag.unlink()
    assert under_runner(project, "--limit", "h2") == 0
    assert (project.path / "log").read_text().split() == ["h1:restart", "h2:restart"]
