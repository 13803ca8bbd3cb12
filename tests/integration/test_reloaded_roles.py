"""Each `include_role` copies the role's handlers. Under `free` it does so for each host, at any moment."""

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play

pytestmark = pytest.mark.slow(every=4)

FREE = "belfry.handlers.free"
FLUSH = {"meta": "flush_handlers"}


def until(host, marker, **more):
    """Holds the host up until the marker is there."""
    wait = f"until test -e {marker}; do sleep 0.05; done"
    return {"raw": wait, "when": f"inventory_hostname == '{host}'", "changed_when": False, **more}


def touch(host, marker):
    return {"raw": f"touch {marker}", "when": f"inventory_hostname == '{host}'", "changed_when": False}


def pause(**more):
    """A handler in which h1 waits for h2 to include the role."""
    return {"name": "pause", "raw": "touch paused; until test -e included; do sleep 0.05; done", **more}


def include_during_a_flush(project, tasks, handlers):
    project.write("roles/app/tasks/main.yml", [touch("h2", "included"), *tasks])
    project.write("roles/app/handlers/main.yml", handlers)
    project.site(play([until("h2", "paused"), {"include_role": {"name": "app"}}]))


def go(project, *args, strategy=FREE, **settings):
    return project.run(*args, strategy=strategy, callbacks=(TRACE, LEDGER), **settings)


@pytest.mark.parametrize("order", ["sorted", "notified"])
def test_a_chain_keeps_its_order_and_leaves_nothing_owed(project, order):
    handlers = [pause(notify="migrate"), handler("start", vars={"belfry_after": "migrate"}), handler("migrate")]
    include_during_a_flush(project, [change("write", ["pause", "start"])], handlers)
    run = go(project, order=order)
    assert run.timeline("h1") == run.timeline("h2") == ["migrate", "start"]
    assert "ledger:" not in run.recap


def test_a_chain_that_runs_immediately(project):
    tasks = [change("write", "pause", vars={"belfry_timing": "immediately"}), mark("use")]
    include_during_a_flush(project, tasks, [pause(notify="restart"), handler("restart")])
    run = go(project)
    assert run.timeline("h1") == run.timeline("h2") == ["restart", "@use"]


@pytest.mark.parametrize("order", ["defined", "sorted"])
def test_absorption(project, order):
    handlers = [pause(), handler("restart", vars={"belfry_absorbs": "reload"}), handler("reload")]
    include_during_a_flush(project, [change("write", ["pause", "restart", "reload"])], handlers)
    run = go(project, order=order)
    assert run.timeline("h1") == run.timeline("h2") == ["restart"]


@pytest.mark.parametrize("settings", [{"strategy": "free"}, {}, {"order": "sorted"}], ids=["stock", "ours", "sorted"])
def test_a_replay_runs_once_in_the_flush_that_it_was_due_in(project, settings):
    write = change("write", ["pause", "restart"], changed_when="first is defined")
    include_during_a_flush(project, [write, {"fail": {}, "when": "first is defined"}, FLUSH, mark("use")], [])
    project.write("roles/app/handlers/main.yml", [pause(), handler("restart")])
    (project.path / "paused").touch()
    go(project, "-e", "first=1", **settings)
    for marker in ("paused", "included"):
        (project.path / marker).unlink()
    run = go(project, **settings)
    assert run.timeline("h1") == run.timeline("h2") == ["restart", "@use"]
    assert "4 delivered from earlier runs, 0 still owed" in run.recap


def test_what_a_partial_flush_left_queued_runs_once(project):
    project.write("roles/app/tasks/main.yml", [change("write", ["first", "restart"])])
    project.write("roles/app/handlers/main.yml", [handler("first"), handler("restart")])
    include = {"include_role": {"name": "app"}}
    project.site(play([include, FLUSH | {"vars": {"belfry_only": "first"}}, dict(include)]))
    run = go(project, strategy=LINEAR)
    assert (run.timeline(), "ledger:" in run.recap) == (["first", "first", "restart"], False)


def test_a_broken_order_names_the_second_load(project):
    for role, declared in (("db", {}), ("app", {"belfry_after": "restart db"})):
        project.write(f"roles/{role}/tasks/main.yml", [change("write", f"restart {role}")])
        project.write(f"roles/{role}/handlers/main.yml", [handler(f"restart {role}", vars=declared)])
    project.site(play({"include_role": {"name": role}} for role in ("db", "app", "db")))
    assert "loading its role again has put `restart db` last" in go(project, strategy=LINEAR).stderr
