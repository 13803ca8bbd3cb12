"""Findings about a run that has stopped: a task that keeps failing before its handler, and a flag left unread."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play

pytestmark = pytest.mark.slow(every=6)

OURS = "ansible_collections.belfry.handlers.plugins.plugin_utils"
WRITE = change("write", "restart", changed_when="first is defined")
FLUSH = {"meta": "flush_handlers"}
WAIT = {"name": "wait", "fail": {}, "when": "inventory_hostname != 'h3'"}
AGAIN = "warning[failed-before-handler]"


@pytest.mark.parametrize(
    ("second", "count"),
    [
        ([WRITE, mark("new"), WAIT], 1),
        ([WRITE, WAIT | {"name": "another"}], 0),
        ([change("write", "restart"), FLUSH, WAIT], 0),
        ([WRITE, WAIT | {"vars": {"belfry_ignore": "failed-before-handler"}}], 0),
    ],
    ids=["same", "another task", "it has run", "ignored"],
)
def test_the_second_failure_is_found_in_the_traces(project, second, count):
    project.site(play([WRITE, WAIT], [handler("restart")]))
    assert AGAIN not in project.run("-e", "first=1", trace_file=None).stderr
    project.site(play(second, [handler("restart")]))
    assert project.run(trace_file=None).stderr.count(AGAIN) == count


def test_it_makes_no_strategy_refuse(project):
    project.site(play([WRITE, WAIT], [handler("restart")]), play([mark("later")]))
    settings = {"strategy": LINEAR, "fail_on": "warning", "inventory": "h1,h3,", "trace_file": None}
    project.run("-e", "first=1", **settings)
    run = project.run(**settings)
    assert (AGAIN in run.stderr, "refused" in run.stderr, run.timeline("h3")) == (True, False, ["@later"])


@pytest.mark.parametrize(("ignore", "count"), [(None, 1), ("failed-before-handler", 0)])
def test_it_is_shown_with_the_ledger_alone(project, ignore, count):
    project.write(
        "callback_plugins/emits.py",
        f"""
        from ansible.plugins.callback import CallbackBase
        from {OURS}._app.session import current_session
        from {OURS}._model.events import FailedAgain

        class CallbackModule(CallbackBase):
            CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "emits"

            def v2_runner_on_failed(self, result, ignore_errors=False):
                feed = current_session().follower.followed
                feed.emit(FailedAgain("h1", feed.play.outline.tasks[-1], feed.play.table.handlers[0]))
        """,
    )
    project.site(play([WRITE, WAIT], [handler("restart")]))
    assert project.run(callbacks=(LEDGER,), ignore=ignore).stderr.count(AGAIN) == count


ASK = [change("write", "ask"), FLUSH]
FLAG = [{"name": "ask", "set_fact": {"wanted": True}}]
ACT = {"name": "act", "raw": "true", "when": "wanted | default(false)"}
FAIL = {"fail": {}, "when": "inventory_hostname == 'h1'"}
END = {"meta": "end_host"}
INCLUDE = {"include_tasks": "act.yml"}
UNREAD = "warning[lost-handler]: `ask` only set a fact, and the run stopped before `act` acted on it"
FLAG_CASES = {
    "fails first": ([play([*ASK, FAIL, ACT], FLAG)], 1),
    "the task fails": ([play([*ASK, ACT | {"raw": "false"}], FLAG)], 1),
    "ended": ([play([*ASK, END, INCLUDE], FLAG)], 1),
    "forced": ([play([ASK[0], FAIL, ACT], FLAG, force_handlers=True)], 1),
    "always": ([play([*ASK, {"block": [FAIL, ACT], "always": [mark("tidy")]}], FLAG)], 1),
    "in a later play": ([play([*ASK, FAIL], FLAG), play([ACT])], 1),
    "in a play that never begins": ([play([*ASK, {"fail": {}}], FLAG), play([ACT])], 1),
    "reached": ([play([*ASK, ACT, FAIL], FLAG), play([mark("more")])], 0),
    "skipped": ([play([*ASK, ACT | {"when": "not wanted"}, FAIL], FLAG)], 0),
    "before the flag": ([play([ASK[0], ACT, FLUSH, END], FLAG)], 0),
    "its include is skipped": ([play([*ASK, INCLUDE | {"when": False}, END], FLAG)], 0),
    "a later play reaches it": ([play([*ASK, END, INCLUDE], FLAG), play([INCLUDE])], 0),
    "for other hosts": ([play([*ASK, {"fail": {}}], FLAG, hosts="h1"), play([ACT], hosts="h2")], 0),
    "run once": ([play([*ASK, ACT | {"run_once": True}, END], FLAG)], 0),
    "rescued": ([play([*ASK, {"block": [FAIL], "rescue": [mark("saved")]}, ACT], FLAG)], 0),
}


@pytest.mark.parametrize(("plays", "count"), FLAG_CASES.values(), ids=FLAG_CASES)
def test_a_flag_that_nothing_acted_on(project, plays, count):
    project.write("act.yml", [ACT])
    project.site(*plays)
    run = project.run()
    assert (run.stderr.count(UNREAD), run.findings) == (count, [("lost-handler", "warning")] * count)
    assert run.events[-1]["event"] == "run_end"


@pytest.mark.parametrize(("callbacks", "strategy"), [((LEDGER,), None), ((), LINEAR), ((TRACE,), "free")])
def test_the_flag_is_told_whichever_plugin_is_on(project, callbacks, strategy):
    project.site(play([*ASK, FAIL, ACT], FLAG))
    run = project.run(callbacks=callbacks, strategy=strategy)
    assert (run.stderr.count(UNREAD), "by hand on h1;" in run.stderr) == (1, True)
