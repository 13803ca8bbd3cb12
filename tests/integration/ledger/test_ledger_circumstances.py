"""A replay needs the circumstances of the lost handler, and stops one run at most."""

import pytest
from harness import LINEAR, handler, mark, play
from steps import FIRST, breakdown, edit, flush, gate, on, reach

pytestmark = pytest.mark.slow(every=8)

ONE = {"inventory": "h1,"}


def logs(name, **more):
    """A handler that only its effect tells of. It fails for as long as `<name>.broken` exists."""
    return {"name": name, "raw": f"test ! -e {name}.broken && echo {name} >> log", **more}


def log(project):
    path = project.path / "log"
    lines = path.read_text().split() if path.exists() else []
    path.write_text("")
    return lines


def test_a_handler_that_succeeded_is_not_run_again_on_a_guess(project, sqlite):
    handlers = [{"name": "clean", "raw": "echo test >> log"}, logs("restart")]
    project.site(play([edit("write", ["clean", "restart"])], handlers))
    broken = project.write("restart.broken", "")
    sqlite.first(**ONE)
    broken.unlink()
    run = sqlite.run(**ONE)
    assert (log(project), sqlite.owed()) == (["test"], {"h1 restart"})
    assert "`clean` ran before it was lost" in run.recap


@pytest.mark.parametrize("declared", [False, True], ids=["guessed", "sequence"])
def test_a_drain_that_may_have_lapsed(project, sqlite, declared):
    names, more = ["leave", "upgrade", "join"], {"vars": {"belfry_sequence": "app"}} if declared else {}
    project.site(play([edit("write", names)], [logs(name, **more) for name in names]))
    broken = project.write("upgrade.broken", "")
    sqlite.first(**ONE)
    if declared:
        assert [sqlite.run(**ONE).rc for _ in range(2)] == [2, 2]
        assert log(project) == ["leave"] * 3
    log(project)
    broken.unlink()
    run = sqlite.run(**ONE)
    assert (log(project), sqlite.owed()) == ((names, set()) if declared else ([], {"h1 upgrade", "h1 join"}))
    assert ("one `belfry_sequence` on both" in run.recap) != declared


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_replay_fails_one_run_and_is_then_tried_without_blocking(project, sqlite, strategy):
    project.write("steps.yml", [logs("check"), logs("reload")])
    handlers = [{"name": "include", "include_tasks": "steps.yml"}, logs("restart")]
    tasks = [edit("one", "include", when=on("h1")), edit("two", "restart", when=on("h2")), flush()]
    project.site(play([*tasks, {"raw": "rm -f *.broken"}, mark("end")], handlers, strategy=strategy))
    project.write("check.broken", ""), project.write("restart.broken", "")
    assert [sqlite.first().rc, sqlite.run().rc] == [2, 2]
    # Under `free` one host could mend the other's handler before it is tried.
    runs = [sqlite.run("--limit", "h1")]
    project.write("restart.broken", "")
    runs.append(sqlite.run("--limit", "h2"))
    assert ([run.rc for run in runs], log(project), sqlite.owed()) == ([2, 2], [], {"h1 include", "h2 restart"})
    assert (runs[0].outcomes()[0], "and then exits 2" in runs[0].recap) == (("include", "failed", None), True)
    sqlite.run()
    assert (sorted(log(project)), sqlite.owed()) == (["check", "reload", "restart"], set())


def test_a_guard_that_keeps_failing_holds_back_its_restart_and_nothing_else(project, sqlite):
    handlers = [logs("check", vars={"belfry_guards": "restart"}), logs("restart")]
    project.site(play([edit("write", "restart"), breakdown()], handlers, post_tasks=[mark("end")]))
    project.write("check.broken", "")
    runs = [sqlite.first(**ONE), sqlite.run(**ONE), sqlite.run(**ONE)]
    assert ([run.rc for run in runs], runs[-1].timeline(), log(project)) == ([2, 2, 2], ["@end"], [])
    assert "`check` failed ahead of it" in runs[-1].recap


def test_a_debt_waits_while_the_task_that_failed_is_skipped(project, sqlite):
    validate = mark("validate", when="fresh or force is defined", failed_when=FIRST)
    tasks = [edit("write", "restart", register="written"), validate]
    project.site(play(tasks, [handler("restart")], vars={"fresh": "{{ written is changed }}"}))
    sqlite.first(**ONE)
    waiting = sqlite.run(**ONE)
    assert (waiting.timeline(), 'stopped at "validate", which has not passed' in waiting.recap) == ([], True)
    assert (sqlite.run("-e", "force=1", **ONE).timeline(), sqlite.owed()) == (["@validate", "restart"], set())


def test_a_gate_that_was_ignored_or_cut_off_has_not_passed(project, sqlite):
    checked = mark("check", when=["written is changed", on("h1")], failed_when=True, ignore_errors=True, register="r")
    stop = {"meta": "end_host", "when": "r is failed"}
    migrate = gate("migrate", when="written is changed")
    project.site(play([edit("write", "restart", register="written"), checked, stop, migrate], [handler("restart")]))
    process = sqlite.start("-e", "first=1")
    reach(project, "migrate")
    process.kill()
    process.wait()
    run = sqlite.run()
    assert (run.of("outcome", status="ran"), run.recap.count("has not passed since")) == ([], 2)


def test_what_is_only_reported(project, sqlite):
    handlers = [
        logs("ignored", ignore_errors=True),
        {"name": "bounce", "raw": "echo reboot >> log"},
        {"name": "asked", "raw": "echo asked reboot >> log", "vars": {"belfry_replay": "Always"}},
        logs("mistyped", vars={"belfry_replay": False}),
        {"block": [logs("around")], "vars": {"belfry_replay": "always"}},
    ]
    tasks = [
        edit("one", "ignored"),
        flush(),
        edit("two", ["bounce", "mistyped", "around"]),
        edit("3", "asked"),
        breakdown(),
    ]
    project.site(play(tasks, handlers))
    broken = project.write("ignored.broken", "")
    sqlite.first(**ONE)
    broken.unlink()
    run = sqlite.run(**ONE)
    assert (log(project), len(sqlite.owed())) == (["asked", "reboot"], 4)
    assert run.stderr.count("is not understood, so its debt is kept") == 2


def test_a_task_that_fails_twice_before_its_handler_is_pointed_out(project, sqlite):
    project.site(play([edit("write", "restart"), {"name": "wait", "raw": "test -s log"}], [logs("restart")]))
    assert "failed-before-handler" not in sqlite.first(**ONE).output
    assert "failed-before-handler" in sqlite.run(**ONE).output
