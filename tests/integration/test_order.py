"""`order`, `belfry_absorbs` and `belfry_only`."""

import re

import pytest
from harness import CASES, LINEAR, change, handler, mark, play

pytestmark = pytest.mark.slow(every=6)

STRATEGIES = [LINEAR, "belfry.handlers.free", "belfry.handlers.host_pinned"]
FLUSH = {"meta": "flush_handlers"}
ON_H1, ON_H2 = "inventory_hostname == 'h1'", "inventory_hostname == 'h2'"


def after(name, target, **more):
    return handler(name, vars={"belfry_after": target}, **more)


def chained(name, notify, **more):
    return handler(name, changed_when=True, notify=notify, **more)


def moves(run, host="h1"):
    return [(e["handler"], e["direction"], e["other"]["handler"], e["why"]) for e in run.of("reorder", host=host)]


def headings(run):
    return re.findall(r"^(?:TASK|RUNNING HANDLER) \[(.*)\]", run.stdout, re.M)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_sorted_moves_only_the_handler_that_declares(project, strategy):
    handlers = [after("start", "migrate"), handler("stop"), handler("migrate"), handler("tidy")]
    project.site(play([change("c", ["tidy", "start", "stop", "migrate"]), FLUSH, mark("next")], handlers))
    run = project.run(strategy=strategy, order="sorted")
    assert run.timeline("h1") == run.timeline("h2") == ["stop", "migrate", "start", "tidy", "@next"]
    assert moves(run) == [("start", "after", "migrate", "belfry_after")]
    assert "`start` runs after `migrate` (belfry_after)" in run.stdout


def test_sorted_keeps_lockstep_and_the_winning_duplicate(project):
    project.write("roles/web/handlers/main.yml", [{**handler("restart"), "debug": {"msg": "RAN loser"}}])
    project.write("roles/db/handlers/main.yml", [after("restart", "reload units")])
    tasks = [change("one", "restart"), change("two", "reload units", when=ON_H2), FLUSH, mark("next")]
    project.site(play(tasks, [handler("reload units")], roles=["web", "db"], vars={"belfry_order": "sorted"}))
    run = project.run(strategy=LINEAR)
    assert headings(run) == ["one", "two", "meta", "meta", "reload units", "db : restart", "next"]
    assert (run.timeline("h1"), moves(run)) == (["restart", "@next"], [])
    assert run.timeline("h2") == ["reload units", "restart", "@next"]


def test_sorted_mends_the_classic_stop_after_start(project):
    tool = project.write("bin/systemctl", '#!/bin/sh\necho "$1" >> "$(dirname "$0")/log"\n')
    tool.chmod(0o755)
    handlers = [{"name": name, "command": f"{tool} {name} app"} for name in ("start", "stop", "migrate")]
    project.site(play([change("c", ["stop", "migrate", "start"])], handlers))
    assert project.run(strategy=LINEAR, inventory="h1,").rc == 2
    run = project.run(strategy=LINEAR, inventory="h1,", order="sorted")
    assert (run.rc, (project.path / "bin/log").read_text().split()) == (0, ["stop", "migrate", "start"])
    assert moves(run) == [("start", "after", "migrate", "stop-after-start")]


@pytest.mark.parametrize(
    ("order", "defined", "notified", "ran", "warns"),
    [
        ("notified", "stop start", ["start", "stop start"], "stop start", False),
        ("notified", "daemon-reload restart", ["restart", "daemon-reload restart"], "daemon-reload restart", False),
        ("notified", "stop start", ["start", "stop"], "start stop", True),
        ("sorted", "start stop", ["start", "stop"], "start stop", True),
        ("sorted", "start status stop migrate", ["stop migrate start status"], "stop migrate start status", False),
    ],
    ids=str,
)
def test_the_service_rules_hold_in_any_order(project, order, defined, notified, ran, warns):
    project.write("systemctl", '#!/bin/sh\necho "$1" >> log\n').chmod(0o755)
    handlers = [{"name": name, "command": f"./systemctl {name} app"} for name in defined.split()]
    project.site(play([change("c", names.split()) for names in notified], handlers))
    run = project.run(strategy=LINEAR, inventory="h1,", order=order)
    assert (project.path / "log").read_text().split() == ran.split()
    assert run.findings == [("stop-after-start", "warning")] * warns


@pytest.mark.parametrize("order", ["sorted", "notified"])
@pytest.mark.parametrize(
    ("case", "timeline"),
    [
        ("chain-backward-last-flush", ["build", "restart app"]),
        ("chain-backward-deferred", ["build", "restart app", "@post"]),
        ("rescued-handler-failure-then-renotify", ["restart app", "@rescue", "restart app"]),
        ("rescue-flush-misses-earlier-handler", ["restart app", "restart app", "@rolled back"]),
        ("include-tasks-as-handler", ["one", "two"]),
    ],
)
def test_cases_that_stock_gets_wrong(project, order, case, timeline):
    project.copy(CASES / case)
    run = project.run(strategy=LINEAR, order=order)
    assert (run.rc, run.timeline("h1"), run.timeline("h2"), run.of("outcome", status="lost")) == (
        0,
        timeline,
        timeline,
        [],
    )


@pytest.mark.parametrize("order", ["sorted", "notified"])
def test_a_loop_of_notifications_ends_with_an_error(project, order):
    handlers = [chained("a", "b"), chained("b", "a"), handler("c")]
    project.site(play([change("t", ["a", "c"])], handlers, post_tasks=[mark("post")]), play([mark("later")]))
    run = project.run(strategy=LINEAR, order=order)
    assert (run.rc, sorted(run.timeline())) == (2, ["a", "b", "c"])
    assert "handlers notify each other in a loop: `a` -> `b` -> `a`" in run.stderr


def test_a_handler_waits_for_a_predecessor_that_a_chain_will_notify(project):
    project.site(play([change("t", ["a", "x"])], [after("a", "b"), chained("x", "b"), handler("b")]))
    assert project.run(strategy=LINEAR, order="sorted").timeline() == ["x", "b", "a"]


@pytest.mark.parametrize("strategy", STRATEGIES[:2])
def test_notified_is_a_queue_in_which_declarations_win(project, strategy):
    tasks = [change("t1", ["d", "c"]), change("t2", "{{ item }}", loop=["b", "d", "a"])]
    project.site(play(tasks, [handler("a"), handler("b"), after("c", "a"), handler("d")]))
    run = project.run(strategy=strategy, order="notified")
    assert run.timeline("h1") == run.timeline("h2") == ["d", "b", "a", "c"]
    assert ("d", "before", "a", "notified first") in moves(run)


def test_run_once_runs_once_where_hosts_disagree(project):
    tasks = [change("t1", ["a", "once"], when=ON_H1), change("t2", ["once", "a"], when=ON_H2), FLUSH, mark("next")]
    project.site(play(tasks, [handler("once", run_once=True), handler("a")]))
    run = project.run(strategy=LINEAR, order="notified")
    assert (run.timeline("h1"), run.timeline("h2")) == (["a", "once", "@next"], ["a", "@next"])
    assert [(e["host"], e["ran_on"]) for e in run.of("outcome", handler="once")] == [("h1", "h1"), ("h2", "h1")]


@pytest.mark.parametrize("args", [[], ["--check"]])
def test_sorted_with_serial_force_handlers_and_an_included_role(project, args):
    project.write("roles/app/handlers/main.yml", [after("restart", "prepare"), handler("prepare", delegate_to="h2")])
    project.write("roles/app/tasks/main.yml", [change("c", ["restart", "prepare"])])
    tasks = [{"include_role": {"name": "{{ 'app' }}"}}, {"fail": None, "when": ON_H2}]
    project.site(play(tasks, serial=1, force_handlers=True))
    run = project.run(*args, strategy=LINEAR, order="sorted")
    assert (run.rc, run.timeline("h1"), run.timeline("h2")) == (2, ["prepare", "restart"], ["prepare", "restart"])


@pytest.mark.parametrize("strategy", STRATEGIES[:2])
@pytest.mark.parametrize("body", [{"debug": {"msg": "RAN restart"}, "when": ON_H1}, {"include_tasks": "steps.yml"}])
def test_absorption_is_host_by_host_and_flush_by_flush(project, strategy, body):
    project.write("steps.yml", [handler("restart", when=ON_H1)])
    restart = {"name": "restart", **body, "vars": {"belfry_absorbs": "reload"}}
    tasks = [change("t1", ["reload", "restart"]), FLUSH, change("t2", "reload")]
    project.site(play(tasks, [restart, handler("reload")]))
    run = project.run(strategy=strategy)
    assert (run.timeline("h1"), run.timeline("h2")) == (["restart", "reload"], ["reload", "reload"])
    assert run.outcomes("h1") == [("restart", "ran", None), ("reload", "skipped", "absorbed"), ("reload", "ran", None)]


def test_nothing_is_absorbed_by_a_failure_or_after_the_restart_began(project):
    absorbs = {"belfry_absorbs": "reload"}
    broken = handler("restart", vars=absorbs, failed_when=True, ignore_errors=True)
    project.site(
        play([change("t", ["restart", "reload"])], [broken, handler("reload")], name="failed"),
        play([change("t", ["restart", "reload"])], [chained("restart", "reload", vars=absorbs), handler("reload")]),
    )
    assert project.run(strategy=LINEAR).timeline() == ["reload", "restart", "reload"]


@pytest.mark.parametrize("strategy", STRATEGIES[:2])
def test_only_flushes_its_targets_and_their_chains(project, strategy):
    only = {**FLUSH, "vars": {"belfry_only": "topic"}}
    handlers = [handler("a"), chained("b", "d", listen="topic"), handler("c"), handler("d")]
    project.site(play([change("t", ["a", "topic", "c"]), only, mark("between")], handlers))
    run = project.run(strategy=strategy)
    assert run.timeline("h1") == run.timeline("h2") == ["b", "d", "@between", "a", "c"]
    assert [(e["flush"]["kind"], len(e["handlers"])) for e in run.of("flush", host="h1")] == [
        ("explicit", 1),
        ("tasks", 2),
    ]


def test_a_pinned_strategy_is_pointed_out(project):
    project.site(
        play([change("t", "a", vars={"belfry_timing": "immediately"}), mark("m")], [handler("a")], strategy="linear")
    )
    run = project.run(strategy=LINEAR)
    assert (run.timeline(), run.findings) == (["@m", "a"], [("inert-declaration", "warning")])
