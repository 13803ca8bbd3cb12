"""Condition 2: only the very task that a host stopped at can pass for it. Each host has a story of its own."""

import pytest
from harness import handler, mark, play
from steps import FIRST, breakdown, edit, flush, inventory, on, timelines

BAD = "bad is defined"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always", "-e", "belfry_deliver_yes=true")


def story(host, tasks, **more):
    return play(tasks, [handler("restart")], hosts=host, name=host, **more)


def unreadable(project, name, tasks, **more):
    """Steps that include the tasks in a way that cannot be read ahead."""
    project.write(f"{name}.yml", tasks)
    probe = {"debug": {"msg": name}, "register": "found"}
    return [probe, {"include_tasks": "{{ found.msg }}.yml", **more}]


@pytest.mark.slow
def test_a_pass_for_another_item_or_use_of_a_role_does_not_count(project, sqlite):
    # The spare host never fails, since a play in which all hosts fail ends the run.
    at_b = ["site == 'b'", "inventory_hostname != 'spare'"]
    write = edit("write", "restart", changed_when=[*at_b, FIRST])
    test = mark("test", failed_when=[*at_b, BAD])
    project.write("roles/site/tasks/main.yml", [write, test, flush()])
    project.write("rescued.yml", [{"block": [write, test], "rescue": [{"fail": {}}]}, flush()])
    project.write("roles/site/handlers/main.yml", [handler("restart")])
    as_site = {"loop_control": {"loop_var": "site"}}
    each = {"include_role": {"name": "site"}, **as_site}
    a, b = ({"role": "site", "site": name} for name in "ab")
    project.site(
        play([{**each, "loop": ["a", "b", "c"]}], hosts="looped,spare", name="looped"),
        play(
            [{**each, "loop": "{{ ['a', 'b'] if bad is defined else ['a'] }}"}], hosts="shorter,spare", name="shorter"
        ),
        play(roles=[a, b], hosts="twice,spare", name="twice"),
        play(roles=[a], hosts="plays,spare", name="a"),
        play(roles=[b], hosts="plays,spare", name="b"),
        story("rescued", [{"include_tasks": "rescued.yml", "loop": ["a", "b"], **as_site}]),
    )
    hosts = ["looped", "shorter", "twice", "plays", "rescued"]
    sqlite.first("-e", "bad=1", inventory=inventory([*hosts, "spare"]))
    assert sqlite.owed() == {f"{host} restart" for host in hosts}
    still_bad = sqlite.run("-e", "bad=1", inventory=inventory([*hosts, "spare"]))
    assert timelines(still_bad, hosts) == {host: ["@test"] for host in hosts}
    assert timelines(sqlite.run(inventory=inventory([*hosts, "spare"])), hosts) == {
        "looped": ["@test", "@test", "restart", "@test"],
        **{host: ["@test", "@test", "restart"] for host in ("twice", "plays", "rescued")},
        "shorter": ["@test"],
    }
    # Only the end of that run has shown that the item is gone.
    assert sqlite.run(inventory="shorter,").timeline("shorter") == ["@test", "restart"]


@pytest.mark.slow
def test_a_task_that_cannot_be_read_ahead_is_not_taken_for_gone(project, sqlite):
    early = {"name": "early", "assert": {"that": "down is not defined"}}
    hidden = unreadable(project, "hidden", [mark("test", failed_when=BAD, tags="test")], vars={"belfry_needed": False})
    project.site(story("h1", [early, edit("write", "restart"), *hidden]))
    sqlite.first("-e", "bad=1", inventory="h1,")
    runs = [sqlite.run(*args, inventory="h1,") for args in (("--skip-tags", "test"), ("-e", "down=1"), DELIVER, ())]
    assert [run.timeline() for run in runs] == [[], [], [], ["@test", "restart"]]


def test_a_task_that_waits_for_a_change_by_a_detour_has_not_passed(project, sqlite):
    write, migrate = edit("write", "restart", register="written"), mark("migrate", failed_when=BAD)
    flag, if_changed = {"set_fact": {"is_new": True}}, {"when": "written is changed"}
    project.write("flag.yml", [flag])
    project.write("outer.yml", unreadable(project, "inner", [migrate]))
    flagged = {**migrate, "when": "is_new | default(false)"}
    fetch = mark("fetch", changed_when=FIRST, register="written")
    stories = {
        "nested": [write, {"include_tasks": "outer.yml", **if_changed}],
        "included": [write, {"include_tasks": "flag.yml", **if_changed}, flagged],
        "earlier": [edit("other", "restart"), flagged],
    }
    tasks = [{"block": each, "when": on(host)} for host, each in stories.items()]
    project.site(play([fetch, {**flag, **if_changed}], hosts="earlier"), story("all", tasks))
    hosts = {"inventory": inventory(stories)}
    sqlite.first("-e", "bad=1", **hosts)
    sqlite.run(**hosts)
    assert sqlite.owed() == {f"{host} restart" for host in stories}


def test_the_rerun_passes_a_stop_of_any_kind(project, sqlite):
    project.write("give_up.yml", [{"name": "give up", "fail": {}}])
    project.write("part.yml", [mark("part", changed_when=FIRST)])
    write, fails = edit("write", "restart"), mark("step", failed_when=FIRST)
    stories = {
        "rescue_include": [write, {"block": [fails], "rescue": [{"include_tasks": "give_up.yml"}]}],
        "rescue_hidden": [write, {"block": [fails], "rescue": unreadable(project, "hidden", [{"fail": {}}])}],
        "nested": [write, {"block": [{"block": [fails], "rescue": [{"fail": {}}]}], "rescue": [{"fail": {}}]}],
        "always": [{"block": [write, fails], "always": [mark("tidy", failed_when=FIRST)]}],
        "missing": [write, {"include_tasks": f"{{{{ 'nowhere' if {FIRST} else 'part' }}}}.yml"}],
        "applied": [{"include_tasks": {"file": "part.yml", "apply": {"notify": "restart"}}}, breakdown()],
        "undefined": [write, {"debug": {"msg": f"{{{{ nothing if {FIRST} else 1 }}}}"}}],
        "bad_when": [write, mark("odd", when=f"{FIRST} and nothing")],
        "ended": [write, {"meta": "end_host", "when": FIRST}],
        "loop": [write, mark("each", loop=[1, 2], failed_when=[FIRST, "item == 2"])],
    }
    tasks = [{"block": each, "when": on(host)} for host, each in stories.items()]
    project.site(story("all", [*tasks, flush(), mark("end")]))
    hosts = {"inventory": inventory(stories)}
    sqlite.first(**hosts)
    assert sqlite.owed() == {f"{host} restart" for host in stories}
    found = timelines(sqlite.run(**hosts), stories)
    assert {host: each[-2:] for host, each in found.items()} == {host: ["restart", "@end"] for host in stories}


def test_a_replay_that_lacks_a_flag_from_behind_the_stop_is_not_settled(project, sqlite):
    flag = {"set_fact": {"is_new": True}, "when": "written is changed"}
    tasks = [edit("write", "restart", register="written"), breakdown(), flag]
    project.site(play(tasks, [handler("restart", when="is_new | default(false)")]))
    sqlite.first(inventory="h1,")
    assert (sqlite.run(inventory="h1,").timeline(), sqlite.owed()) == ([], {"h1 restart"})


def test_a_failed_host_is_delivered_what_it_lost(project, sqlite):
    """The other host runs the `run_once` handler without it, and `both` reads the change of another notifier."""
    once = {"name": "once", "raw": "./tool", "run_once": True, "changed_when": False}
    project.write("tool", "#!/bin/sh\necho ran >> log\n").chmod(0o755)
    tasks = [edit("one", ["once", "both"], register="one"), edit("two", "other", register="two"), breakdown(on("h2"))]
    project.site(play(tasks, [once, handler("both", when="one is changed and two is changed"), handler("other")]))
    sqlite.first(inventory="h1,h2,")
    assert (sqlite.run(inventory="h1,h2,").timeline("h2"), sqlite.owed()) == (["both", "other"], set())
    assert (project.path / "log").read_text().split() == ["ran", "ran"]
