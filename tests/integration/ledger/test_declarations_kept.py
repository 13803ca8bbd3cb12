"""Roundabout ways past a hold, a batch size or a secret."""

import re

import pytest
from harness import LINEAR, change, handler, play
from service_machine import ALL_ON, Machine, guarded
from steps import edit, on
from test_hold import DELIVER, hold
from test_payloads import vaulted

pytestmark = pytest.mark.slow(every=6)


def test_a_standing_hold_follows_a_renamed_handler(sqlite):
    def site(*names, above=(), last="c"):
        handlers = [handler(body) | {"name": name} for body, name in zip(("a", last), names, strict=True)]
        tasks = [edit("write a", names[0]), edit("write c", [names[1]])]
        sqlite.project.site(play(tasks, [*above, *handlers]))

    site("a", "c")
    sqlite.first(*hold(["a", "c"]), inventory="h1,")
    site("new a", "c")
    run = sqlite.first(inventory="h1,")
    assert (run.rc, run.timeline()) == (0, []), run
    site("new a", "new c", above=[handler("other")], last="edited")
    run = sqlite.first(inventory="h1,")
    assert (run.rc, run.timeline(), run.stderr.count("a hold stands for")) == (2, [], 2), run


@pytest.mark.parametrize("edit_made", ["moved", "deaf", "namesake"])
def test_a_held_handler_stays_held_when_its_target_no_longer_names_it(project, sqlite, edit_made):
    def site(name, role="db", **more):
        for each in ("db", "new"):
            project.write(f"roles/{each}/handlers/main.yml", [handler("db", **more) | {"name": name}][: each == role])
        project.write("roles/web/handlers/main.yml", [handler("web", listen="topic") | {"name": "restart"}])
        roles = ["db", "new"] if edit_made == "moved" else ["web", "db"]
        project.site(play([edit("write", "topic" if more else name)], roles=roles))

    if edit_made == "deaf":
        site("bounce", listen="topic")
    else:
        site("restart")
    sqlite.first(*hold("topic" if edit_made == "deaf" else "restart"), inventory="h1,")
    site("bounce", role="new" if edit_made == "moved" else "db")
    run = sqlite.first(inventory="h1,")
    assert (run.rc, run.timeline()) == (2 if edit_made == "moved" else 0, []), run


def test_a_hold_on_an_inner_step_of_the_service_role_drains_nothing(project):
    machine = Machine(project)
    project.write("drain.yml", [{"command": "note drain"}])
    machine.site(play([edit("write", "restart a")], roles=[guarded("a", drain="drain.yml")]))
    run = machine.run(*hold(["a: restart"]), "-e", "first=1", **ALL_ON)
    assert machine.log() == [], run
    run = machine.run(*DELIVER, **ALL_ON)
    assert machine.log() == ["test a", "drain", "restart a"], run


def test_a_hold_on_the_service_role_covers_its_owed_steps_and_the_drain_for_a_stop(project):
    machine = Machine(project)
    project.write("drain.yml", [{"command": "note drain"}])
    project.write("host_vars/h2.yml", {"belfry_hold": "start a"})
    tasks = [edit("write", "restart a", when=on("h1")), edit("move", ["stop a", "start a"], when=on("h2"))]
    machine.site(play(tasks, roles=[guarded("a", drain="drain.yml")]))
    machine.set("h1.broken")
    machine.run("-e", "first=1", rc=2, inventory="h1,h2,", **ALL_ON)
    assert not {"drain", "stop a"} & {*machine.log("h2")}
    (machine.state / "h1.broken").unlink()
    for args in ((*hold("restart a"), "-e", "first=1"), ()):
        run = machine.run(*args, **ALL_ON)
        assert machine.log() == [] and re.search("HELD +restart a +h1 .*held by", run.recap), run
    run = machine.run(*DELIVER, **ALL_ON)
    assert machine.log() == ["test a", "drain", "restart a"], run


@pytest.mark.parametrize("task", [{"include_vars": "roles/r/vars/main.yml"}, {"include_role": {"name": "r"}}])
def test_a_size_in_a_file_of_variables_stops_the_run(project, task):
    project.write("roles/r/vars/main.yml", {"belfry_serial": 1})
    project.write("roles/r/tasks/main.yml", [change("write", "restart")])
    project.site(play([task, change("write too", "restart")], [handler("restart")]))
    run = project.run(strategy=LINEAR)
    assert (run.rc, run.timeline(), "does nothing as a fact" in " ".join(run.stderr.split())) == (2, [], True), run


def test_a_secret_is_followed_through_a_fact_of_any_play_host_or_name(sqlite):
    project = sqlite.project
    project.write("locked.yml", vaulted(project, "filed: hunter-filed\n"))
    project.write("group_vars/all.yml", vaulted(project, "shared: hunter-shared\n"))
    project.write("host_vars/h2.yml", vaulted(project, "own: hunter-own\n"))
    project.write("shown.yml", {"shown": "shop"})
    project.write("hidden.yml", {"hidden": "hunter-hidden"})
    tasks = [
        {"set_fact": {"named_{{ 'late' }}": "a-{{ shared }}"}},
        {"set_fact": {"cached": "b-{{ shared }}", "cacheable": True}},
        {"set_fact": {"unset": "x"}, "when": False},
        {"include_vars": "shown.yml"},
        {"include_vars": "hidden.yml", "no_log": True},
        {"debug": {"var": "shared | length"}, "register": "printed"},
        {"block": [{"raw": "false {{ shared }}"}], "rescue": [{"meta": "noop"}]},
    ]
    names = ["dsn", "hostvars.h2.theirs", "named_late", "ansible_facts.cached", "unset", "hidden", "shown", "site"]
    names += ["printed | string", "ansible_failed_task.args | string"]
    payloads = [*(f"{{{{ {name} }}}}" for name in names), {"clientSecret": "hunter-a"}, {"password_prod": "hunter-b"}]
    tasks += [change("write", "save", vars={"belfry_payload": each}) for each in payloads]
    first = {"dsn": "c-{{ filed }}", "site": "{{ title }}"}
    project.site(
        play([{"set_fact": first}], hosts="h1", vars_files=["locked.yml"], vars={"title": "blog"}),
        play([{"set_fact": {"theirs": "d-{{ own }}"}}], hosts="h2"),
        play(tasks, [handler("save")], hosts="h1", vars={"unset": "e-{{ shared }}"}),
    )
    run = sqlite.run("--vault-password-file", "vault-pass")
    assert not re.search(".{0,80}hunter", run.output + str(run.events))
    shown = {payload for each in run.of("notification") for payload in each.get("payloads", ())}
    assert (run.rc, shown) == (0, {"shop", "blog"}), run
