"""Which edits a debt survives, and which lines it never crosses."""

import json
import re
import shutil

import pytest
from harness import handler, mark, play
from steps import breakdown, edit

pytestmark = pytest.mark.slow(every=8)

ONE = {"inventory": "h1,"}


def role(project, name, tasks, handlers):
    project.write(f"roles/{name}/tasks/main.yml", tasks)
    project.write(f"roles/{name}/handlers/main.yml", handlers)


def test_a_debt_survives_edits_and_moved_lines(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    sqlite.first(**ONE)
    write = edit("write", "restart", debug={"msg": "other content"})
    project.site(play([mark("new"), {"block": [write]}], [handler("new"), handler("restart", debug={"msg": "RAN v2"})]))
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["@new", "v2"], set())


def test_a_role_is_the_same_from_another_playbook_but_a_namesake_is_not(project, sqlite):
    for name in ("web", "db"):
        tasks = [edit("write", f"{name} : restart"), breakdown()]
        role(project, name, tasks, [handler("restart", debug={"msg": f"RAN {name}"})])
    project.site(play(roles=["web"]))
    sqlite.first(**ONE)
    project.write("other.yml", [play(roles=["db"]), play([{"include_role": {"name": "web"}}] * 2)])
    assert (sqlite.run(playbook="other.yml", **ONE).timeline(), sqlite.owed()) == (["web"], set())


USES = {
    "parameters": lambda app: {"roles": [{"role": "app", "app": app}]},
    "vars": lambda app: {"roles": [{"role": "app", "vars": {"app": app}}]},
    "include_role": lambda app: {"pre_tasks": [{"include_role": {"name": "app"}, "vars": {"app": app}}]},
    "import_role": lambda app: {"pre_tasks": [{"import_role": {"name": "app"}, "vars": {"app": app}}]},
}


@pytest.mark.parametrize("use", USES)
def test_a_debt_never_crosses_role_instances(project, sqlite, use):
    role(project, "app", [edit("write", "restart"), breakdown()], [handler("restart", debug={"msg": "RAN {{ app }}"})])
    project.site(play(**USES[use]("a")))
    sqlite.first(**ONE)
    project.site(*(play([mark(app)], **USES[use](app)) for app in "ba"))
    ran = [each for each in sqlite.run(**ONE).timeline() if not each.startswith("@")]
    assert (ran, sqlite.owed()) == (["a"], set())


def test_a_debt_survives_the_fix_of_a_role_parameter(project, sqlite):
    role(project, "app", [edit("write", "restart"), {"fail": {}, "when": "size == 0"}], [handler("restart")])
    project.site(play(roles=[{"role": "app", "size": 0}]))
    sqlite.first(**ONE)
    project.site(play(roles=[{"role": "app", "size": 80}]))
    assert (sqlite.run(**ONE).timeline(), sqlite.owed()) == (["restart"], set())


def test_inventories_are_kept_apart_by_default(project, sqlite):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    for name in ("staging", "production"):
        project.write(name, "h1\n")
    sqlite.first(inventory="staging")
    assert "OWED" not in sqlite.run(inventory="production").output
    assert sqlite.run(inventory=str(project.path / "staging")).timeline() == ["restart"]


def test_a_named_scope_follows_the_project_to_another_folder(project, ledger):
    project.site(play([edit("write", "restart"), breakdown()], [handler("restart")]))
    ledger.first(scope="staging", **ONE)
    project.path = shutil.move(project.path, project.scratch / "another checkout")
    assert ledger.run(scope="production", **ONE).timeline() == []
    assert (ledger.run(scope="staging", **ONE).timeline(), ledger.owed()) == (["restart"], set())


def test_owed_lists_and_forgets(project, ledger):
    project.site(play([edit("write", ["a", "b"]), breakdown()], [handler("a"), handler("b")]))
    ledger.first()
    listing = ledger.tool("-e", "belfry_output=out/owed.json")
    ids = {(e["host"], e["handler"]): e["id"] for e in json.loads((project.path / "out/owed.json").read_text())["owed"]}
    assert sorted(ids) == [("h1", "a"), ("h1", "b"), ("h2", "a"), ("h2", "b")]
    assert re.search(rf"OWED +a +h1\b.* host failed.*{ids['h1', 'a']}", listing.stdout)
    assert listing.events == []

    wrong = ledger.tool("-e", f"belfry_forget={ids['h1', 'a']},nonsense")
    assert (wrong.rc, "no debt has the id nonsense" in wrong.output) == (2, True)
    assert "Would forget" in ledger.tool("-e", "belfry_forget=all", "--check").stdout
    ledger.tool("-e", f"belfry_forget={ids['h1', 'b']}")
    assert ledger.owed() == {"h1 a", "h2 a", "h2 b"}
    ledger.tool("-e", "belfry_forget=all", "--limit", "h2")
    assert ledger.owed() == {"h1 a"}


def test_a_debt_survives_parameters_that_do_not_say_what_its_handler_acts_on(project, sqlite):
    project.write("roles/app/tasks/main.yml", [edit("write", ["included", "stamped"])])
    project.write("roles/app/handlers/steps.yml", [handler("step")])
    handlers = [
        {"name": "included", "include_tasks": "steps.yml"},
        handler("stamped", environment={"T": "{{ stamp }}"}),
    ]
    project.write("roles/app/handlers/main.yml", handlers)
    role = {"role": "app", "version": "{{ version }}", "stamp": "{{ now().isoformat() }}"}
    project.site(play([breakdown()], roles=[role]))
    sqlite.first("-e", "version=1")
    assert (sqlite.run("-e", "version=2").timeline(), sqlite.owed()) == (["step", "stamped"], set())


def test_unnamed_tasks_keep_their_own_debts(project, sqlite):
    tasks = [edit("", "restart", tags="a", changed_when="1 == 2"), edit("", "restart"), breakdown()]
    project.site(play(tasks, [handler("restart")]))
    sqlite.first()
    assert sqlite.run("--tags", "a").timeline() == []
    assert sqlite.run().timeline() == ["restart"]
