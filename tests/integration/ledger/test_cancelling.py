"""`belfry_cancels`."""

import pytest
from harness import LINEAR, change, handler, play
from service_machine import ALL_ON, Machine, guarded
from steps import FIRST, breakdown, edit, flush, inventory, on, timelines

pytestmark = pytest.mark.slow(every=4)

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


def test_only_the_payloads_that_it_names_and_no_work_done_elsewhere(sqlite):
    write = change("write", "sites", changed_when=f"{FIRST} and item in changes[inventory_hostname]")
    begin = start(changed_when="item == 'blog' and (first is defined) == (inventory_hostname != 'owed')")
    names = {"belfry_payload": "{{ item }}"}
    steps = [
        write | {"vars": names},
        begin | {"vars": {"belfry_cancels": "sites", **names}, "when": "inventory_hostname != 'unnamed'"},
        begin | {"vars": {"belfry_cancels": "sites"}, "when": on("unnamed")},
    ]
    sqlite.project.write("site-steps.yml", steps)
    both = ["shop", "blog"]
    changes = {"both": both, "new": ["blog"], "unnamed": ["blog"], "owed": both}
    away = [start(changed_when=True, **how) for how in ({"delegate_to": "localhost"}, {"connection": "local"})]
    renamed = start(changed_when=True, vars={"belfry_cancels": "{{ target | default('restart') }}"})
    away += [{"set_fact": {"target": "tell"}}, renamed]
    tasks = [{"include_tasks": "site-steps.yml", "loop": both}, edit("write", "restart"), *away, breakdown(on("owed"))]
    sites = handler("sites", debug={"msg": "RAN {{ belfry_payloads | join(' ') }}"})
    sqlite.project.site(play(tasks, [sites, *HANDLERS], vars={"changes": changes}))
    sqlite.settings["inventory"] = inventory(changes)
    assert timelines(sqlite.first(), changes) == {
        "both": ["shop blog", "restart"],
        "new": ["restart"],
        "unnamed": ["blog", "restart"],
        "owed": [],
    }
    run = sqlite.run()
    assert (run.timeline("owed"), sqlite.owed()) == (["shop", "restart"], set()), run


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
