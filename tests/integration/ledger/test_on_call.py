"""What a team on call does between runs: standing holds, restarts on demand, imports and renames."""

import json
import re
import shutil
import subprocess
import time

import pytest
from harness import LEDGER, ROOT, TRACE, change, handler, mark, play, wait_for
from steps import breakdown, edit, flush, gate, on, reach, release

pytestmark = pytest.mark.slow(every=8)

FIRST = ("-e", "first=1")
UNDECIDED = {"name": "migrate", "command": "true"}


class Team:
    def __init__(self, project, ledger, scope="prod", hosts="h1,h2,"):
        self.project, self.hosts = project, hosts
        self.env = {"ANSIBLE_BELFRY_LEDGER": str(ledger), "ANSIBLE_BELFRY_SCOPE": scope, "PWD": str(project.path)}

    def settings(self, user):
        return {"callbacks": (TRACE, LEDGER), "inventory": self.hosts, "env": self.env | {"SUDO_USER": user}}

    def run(self, *args, user="ana", **more):
        return self.project.run(*args, **self.settings(user), **more)

    def belfry(self, *args, user="ana", rc=0):
        run = self.project.command(*args, "-i", self.hosts, env=self.env | {"SUDO_USER": user})
        assert run.rc == rc, run
        return run

    def deliver(self, *args, **more):
        return self.belfry("deliver", "site.yml", "-c", "local", *args, **more)

    def owed(self):
        return json.loads(self.belfry("owed", "--format", "json").stdout)

    def history(self, *args):
        return json.loads(self.belfry("history", "--format", "json", *args).stdout)["history"][::-1]


@pytest.fixture
def team(project):
    return Team(project, project.scratch / "team.db")


def test_a_hold_binds_colleagues_and_deliveries_until_it_is_released(project, team):
    project.site(play([edit("conf", ["restart", "other"])], [handler("restart"), handler("other")]))
    assert "Did you mean `restart`?" in team.belfry("hold", "site.yml", "restrat", rc=1).stderr
    assert "will need no decision" in team.belfry("hold", "site.yml", "other", "--check").stdout
    team.belfry("hold", "site.yml", "restart", "--until", "2d", "--reason", "month-end")
    run = team.run(*FIRST, user="bob")
    assert run.rc == 0 and run.timeline() == ["other"]
    assert "by ana" in run.recap and run.recap.count("month-end") == 1 and "until" in run.recap
    kept = team.deliver(rc=2)
    assert kept.timeline() == [] and kept.recap.count("month-end") == 1
    assert team.deliver("--only", "restart", "-l", "h1", user="cy").timeline() == ["restart"]
    assert team.belfry("release", "restart", user="cy").stdout.splitlines()[1:] == [
        "Nothing was restarted. Still owed: `restart` (h2)",
        "  to do: when the time is right, run: belfry deliver site.yml -i h1,h2,",
    ]
    assert team.run().timeline("h2") == []
    assert team.deliver("--held").timeline("h2") == ["restart"]
    history = team.history("-l", "h1", "--handler", "restart")
    assert [(each["status"], each["user"]) for each in history] == [
        *(("hold_set", "ana"), ("held", "bob"), ("ran", "cy"), ("hold_ended", "cy"))
    ]
    assert history[2]["notifiers"][0]["user"] == "bob"


def test_a_hold_ends_at_its_time_and_is_a_playbook_too(project, team):
    project.site(play([change("conf", "restart")], [handler("restart")]))
    settings = team.settings("ana")
    assert project.tool("hold", settings=settings, playbook="site.yml", target="restart", until="1s", reason="").rc == 0
    end = time.time() + 1
    wait_for(lambda: time.time() > end)
    assert team.run().timeline() == ["restart"]
    assert [each["status"] for each in team.history("-l", "h1")] == ["hold_set", "hold_ended", "ran"]
    assert "no time in the future" in team.belfry("hold", "site.yml", "restart", "--until", "2001-01-01", rc=1).stderr


@pytest.mark.slow(every=1)
def test_a_renamed_handler_does_not_escape_its_hold(project, team):
    project.site(play([edit("conf", "restart")], [handler("restart")]))
    team.belfry("hold", "site.yml", "restart", "-l", "h1")
    project.site(play([edit("conf", "bounce")], [handler("bounce")]))
    run = team.run(*FIRST)
    assert run.rc == 2 and "ana holds `restart`" in run.stderr and "TASK [" not in run.stdout


@pytest.mark.slow
def test_a_renamed_handler_does_not_escape_behind_a_namesake(project, team):
    for role in ("web", "db"):
        project.write(f"roles/{role}/handlers/main.yml", [handler("restart")])
    project.site(play([edit("conf", "bounce")], roles=["web", "db"]))
    team.belfry("hold", "site.yml", "restart")
    project.write("roles/db/handlers/main.yml", [handler("bounce")])
    run = team.run(*FIRST)
    assert run.rc == 2 and "main.yml of role db" in " ".join(run.stderr.split()) and "TASK [" not in run.stdout


@pytest.mark.slow
def test_an_outdated_hold_stops_a_delivery_but_only_warns_where_its_host_is_absent(project, team):
    project.site(play([edit("conf", "restart")], [handler("restart")]))
    team.belfry("hold", "site.yml", "restart", "-l", "h1")
    project.site(play([edit("conf", "bounce")], [handler("bounce")]))
    assert "ana holds `restart`" in team.deliver("--run", "bounce", rc=2).stderr
    team.hosts = "h2,"
    run = team.run(*FIRST)
    assert run.timeline("h2") == ["bounce"] and re.search("rename.*h1.*NEW-NAME", run.stderr)


@pytest.mark.slow
def test_a_hold_follows_its_role_into_other_playbooks_and_spares_runs_that_leave_the_role_out(project, team):
    include = {"include_role": {"name": "app"}, "tags": "app"}
    project.write("roles/app/tasks/main.yml", json.dumps([change("conf", "restart")]))
    project.write("roles/app/handlers/main.yml", json.dumps([handler("restart")]))
    project.write("other.yml", json.dumps([play([], [], name="other", roles=["app"])]))
    project.site(play([include, mark("rest")], []))
    team.belfry("hold", "site.yml", "restart")
    spared = team.run("--skip-tags", "app")
    assert spared.rc == 0 and "end the old hold" not in spared.stderr
    project.write("roles/app/tasks/main.yml", json.dumps([change("conf", "bounce")]))
    project.write("roles/app/handlers/main.yml", json.dumps([handler("bounce")]))
    stopped = team.run(playbook="other.yml")
    assert stopped.rc == 2 and "ana holds `restart`" in stopped.stderr
    project.site(play([change("conf", "bounce")], [handler("bounce")], name="rewritten"))
    warned = team.run()
    assert warned.rc == 0 and "ana gave a hold on `restart`" in warned.stderr


@pytest.mark.slow
def test_a_templated_name_that_renders_differently_is_not_taken_for_renamed(project, team):
    restart = {"name": "restart {{ unit }}", "debug": {"msg": "RAN {{ unit }}"}}
    project.site(play([change("conf", "restart {{ unit }}")], [restart], vars={"unit": "shop"}))
    team.belfry("hold", "site.yml", "restart shop")
    run = team.run("-e", "unit=blog")
    assert run.rc == 0 and run.timeline() == ["blog"]


@pytest.mark.slow
def test_a_stored_hold_lists_the_undecided_tasks_and_its_release_says_where_each_handler_is_owed(project, team):
    tasks = [change("conf", "restart"), change("site", "reload", when=on("h2")), UNDECIDED]
    project.site(play(tasks, [handler("restart"), handler("reload")]))
    assert re.search("until you decide about these tasks:\n  migrate ", team.belfry("hold", "site.yml", "all").stdout)
    run = team.run()
    assert "until you decide about these tasks" in run.stderr and "migrate" in run.stderr
    assert "Still owed: `reload` (h2), `restart` (h1, h2)\n" in team.belfry("release", "all").stdout


@pytest.mark.slow
def test_the_playbooks_import_and_rename_carry_a_debt_and_a_hold(project, team):
    laptop = Team(project, project.scratch / "laptop.db", "my laptop", "old,")
    project.site(play([edit("conf", ["restart", "other"]), breakdown()], [handler("restart"), handler("other")]))
    laptop.run(*FIRST)
    laptop.belfry("hold", "site.yml", "other", "-l", "old")
    team.hosts, source = "new,", str(project.scratch / "laptop.db")
    settings = team.settings("ana")
    refused = project.tool("import", settings=settings, source=source, from_scope="")
    assert refused.rc != 0 and "belfry_from_scope" in refused.stdout + refused.stderr
    assert project.tool("import", settings=settings, source=source, from_scope="my laptop").rc == 0
    assert project.tool("rename", "--check", settings=settings, old_host="old", new_host="new").rc == 0
    assert project.tool("rename", settings=settings, old_host="old", new_host="new").rc == 0
    owed = team.owed()
    assert [each["host"] for each in (*owed["owed"], *owed["holds"])] == ["new"] * 3
    assert "other" not in team.run().timeline("new")


def test_a_handler_runs_on_demand_with_its_guard_between_its_drain_and_undrain(project, team):
    needed = {"vars": {"belfry_needed": True}}
    tasks = [mark("drain", **needed), edit("conf", "restart", register="conf"), flush(), mark("undrain", **needed)]
    handlers = [handler("test", vars={"belfry_guards": "restart"}), handler("restart", when="conf is changed")]
    project.site(play([*tasks, UNDECIDED], handlers))
    refused = team.deliver("--run", "restart", rc=2)
    assert refused.timeline() == [] and "migrate" in refused.recap
    assert "belfry deliver site.yml -i h1,h2, -c local --run restart --yes\n" in refused.recap
    assert "would run" in team.deliver("--run", "restart", "--yes", "--check").recap
    team.belfry("hold", "site.yml", "restart")
    run = team.deliver("--run", "restart", "--yes", "-l", "h1")
    assert run.timeline() == ["@drain", "test", "restart", "@undrain"] and run.timeline("h2") == []
    assert team.owed()["owed"] == []


def test_a_demand_that_would_do_nothing_or_apply_an_untested_change_fails(project, team):
    project.site(play([edit("conf", "restart"), UNDECIDED | {"command": "false"}], [handler("restart")], hosts="h1"))
    assert "Did you mean `restart`?" in team.deliver("--run", "restrat", rc=1).stderr
    assert "limit is empty" in team.deliver("--run", "restart", "-l", "", rc=1).stderr
    assert "nothing was run" in team.deliver("--run", "restart", "-l", "h2", rc=2).recap
    team.run(*FIRST)
    refused = team.deliver("--run", "restart", "--yes", rc=2)
    assert refused.timeline() == [] and 'has not passed "migrate"' in refused.recap


@pytest.mark.slow
def test_a_failed_demand_is_told_on_the_line_of_a_held_debt(project, team):
    team.env["ANSIBLE_CALLBACKS_ENABLED"] = f"{TRACE},{LEDGER}"
    team.hosts = "h1,"
    project.site(play([edit("conf", "restart")], [handler("restart", failed_when=True)]))
    team.run(*FIRST, "-e", "belfry_hold=restart")
    assert re.search(
        'FAILED +restart +h1 +failed at "restart".*still held', team.deliver("--run", "restart", rc=2).recap
    )
    assert team.owed()["owed"][0]["why"].startswith('failed at "restart"')


@pytest.mark.slow
def test_a_row_says_which_hold_keeps_it_back_and_when_none_does_any_more(project, team):
    team.hosts, together = "h1,", {"vars": {"belfry_sequence": "app"}}
    handlers = [handler("drain", **together), handler("restart", **together), handler("flag"), handler("fixed")]
    tasks = [edit("conf", ["drain", "restart"]), edit("flags", "flag"), edit("more", "fixed")]
    project.site(play(tasks, handlers, vars={"belfry_hold": "fixed"}))
    team.belfry("hold", "site.yml", "restart", "--reason", "month-end")
    team.run(*FIRST, "-e", "belfry_hold=flag")
    whys = {each["handler"]: each["why"] for each in team.owed()["owed"]}
    assert all("month-end" in whys[name] and whys[name].endswith("--only restart") for name in ("drain", "restart"))
    assert not any("has ended" in why for why in whys.values())
    assert "--only drain" not in team.deliver("--only", "drain", rc=2).recap
    assert "Still owed: `drain` (h1), `flag` (h1), `restart` (h1)\n" in team.belfry("release", "--all").stdout
    for text in (team.belfry("owed").stdout, team.run().recap):
        assert re.findall(r"OWED +(\w+).*its hold has ended", text) == ["drain", "restart", "flag"], text
        assert re.findall(r"HELD +(\w+)", text) == ["fixed"]
    assert "3 still owed, 1 held" in text


@pytest.mark.slow
def test_a_hold_whose_time_is_over_is_told_as_ended_and_a_later_failure_is_told_too(project, team):
    team.hosts = "h1,"
    project.site(play([edit("conf", "restart")], [handler("restart", listen="apps", failed_when=True)]))
    team.belfry("hold", "site.yml", "apps")
    # The advice is a `belfry` command only where one is on PATH.
    assert re.search(r"hold on `apps`.*only\W+restart", team.run(*FIRST).recap)
    team.belfry("hold", "site.yml", "apps", "--until", "1s")
    time.sleep(1)
    (owed,) = team.owed()["owed"]
    assert owed["state"] == "held" and "its hold has ended" in owed["why"]
    assert re.search('FAILED +restart +h1 +failed at "restart"', team.run(*FIRST).recap)


def test_a_demand_pays_what_is_owed_and_the_history_says_whose_change_that_was(project, team):
    team.hosts = "h1,"
    project.site(play([edit("conf", "restart")], [handler("restart")]))
    team.run(*FIRST, "-e", "belfry_hold=restart", user="bob")
    assert "1 would be delivered" in team.deliver("--run", "restart", "--check").recap
    assert team.deliver("--run", "restart").timeline() == ["restart"]
    notifiers = team.history()[-1]["notifiers"]
    assert [(each["task"], each.get("user")) for each in notifiers] == [("belfry deliver --run", None), ("conf", "bob")]


@pytest.mark.parametrize("strategy", ["linear", "free", "belfry.handlers.linear"])
def test_a_paced_delivery_halts_at_the_first_failure(project, team, strategy):
    team.hosts = "h1,h2,h3,h4,h5,"
    restart = handler("restart", failed_when=on("h3"))
    project.site(play([edit("conf", "restart")], [restart], strategy=strategy))
    run = team.deliver("--run", "restart", "--serial", "2", rc=2)
    assert [run.timeline(host) for host in ("h1", "h2", "h4", "h5")] == [["restart"]] * 3 + [[]]
    assert run.stdout.index("`restart` is about to run on 5 hosts: h1, h2, h3, h4, h5") < run.stdout.index("PLAY [")
    assert "stopped when h3 failed, and did not go on to h5" in run.recap


@pytest.mark.slow
def test_a_paced_delivery_halts_at_a_handler_that_has_failed_before(project, team):
    project.site(play([edit("conf", "restart")], [handler("restart", failed_when=True)]))
    team.run(*FIRST)
    team.run()
    run = team.deliver("--serial", "1", rc=2)
    assert re.findall(r"(\w+) +not run, because the delivery stopped when h1 failed", run.recap) == ["h2"]
    assert run.recap.count("stopped when") == 1


@pytest.mark.slow
def test_naming_one_handler_takes_no_other_through_a_hold(project, team):
    team.hosts = "h1,"
    app = handler("app", changed_when=True, notify="warm")
    handlers = [handler("test", vars={"belfry_guards": "app"}), app, handler("warm"), handler("db")]
    project.site(play([edit("conf", "app"), edit("tuning", "db")], handlers))
    team.belfry("hold", "site.yml", "all")
    team.run(*FIRST)
    (db,) = (each["id"] for each in team.owed()["owed"] if each["handler"] == "db")
    for flags in (("--run", "app", "--held"), ("--only", "app", "--force", db)):
        assert "db" not in team.deliver(*flags, rc=2).timeline()
    assert team.deliver("--run", "app").timeline() == ["test", "app", "warm"]


def test_an_id_lasts_as_long_as_its_debt_and_is_never_used_again(project, team):
    team.hosts = "old,"
    project.site(play([edit("conf", "restart"), breakdown()], [handler("restart")]))
    team.run(*FIRST)
    (first,) = team.owed()["owed"]
    team.run(*FIRST)
    team.hosts = "new,"
    assert "belfry rename old" in team.deliver().recap
    team.belfry("rename", "old", "nwe", rc=1)
    team.belfry("rename", "old", "new")
    assert [(each["id"], each["host"]) for each in team.owed()["owed"]] == [(first["id"], "new")]
    assert team.run().timeline("new") == ["restart"]
    team.run(*FIRST)
    team.belfry("forget", first["id"], rc=1)
    team.belfry("forget", "--all", "--reason", "by hand", user="bob")
    last = team.history()[-1]
    assert (last["status"], last["user"], last["note"]) == ("forgotten", "bob", "by hand")


def test_an_imported_debt_is_paid_once_and_only_with_the_same_values(project, ledger):
    source = project.scratch / "laptop.db"
    laptop, team = Team(project, source, "laptop"), Team(project, ledger.location)
    restart = {"name": "restart", "debug": {"msg": "RAN {{ unit }}"}}
    project.site(play([edit("conf", "restart"), breakdown()], [restart, handler("other")], vars={"unit": "shop"}))
    laptop.run(*FIRST)
    laptop.belfry("hold", "site.yml", "other")
    before = source.read_bytes()
    assert "--from-scope laptop" in team.belfry("import", str(source), rc=1).stderr
    team.belfry("import", str(source), "--from-scope", "laptop")
    assert team.run("-e", "unit=blog").timeline() == []
    assert team.run().timeline() == ["shop"]
    assert project.tool("release", settings=team.settings("ana"), target="other").rc == 0
    assert "nothing new" in team.belfry("import", str(source), "--from-scope", "laptop").stdout
    assert source.read_bytes() == before


@pytest.mark.slow(every=1)
def test_a_second_import_brings_a_hold_on_a_debt_that_it_has_already_brought(project, team):
    source, team.hosts = project.scratch / "laptop.db", "h1,"
    laptop = Team(project, source, hosts="h1,")
    project.site(play([edit("conf", "restart"), breakdown()], [handler("restart")]))
    laptop.run(*FIRST)
    assert (
        f"to do: stop using it. Wherever you run Ansible, set `ledger` under [belfry] to {project.scratch}/team.db"
        in (team.belfry("import", str(source)).stdout)
    )
    laptop.run("-e", "belfry_hold=restart")
    assert "Imported 1 debt and 1 hold" in team.belfry("import", str(source)).stdout
    owed = team.owed()
    assert ([each["state"] for each in owed["owed"]], [each["target"] for each in owed["holds"]]) == (
        ["held"],
        ["restart"],
    )
    team.belfry("release", "restart")
    assert "nothing new" in team.belfry("import", str(source)).stdout


@pytest.mark.slow
def test_a_release_advises_a_delivery_that_leaves_other_holds_alone(project, team):
    team.hosts = "h1,"
    project.site(play([change("conf", "app"), change("tuning", "db")], [handler("app"), handler("db")]))
    team.run("-e", "belfry_hold=app,db")
    (flags,) = re.findall("belfry deliver site.yml -i h1, (.*)", team.belfry("release", "app").stdout)
    assert team.deliver(*flags.split()).timeline() == ["app"]


@pytest.mark.slow
def test_a_demand_names_the_hosts_that_the_run_brings_in_before_it_acts_on_them(project, team):
    team.hosts = "localhost,"
    project.site(
        play([{"add_host": {"name": "h2", "groups": "web"}}], name="find"),
        play([edit("conf", "restart")], [handler("restart")], hosts="web"),
    )
    run = team.deliver("--run", "restart")
    assert run.stdout.index("`restart` is about to run on 1 host: h2") < run.stdout.index("RAN restart")


def test_an_import_leaves_the_debts_of_a_live_run(project, team):
    laptop = Team(project, project.scratch / "laptop.db", hosts="h1,")
    project.site(play([edit("conf", "restart"), gate("wait")], [handler("restart")]))
    process = project.start(*FIRST, **laptop.settings("ana"))
    try:
        reach(project, "wait")
        assert "a run is still going" in team.belfry("import", str(project.scratch / "laptop.db"), rc=2).stdout
    finally:
        release(project, "wait")
        project.finish(process)
    assert team.owed()["owed"] == []


@pytest.mark.parametrize("release", ["0.1.1", "0.2.0"])
def test_a_ledger_of_an_older_release_is_imported_with_its_ids(project, team, release):
    fixture = ROOT / "tests" / "fixtures" / f"ledger-{release}"
    source, shown = shutil.copy(fixture / "ledger.db", project.scratch), json.loads((fixture / "owed.json").read_text())
    team.belfry("import", source, "--from-scope", shown["scope"])
    assert {each["id"] for each in team.owed()["owed"]} == {each["id"] for each in shown["owed"]} != set()


def test_the_history_tells_of_uncommitted_changes(project, team):
    project.site(play([change("conf", "restart")], [handler("restart")]))
    for words in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *words.split()], cwd=project.path, check=True, capture_output=True)
    team.run()
    project.site(play([change("new conf", "restart")], [handler("restart")]))
    team.run()
    assert [each["uncommitted"] for each in team.history("-l", "h1")] == [False, True]
