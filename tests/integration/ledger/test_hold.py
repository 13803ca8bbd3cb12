"""`belfry_hold` keeps handlers back, and a mistake in it stops the run."""

import json
import re
import tempfile

import pytest
from harness import LEDGER, LINEAR, TRACE, change, handler, mark, play
from service_machine import Machine, guarded
from steps import breakdown, edit, flush, gate, on, reach, release, timelines

pytestmark = pytest.mark.slow(every=6)

ONE = {"inventory": "h1,"}
JOB = {"container": "podman", "LAUNCHED_BY_RUNNER": "1"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")


def hold(value):
    return "-e", json.dumps({"belfry_hold": value})


def held(ledger):
    return {host for (host,) in ledger.sql("SELECT host FROM belfry_debts WHERE state = 'held'")}


@pytest.mark.parametrize("strategy", ["linear", "free", LINEAR])
def test_a_hold_from_the_command_line_stands_until_a_delivery(project, sqlite, strategy):
    handlers = [
        handler("render", changed_when=True, notify="restart db"),
        handler("restart db"),
        handler("restart web"),
    ]
    project.site(play([edit("write", ["render", "restart web"])], handlers, strategy=strategy))
    run = sqlite.first("-e", 'belfry_hold="restart db"')
    assert (run.rc, run.timeline(), ("restart db", "held", None) in run.outcomes()) == (
        0,
        ["render", "restart web"],
        True,
    )
    assert re.search(r"HELD +restart db +h1, h2 +held by \S+ since .*from the command line", run.recap)
    assert (sqlite.run(max_age="0s", replay="all").timeline(), held(sqlite)) == ([], {"h1", "h2"})
    delivery = sqlite.run(*DELIVER, *hold("all"), "--limit", "h1", max_age="0s")
    assert (delivery.rc, delivery.timeline(), held(sqlite)) == (0, ["restart db"], {"h2"})
    colleague = sqlite.first()
    assert (colleague.rc, [colleague.timeline(host).count("restart db") for host in ("h1", "h2")]) == (0, [1, 0])
    assert re.search(r"HELD +restart db +h2 +held by \S+ since .*, from the command line", colleague.recap)
    assert "is held on" not in colleague.recap and "0 still owed" not in colleague.recap
    assert sqlite.sql("SELECT DISTINCT host, target FROM belfry_holds") == [("h2", "restart db")]


def test_an_inventory_holds_by_host_and_by_template_with_all_that_belongs_together(project, sqlite):
    window = "{{ [] if now().year < 2000 else ['upgrade', 'start', 'once', 'of another playbook'] }}"
    project.write("hosts.yml", {"all": {"hosts": {"h1": {"belfry_hold": window}, "h2": None}}})
    sequence = {"vars": {"belfry_sequence": "app"}}
    handlers = [handler("leave", **sequence), handler("upgrade", **sequence), handler("stop"), handler("start")]
    handlers += [handler("once", run_once=True), handler("other")]
    project.site(play([edit("write", [each["name"] for each in handlers])], handlers))
    run = sqlite.first(inventory="hosts.yml")
    assert timelines(run, ["h1", "h2"]) == {
        "h1": ["stop", "other"],
        "h2": ["leave", "upgrade", "stop", "start", "other"],
    }


def test_a_hold_covers_a_replay_and_outlives_a_failure_and_a_kill(project, sqlite):
    tasks = [edit("write", "restart"), breakdown(on("h1", "h2")), gate("wait")]
    project.site(play(tasks, [handler("restart")]))
    hosts = {"inventory": "h1,h2,h3,"}
    sqlite.first("--limit", "h1", **hosts)
    assert sqlite.run(*hold("restart"), **hosts).timeline() == []
    process = sqlite.start("-e", "first=1", *hold("restart"), "--limit", "h2,h3", **hosts)
    reach(project, "wait")
    process.kill()
    process.wait()
    project.site(play([edit("write", "restart")], [handler("restart")]))
    assert (sqlite.first(**hosts).of("outcome", status="ran"), held(sqlite)) == ([], {"h1", "h2", "h3"})


def test_a_held_start_is_refused_ahead_of_its_stop_or_else_reported(project):
    machine, both = Machine(project), {"callbacks": (TRACE, LEDGER)}
    stop = {"name": "stop b", "command": "systemctl stop b", "notify": "bring b back"}
    tasks = [edit("write", ["stop a", "start a"]), stop]
    machine.site(play(tasks, [{"name": "bring b back", "command": "systemctl start b"}], roles=[guarded("a")]))
    run = machine.run("-e", "first=1", *hold(["start a", "bring b back"]), rc=2, **both)
    assert (run.rc, machine.log(), '"stop b"' in run.stderr) == (2, [], True), run
    stop["when"] = "first is defined"
    machine.site(play(tasks, [{"name": "bring b back", "command": "systemctl start b"}], roles=[guarded("a")]))
    run = machine.run("-e", "first=1", *hold(["start a", "bring b back"]), rc=2, **both)
    assert (run.rc, machine.log(), "A SERVICE IS DOWN" in run.stderr) == (2, ["stop b"], True), run
    machine.run(*DELIVER, "-e", "belfry_deliver_yes=true", **both)
    assert (sorted(machine.log()), machine.owed()) == (["start a", "start b", "stop a", "test a"], [])


def test_a_hold_that_cannot_be_kept_stops_the_run_before_any_change(project, sqlite):
    early = change("early", "snapshot", vars={"belfry_timing": "before"})
    project.site(play([mark("began"), early], [handler("snapshot"), handler("restart postgres")]))
    project.write("hosts", "[all]\nh1\n[all:vars]\nbelfry_hold=restart postgress\n")
    project.write("rubbish", "not a ledger " * 99)
    for words, args, settings in (
        ("""-e 'belfry_hold="restart postgres"'""", ("-e", "belfry_hold=restart postgres"), {}),
        ("names `db`, which is no handler", hold("db"), {}),
        ("did you mean `restart postgres`?", (), {"inventory": "hosts"}),
        ('must run before "early"', hold("all"), {"strategy": LINEAR}),
        ("cannot be recorded", hold("all"), {"ledger": "rubbish", "ledger_errors": "warn"}),
        ("add belfry.handlers.ledger", hold("restart postgres"), {"callbacks": (TRACE,)}),
        ("add belfry.handlers.ledger", hold("restart postgres"), {"callbacks": (), "strategy": LINEAR}),
        ("`belfry_holds` from -e", ("-e", "belfry_holds=all"), {}),
    ):
        run = sqlite.run(*args, **settings)
        assert (run.rc > 0, "TASK" in run.stdout, words in run.stderr) == (True, False, True), run


def test_a_hold_that_cannot_be_rendered_holds_everything(project, sqlite):
    project.site(play([edit("write", "restart")], [handler("restart")], vars={"belfry_hold": "{{ no_such_window }}"}))
    run = sqlite.first(**ONE)
    assert (run.rc, run.timeline(), held(sqlite), "no_such_window" in run.stderr) == (2, [], {"h1"}, True)


def test_a_hold_is_heard_wherever_it_can_be_and_refused_where_it_cannot(project, sqlite):
    project.write("more.yml", {"belfry_hold": "all"})
    project.write("systemctl", "#!/bin/sh\n").chmod(0o755)
    stop = play([{"raw": "./systemctl stop b"}])
    handlers = [handler("restart"), {"name": "start", "raw": "./systemctl start b"}]
    tasks = [edit("write", ["restart", "start"]), {"include_vars": "more.yml", "register": "loaded"}]
    project.site(stop, play(tasks, handlers))
    run = sqlite.first(inventory="h1,")
    assert (run.rc, sqlite.owed(), "IS DOWN" in run.stderr) == (2, {"h1 restart", "h1 start"}, True), run
    project.site(play([edit("write", "restart", vars={"belfry_hold": "restart"})], handlers))
    run = sqlite.first()
    assert (run.rc, "TASK" in run.stdout) == (2, False), run


def test_holds_add_up_and_only_those_from_the_command_line_stand(project, sqlite):
    names = ["e1", "e2", "play", "file", "group", "host", "fact1", "fact2", "by role", "free"]
    project.write("hosts", "h1 belfry_hold=host\n")
    project.write("group_vars/all.yml", {"belfry_hold": "group"})
    project.write("more.yml", {"belfry_hold": "file"})
    project.write("roles/r/handlers/main.yml", [handler("by role", vars={"mine": "by role"})])
    facts = [{"set_fact": {"belfry_hold": name}} for name in ("fact1", "fact2")]
    own = {"vars": {"belfry_hold": ["play", "{{ mine | default('') }}"]}, "vars_files": ["more.yml"], "roles": ["r"]}
    project.site(play([edit("write", names), *facts], [handler(name) for name in names if name != "by role"], **own))
    run = sqlite.first("-e", "belfry_hold=e1", *hold("e2"), *hold("none"), inventory="hosts")
    assert (run.rc, run.timeline()) == (0, ["free"]), run
    assert sorted(sqlite.sql("SELECT target FROM belfry_holds")) == [("e1",), ("e2",)]


def test_holds_in_the_lines_of_inventory_files_add_up(project, sqlite):
    names = ["line1", "line2", "yaml", "templated", "toml", "ini", "script", "free"]
    project.write("inventory/1", "[web]\nh1 belfry_hold=line1\n[db]\nh1 belfry_hold=line2\nh2 belfry_hold=free\n")
    of_web = {"hosts": {"h1": {"belfry_hold": "yaml"}}, "vars": {"belfry_hold": "{{ 'templ' ~ 'ated' }}"}}
    project.write("inventory/2.yml", {"web": of_web})
    project.write("inventory/2a.toml", """[web.vars]\nbelfry_hold = "{{ 'to' ~ 'ml' }}"\n""")
    project.write("inventory/3", "[web:vars]\nbelfry_hold=ini\n")
    listing = json.dumps({"web": {"vars": {"belfry_hold": "script"}}, "_meta": {"hostvars": {}}})
    project.write("inventory/4", f"#!/bin/sh\necho asked >> {project.path}/asked\necho '{listing}'\n").chmod(0o755)
    project.site(play([edit("write", names)], [handler(name) for name in names], hosts="h1"))
    run = sqlite.first(inventory="inventory")
    assert (run.rc, run.timeline(), (project.path / "asked").read_text()) == (0, ["free"], "asked\n"), run
    assert "WARNING" not in run.stderr.replace("DEPRECATION WARNING", "")


def test_the_lines_of_a_refreshed_inventory_are_read_again(project, sqlite):
    project.write("hosts", "h1 belfry_hold=a\n")
    project.write("later", "h1 belfry_hold=b\n[web]\nh1 belfry_hold=c\n")
    names = ["a", "b", "c"]
    handlers = [handler(name) for name in names]
    refresh = play([{"raw": "cp later hosts"}, {"meta": "refresh_inventory"}], handlers)
    project.site(refresh, play([edit("write", names)], handlers))
    assert sqlite.first(inventory="hosts").timeline() == ["a"]


def test_a_hold_binds_a_run_that_is_going_until_it_is_forgotten(project, ledger):
    project.site(play([edit("write", "restart"), gate("wait", when="slow is defined")], [handler("restart")]))
    assert (ledger.first("--check", *hold("restart"), **ONE).rc, ledger.run(*hold("all"), **ONE).rc) == (0, 0)
    assert ledger.sql("SELECT * FROM belfry_holds") == []
    going = ledger.start("-e", "first=1 slow=1", **ONE)
    reach(project, "wait")
    ledger.first(*hold("restart"), **ONE)
    release(project, "wait")
    assert (going.wait(), ledger.sql("SELECT state FROM belfry_debts")) == (0, [("held",), ("held",)])
    ledger.run("-e", "belfry_output=owed.json", playbook="belfry.handlers.owed", **ONE)
    (shown,) = json.loads((project.path / "owed.json").read_text())["holds"]
    assert (shown["host"], shown["target"], bool(shown["given_by"])) == ("h1", "restart", True)
    ledger.run("-e", "belfry_forget=all", playbook="belfry.handlers.owed", **ONE)
    assert ledger.sql("SELECT * FROM belfry_holds") == []


def test_a_hold_covers_what_is_delegated_to_its_host(project, sqlite):
    project.write("hosts", "h1\ndb1 belfry_hold=all\ndb2\n")
    project.write("steps.yml", [mark("step", delegate_to="{{ db }}")])
    kept = [
        handler("literal", delegate_to="db1"),
        handler("templated", delegate_to="{{ db }}"),
        handler("looped", delegate_to="{{ item }}", loop=["db2", "db1"]),
        handler("unknown", delegate_to="{{ lookup('pipe', 'echo db2') }}"),
        {"name": "included", "include_tasks": "steps.yml"},
    ]
    free = [handler("other", delegate_to="{{ item }}", loop=["db2"])]
    late = [{"name": "late", "include_tasks": "{{ file }}"}, handler("behind it")]
    tasks = [edit("write", [each["name"] for each in kept + free]), flush()]
    tasks.append(edit("again", ["late", "behind it"], when="late is defined"))
    project.site(play(tasks, kept + free + late, hosts="h1", vars={"db": "db1", "file": "steps.yml"}))
    run = sqlite.first(inventory="hosts", callbacks=(TRACE,))
    assert (run.rc, "TASK" in run.stdout, "without the ledger" in run.stderr) == (2, False, True), run
    run = sqlite.first(inventory="hosts")
    assert (run.rc, run.timeline(), sqlite.owed()) == (0, ["other"], {f"h1 {each['name']}" for each in kept}), run
    run = sqlite.first("-e", "late=1", inventory="hosts")
    assert (run.rc, run.timeline(), {"h1 late", "h1 behind it"} <= sqlite.owed()) == (2, ["other"], True), run


def test_what_an_unread_include_shows_too_late_keeps_the_handler_back(project, sqlite):
    project.write("plain.yml", [edit("write", "restart")])
    project.write("holding.yml", [edit("write", "restart", vars={"belfry_hold": "restart"})])
    project.site(play([{"include_tasks": "{{ inventory_hostname }}.yml"}], [handler("restart")]))
    for host, args, words in (("plain", hold("db"), "no include has loaded"), ("holding", (), "does not belong")):
        run = sqlite.first(*args, inventory=f"{host},")
        assert (run.rc, run.of("outcome", status="ran"), words in run.stderr) == (2, [], True), run
    assert held(sqlite) == {"plain", "holding"}


def test_a_handler_of_another_playbook_is_no_misspelling(project, sqlite):
    project.write("shards.yml", [play([], [handler("restart mongod")])])
    project.site(play([edit("write", "restart mongos")], [handler("restart mongos")]))
    run = sqlite.first(*hold("restart mongod"), **ONE)
    assert (run.rc, run.timeline()) == (0, ["restart mongos"]), run


def test_a_ledger_that_will_vanish_refuses_a_hold_and_promises_no_delivery(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        job = {"ledger": f"{memory}/ledger.db", "env": JOB, **ONE}
        run = sqlite.first(*hold("restart"), **job)
        assert (run.rc, "TASK" in run.stdout, "will vanish" in run.stderr) == (2, False, True), run
        run = sqlite.first(**job)
        assert ("will vanish" in run.recap, "to do" in run.recap) == (True, False), run
