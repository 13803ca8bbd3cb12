"""Each task of a delivered play is run, dropped or undecided."""

import re

import pytest
from harness import LINEAR, handler, play
from steps import edit, on

pytestmark = pytest.mark.slow(every=12)

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
HOLD = ("-e", "belfry_hold=all")
YES = ("-e", "belfry_deliver_yes=true")
NEEDED, NOT_NEEDED = {"vars": {"belfry_needed": True}}, {"vars": {"belfry_needed": False}}
FLUSH = {"meta": "flush_handlers"}
ISSUE = "{{ lookup('pipe', 'echo issued >> log; echo 1') }}"


def logs(name, **more):
    return {"name": name, "raw": f"echo {name}-{{{{ inventory_hostname }}}} >> log", **more}


def touches(name, path, state="touch", **more):
    return {"name": name, "file": {"path": f"{{{{ playbook_dir }}}}/{path}", "state": state}, **more}


def log(project):
    path = project.path / "log"
    lines = path.read_text().split() if path.exists() else []
    path.write_text("")
    return lines


def listed(output):
    """The names in a list of undecided tasks."""
    return re.findall(r"^  (\S.*?) +\S+\.yml:\d+$", output, re.MULTILINE)


def hold(project, sqlite, *args, **settings):
    run = sqlite.first(*HOLD, *args, **settings)
    assert run.rc == 0, run
    log(project)
    return run


def test_undecided_tasks_are_named_at_the_hold_and_keep_the_debts_until_yes(project, sqlite):
    tasks = [logs("odd"), touches("file", "f"), {"debug": {}}, edit("write", "restart"), logs("off", when=False)]
    tasks += [
        logs("opt", tags="never"),
        logs("slow", tags="slow"),
        {"block": [{"debug": {}}], "rescue": [logs("mend")]},
    ]
    gate = {"name": "gate", "wait_for": {"timeout": 0}}
    project.site(play(tasks, [logs("restart")], post_tasks=[gate]))
    assert listed(hold(project, sqlite, "--skip-tags", "slow").stderr) == ["gate", "odd"]
    deliver = (*DELIVER, "-e", "belfry_deliver_skip_tags=slow")
    assert listed(sqlite.run(*deliver, "--check").recap) == ["gate", "odd"]
    run = sqlite.run(*deliver)
    assert (run.rc, listed(run.recap), log(project)) == (2, ["gate", "odd"], [])
    assert "vars: {belfry_needed: true}" in run.recap
    run = sqlite.run(*deliver, *YES)
    assert (run.rc, {each.partition("-")[0] for each in log(project)}, sqlite.owed()) == (0, {"restart"}, set())


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_condition_is_evaluated_for_each_host_also_behind_the_flush(project, sqlite, strategy):
    project.write("roles/lb/defaults/main.yml", {"pooled": "h2"})
    project.write("roles/lb/tasks/main.yml", [logs("join", when="inventory_hostname == pooled")])
    tasks = [
        {"set_fact": {"me": "{{ inventory_hostname }}"}},
        logs("leave", when="me == 'h3'"),
        edit("write", "restart"),
    ]
    post = [{"include_role": {"name": "lb"}}, logs("none", loop=[]), logs("items", loop=[1], when="item | d(0) > 1")]
    project.site(play(tasks, [logs("restart")], post_tasks=post, strategy=strategy))
    hosts = {"inventory": "h1,h2,h3"}
    assert sorted(listed(hold(project, sqlite, **hosts).stderr)) == ["lb : join", "leave"]
    run = sqlite.run(*DELIVER, **hosts)
    assert (run.rc, log(project), sorted(listed(run.recap))) == (2, ["restart-h1"], ["lb : join", "leave"])


DOUBTFUL = {
    "a notifier's result": [logs("it", when="written is changed")],
    "a fact made of one": [{"set_fact": {"due": "{{ other is changed }}"}}, logs("it", when="due | bool")],
    "a fact that is yet to be set": [{"set_fact": {"late": True}}, logs("it", when="late | default(false)")],
    "a handler's result": [logs("it", when="restarted is defined")],
    "a lookup": [logs("it", when="lookup('pipe', 'echo looked >> log') == 'x'")],
    "an item": [logs("it", when="item | default(0) | int > 0", with_sequence="count=1")],
    "a file task": [touches("it", "f")],
    "an unread include": [{"name": "it", "include_tasks": "{{ file }}"}],
    "a guard's lookup": [{"name": "it", "assert": {"that": "token | int == 1"}}],
    "an include's lookup": [{"name": "it", "include_tasks": "empty.yml", "when": "token | int == 1"}],
}


@pytest.mark.parametrize("behind", DOUBTFUL)
def test_what_cannot_be_told_ahead_of_the_flush_is_undecided(project, sqlite, behind):
    project.write("empty.yml", [{"debug": {}}])
    other = {"raw": "true", "notify": "restart", "register": "other", "changed_when": False}
    tasks = [edit("write", "restart", register="written"), other, FLUSH, *DOUBTFUL[behind]]
    project.site(play(tasks, [logs("restart", register="restarted")], vars={"file": "empty.yml", "token": ISSUE}))
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, listed(run.recap), log(project)) == (2, ["it"], [])


def test_a_flush_in_an_unread_include_leaves_that_include_undecided(project, sqlite):
    project.write("app.yml", [edit("write", "restart"), FLUSH, logs("check")])
    project.site(play([{"name": "it", "include_tasks": "{{ file }}"}], [logs("restart")], vars={"file": "app.yml"}))
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, "it" in listed(run.recap), log(project)) == (2, True, [])


def test_an_include_that_holds_the_notifier_and_calls_a_lookup_is_named(project, sqlite):
    project.write("app.yml", [edit("write", "restart")])
    including = {"name": "it", "include_tasks": "app.yml", "when": "token | int == 1"}
    project.site(play([including], [logs("restart")], vars={"token": ISSUE}))
    assert listed(hold(project, sqlite, **ONE).stderr) == ["it"]
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, listed(run.recap), log(project)) == (2, ["it"], [])


def test_the_innermost_declaration_wins_and_a_wrong_one_is_never_dropped(project, sqlite):
    def site(last):
        project.write("roles/lb/tasks/main.yml", [logs("leave"), {"block": [logs("chat")], **NOT_NEEDED}])
        tasks = [{"set_fact": {"unit": "restart"}}, logs("build"), edit("write", "restart")]
        post = [{"block": [logs("join", vars={"belfry_needed": last})], **NOT_NEEDED}]
        restart = {"name": "restart", "raw": "echo {{ unit }} >> log"}
        project.site(play(tasks, [restart], roles=[{"role": "lb", **NEEDED}], post_tasks=post, **NOT_NEEDED))

    site("ture")
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, *YES, **ONE)
    assert (run.rc, log(project)) == (2, [])
    assert re.search(r'`belfry_needed` on or around "join" \S+ is not understood', run.recap)
    site("{{ 1 < 2 }}")
    assert (sqlite.run(*DELIVER, **ONE).rc, log(project)) == (0, ["leave-h1", "restart", "join-h1"])


def test_a_needed_task_sees_the_owed_change(project, sqlite):
    project.write("join.yml", [logs("join")])
    tasks = [edit("write", "restart", register="r"), logs("leave", when="r is changed", **NEEDED)]
    project.site(
        play(tasks, [logs("restart")], post_tasks=[{"include_tasks": "join.yml", "when": "r.changed", **NEEDED}])
    )
    assert listed(hold(project, sqlite, **ONE).stderr) == []
    assert (sqlite.run(*DELIVER, **ONE).rc, log(project)) == (0, ["leave-h1", "restart-h1", "join-h1"])


def test_a_file_that_a_needed_task_puts_back_is_not_dropped_unasked(project, sqlite):
    def site(**first):
        tasks = [touches("leave", "up", "absent", **first), touches("other", "upper"), edit("write", "restart")]
        restart = {"name": "restart", "raw": "test -e up || echo drained >> log"}
        project.site(play(tasks, [restart], post_tasks=[touches("join", "up", **NEEDED)]))

    site()
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, listed(run.recap)) == (2, ["leave"])
    site(**NEEDED)
    assert (sqlite.run(*DELIVER, **ONE).rc, log(project), (project.path / "up").exists()) == (0, ["drained"], True)


def test_a_file_task_is_judged_by_the_first_flush_that_is_delivered(project, sqlite):
    tasks = [edit("one", "a"), FLUSH, touches("between", "f"), edit("two", "b")]
    project.site(play(tasks, [logs("a"), logs("b")]))
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, listed(run.recap), log(project)) == (2, ["between"], [])
    assert (sqlite.run(*DELIVER, "-e", "belfry_deliver_only=b", **ONE).rc, log(project)) == (0, ["b-h1"])


@pytest.mark.parametrize("obstacle", ["undecided", "never", "variable", "failed task", "another play"])
def test_nothing_is_drained_for_debts_that_will_be_kept(project, sqlite, obstacle):
    restart = {"name": "restart", "raw": "echo restart-{{ unit | default('app') }} >> log"}
    restart |= {"vars": {"belfry_replay": "never"}} if obstacle == "never" else {}
    tasks = [edit("write", "restart")]
    tasks += [logs("check", when=on("h1"))] * (obstacle == "undecided")
    tasks += [{"name": "migrate", "raw": "false", **NOT_NEEDED}] * (obstacle == "failed task")
    leave, join = [logs("leave", **NEEDED)], [logs("join", **NEEDED)]
    if obstacle == "another play":
        project.site(play(leave), play([*tasks, logs("check")], [restart]), play(join))
    else:
        project.site(play(tasks, [restart], pre_tasks=leave, post_tasks=join))
    sqlite.first(*HOLD, *(["-e", "unit=shop"] if obstacle == "variable" else []), **ONE)
    log(project)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, log(project), len(sqlite.owed())) == (2, [], 1)
    assert "and did not run" not in run.recap


def test_a_lookup_with_an_effect_is_not_evaluated(project, sqlite):
    def site(message):
        tasks = [{"name": "issue", "set_fact": {"serial_number": "{{ source }}"}}, edit("write", "restart")]
        tasks += [{"set_fact": {"each": "{{ item }}"}, "with_lines": "echo listed >> log; echo 1"}]
        tasks += [{"set_fact": {"home": "{{ lookup('env', 'HOME') }}"}}]
        project.site(play(tasks, [handler("restart", debug={"msg": message})], vars={"source": ISSUE}))

    site("RAN {{ home | length > 0 }}")
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, run.timeline(), log(project)) == (0, ["True"], [])
    site("RAN {{ serial_number | default('none') }}")
    assert listed(hold(project, sqlite, **ONE).stderr) == ["issue"]
    run = sqlite.run(*DELIVER, *YES, **ONE)
    assert (run.rc, run.timeline(), log(project)) == (2, [], [])
    assert 'needs the result of "issue"' in run.recap


def test_the_plan_lists_all_that_runs(project, sqlite):
    tasks = [{"name": "sane", "assert": {"that": True}}, logs("leave", **NEEDED), edit("write", "first")]
    project.site(play(tasks, [logs("first", notify="second"), logs("second")]))
    hold(project, sqlite, **ONE)
    run = sqlite.run(*DELIVER, "--check", **ONE)
    assert (run.rc, log(project)) == (0, [])
    for row in ("would run +sane +h1 +a guard", "would run +leave +h1 +belfry_needed", "may run +second +h1"):
        assert re.search(row, run.recap)


def test_a_run_with_no_hold_does_not_import_the_feature(project, sqlite):
    project.site(play([edit("write", "restart")], [handler("restart")]))
    project.write(
        "callback_plugins/spy.py",
        "import atexit, sys\n"
        "from ansible.plugins.callback import CallbackBase\n"
        "atexit.register(lambda: open('modules', 'w').write(' '.join(sys.modules)))\n"
        "class CallbackModule(CallbackBase):\n"
        "    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, 'aggregate', 'spy'\n",
    )
    sqlite.first(**ONE)
    modules = (project.path / "modules").read_text()
    assert ("ledger_play" in modules, "_features.deliver" in modules) == (True, False)
    assert "_features.hold" not in modules
