"""When a debt is delivered, and when it stays."""

import re

import pytest
from harness import LEDGER, LINEAR, handler, mark, play
from steps import FIRST, breakdown, edit, flush, inventory, on, timelines

pytestmark = pytest.mark.slow(every=8)

ONE = {"inventory": "h1,"}


@pytest.mark.parametrize("strategy", ["linear", "free", "host_pinned", LINEAR])
def test_the_ledger_alone_delivers_at_the_normal_flush(project, sqlite, strategy):
    project.site(
        play(
            [mark("before"), flush(), edit("write", ["b", "a"]), breakdown(on("h1")), flush(), mark("after")],
            [handler("a"), handler("b")],
        )
    )
    settings = {"callbacks": (LEDGER,), "strategy": strategy}
    assert re.search(r"OWED +a +h1 +host failed", sqlite.first(**settings).recap)
    second = sqlite.run(**settings)
    assert timelines(second, ["h1", "h2"]) == {"h1": ["@before", "a", "b", "@after"], "h2": ["@before", "@after"]}
    assert re.search(r'delivered +a +h1 +owed since "write" changed', second.recap)
    assert (second.events, sqlite.owed()) == ([], set())


def test_a_debt_stays_unless_its_task_comes_round_and_its_handler_succeeds(project, sqlite):
    hosts = ["changed_again", "task_skipped", "task_failed", "replay_skipped", "replay_failed", "fails_later"]
    later = "first is undefined"
    write = edit(
        "write",
        "restart",
        changed_when=f"{FIRST} or {on('changed_again')}",
        when=f"{FIRST} or not {on('task_skipped')}",
        failed_when=[later, on("task_failed")],
    )
    restart = handler("restart", when=f"not {on('replay_skipped')}", failed_when=on("replay_failed"))
    project.site(play([write, breakdown(), {"fail": {}, "when": on("fails_later")}], [restart]))
    sqlite.first(inventory=inventory(hosts))
    second = sqlite.run(inventory=inventory(hosts))
    assert [host for host in hosts for _ran in second.timeline(host)] == ["changed_again"]
    assert sqlite.owed() == {f"{host} restart" for host in hosts[1:] if host != "replay_skipped"}
    for story in (
        'task_failed +"write", which notifies it, did not succeed',
        'task_skipped +"write", which notifies it, did not succeed',
        "replay_failed +failed at .*; still owed since",
        "fails_later +not run, because host failed",
    ):
        assert re.search(story, second.recap)


def test_tags_another_playbook_and_a_rename_deliver_nothing_but_the_advice_does(project, sqlite):
    def site(name):
        return play([edit(name, "restart", tags="config"), breakdown(), mark("end")], [handler("restart")])

    project.site(site("write"))
    project.write("other.yml", [site("write")])
    sqlite.first(**ONE)
    runs = [sqlite.run("--skip-tags", "config", **ONE), sqlite.run(playbook="other.yml", **ONE)]
    project.site(site("renamed"))
    runs.append(sqlite.run(**ONE))
    for run in runs:
        assert run.timeline() == ["@end"]
        assert re.search(r"OWED +restart +h1 .*still owed since .*\[\w{8}\]", run.recap) and "forget" not in run.recap
    assert '"write" no longer notifies it' in runs[-1].recap
    assert "set ANSIBLE_BELFRY_REPLAY=all" in runs[-1].recap
    assert (sqlite.run(replay="all", **ONE).timeline(), sqlite.owed()) == (["@end", "restart"], set())


def test_start_at_task_delivers_at_the_next_flush(project, sqlite):
    project.write("included.yml", [edit("write included", "b")])
    tasks = [edit("write", "a"), {"include_tasks": "included.yml"}, breakdown(), mark("resume"), flush(), mark("end")]
    project.site(play(tasks, [handler("a"), handler("b")]))
    sqlite.first("--limit", "h1")
    second = sqlite.run("--start-at-task", "break down")
    assert timelines(second, ["h1", "h2"]) == {"h1": ["@resume", "a", "b", "@end"], "h2": ["@resume", "@end"]}
    assert sqlite.owed() == set()


def test_a_chain_belongs_to_the_task_that_began_it(project, sqlite):
    chain = [
        handler("a", changed_when=True, notify="b", failed_when=[FIRST, on("h1")]),
        handler("b", failed_when=FIRST),
    ]
    project.site(play([edit("write", "a")], chain))
    sqlite.first()
    assert sqlite.owed() == {"h1 a", "h2 b"}
    assert (timelines(sqlite.run(), ["h1", "h2"]), sqlite.owed()) == ({"h1": ["a", "b"], "h2": ["b"]}, set())


def test_an_include_handler_is_settled_by_its_last_step(project, sqlite):
    project.write("steps.yml", [handler("stop"), handler("start", failed_when=f"{FIRST} or {on('h2')}")])
    project.site(play([edit("write", "restart")], [{"name": "restart", "include_tasks": "steps.yml"}]))
    sqlite.first()
    assert (sqlite.run().timeline(), sqlite.owed()) == (["stop", "start"], {"h2 restart"})


@pytest.mark.parametrize("args", [(), ("--force-handlers",)], ids=["plain", "forced"])
def test_a_failed_test_still_guards_the_restart(project, sqlite, args):
    tasks = [edit("write", "restart"), flush(), edit("write more", "test")]
    handlers = [handler("test", failed_when=f"{FIRST} or {on('h1')}"), handler("restart")]
    project.site(play([tasks[0], tasks[2]], handlers))
    sqlite.first(*args)
    # The restart's task now comes round a flush before the test's does.
    project.site(play(tasks, handlers))
    second = sqlite.run(*args)
    assert timelines(second, ["h1", "h2"]) == {"h1": [], "h2": ["test", "restart"]}
    assert ("test", "failed", None) in second.outcomes("h1")
    assert sqlite.owed() == {"h1 test", "h1 restart"}


def test_a_test_that_passed_runs_again_before_the_replay(project, sqlite):
    project.write("nginx", "#!/bin/sh\ntest ! -e broken\n").chmod(0o755)
    handlers = [{"name": "test", "command": "./nginx -t"}, handler("restart", failed_when=FIRST)]
    project.site(play([edit("write", ["test", "restart"])], handlers))
    sqlite.first(**ONE)
    assert sqlite.owed() == {"h1 restart"}
    project.write("broken", "")
    second = sqlite.run("--force-handlers", **ONE)
    assert second.outcomes() == [("test", "failed", None)]
    assert "`test` failed ahead of it" in second.recap
    assert sqlite.owed() == {"h1 restart"}


def test_a_declared_guard_runs_first_or_the_replay_waits(project, sqlite):
    def guard(name, target, **more):
        return handler(name, failed_when=on("h2"), vars={"belfry_guards": target, **more})

    handlers = [
        *(guard("test a", "a"), handler("a")),
        *(handler("b"), guard("too late", "b")),
        *(guard("never replayed", "c", belfry_replay="never"), handler("c")),
    ]
    project.site(play([edit("write", ["a", "b", "c"]), breakdown()], handlers))
    sqlite.first()
    second = sqlite.run()
    assert timelines(second, ["h1", "h2"]) == {"h1": ["test a", "a"], "h2": []}
    assert sqlite.owed() == {"h1 b", "h1 c", "h2 a", "h2 b", "h2 c"}
    assert "its guard `too late` is defined after it" in second.recap
    assert "it needs `never replayed`, which is never replayed" in second.recap


def test_a_guard_that_is_sorted_first_need_not_be_defined_first(project, sqlite):
    handlers = [handler("restart"), handler("test", vars={"belfry_guards": "restart"})]
    project.site(play([edit("write", "restart"), breakdown()], handlers))
    sqlite.first(**ONE)
    assert sqlite.run(strategy=LINEAR, order="sorted", **ONE).timeline() == ["test", "restart"]


def test_a_guard_whose_failure_is_ignored_keeps_the_restart_owed(project, sqlite):
    test = handler("test", failed_when=FIRST, ignore_errors=True, register="tested", vars={"belfry_guards": "restart"})
    project.site(play([edit("write", ["test", "restart"])], [test, handler("restart", when="tested is success")]))
    assert sqlite.first(**ONE).timeline() == []
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["test", "restart"], set())


def test_run_once_and_delegated_handlers(project, sqlite):
    hosts = ["h1", "h2", "h3"]
    handlers = [handler("once", run_once=True), handler("delegated", delegate_to="localhost")]
    project.site(play([edit("write", ["once", "delegated"]), breakdown()], handlers))
    sqlite.first("--limit", "h2,h3", inventory=inventory(hosts))
    second = sqlite.run(inventory=inventory(hosts))
    assert timelines(second, hosts) == {"h1": [], "h2": ["once", "delegated"], "h3": ["delegated"]}
    assert sqlite.owed() == set()


def test_a_run_once_task_comes_round_for_every_host(project, sqlite):
    project.site(play([edit("write", "restart", run_once=True), breakdown()], [handler("restart")]))
    sqlite.first("--limit", "h2")
    assert (timelines(sqlite.run(), ["h1", "h2"]), sqlite.owed()) == ({"h1": [], "h2": ["restart"]}, set())


def test_each_serial_batch_delivers_its_own(project, sqlite):
    hosts = ["h1", "h2", "h3"]
    tasks = [edit("write", "restart"), {"meta": "end_host", "when": [FIRST, on("h1", "h3")]}, mark("end")]
    project.site(play(tasks, [handler("restart")], serial=1))
    sqlite.first(inventory=inventory(hosts))
    second = sqlite.run(inventory=inventory(hosts))
    assert timelines(second, hosts) == {"h1": ["@end", "restart"], "h2": ["@end"], "h3": ["@end", "restart"]}
    assert re.findall("RAN|MARK", second.stdout) == ["MARK", "RAN", "MARK", "MARK", "RAN"]


def test_replay_never_and_max_age_only_report(project, sqlite):
    handlers = [handler("restart"), handler("reboot", vars={"belfry_replay": "never"})]
    project.site(play([edit("write", ["restart", "reboot"]), breakdown()], handlers))
    sqlite.first(**ONE)
    never = sqlite.run(replay="never", **ONE)
    assert (never.timeline(), "`replay` is `never`" in never.recap) == ([], True)

    sqlite.sql("UPDATE belfry_debts SET recorded = recorded - 8 * 86400")
    old = sqlite.run(**ONE)
    assert (old.timeline(), "older than `max_age`" in old.recap) == ([], True)

    advised = sqlite.run(max_age="9D", **ONE)
    assert (advised.timeline(), sqlite.owed()) == (["restart"], {"h1 reboot"})
    assert "`belfry_replay` is `never`" in advised.recap
    assert "again with" not in advised.recap
    assert "run it anyway with" in advised.recap


def test_replay_all_waits_for_the_play_to_configure_the_service(project, sqlite):
    project.site(play([edit("write", "restart")], [handler("restart", failed_when=FIRST)]))
    sqlite.first()
    tasks = [mark("first"), flush(), edit("write again", "restart"), flush(), mark("end")]
    project.write("other.yml", [play(tasks, [handler("restart")], hosts="h1"), play([], [handler("restart")])])
    second = sqlite.run(playbook="other.yml", replay="all")
    assert timelines(second, ["h1", "h2"]) == {"h1": ["@first", "restart", "@end"], "h2": ["restart"]}
    assert "RAN" not in second.stdout.partition("TASK [write again]")[0]
