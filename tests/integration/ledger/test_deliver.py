"""A delivery runs what is owed, and no task that changes a host."""

import json
import re

import pytest
from harness import LINEAR, handler, mark, play
from steps import breakdown, edit, on, timelines

pytestmark = pytest.mark.slow(every=8)

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
HOLD = ("-e", "belfry_hold=all")
DROP = {"belfry_needed": False}


def logs(name, **more):
    return {"name": name, "raw": f"echo {name}-{{{{ inventory_hostname }}}} >> log", **more}


def log(project):
    path = project.path / "log"
    lines = path.read_text().split() if path.exists() else []
    path.write_text("")
    return lines


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_handlers_see_what_they_need_and_nothing_else_runs(project, sqlite, strategy):
    project.write("more.yml", {"port": 80})
    project.write(
        "roles/app/tasks/main.yml", [logs("install", register="out", vars=DROP), edit("write", "restart", register="r")]
    )
    shown = "RAN restart {{ name_of_app }} {{ port }} {{ fact }} {{ seen.stat.exists }}"
    project.write("roles/app/handlers/main.yml", [handler("restart", debug={"msg": shown}, when="r is changed")])
    adding = [{"add_host": {"name": "{{ item }}", "ansible_connection": "local"}, "loop": ["new1", "new2", "new3"]}]
    tasks = [
        logs("always", tags="always", vars=DROP),
        {"include_vars": "more.yml"},
        {"set_fact": {"fact": "x"}},
        {"stat": {"path": "more.yml"}, "register": "seen"},
        {"include_role": {"name": "app"}, "vars": {"name_of_app": "shop"}},
        {"block": [{"set_fact": {"derived": "{{ out.stdout }}"}}], "when": "out.rc == 0"},
    ]
    project.site(
        play(adding),
        play([{"group_by": {"key": "apps"}}], hosts="new*"),
        play(tasks, hosts="apps", serial=1, strategy=strategy),
    )
    sqlite.first(*HOLD, **ONE)
    sqlite.sql("DELETE FROM belfry_debts WHERE host = 'new2'")
    log(project)
    plan = sqlite.run(*DELIVER, "--check", **ONE)
    assert (plan.rc, bool(re.search("would run .*<- (held|owed) since", plan.recap)), len(sqlite.owed())) == (
        0,
        True,
        2,
    )
    run = sqlite.run(*DELIVER, **ONE)
    expected = ["restart shop 80 x True"]
    assert timelines(run, ["new1", "new2", "new3"]) == {"new1": expected, "new2": [], "new3": expected}
    assert (run.rc, log(project), sqlite.owed(), "[new2]" in run.stdout) == (0, [], set(), False)


def test_the_tasks_that_may_be_a_drain_are_named_and_run_once_they_are_needed(project, sqlite):
    def site(first, last):
        pre, post = [logs("leave", vars=first)], [logs("join", vars=last)]
        project.site(play([edit("write", "restart", when=on("h1"))], [logs("restart")], pre_tasks=pre, post_tasks=post))

    needed = {"belfry_needed": True}
    site({}, {})
    sqlite.first(*HOLD)
    log(project)
    run = sqlite.run(*DELIVER)
    assert (run.rc, log(project)) == (2, [])
    assert re.search(r"  leave .*  join .*belfry_needed", run.recap, re.DOTALL)
    site(needed, needed)
    assert (sqlite.run(*DELIVER).rc, log(project)) == (0, ["leave-h1", "restart-h1", "join-h1"])


def test_a_handler_or_a_guard_that_needs_a_dropped_result_is_kept(project, sqlite):
    def site(**probe):
        tasks = [{"name": "probe", "raw": "echo -n 7", "register": "found", **probe}, edit("write", "restart")]
        guard = [
            {"name": "ask", "raw": "true", "register": "role", **probe},
            {"meta": "end_host", "when": "role.rc > 0"},
        ]
        restart = handler("restart", debug={"msg": "RAN {{ found.stdout }}"})
        project.site(play(tasks, [restart], hosts="h1"), play([*guard, tasks[1]], [handler("restart")], hosts="h2"))

    site(vars=DROP)
    sqlite.first(*HOLD)
    run = sqlite.run(*DELIVER)
    assert (run.rc, run.of("outcome", status="ran")) == (2, [])
    assert re.search(r'h1 +it needs the result of "probe".*belfry_needed', run.recap, re.DOTALL)
    assert re.search(r'h2 .* needs the result of "ask"', run.recap)
    site(vars={"belfry_needed": True})
    assert timelines(sqlite.run(*DELIVER), ["h1", "h2"]) == {"h1": ["7"], "h2": ["restart"]}


def test_only_narrows_and_force_overrides_one_caution(project, ledger):
    handlers = [handler("a", listen="topic"), handler("b"), handler("never", vars={"belfry_replay": "never"})]
    project.site(play([edit("write", ["a", "b", "never"]), breakdown(), mark("task")], handlers))
    first = ledger.first(**ONE)
    only = ledger.run(*DELIVER, "-e", "belfry_deliver_only=topic", replay="never", **ONE)
    assert (only.rc, only.timeline()) == (0, ["a"])
    assert ledger.run(*DELIVER, "-e", "belfry_deliver_only=c", **ONE).rc == 1
    project.site(play([edit("renamed", ["a", "b", "never"])], handlers))
    rest = ledger.run(*DELIVER, **ONE)
    assert (rest.rc, rest.timeline()) == (2, ["b"])
    (never,) = re.findall(r"OWED +never .*\[(\w+)\]", first.recap)
    forced = ledger.run(*DELIVER, "-e", f"belfry_deliver_force={never}", **ONE)
    assert (forced.rc, forced.timeline(), ledger.owed()) == (0, ["never"], set())
    assert re.search("--force overrode .*`belfry_replay` is `never`", forced.recap)


def test_the_history_says_who_ran_what_for_which_change_and_is_pruned(project, ledger):
    project.site(play([edit("write", "restart")], [handler("restart")]))
    ledger.first(*HOLD, **ONE)
    ledger.run(*DELIVER, "-e", "awx_user_name=dana awx_job_id=12", **ONE)
    held, ran = (json.loads(entry) for (entry,) in ledger.sql("SELECT entry FROM belfry_history ORDER BY time"))
    assert (held["status"], ran["status"], ran["user"], ran["awx_job"]) == ("held", "ran", "dana", "12")
    assert (ran["duration"] > 0, ran["notifiers"][0]["task"], "owed_since" in ran["notifiers"][0]) == (
        True,
        "write",
        True,
    )
    ledger.sql("UPDATE belfry_history SET time = time - 91 * 86400")
    idle = ledger.run(*DELIVER, **ONE)
    assert (idle.rc, "TASK" in idle.stdout, ledger.sql("SELECT * FROM belfry_history")) == (0, False, [])


def test_a_drain_behind_a_template_and_a_test_that_was_never_reached_keep_the_debt(project, sqlite):
    project.write("out.yml", [{"name": "leave the pool", "raw": "true"}])
    hidden = play([edit("write", "restart")], [handler("restart")], pre_tasks=[{"include_tasks": "{{ out }}.yml"}])
    tasks = [edit("write", "reload"), breakdown(), {"name": "Validate the config", "raw": "true"}]
    project.site({**hidden, "vars": {"out": "out"}}, play(tasks, [handler("reload")]))
    sqlite.first("-e", "belfry_hold=restart", **ONE)
    run = sqlite.run(*DELIVER, **ONE)
    assert (run.rc, run.timeline()) == (2, []), run
    assert "leave the pool" in run.recap and "Validate the config" in run.recap
