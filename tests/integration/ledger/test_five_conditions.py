"""A debt is paid only if all five conditions hold. Each host of a test has a story of its own."""

import json

import pytest
from harness import change, handler, mark, play
from steps import FIRST, breakdown, edit, flush, gate, inventory, on, reach

ONE = {"inventory": "h1,"}
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always", "-e", "belfry_deliver_yes=true")
# Nothing is known of `./tool`. `./systemctl` is the same program under a name that is known.
TOOL = '#!/bin/sh\ntest ! -e "broken-$HOST-$1" && echo "$1" >> "$HOST.log"\n'


@pytest.fixture
def logs(project):
    for name in ("tool", "systemctl"):
        project.write(name, TOOL).chmod(0o755)

    def take():
        found = {path.stem: path.read_text().split() for path in project.path.glob("*.log")}
        for path in project.path.glob("*.log"):
            path.unlink()
        return found

    return take


def tool(name, **more):
    return {"name": name, "raw": f"HOST={{{{ inventory_hostname }}}} ./tool {name}", **more}


def systemctl(verb, **more):
    return {
        "name": verb,
        "command": f"./systemctl {verb} app",
        "environment": {"HOST": "{{ inventory_hostname }}"},
        **more,
    }


def conditions(project, ledger, hosts="h1,"):
    listing = project.command("owed", "-i", hosts, "--format", "json", env={"ANSIBLE_BELFRY_LEDGER": ledger.location})
    return {f"{each['host']} {each['handler']}": each["condition"] for each in json.loads(listing.stdout)["owed"]}


def test_the_rerun_runs_all_that_was_lost_whatever_the_handlers_are(project, sqlite, logs):
    probe = {"block": [{"name": "probe", "fail": {}}], "rescue": [mark("fallback")]}
    rollback = {"block": [mark("migrate", failed_when=[FIRST, on("rescued")])], "rescue": [{"fail": {}}]}
    tasks = [edit("one", ["drain", "stop"]), edit("two", ["start", "undrain"]), probe, rollback, breakdown()]
    project.site(play(tasks, map(tool, ["drain", "stop", "start", "undrain"])))
    hosts = {"inventory": "plain,rescued,"}
    sqlite.first(**hosts)
    assert (sqlite.run(**hosts).rc, sqlite.owed()) == (0, set())
    assert logs() == dict.fromkeys(["plain", "rescued"], ["drain", "stop", "start", "undrain"])


def test_a_task_that_a_run_leaves_out_has_not_passed(project, sqlite, logs):
    validate = mark("validate", failed_when="bad is defined")
    project.site(play([edit("write", "restart", tags="config"), breakdown(), validate], [tool("restart")]))
    sqlite.first(**ONE)
    assert conditions(project, sqlite) == {"h1 restart": 2}
    # The host gets further, and then fails at the test.
    sqlite.run("-e", "bad=1", **ONE)
    for args in (("--tags", "config"), DELIVER):
        assert 'stopped at "validate", which has not passed since' in sqlite.run(*args, **ONE).recap
    assert logs() == {}
    project.site(play([edit("write", "restart")], [tool("restart")]))
    assert (sqlite.run(**ONE).rc, logs(), sqlite.owed()) == (0, {"h1": ["restart"]}, set())


@pytest.mark.slow
def test_a_failed_test_keeps_back_an_earlier_debt_whose_variables_were_set_by_then(project, sqlite, logs):
    validate = mark("validate", when="written is changed", failed_when="bad is defined")
    tasks = [edit("write", "restart", register="written"), validate, {"set_fact": {"unit": "app"}}]
    project.site(play(tasks, [tool("restart", environment={"UNIT": "{{ unit }}"})]))
    broken = project.write("broken-h1-restart", "")
    sqlite.first(**ONE)
    broken.unlink()
    sqlite.first("-e", "bad=1", **ONE)
    assert ('stopped at "validate"' in sqlite.run(**ONE).recap, logs()) == (True, {})


@pytest.mark.slow
def test_a_task_that_has_passed_under_a_hold_lets_the_delivery_go(project, sqlite, logs):
    project.site(play([edit("write", "restart"), breakdown()], [tool("restart")]))
    sqlite.first("-e", "belfry_hold=all", **ONE)
    sqlite.run("--tags", "none", **ONE)
    assert conditions(project, sqlite) == {"h1 restart": 2}
    sqlite.run(**ONE)
    assert (conditions(project, sqlite), logs()) == ({"h1 restart": None}, {})
    assert (sqlite.run(*DELIVER, **ONE).rc, logs()) == (0, {"h1": ["restart"]})


def test_a_killed_run_leaves_the_task_that_it_was_at_and_doubts_an_opaque_handler(project, sqlite, logs):
    tasks = [edit("write", "restart", tags="config", when=on("at_task")), gate("migrate", when=on("at_task"))]
    tasks += [edit("other", "slow", tags="config", when=on("at_handler"))]
    project.site(play(tasks, [tool("restart"), gate("slow")], strategy="free"))
    hosts = {"inventory": "at_task,at_handler,"}
    process = sqlite.start("-e", "first=1", **hosts)
    reach(project, "migrate"), reach(project, "slow")
    process.kill()
    process.wait()
    recap = sqlite.run("--tags", "config", **hosts).recap
    assert ('stopped at "migrate"' in recap, "so it may have done its work" in recap, logs()) == (True, True, {})
    sqlite.run(**hosts)
    assert (logs(), sqlite.owed()) == ({"at_task": ["restart"]}, {"at_handler slow"})


def test_only_an_independent_handler_goes_without_the_rest_of_its_loss(project, sqlite, logs):
    fetch = edit("fetch", ["suspend", "reload"], register="fetched", when=on("opaque"))
    unpack = change("unpack", "resume", when="fetched is changed")
    tasks = [fetch, unpack, edit("write", "restart"), breakdown()]
    project.site(play(tasks, [tool("suspend"), tool("resume"), systemctl("restart"), systemctl("reload")]))
    sqlite.first(inventory="opaque,")
    assert "it must run together with `resume`" in sqlite.run(inventory="opaque,").recap
    assert logs() == {"opaque": ["restart"]}
    assert sqlite.owed() == {"opaque suspend", "opaque resume", "opaque reload"}


@pytest.mark.slow
def test_a_handler_does_not_run_once_another_change_has_run_its_partners(project, sqlite, logs):
    other = change("other", "{{ partners }}", tags=["never", "other"])
    tasks = [edit("write", ["drain", "upgrade", "undrain"]), breakdown(), other]
    partners = "{{ ['drain'] if inventory_hostname == 'earlier' else ['undrain'] }}"
    project.site(play(tasks, map(tool, ["drain", "upgrade", "undrain"]), vars={"partners": partners}))
    hosts = {"inventory": inventory(["earlier", "later"])}
    sqlite.first(**hosts)
    sqlite.run("--tags", "other", **hosts)
    assert logs() == {"earlier": ["drain"], "later": ["undrain"]}
    sqlite.run(**hosts)
    assert (logs(), set(conditions(project, sqlite, hosts["inventory"]).values())) == ({}, {4})


def test_a_replay_does_not_start_what_this_run_has_stopped(project, sqlite, logs):
    stops = [
        systemctl("stop", when=[f"not {FIRST}", on("standby", "back")]),
        systemctl("start", when=[f"not {FIRST}", on("back")]),
    ]
    project.site(play([edit("write", "restart"), breakdown(), *stops], [systemctl("restart")]))
    hosts = {"inventory": "standby,back,"}
    sqlite.first(**hosts)
    assert "this run stopped its service" in sqlite.run(**hosts).recap
    assert logs() == {"standby": ["stop"], "back": ["stop", "start", "restart"]}


def test_a_replay_that_keeps_failing_lets_the_run_finish_and_exits_2(project, sqlite, logs):
    tasks = [edit("one", "migrate"), edit("two", "warm"), edit("three", "restart"), flush()]
    project.site(play(tasks, [tool("migrate"), tool("warm"), systemctl("restart")]), play([mark("later play")]))
    project.write("broken-h1-migrate", "")
    runs = [sqlite.first(**ONE), sqlite.run(**ONE), sqlite.run(**ONE)]
    assert [(run.rc, run.timeline()) for run in runs] == [(2, []), (2, []), (2, ["@later play"])]
    assert (logs(), len(sqlite.owed())) == ({}, 3)


def test_a_fail_handler_that_is_later_skipped_has_passed(project, sqlite):
    give_up = {"name": "give up", "fail": {"msg": "{{ config }}"}, "when": "config == 'bad'"}
    project.site(play([change("write", ["give up", "reload"])], [give_up, handler("reload")]))
    sqlite.run("-e", "config=bad", **ONE)
    assert sqlite.owed() == {"h1 give up", "h1 reload"}
    assert (sqlite.run("-e", "config=good", **ONE).timeline(), sqlite.owed()) == (["reload"], set())
