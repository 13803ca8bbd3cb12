"""`belfry_cancels`."""

import pytest
from harness import LINEAR, change, handler, play
from service_machine import ALL_ON, Machine, guarded
from steps import breakdown, edit, flush, on

pytestmark = pytest.mark.slow(every=2)

HANDLERS = [handler("restart", listen="app"), handler("tell", listen="app")]


def start(**more):
    return {"name": "start", "debug": {}, "changed_when": on("h1"), "vars": {"belfry_cancels": "restart"}, **more}


@pytest.mark.parametrize(
    "plugins", [{"strategy": "free"}, {"strategy": LINEAR, "order": "notified"}], ids=["free", "ours"]
)
def test_only_that_handler_on_that_host_until_it_is_notified_again(sqlite, plugins):
    tasks = [change("write", ["app", "restart"]), start(), flush(), change("again", "app"), start()]
    sqlite.project.site(play([*tasks, change("last", "restart")], HANDLERS))
    run = sqlite.run(**plugins)
    assert (run.timeline("h1")[0], sorted(run.timeline("h1")[1:])) == ("tell", ["restart", "tell"]), run
    assert (len(run.timeline("h2")), sqlite.owed()) == (4, set())
    assert run.outcomes("h1")[0] == ("restart", "skipped", "cancelled")
    assert 'cancelled by "start"' in run.recap


def test_a_strategy_is_enough_and_the_tasks_own_notify_counts(project):
    project.site(play([change("write", "restart"), start(), flush(), start(notify="restart")], HANDLERS))
    assert project.run(callbacks=(), strategy=LINEAR).timeline() == ["restart"]


def test_it_settles_an_earlier_debt(sqlite):
    sqlite.project.site(play([edit("write", "app"), breakdown(), start()], HANDLERS))
    sqlite.first()
    run = sqlite.run()
    assert (run.timeline("h1"), run.timeline("h2"), sqlite.owed()) == (["tell"], ["restart", "tell"], set()), run


def test_a_service_must_really_have_been_started(project):
    machine = Machine(project)
    machine.set("a.stopped")
    tasks = [
        change("write", ["restart a", "restart b"]),
        *(
            {
                "systemd": {"name": name, "state": "started"},
                "changed_when": True,
                "vars": {"belfry_cancels": f"restart {name}"},
            }
            for name in "ab"
        ),
    ]
    machine.site(play(tasks, roles=[guarded("a"), guarded("b")]))
    machine.run(**ALL_ON)
    assert machine.log() == ["start a", "test b", "restart b"]


def test_a_bare_command_cancels_nothing(sqlite):
    bare = {"raw": "true", "vars": {"belfry_cancels": "restart"}}
    sqlite.project.site(play([change("write", "restart"), bare], HANDLERS))
    run = sqlite.run()
    assert (run.timeline(), run.findings[0]) == (["restart"], ("bad-declaration", "error")), run
