"""`check` on repositories as they are cloned: with no argument, no inventory and nothing installed."""

import json
import os
import pty
import subprocess

import pytest
from harness import LINEAR, Project, change, handler, mark, play

pytestmark = pytest.mark.slow(every=4)

SEALED = "$ANSIBLE_VAULT;1.1;AES256\n" + "3" * 80 + "\n"
RESTART = [handler("restart app")]


def role(name, tasks=(), handlers=(), **files):
    parts = {"tasks/main.yml": list(tasks), "handlers/main.yml": list(handlers), **files}
    return {f"{name}/{part}": content for part, content in parts.items() if content}


def site(*args, **more):
    return {"site.yml": [play(*args, **more)]}


def include(name, **more):
    return {"include_tasks": name, **more}


def typo(name="Typo"):
    return change(name, "restart ap")


def unknown(severity, name):
    return severity, "unknown-handler", name


def gap(name):
    return "note", "unchecked", name


def broken(file):
    return "error", "load-failure", file


def namesakes(winner, unit="app"):
    """Two roles with a handler of one name. The first restarts the unit, and the second is the one that runs."""
    loser = {"name": "restart app", "service": {"name": unit, "state": "restarted"}}
    first = role("roles/one", [change("Write", "restart app")], [loser])
    return site(roles=["one", "two"]) | first | role("roles/two", [], [{"name": "restart app", **winner}])


# A folder's files, and all that is found in it: the severity, the rule, and the task, the gap or the broken file.
CASES = {
    "absent-module": (
        site(
            [{"name": "Typo", "no.such.module": {"a": 1}, "with_no.such.lookup": "x", "notify": "restart ap"}],
            [{"name": "restart app", "no_such_module": None}],
            module_defaults={"group/no.such.group": {"a": 1}, "no.such.module": {"a": 1}},
        ),
        [unknown("error", "Typo")],
    ),
    "handler-of-a-role-beside": (
        role("roles/web", [change("Beside", "reload proxy"), change("Nowhere", "reload cache")])
        | role("roles/proxy", [], [handler("reload proxy")]),
        [unknown("warning", "Nowhere")],
    ),
    "handler-only-where-the-when-holds": (
        {"site.yml": [play(roles=["mirror"]), play([], [handler("reload mirror")], roles=["mirror"])]}
        | role("roles/mirror", [change("Gated", "reload mirror", when="public"), change("Always", "reload mirror")]),
        [unknown("note", "Gated"), unknown("error", "Always")],
    ),
    "absent-module-in-an-include": (
        {**site([include("db.yml"), typo()], RESTART), "db.yml": [{"no.such.module": None}]},
        [unknown("error", "Typo")],
    ),
    "absent-role": (
        {"site.yml": [play([typo("Hidden")], roles=["a.absent"]), play([typo()], RESTART), play(roles=["a.absent"])]},
        [unknown("error", "Typo"), gap("a.absent")],
    ),
    "absent-included-role": (
        site([typo("Before"), {"include_role": {"name": "b.absent"}}, typo("After")]),
        [unknown("error", "Before"), gap("b.absent")],
    ),
    "absent-dependency": (
        role("roles/needy", [typo()], **{"meta/main.yml": {"dependencies": ["c.absent"]}}),
        [gap("c.absent")],
    ),
    "empty-submodule": ({**site([typo()], roles=["sub"]), "roles/sub/.git": "gitdir: x"}, [gap("sub")]),
    "absent-playbook": (
        {"site.yml": [{"import_playbook": "no.such.playbook"}, play([typo()], RESTART)]},
        [unknown("error", "Typo"), gap("no.such.playbook")],
    ),
    "vaulted-variables": (
        {**site([typo(), change("Named", "stop db")], [*RESTART, handler("stop {{ db }}")], vars_files=["vars/v.yml"])}
        | {"vars/v.yml": SEALED},
        [unknown("error", "Typo"), gap("vaulted-variables/vars/v.yml")],
    ),
    "vaulted-value": (
        site([typo(), change("Secret", "{{ s }}"), include("{{ s }}")], roles=["locked"])
        | role("roles/locked", [], [{"name": "restart app", "command": "x {{ s }}"}])
        | {"roles/locked/defaults/main.yml": "s: !vault |\n  " + SEALED.replace("\n", "\n  ")},
        [unknown("error", "Typo"), gap("{{ s }}")],
    ),
    "broken-block": (
        role("roles/block", [{"block": [mark("a")], "loop": [1]}, typo()], RESTART),
        [broken("roles/block/tasks/main.yml"), unknown("warning", "Typo")],
    ),
    "vaulted-handlers": (
        site(roles=["sealed"]) | role("roles/sealed", [typo()], **{"handlers/main.yml": SEALED}),
        [gap("vaulted-handlers/roles/sealed/handlers/main.yml")],
    ),
    "broken-playbook": (
        {
            "bad.yml": "- hosts: all\n  tasks: [\n",
            "site.yml": [{"import_playbook": "bad.yml"}, play([typo()], RESTART)],
        },
        [broken("bad.yml"), unknown("error", "Typo")],
    ),
    "broken-play": (
        {"site.yml": [play(task=[]), play([typo()], RESTART)]},
        [broken("site.yml"), unknown("error", "Typo")],
    ),
    "broken-role": (
        role("roles/bad", **{"tasks/main.yml": "- name: [\n"}) | role("roles/good", [typo()], RESTART),
        [broken("roles/bad/tasks/main.yml"), unknown("error", "Typo")],
    ),
    "removed-include": (
        {**site([{"include": "old.yml"}], RESTART), "old.yml": [typo()]},
        [broken("site.yml"), unknown("error", "Typo")],
    ),
    "removed-include-with-words": (
        {**site([{"include": "old.yml tags=a port=1", "static": False}], RESTART), "old.yml": [typo()]},
        [broken("site.yml"), unknown("error", "Typo")],
    ),
    "removed-include-of-handlers": (
        site([change("Inner", "restart app"), change("Outer", "all")], [{"name": "all", "include": "old.yml"}])
        | {"old.yml": RESTART},
        [broken("site.yml")],
    ),
    "removed-include-of-plays": (
        {"site.yml": [{"include": "old.plays"}, play([mark("a")])], "old.plays": [play([typo()], RESTART)]},
        [broken("site.yml"), unknown("error", "Typo")],
    ),
    "one-missing-file": ({"site.yml": [play([include("gone.yml"), mark(name)]) for name in "abc"]}, [gap("gone.yml")]),
    "needless-vault": (site([change("A", "restart app")], RESTART, vars_files=["v.yml"]) | {"v.yml": SEALED}, []),
    "typo-beside-an-absent-role": (
        site([typo(), change("Theirs", "restart ntp")], [*RESTART, handler("restart ntpd")], roles=["d.ntp"]),
        [unknown("warning", "Typo"), gap("d.ntp")],
    ),
    "copied-galaxy-name": (
        site(roles=["first"])
        | role("infra/roles/first", [typo()], RESTART)
        | role("infra/roles/copy", [mark("a")], **{"meta/main.yml": {"galaxy_info": {"role_name": "first"}}}),
        [unknown("error", "Typo")],
    ),
    "name-in-group-vars": (
        site([], RESTART, roles=["certs"])
        | role("roles/certs", [change("Write", "{{ wanted }}")], **{"defaults/main.yml": {"wanted": "reload proxy"}})
        | {"group_vars/all.yml": {"wanted": "restart app"}},
        [],
    ),
    "name-ruled-out": (
        site(
            [change(name, "restart {{ s }}", when=f"s != '{name}'") for name in ("none", "other")],
            RESTART,
            vars={"s": "none"},
        ),
        [unknown("note", "other")],
    ),
    "same-by-command": (namesakes({"command": "systemctl restart app.service", "changed_when": True}), []),
    "same-with-more": (namesakes({"systemd": "name=app state=restarted daemon_reload=yes", "become": True}), []),
    "other-command": (
        namesakes({"command": "systemctl reload app"}),
        [("warning", "shadowed-handler", "restart app")],
    ),
    "same-by-group-vars": (
        namesakes({"service": "name={{ unit }} state=restarted"}, "{{ unit }}")
        | {f"roles/{name}/defaults/main.yml": {"unit": name} for name in ("one", "two")}
        | {"group_vars/all.yml": {"unit": "app"}},
        [],
    ),
    "rejected-value": (
        site([change("A", "restart app")], [{"name": "restart app", "ansible.builtin.service": {"state": "restart"}}]),
        [("warning", "impossible-handler", "restart app")],
    ),
    "missing-import": (site([{"import_tasks": "gone.yml"}]), [broken("site.yml")]),
    "imports-itself": (
        {**site([{"import_tasks": "a.yml"}]), "a.yml": [{"import_tasks": "a.yml"}] * 2},
        [broken("site.yml")],
    ),
    "playbook-imports-itself": (
        {"site.yml": [{"import_playbook": "site.yml"}, play([typo()], RESTART)]},
        [broken("site.yml"), unknown("error", "Typo")],
    ),
    "depends-on-itself": (
        role("roles/cycle", [typo()], RESTART, **{"meta/main.yml": {"dependencies": ["cycle"]}}),
        [broken("roles/cycle/meta/main.yml"), unknown("error", "Typo")],
    ),
    "includes-itself": (
        {**site([include("a.yml"), typo()], RESTART), "a.yml": [include("a.yml")]},
        [unknown("error", "Typo")],
    ),
    "alias-bomb": (
        site([include("bomb.yml")])
        | {
            "bomb.yml": "- debug:\n    a0: &a0 [x]\n"
            + "".join(f"    a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
        },
        [gap("alias-bomb/bomb.yml")],
    ),
    "large-file": (site([include("a.yml")]) | {"a.yml": "#" * 2_000_001}, [gap("large-file/a.yml")]),
    "large-play": (
        site([include("a.yml")]) | {"a.yml": "[&t {debug: }" + ", *t" * 50_000 + "]"},
        [gap("large-play/site.yml:1")],
    ),
    "not-playbooks": (
        {
            "hosts.yml": {"all": {"hosts": {"a": None}}},
            "list.yml": [{"hosts": ["a"], "port": 1}],
            "chart.yml": "{{ x }}: [",
        }
        | {".hidden/site.yml": [play([typo()])], "venv/pyvenv.cfg": "x", "venv/site.yml": [play([typo()])]}
        | role("roles/theirs", [typo()], **{"meta/.galaxy_install_info": "version: 1"}),
        [],
    ),
    "lone-role": (
        role("web", [typo(), change("Caller's", "restart proxy")], RESTART)
        | {"web/tests/test.yml": [play(roles=["me.frontend"])]}
        | {"web/meta/main.yml": {"galaxy_info": {"namespace": "me", "role_name": "frontend"}}},
        [unknown("error", "Typo"), unknown("warning", "Caller's")],
    ),
    "role-answered-by-its-caller": (
        site([], RESTART, roles=["guest"]) | role("roles/guest", [change("Answered", "restart app")]),
        [],
    ),
    "second-entry-point": (
        site(roles=["two"]) | role("roles/two", [mark("a")], RESTART, **{"tasks/upgrade.yml": [typo()]}),
        [unknown("error", "Typo")],
    ),
    "roles-elsewhere": (
        {"playbooks/site.yml": [play([typo()], roles=["stack/far"])], **role("roles/stack/far", [], RESTART)},
        [unknown("error", "Typo")],
    ),
    "collection": (
        {"galaxy.yml": {"namespace": "acme", "name": "web"}, "playbooks/all.yml": [{"import_playbook": "acme.web.up"}]}
        | {"playbooks/up.yml": [play([change("Prefixed", "acme.web.base : restart APP")], roles=["front"])]}
        | role("roles/front", [change("Typo", "restart app")], **{"meta/main.yml": {"dependencies": ["acme.web.base"]}})
        | role("roles/base", [], [handler("restart {{ 'app' | upper }}")]),
        [unknown("error", "Typo")],
    ),
    "part-of-a-playbook": (
        {"site.yml": [{"import_playbook": "part.yml", "vars": {"service": "app"}}]}
        | {"part.yml": [play([change("Answered", "restart app")], [handler("restart {{ service }}")])]},
        [],
    ),
    "many-playbooks": (
        {f"{name}.yml": [play(roles=["clock"])] * 2 for name in "abc"} | role("roles/clock", [typo()]),
        [unknown("error", "Typo")],
    ),
    "per-os": (
        site([include("setup-{{ ansible_os_family }}.yml"), typo()], RESTART)
        | {"setup-Debian.yml": [{"import_tasks": "apt.yml"}], "apt.yml": [typo("Inside")], "setup-vars.yml": {"a": 1}},
        [unknown("error", "Inside"), unknown("error", "Typo")],
    ),
    "per-os-loads-the-handler": (
        site([include("setup-{{ ansible_os_family }}.yml"), change("Answered", "restart app")])
        | {"setup-Debian.yml": [{"include_role": {"name": "wall"}}], "setup-RedHat.yml": [mark("a")]}
        | role("roles/wall", [], RESTART),
        [],
    ),
    "templated-import": (
        site([{"import_tasks": "{{ kind }}/run.yml", "become": True}, typo()], RESTART, vars_files=["gone.yml"])
        | {"one/run.yml": [typo("Inside")]},
        [unknown("error", "Inside"), unknown("error", "Typo")],
    ),
    "first-found": (
        site([include("{{ item }}", with_first_found=["os/{{ os }}.yml", "other.yml"]), typo()], RESTART)
        | {"os/a.yml": [typo("A")], "other.yml": [typo("Other")]},
        [unknown("error", "A"), unknown("error", "Other"), unknown("error", "Typo")],
    ),
    "roles-in-a-loop": (
        site([{"include_role": {"name": "{{ item }}"}, "loop": ["one"]}, change("Answered", "restart app"), typo()])
        | role("roles/one", [], RESTART),
        [unknown("error", "Typo")],
    ),
    "templated-entry-point": (
        site([{"include_role": {"name": "db", "tasks_from": "do-{{ what }}"}}, typo()])
        | role("roles/db", [], RESTART, **{"tasks/do-up.yml": [change("Inside", "nothing at all")]}),
        [unknown("error", "Inside"), unknown("error", "Typo")],
    ),
    "candidate-for-other-hosts": (
        {"site.yml": [play([include("on-{{ os }}.yml")], handlers) for handlers in ([], [handler("restart launchd")])]}
        | {"on-mac.yml": [change("Mac", "restart launchd")], "on-linux.yml": [mark("a")]},
        [unknown("warning", "Mac")],
    ),
    "hidden": (
        site([typo("Before"), include("{{ hook }}"), typo("After"), change("Answered", "restart app")], RESTART),
        [unknown("error", "Before"), unknown("warning", "After"), gap("{{ hook }}")],
    ),
    "name-in-include-vars": (
        site(
            [include("w.yml", vars={"h": name}) for name in ("restart app", "restart ap")], RESTART, vars={"h": "none"}
        )
        | {"w.yml": [change("Write", "{{ h }}")]},
        [unknown("warning", "Write")],
    ),
    "name-in-a-loop": (
        site([change("Loop", "restart {{ item.name }}", loop=[{"name": "app"}, {"name": "db"}])], RESTART),
        [unknown("warning", "Loop")],
    ),
    "name-of-no-known-form": (
        site([change("Form", "reload {{ service }}"), change("Open", "restart {{ service }}")], RESTART),
        [unknown("warning", "Form")],
    ),
    "name-set-later": (
        site([{"set_fact": {"h": "restart app"}}, change("Write", "{{ h }}")], RESTART, vars={"h": "none"}),
        [],
    ),
    "name-in-loaded-variables": (
        site([{"include_vars": "os.yml"}, change("Write", "restart {{ s }}")], RESTART, vars={"s": "none"}),
        [],
    ),
}
SPIES = {
    "ansible.cfg": "[defaults]\ninventory = spy\nlog_path = run.log\nvault_password_file = absent\nlocal_tmp = tmp\n"
    "fact_caching = jsonfile\nfact_caching_connection = facts\n",
    "local.yml": [play([mark("a")], hosts="localhost")],
    "vars_plugins/spy.py": "open('spied', 'w')\n",
    "spy": "#!/bin/sh\ntouch spied\necho '{}'\n",
}


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory, collections, pytestconfig):
    """All the cases side by side, the run that checked them, its report, and whether it left the files as they were."""
    core = pytestconfig.invocation_params.dir / pytestconfig.getoption("--core")
    project = Project(tmp_path_factory.mktemp("repository"), core, collections)
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    for case, (files, _expected) in CASES.items():
        for name, content in files.items():
            project.write(f"{case}/{name}", content)
    for name, content in SPIES.items():
        project.write(name, content).chmod(0o755)
    before = files_in(project.path)
    run = project.command("check", "--format", "json")
    assert run.rc == 2, run
    return project, json.loads(run.stdout), files_in(project.path) == before


def found(report, case=""):
    def subject(each):
        return each["file"].removeprefix(f"{case}/") if each["rule"] == "load-failure" else each["places"][0]["text"]

    own = (each for each in report["findings"] if each["file"].startswith(f"{case}/" if case else ""))
    return sorted((each["severity"], each["rule"], subject(each)) for each in own if each["rule"] != "unused-handler")


@pytest.mark.parametrize("case", CASES)
def test_case(repository, case):
    assert found(repository[1], case) == sorted(CASES[case][1])


def test_it_writes_nothing_and_runs_no_inventory(repository):
    assert repository[2]


def test_a_role_that_is_named_alone_may_use_the_handlers_beside_it(repository):
    run = repository[0].command("check", "--format", "json", "handler-of-a-role-beside/roles/web")
    assert found(json.loads(run.stdout)) == [unknown("warning", "Nowhere")]


def test_only_what_stays_open_counts_as_unjudged(repository):
    cases = {kind: {each["file"].split("/")[0] for each in at} for kind, at in repository[1]["unchecked"].items()}
    assert cases["templated_notifies"] == {
        *("name-of-no-known-form", "name-in-loaded-variables", "name-in-group-vars", "name-ruled-out", "vaulted-value")
    }
    assert {"hidden", "absent-role"} <= cases["notifies_after_dynamic_includes"]
    assert not {"per-os", "first-found", "roles-in-a-loop", "includes-itself"} & cases["dynamic_includes"]


def test_the_playbook_finds_the_same(repository):
    project, report, _untouched = repository
    for name in ("ansible.cfg", "vars_plugins/spy.py"):
        (project.path / name).unlink()
    output = project.scratch / "all.json"
    run = project.tool("check", format="json", output=str(output), settings={"callbacks": ()})
    assert (run.rc, json.loads(output.read_text())) == (2, report)
    assert not list(project.path.rglob("__pycache__"))


def test_paths_of_every_kind(repository):
    project = repository[0]
    paths = ["lone-role/web", "roles-elsewhere/playbooks/site.yml", "broken-role/roles/good/tasks/main.yml"]
    report = json.loads(project.command("check", *paths, "collection/roles", "--format", "json").stdout)
    assert [each["file"] for each in report["findings"] if each["severity"] == "error"] == [
        "broken-role/roles/good/tasks/main.yml",
        "collection/roles/front/tasks/main.yml",
        "lone-role/web/tasks/main.yml",
        "roles-elsewhere/playbooks/site.yml",
    ]


@pytest.mark.parametrize(
    ("args", "rc", "says"),
    [
        (["absent-dependency"], 0, "Could not read 1 role: `c.absent`. Add -v"),
        (["absent-dependency", "--fail-on-unchecked", "--fail-on", "never"], 2, "not everything was checked"),
        (["per-os-loads-the-handler", "--fail-on-unchecked"], 0, "no findings"),
        (["not-playbooks"], 1, "nothing was checked"),
        (["broken-playbook/bad.yml", "--fail-on", "never"], 1, "nothing was checked"),
    ],
)
def test_gaps_are_loud(repository, args, rc, says):
    run = repository[0].command("check", *args)
    assert (run.rc, says in run.output) == (rc, True), run


def test_a_terminal_is_shown_progress(repository):
    ours, theirs = pty.openpty()
    process = repository[0].start_command("check", "many-playbooks", stdout=subprocess.PIPE, stderr=theirs)
    report = process.communicate()[0]
    assert (b"\rChecking 2 of 4: many-playbooks/b.yml" in os.read(ours, 9999), "Checking" in report) == (True, False)
    os.close(ours)
    os.close(theirs)


def test_a_run_is_neither_tolerant_nor_stopped_by_what_only_check_warns_of(project):
    project.write("hook.yml", [{"include_role": {"name": "late"}}])
    project.write("roles/late/handlers/main.yml", RESTART)
    project.write("hosts", "h1 hook=hook.yml")
    tasks = [include("{{ hook }}"), change("Late", "restart app"), change("Never", "{{ h }}", when="false")]
    project.site(play([*tasks, mark("end")], vars={"h": "nothing"}))
    run = project.run(strategy=LINEAR, inventory="hosts", fail_on="warning")
    assert (run.rc, run.timeline()) == (0, ["@end", "restart app"]), run
    project.site(play([mark("start"), {"include_role": {"name": "absent"}}]))
    run = project.run(strategy=LINEAR, inventory="hosts")
    assert (run.rc, run.timeline(), run.findings) == (2, ["@start"], [])
