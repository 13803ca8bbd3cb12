"""A debt is delivered, or settled, only by the act that was lost."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import handler, play
from steps import FIRST, breakdown, edit, gate, on, reach

pytestmark = pytest.mark.slow(every=6)

ONE = {"inventory": "h1,"}


def acts_on(name, target, **more):
    return handler(name, debug={"msg": f"RAN {name} {target}"}, **more)


def role(project, name, tasks, handlers, file="main"):
    project.write(f"roles/{name}/tasks/main.yml", tasks)
    project.write(f"roles/{name}/handlers/{file}.yml", handlers)


def test_everyday_handlers_are_delivered_and_the_others_say_why_not(project, sqlite):
    project.write("inventory/hosts", 'h1 sites=\'["a", "b"]\'\n')
    project.write("more.yml", {"included": "web"})
    project.write("steps.yml", [acts_on("step", "{{ included }}")])
    handlers = [
        acts_on("default", "{{ nested.name }}"),
        acts_on("fact", "{{ late_fact }}"),
        acts_on("site", "{{ item }}", loop="{{ hostvars[inventory_hostname].sites }}"),
        {"name": "include", "include_tasks": "steps.yml"},
        acts_on("register", "{{ previous.msg }}"),
        handler("chain", changed_when=True, notify="register"),
        acts_on("lookup", "{{ lookup('pipe', 'echo x >> lookups; echo x') }}"),
        acts_on("unset", "{{ after_the_failure }}"),
        acts_on("always", "{{ previous.msg }}", vars={"belfry_replay": "always"}),
    ]
    tasks = [
        {"include_vars": "more.yml"},
        {"debug": {"msg": "{{ 'old' if first is defined else 'live' }}"}, "register": "previous"},
        *(edit(f"write {each['name']}", each["name"]) for each in handlers),
        {"set_fact": {"late_fact": "db"}},
        breakdown(),
        {"set_fact": {"after_the_failure": 1}},
    ]
    nested = {"name": "app", "other": "{{ first | default(0) }}"}
    project.site(play(tasks, handlers, vars={"nested": nested}))
    sqlite.first(inventory="inventory")
    run = sqlite.run(inventory="inventory", replay="all")
    assert run.timeline() == ["default app", "fact db", "site a", "site b", "step web", "always live"]
    assert sqlite.owed() == {"h1 register", "h1 chain", "h1 lookup", "h1 unset"}
    for why in ("`previous.msg` differs", "the `pipe` lookup", "`after_the_failure` was not yet set"):
        assert why in run.recap
    assert not (project.path / "lookups").exists()


def test_two_values_of_a_variable_never_share_a_debt(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown("lose")], [acts_on("restart", "{{ app }}")]))
    sqlite.first("-e", '{"app": "shop", "lose": true}', **ONE)
    idle = sqlite.run("-e", "app=billing", **ONE)
    assert (idle.timeline(), "`app` differs" in idle.recap) == ([], True)
    assert sqlite.first("-e", '{"app": "billing", "lose": false}', **ONE).timeline() == ["restart billing"]
    assert (sqlite.run("-e", "app=shop", **ONE).timeline(), sqlite.owed()) == (["restart shop"], set())


def test_a_value_is_found_wherever_it_reaches_the_handler(project, sqlite):
    project.write("templates/page.j2", "{{ app }}")
    handlers = [
        {"name": "environment", "shell": "printenv"},
        {"name": "template", "template": {"src": "page.j2", "dest": "page"}},
        acts_on("number", "{{ ports[80] }}"),
        acts_on("list", "{{ item }}", loop="{{ deploy.changed }}"),
        acts_on("resource", "{{ tls_secret }}"),
        acts_on("always", "{{ app }}", vars={"belfry_replay": "always"}),
    ]
    variables = {"ports": {80: "{{ app }}"}, "deploy": {"changed": ["{{ app }}"]}, "tls_secret": "{{ app }}"}
    tasks = [*(edit(f"write {each['name']}", each["name"]) for each in handlers), breakdown()]
    project.site(play(tasks, handlers[::-1], vars=variables, environment={"PROJECT": "{{ app }}"}))
    sqlite.first("-e", "app=a", **ONE)
    assert (sqlite.run("-e", "app=b", **ONE).of("replay", action="notified"), len(sqlite.owed())) == ([], 6)
    sqlite.run("-e", "app=a", **ONE)
    # `app` makes a secret there, and the two handlers that change things do not go without that one.
    assert sqlite.owed() == {"h1 resource", "h1 environment", "h1 template"}


def test_a_variable_is_compared_although_it_is_named_like_one_of_the_service_role(project, sqlite):
    always = acts_on("restart", "{{ __service_name }}", vars={"belfry_replay": "always"})
    project.site(play([edit("write", "restart"), breakdown()], [always]))
    sqlite.first("-e", "__service_name=a", **ONE)
    assert (sqlite.run("-e", "__service_name=b", **ONE).timeline(), sqlite.owed()) == ([], {"h1 restart"})


def test_a_handler_that_loads_variables_is_kept(project, sqlite):
    project.write("more.yml", {"inner": "a"})
    project.write("steps.yml", [{"include_vars": "more.yml"}, acts_on("inner", "{{ inner }}")])
    project.site(play([edit("write", "load"), breakdown()], [{"name": "load", "include_tasks": "steps.yml"}]))
    sqlite.first(**ONE)
    run = sqlite.run(**ONE)
    assert (run.timeline(), "it loads variables as it runs" in run.recap) == ([], True)


def test_a_later_play_does_not_settle_what_it_cannot_show_to_be_the_same(project, sqlite):
    role(
        project,
        "app",
        [edit("write {{ app }}", "restart", no_log=True)],
        [acts_on("restart", "{{ app }}", no_log=True)],
    )
    project.site(
        play([{"meta": "end_play"}], roles=["app"], vars={"app": "s3cret"}), play(roles=["app"], vars={"app": 2})
    )
    sqlite.first(**ONE)
    assert (sqlite.owed(), "s3cret" in str(sqlite.sql("SELECT * FROM belfry_debts"))) == ({"h1 restart"}, False)


def test_the_handler_for_another_system_is_not_owed(project, sqlite):
    handlers = [handler(name, listen="changed", when=f"system == '{name}'") for name in ("debian", "suse")]
    project.site(play([edit("write", "changed"), breakdown()], handlers, vars={"system": "debian"}))
    sqlite.first(**ONE)
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["debian"], set())


def test_a_replay_sees_the_change_of_its_own_notifier_and_no_other(project, sqlite):
    project.write("steps.yml", [handler("step", when="a.changed")])
    tasks = [edit("a", "changed", register="a"), edit("b", "changed", register="b", changed_when="1 == 2"), breakdown()]
    handlers = [
        handler("for a", listen="changed", when="a is changed"),
        handler("for b", listen="changed", when="b is changed"),
        {"name": "include", "listen": "changed", "include_tasks": "steps.yml"},
    ]
    project.site(play(tasks, handlers, post_tasks=[handler("afterwards", when="a is changed")]))
    sqlite.first(**ONE)
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["for a", "step"], set())


def test_one_item_does_not_settle_another(project, sqlite):
    write = edit("write", "restart", loop=["a", "b"], register="r", changed_when="item == changing")
    restart = acts_on("restart", "{{ item }}", loop="{{ r.results | selectattr('changed') | map(attribute='item') }}")
    project.site(play([write, breakdown()], [restart]))
    sqlite.first("-e", "changing=a", **ONE)
    assert (sqlite.run("-e", "changing=b", **ONE).timeline(), sqlite.owed()) == (["restart b"], {"h1 restart"})


def test_a_flag_that_a_handler_sets_is_set_again_for_the_replay(project, sqlite):
    flag = {"name": "flag", "set_fact": {"stale": True}, "listen": "changed"}
    rolling = {"loop": "{{ groups.all }}", "run_once": True, "when": "hostvars[item].stale | default(false)"}
    restart = acts_on("restart", "{{ item }}", listen="changed", failed_when=FIRST, **rolling)
    project.site(play([edit("write", "changed", when=on("h2"))], [flag, restart]))
    sqlite.first()
    assert (sqlite.run().timeline("h2"), sqlite.owed()) == (["restart h2"], set())


def test_a_replay_that_skips_a_step_for_a_new_reason_is_reported_and_not_repeated(project, sqlite):
    project.write("steps.yml", [handler("stop"), handler("start", when="'ready' is exists")])
    project.site(play([edit("write", "restart"), breakdown()], [{"name": "restart", "include_tasks": "steps.yml"}]))
    sqlite.first(**ONE)
    assert sqlite.run(**ONE).timeline() == ["stop"]
    third = sqlite.run(**ONE)
    assert (third.timeline(), 'skipped the step "start"' in third.recap) == ([], True)


def test_a_namesake_in_another_project_or_file_pays_nothing_but_a_moved_checkout_does(project, sqlite):
    def site(**more):
        return play([{"include_role": {"name": "app", **more}}, breakdown("lose")])

    role(project, "app", [edit("write", "restart")], [acts_on("restart", "{{ playbook_dir | length > 0 }}")])
    project.write("roles/app/handlers/other.yml", [acts_on("restart", "other")])
    project.site(site())
    project.write("other.yml", [site(handlers_from="other")])
    inventory = {"inventory": str(project.write("../hosts", "h1\n").resolve())}
    sqlite.first("-e", '{"lose": true}', **inventory)
    assert sqlite.first("-e", '{"lose": false}', playbook="other.yml", **inventory).timeline() == ["restart other"]
    shop, project.path = project.path, Path(shutil.copytree(project.path, project.scratch / "billing"))
    assert (sqlite.run(**inventory).timeline(), sqlite.owed()) == ([], {"h1 restart"})
    project.path = Path(shutil.move(shop, project.scratch / "moved"))
    assert (sqlite.run(**inventory).timeline(), sqlite.owed()) == (["restart True"], set())


def test_a_doubt_goes_to_the_pass_of_the_loop_that_was_in_flight(project, sqlite):
    write = gate("write", notify="restart {{ item }}", when=f"item == 'web' or not {FIRST}", changed_when="1 == 2")
    project.write("one.yml", [write])
    handlers = [handler("restart db"), acts_on("restart web", "{{ port }}")]
    project.site(play([{"include_tasks": "one.yml", "loop": ["db", "web"]}], handlers, vars={"port": 80}))
    process = sqlite.start("-e", "first=1", **ONE)
    reach(project, "write")
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert (sqlite.run(replay_in_doubt=True, **ONE).timeline(), sqlite.owed()) == (["restart web 80"], set())


def test_what_an_interrupted_step_of_a_handler_notifies_is_in_doubt(project, sqlite):
    project.write("steps.yml", [gate("render", notify="restart {{ app }}", changed_when=FIRST)])
    handlers = [{"name": "build", "include_tasks": "steps.yml"}, handler("restart shop")]
    project.write("hosts", "h1 app=shop\n")
    project.site(play([edit("write", "build")], handlers))
    process = sqlite.start("-e", "first=1", inventory="hosts")
    reach(project, "render")
    process.send_signal(signal.SIGKILL)
    process.wait()
    run = sqlite.run(inventory="hosts")
    assert (run.timeline(), sqlite.owed()) == ([], {"h1 build", "h1 restart {{ app }}?"})
    assert 'in doubt: "render" started' in run.stdout


def test_nothing_is_kept_of_secrets_and_no_lookup_in_vars_files_runs(project, sqlite):
    handlers = [
        acts_on("restart {{ hush }}", "{{ quiet }}", no_log=True, listen="changed"),
        {"name": "log in", "uri": {"url": "{{ where }}", "url_password": "{{ pw1 }}"}, "listen": "changed"},
    ]
    secrets = {"hush": "s3cret", "quiet": "s3cret", "pw1": "s3cret", "where": "s3cret"}
    project.write("empty.yml", {"a": 1})
    counting = ["{{ lookup('pipe', 'echo x >> lookups; echo empty.yml') }}"]
    second = play([edit("write", "plain"), breakdown()], [acts_on("plain", "{{ a }}")], hosts="h2", vars_files=counting)
    project.site(second, play([edit("write", "changed"), breakdown()], handlers, hosts="h1", vars=secrets))
    sqlite.first("--limit", "h1")
    stored = str(sqlite.sql("SELECT * FROM belfry_debts"))
    assert ("s3cret" in stored, {*re.findall(r'"([a-z0-9]+)": "secret"', stored)}) == (False, {"hush", "quiet", "pw1"})
    assert sqlite.owed() == {"h1 restart {{ hush }}", "h1 log in"}

    def lookups(**settings):
        (project.path / "lookups").write_text("")
        sqlite.first("--limit", "h2", **settings)
        return (project.path / "lookups").read_text()

    assert lookups() == lookups(callbacks=())


def test_scopes_are_never_merged_on_a_guess(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    project.write("hosts", "h1\n")
    (project.path / "link").symlink_to("hosts")
    sqlite.first(inventory="hosts")
    job = sqlite.run(inventory="hosts", env={"INVENTORY_ID": "7", "JOB_ID": "1"})
    assert (job.timeline(), "will vanish" in job.stderr) == ([], True)
    linked = sqlite.run(inventory="link")
    assert (linked.timeline(), "owes handlers to h1. They are left alone" in linked.recap) == ([], True)
    sqlite.tool("-e", "belfry_output=owed.json", inventory="link")
    listing = json.loads((project.path / "owed.json").read_text())
    assert (listing["owed"], [each["handler"] for each in listing["other_scopes"]]) == ([], ["restart"])
    named = sqlite.run("-e", f"belfry_scope={project.path / 'hosts'}", inventory="link")
    assert (named.timeline(), sqlite.owed()) == (["restart"], set())


def test_no_printed_command_runs_the_playbook_and_each_owed_line_has_its_id(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    for run in (sqlite.first("-e", "token=plum"), sqlite.tool()):
        assert not re.search(r"ansible-playbook .*site\.yml|plum", run.output)
    checked = sqlite.run("--check")
    assert re.search(r"would run +restart +h1, h2 +<- owed since", checked.recap)
    forget = {"import_playbook": "belfry.handlers.owed", "vars": {"belfry_forget": "all"}}
    project.write("both.yml", [forget, {"import_playbook": "site.yml"}])
    run = sqlite.run(playbook="both.yml")
    assert (run.timeline(), "still owed" in run.output, sqlite.owed()) == ([], False, set())


def test_the_controllers_environment_is_compared_like_a_variable(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [acts_on("restart", "{{ lookup('env', 'APP') }}")]))
    sqlite.first(env={"APP": "shop"}, **ONE)
    other = sqlite.run(env={"APP": "blog"}, **ONE)
    assert (other.timeline(), "`(env).APP` differs" in other.recap) == ([], True)
    assert (sqlite.run(env={"APP": "shop"}, **ONE).timeline(), sqlite.owed()) == (["restart shop"], set())
