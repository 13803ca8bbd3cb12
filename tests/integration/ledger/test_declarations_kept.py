"""Roundabout ways past a hold, a batch size or a secret."""

import re

import pytest
from harness import LINEAR, change, handler, mark, play
from rolls import rolling_play, sequence, steps
from service_machine import ALL_ON, Machine, guarded
from steps import edit, gate, on, reach, release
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


def test_a_secret_is_followed_through_a_variable_that_has_been_replaced_and_into_its_handler(sqlite):
    project = sqlite.project
    project.write("group_vars/all.yml", vaulted(project, "filed: hunter-filed\nplain: hunter-plain\n"))
    project.write("first.yml", {"loaded": "a-{{ filed }}"})
    project.write("second.yml", {"loaded": "x"})
    project.write("each.yml", [{"name": "Reload {{ item }}", "raw": "false {{ item }}"}])
    project.write("all.j2", "{{ belfry_payloads }}")
    tasks = [
        {"include_vars": "first.yml"},
        {"set_fact": {"dsn": "{{ dsn | trim }}", "plain": "{{ plain | upper }}", "site": "{{ site }}"}},
        {"set_fact": {"copy": "{{ url }}", "kept": "{{ loaded }}"}},
        {"set_fact": {"url": "x"}},
        {"include_vars": "second.yml"},
    ]
    payloads = [f"{{{{ {name} }}}}" for name in ("dsn", "plain", "site", "copy", "kept")]
    payloads += [{key: "hunter"} for key in ("dbpass", "bindpw", "secret_value", "apitoken", "db.secret", "Pass Word")]
    tasks += [change("write", "save", vars={"belfry_payload": each}) for each in payloads]
    handlers = [
        {"name": "save", "debug": {"var": "belfry_payloads"}},
        {"name": "render", "listen": "save", "debug": {"msg": "{{ lookup('template', 'all.j2') }}"}},
        {"name": "each", "listen": "save", "include_tasks": "each.yml", "loop": "{{ belfry_payloads[:1] }}"},
    ]
    project.site(play(tasks, handlers, vars={"dsn": "b-{{ filed }}", "url": "c-{{ filed }}", "site": "shop"}))
    run = sqlite.run("--vault-password-file", "vault-pass", inventory="h1,")
    stored = str(sqlite.sql("SELECT * FROM belfry_debts")) + str(sqlite.sql("SELECT * FROM belfry_history"))
    assert not re.search(".{0,80}hunter", run.output + str(run.events) + stored, re.I)
    assert {payload for each in run.of("notification") for payload in each.get("payloads", ())} == {"shop"}, run


@pytest.mark.parametrize("where", ["play", "playbook", "name"])
def test_a_standing_hold_spares_the_same_text_for_another_service(project, sqlite, where):
    def plays_for(service):
        restart = {"name": "restart {{ service }}" if where == "name" else f"restart {service}", "listen": "changed"}
        restart["debug"] = {"msg": "RAN {{ service }}"}
        project.write("roles/app/handlers/main.yml", [restart] if where == "name" else [])
        return [play([], [] if where == "name" else [restart], name=service, roles=["app"], vars={"service": service})]

    project.write("roles/app/tasks/main.yml", [change("write", "changed")])
    project.write("db.yml", plays_for("db") + (plays_for("web") if where == "play" else []))
    project.write("web.yml", plays_for("web"))
    sqlite.run(*hold("restart db"), playbook="db.yml", inventory="h1,")
    run = sqlite.run(playbook="db.yml" if where == "play" else "web.yml", inventory="h1,")
    assert (run.rc, run.timeline(), sqlite.owed()) == (0, ["web"], {"h1 restart db"}), run


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_hold_that_an_earlier_handler_brings_about_is_kept(project, sqlite, strategy):
    project.write("host_vars/h2.yml", {"belfry_hold": "promote"})
    handlers = [
        {"name": "look", "set_fact": {"busy": True, "primary": "h2"}},
        handler("restart"),
        handler("promote", delegate_to="{{ primary }}"),
        handler("reload"),
    ]
    variables = {"busy": False, "primary": "h1", "belfry_hold": "{{ 'restart' if busy else [] }}"}
    project.site(play([edit("write", [each["name"] for each in handlers])], handlers, hosts="h1", vars=variables))
    run = sqlite.first(strategy=strategy)
    assert (run.rc, run.timeline(), sqlite.owed()) == (2, ["reload"], {"h1 restart", "h1 promote"}), run


def test_a_hold_that_is_given_during_a_rollout_lets_only_the_host_inside_finish(project, sqlite):
    site = rolling_play()
    site["handlers"].insert(2, gate("wait", listen="app", vars=site["handlers"][0]["vars"]))
    project.site(site)
    going = sqlite.start("-e", "first=1", strategy=LINEAR, scope="s")
    reach(project, "wait")
    settings = {"ANSIBLE_BELFRY_LEDGER": sqlite.location, "ANSIBLE_BELFRY_SCOPE": "s", "ANSIBLE_STRATEGY": LINEAR}
    given = project.command("hold", "site.yml", "restart", "-i", "h1,h2,", env=settings)
    release(project, "wait")
    run = sqlite.finish(going)
    assert (given.rc, run.rc, steps(run)) == (0, 2, ["h1 drain", "h1 restart", "h1 undrain"]), (given, run)
    assert {"h2 drain", "h2 restart"} < sqlite.owed()


def test_holds_of_each_inventory_and_file_add_up_and_cover_a_delegate_by_its_address(project, sqlite):
    project.write("a/hosts", "h1\nh2 ansible_host=127.0.0.9 belfry_hold=far\n")
    project.write("b/hosts", "h1\n")
    files = ["a/group_vars/all.yml", "b/group_vars/all.yml", "group_vars/all/a.yml", "group_vars/all/b.yml"]
    for name in files:
        project.write(name, {"belfry_hold": name})
    handlers = [*map(handler, files), handler("far", delegate_to="{{ hostvars.h2.ansible_host }}"), handler("free")]
    project.site(play([edit("write", [*files, "far", "free"])], handlers, hosts="h1"))
    run = sqlite.first("-i", "b", inventory="a")
    assert (run.rc, run.timeline()) == (0, ["free"]), run


@pytest.mark.parametrize("source", ["group", "role", "delegate"])
def test_without_the_ledger_a_hold_that_shows_late_stops_the_run(project, source):
    file = {"group": "group_vars/db.yml", "role": "roles/r/vars/main.yml", "delegate": "host_vars/h2.yml"}[source]
    project.write(file, {"belfry_hold": "restart"})
    project.write("roles/r/handlers/main.yml", [handler("restart", delegate_to="h2")])
    project.write("roles/r/tasks/main.yml", [change("write", "restart")])
    project.site(play([{"group_by": {"key": "db"}}, {"include_role": {"name": "r", "public": True}}], hosts="h1"))
    run = project.run()
    assert (run.rc, "changed: [h1] =>" in run.stdout, "without the ledger" in run.stderr) == (2, False, True), run


def test_work_on_one_item_cancels_no_change_that_has_no_payload(project, sqlite):
    start = mark("start", changed_when=True, vars={"belfry_cancels": "restart", "belfry_payload": "blog"})
    restart = handler("restart", loop="{{ belfry_payloads or ['every site'] }}")
    project.site(play([change("write", "restart"), start], [restart]))
    assert sqlite.run(inventory="h1,").timeline() == ["@start", "restart"]


def test_a_host_that_ends_in_its_last_handler_goes_first_in_the_next_run(project, sqlite):
    project.write("check.yml", [{"meta": "end_host", "when": "healthy is undefined"}])
    handlers = sequence()[:2]
    handlers.append({"name": "check", "include_tasks": "check.yml", "listen": "app", "vars": handlers[0]["vars"]})
    project.site(play([edit("write", "app")], handlers))
    sqlite.settings["strategy"] = LINEAR
    for run in (sqlite.first(), sqlite.run()):
        assert (run.rc, steps(run)) == (2, ["h1 drain", "h1 restart"]), run
    run = sqlite.first("-e", "healthy=1")
    assert (run.rc, steps(run)) == (0, ["h1 drain", "h1 restart", "h2 drain", "h2 restart"]), run


def test_a_payload_that_would_reach_no_handler_stops_the_run(project, sqlite):
    block = {"block": [change("write", "restart")], "vars": {"belfry_payload": "shop"}}
    project.site(play([block], [handler("restart", loop="{{ belfry_payloads }}")]))
    run = sqlite.run(inventory="h1,")
    assert (run.rc, "TASK [" in run.stdout, "no handler would" in " ".join(run.stderr.split())) == (2, False, True), run
