"""`belfry_payload`."""

import json
import os
import re
import signal
import subprocess
import textwrap

import pytest
from harness import LINEAR, TRACE, handler, play, wait_for
from steps import FIRST, breakdown, flush, gate, on, reach

pytestmark = pytest.mark.slow(every=6)

FREE = "belfry.handlers.free"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
# The payloads of several hosts come in the order in which the hosts answer.
IN_TURN = ("--forks=1",)
RESTART = {"name": "restart", "debug": {"msg": "RAN {{ belfry_payloads | join(' ') or 'nothing' }}"}}


def sites(changed="item in changed | default('')", loop="abcd", **more):
    task = {"name": "write", "debug": {"msg": "x"}, "loop": list(loop), "changed_when": changed, "notify": "restart"}
    return {**task, "vars": {"belfry_payload": "{{ item }}"}, **more}


@pytest.mark.parametrize("plugins", [{"callbacks": (), "strategy": LINEAR}, {"strategy": "free"}], ids=["ours", "free"])
def test_a_handler_gets_the_changed_items_since_it_last_ran(sqlite, plugins):
    sqlite.project.write("steps.yml", [handler("step", debug={"msg": "RAN step {{ item }}"}, loop="{{ sites }}")])
    bare = {"debug": {}, "changed_when": True, "notify": "restart"}
    tasks = [sites("item in 'db'"), sites("item != 'd'", "cbd", notify=["restart", "each"]), flush(), bare]
    each = {"name": "each", "include_tasks": "steps.yml"}
    sqlite.project.site(play(tasks, [RESTART, each], vars={"sites": "{{ belfry_payloads }}"}))
    run = sqlite.run(**plugins)
    assert run.timeline("h1") == run.timeline("h2") == ["b d c", "step c", "step b", "nothing"], run


def test_run_once_gets_those_of_every_host_and_the_reports_show_them(sqlite):
    task = sites("item == 'a'", vars={"belfry_payload": "{{ item }}-{{ inventory_hostname }}"})
    sqlite.project.site(play([task], [RESTART | {"run_once": True}]))
    run = sqlite.run(*IN_TURN)
    assert (run.timeline("h1"), run.timeline("h2"), sqlite.owed()) == (["a-h1 a-h2"], [], set()), run
    assert [each["payloads"] for each in run.of("notification", host="h2")] == [["a-h2"]]
    assert '(payloads: "a-h1")' in run.recap


@pytest.mark.parametrize("strategy", [None, FREE])
def test_a_lost_payload_stays_data_and_is_merged_with_the_next_runs(sqlite, strategy):
    value = {"site": "{{ item }}", "text": "{{ '{{' }} 7*7 }} é", "ports": [1, None, True]}
    save = {"name": "restart", "copy": {"content": "{{ belfry_payloads | to_json }}", "dest": "got.json"}}
    sqlite.project.site(play([sites(vars={"belfry_payload": value}), breakdown()], [save]))
    sqlite.settings |= {"strategy": strategy, "inventory": "h1,"}
    sqlite.first("-e", "changed=c")
    sqlite.first("-e", "changed=bc")
    run = sqlite.run("-e", "changed=ab")
    got = json.loads((sqlite.project.path / "got.json").read_text())
    assert got == [{"site": site, "text": "{{ 7*7 }} é", "ports": [1, None, True]} for site in "cba"], run
    assert sqlite.owed() == set()


@pytest.mark.parametrize("strategy", [LINEAR, "free"])
def test_a_kill_after_the_change_loses_no_item(sqlite, strategy):
    sqlite.project.site(play([sites(), gate("wait")], [RESTART]))
    sqlite.settings |= {"strategy": strategy, "inventory": "h1,"}
    process = sqlite.start("-e", "first=1 changed=bd")
    reach(sqlite.project, "wait")
    os.killpg(process.pid, signal.SIGKILL)
    sqlite.finish(process)
    assert (sqlite.run().timeline(), sqlite.owed()) == (["b d"], set())


def test_a_loop_that_was_cut_off_names_its_suspects_and_acts_on_none(sqlite):
    wait = "touch b.reached; sleep 60"
    task = sites(raw=f"{{{{ '{wait}' if {FIRST} and item == 'b' else 'true' }}}}", loop="abc")
    del task["debug"]
    sqlite.project.site(play([task], [RESTART]))
    sqlite.settings["inventory"] = "h1,"
    process = sqlite.start("-e", "first=1 changed=ab")
    reach(sqlite.project, "b")
    wait_for(lambda: sqlite.owed() == {"h1 restart"})
    os.killpg(process.pid, signal.SIGKILL)
    sqlite.finish(process)
    run = sqlite.run("-e", "changed=c")
    assert (run.timeline(), 'may have changed "b"' in run.recap) == (["a c"], True), run
    (entry,) = json.loads(
        sqlite.project.command("owed", "-i", "h1,", "--format", "json", env=ledger_of(sqlite)).stdout
    )["owed"]
    assert (entry["payloads"], entry["state"]) == (["b"], "in_doubt")
    forced = sqlite.run(*DELIVER, "-e", f"belfry_deliver_force={entry['id']}")
    assert (forced.timeline(), sqlite.owed()) == (["b"], set()), forced


def ledger_of(sqlite):
    return {"ANSIBLE_BELFRY_LEDGER": sqlite.location}


def test_a_run_for_other_items_does_not_settle_a_debt(sqlite):
    tasks = [sites(tags="one"), sites("item == 'd'", name="other", tags="two"), breakdown() | {"tags": "always"}]
    sqlite.project.site(play(tasks, [RESTART]))
    sqlite.settings["inventory"] = "h1,"
    sqlite.first("-e", "changed=a")
    assert (sqlite.run("--tags", "two").timeline(), sqlite.owed()) == (["d"], {"h1 restart"})
    assert (sqlite.run("--tags", "one").timeline(), sqlite.owed()) == (["a"], set())


def test_held_payloads_gather_and_then_roll(sqlite):
    sqlite.project.site(
        play([sites(f"item in changed and (item == 'a' or {on('h2')})")], [RESTART | {"vars": {"belfry_serial": 1}}])
    )
    sqlite.settings["strategy"] = LINEAR
    sqlite.project.write("group_vars/all.yml", {"belfry_hold": "{{ 'all' if changed != 'c' else [] }}"})
    for changed in "ab":
        assert sqlite.run("-e", f"changed={changed}").timeline() == []
    run = sqlite.run("-e", "changed=c")
    assert (run.timeline("h1"), run.timeline("h2"), sqlite.owed()) == ([], ["a b c"], {"h1 restart"}), run
    assert (sqlite.run(*DELIVER).timeline("h1"), sqlite.owed()) == (["a"], set())


def test_a_secret_payload_is_handed_over_but_never_stored_or_printed(sqlite):
    task = sites("item == 'a' and changed is defined", no_log=True, vars={"belfry_payload": "{{ 'hunter' ~ 2 }}"})
    save = {"name": "restart", "raw": "echo {{ item }} >> got", "loop": "{{ belfry_payloads }}"}
    sqlite.project.site(play([task, breakdown(on("h2"))], [save]))
    runs = [sqlite.first("-v", "-e", "changed=1"), sqlite.run("-v")]
    assert (sqlite.project.path / "got").read_text().split() == ["hunter2"]
    assert "hunter2" not in str([(run.output, run.events) for run in runs]) + str(
        sqlite.sql("SELECT * FROM belfry_debts")
    )
    assert (sqlite.owed(), "so they were not stored" in runs[1].recap) == ({"h2 restart"}, True)


def vaulted(project, text):
    project.write("vault-pass", "example")
    command = [project.bin / "ansible-vault", "encrypt", "--vault-password-file", "vault-pass", "--output", "-"]
    done = subprocess.run(command, input=text, text=True, capture_output=True, cwd=project.path, env=project.env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_what_is_made_from_a_secret_is_secret_and_what_stands_beside_it_is_not(sqlite):
    project = sqlite.project
    locked = vaulted(project, "filed: hunter-filed\nnumber: 7351937\n")
    project.write("group_vars/all.yml", locked)
    project.write("later.yml", vaulted(project, "later: hunter-later\n"))
    project.write("host_vars/h1.yml", "inline: !vault |\n" + textwrap.indent(vaulted(project, "hunter-inline"), "  "))

    def hands(payload, **more):
        task = {"debug": {"msg": "x"}, "changed_when": True, "notify": ["relay", "failing"]}
        return task | {"vars": {"belfry_payload": payload}, **more}

    quiet = {"loop_control": {"label": "x"}}
    project.write("one.yml", [hands("{{ item.word }}"), hands("of {{ item.name }}")])
    accounts = [{"name": "shop", "word": "a-{{ filed }}"}, {"name": "blog", "word": "b-{{ inline }}"}]
    secret = ["{{ filed }}", "{{ number }}", {"a": ["{{ inline }}"]}, "{{ dsn | upper }}", "{{ later }}!", "{{ fact }}"]
    secret += [{"db": {"password": "hunter-key"}}, "{{ api_token }}", "{{ hidden.stdout }}", "{{ hostvars.h1.filed }}."]
    tasks = [
        {"include_vars": "later.yml"},
        {"set_fact": {"fact": "f-{{ inline }}"}},
        {"raw": "echo hunter-registered", "register": "hidden", "no_log": True},
        *map(hands, secret),
        hands("{{ item.word }}.", loop="{{ accounts }}", **quiet),
        hands("{{ item.name }}", loop="{{ accounts | reverse | list }}", **quiet),
        hands("{{ accounts[0].name }}.conf"),
        {"include_tasks": "one.yml", "loop": "{{ accounts }}", **quiet},
        hands("{{ dsn | from_json }}{{ {}[dsn] }}", ignore_errors=True),
    ]
    relay = hands("r-{{ item }}", name="relay", notify="save", loop="{{ belfry_payloads }}")
    save = {"name": "save", "raw": "echo {{ belfry_payloads | length }} > got"}
    failing = {"name": "failing", "raw": "false {{ belfry_payloads | to_json | quote }}"}
    variables = {"accounts": accounts, "dsn": "db://u:{{ filed }}@x", "api_token": "hunter-named"}
    project.site(play(tasks, [relay, save, failing], vars=variables))
    run = sqlite.run("--vault-password-file", "vault-pass", inventory="h1,")
    stored = str(sqlite.sql("SELECT * FROM belfry_debts")) + str(sqlite.sql("SELECT * FROM belfry_history"))
    assert not re.search(".{0,80}(hunter|7351937)", run.output + str(run.events) + stored, re.I)
    shown = {payload for each in run.of("notification") for payload in each.get("payloads", ())}
    assert {each.removeprefix("r-") for each in shown} == {"shop", "blog", "shop.conf", "of shop", "of blog"}, run
    assert ((project.path / "got").read_text(), sqlite.owed()) == ("19\n", {"h1 failing"}), run


def test_a_bad_payload_fails_its_task_before_the_change(sqlite):
    values = ["{{ nothing }}", "{{ 'x' * 70000 }}", "{{ [omit] if false else omit }}"]
    tasks = [
        {"raw": "touch changed", "notify": "restart", "ignore_errors": True, "vars": {"belfry_payload": value}}
        for value in values
    ]
    sqlite.project.site(play(tasks, [RESTART]))
    run = sqlite.run(inventory="h1,")
    assert ("ignored=3" in run.stdout, (sqlite.project.path / "changed").exists()) == (True, False), run
    assert "`belfry_payload` cannot be rendered" in run.output and "over 65536" in run.output


def test_the_trace_alone_changes_nothing_and_says_so(project):
    project.site(play([sites("true")], [handler("restart", debug={"msg": "RAN {{ belfry_payloads is defined }}"})]))
    run = project.run(callbacks=(TRACE,))
    assert (run.timeline(), run.findings) == (["False"], [("inert-declaration", "warning")]), run


def test_no_item_is_absorbed_or_cancelled_by_work_on_another(sqlite):
    sqlite.project.write("steps.yml", [RESTART | {"run_once": True}])
    handlers = [RESTART | {"vars": {"belfry_absorbs": "reload"}}, {"name": "reload", "include_tasks": "steps.yml"}]
    start = {"debug": {}, "loop": ["a", "b"], "changed_when": "item == 'a'", "vars": {"belfry_cancels": "restart"}}
    other = sites(f"item == ('c' if {on('h1')} else 'd')", notify="reload")
    sqlite.project.site(play([sites("item in 'ab'"), other, start], handlers))
    assert sqlite.run(*IN_TURN, strategy=LINEAR).timeline() == ["a b", "c d"]
