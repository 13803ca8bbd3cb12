"""Applying the service role: each way, topics, wrong parameters, the rules and the ledger."""

import re
import subprocess

import pytest
from harness import LEDGER, ROOT, play
from service_machine import (
    ALL_ON,
    FLUSH,
    ROLE,
    STOCK,
    Machine,
    applied,
    guarded,
    notify,
    parameters,
    service,
)

pytestmark = pytest.mark.slow(every=10)


@pytest.fixture
def machine(project):
    return Machine(project)


def test_every_way_to_apply_it_keeps_parameters_apart(machine):
    """Each way is used with a config test, and then without one."""
    under_vars = {"role": ROLE, "vars": parameters("c", validate="test-config c")}
    machine.project.write("roles/web/meta/main.yml", {"dependencies": [guarded("e"), service("f")]})
    tasks = [
        applied("import_role", "g", validate="test-config g"),
        applied("import_role", "h"),
        applied("include_role", "i", validate="test-config i"),
        applied("include_role", "{{ item }}") | {"loop": ["j", "k"]},
        notify(*(f"reload {name}" for name in "abcdefghijk")),
    ]
    roles = [guarded("a"), service("b"), under_vars, {"role": ROLE, "vars": parameters("d")}, "web"]
    machine.site(play(tasks, roles=roles))
    machine.run(**STOCK)
    expected = [f"test {name}" for name in "acegi"] + [f"reload {name}" for name in "abcdefghijk"]
    assert sorted(machine.log()) == sorted(expected)


def two_roles(machine, first, second, **db):
    for name, dependency, verbs in (("web", first, ["restart a"]), ("db", second, ["daemon-reload a", "reload a"])):
        machine.project.write(f"roles/{name}/meta/main.yml", {"dependencies": [dependency]})
        machine.project.write(f"roles/{name}/tasks/main.yml", [notify(*verbs)])
    machine.site(play(roles=["web", {"role": "db", **db}]))


def test_two_roles_share_a_service(machine):
    two_roles(machine, guarded("a"), guarded("a"))
    assert machine.run(**ALL_ON).findings == []
    assert machine.log() == ["daemon-reload", "test a", "restart a"]


@pytest.mark.parametrize(
    ("second", "db", "expected"),
    [
        (service("a"), {}, {"shadowed-handler"}),
        (guarded("a", become=True), {}, {"shadowed-handler"}),
        (guarded("a"), {"when": "db_wanted"}, {"inherited-condition"}),
    ],
    ids=["validate", "become", "condition"],
)
def test_check_reports_conflicts(machine, second, db, expected):
    two_roles(machine, guarded("a"), second, **db)
    assert set(machine.findings()) == expected


def listener(machine, role, name):
    handler = {
        "name": f"Pass certificates on to {name}",
        "listen": "certificates updated",
        "debug": {"msg": "new certificates"},
        "changed_when": True,
        "notify": f"reload {name}",
    }
    machine.project.write(f"roles/{role}/handlers/main.yml", [handler])


def test_a_listener_before_the_service_is_right_at_every_flush(machine):
    listener(machine, "web", "a")
    listener(machine, "mail", "b")
    topic = notify("certificates updated")
    sections = {name: [topic, {"command": f"note {name}"}] for name in ("pre_tasks", "tasks", "post_tasks")}
    sections["tasks"] = [topic, FLUSH, *sections["tasks"]]
    machine.site(play(roles=["web", service("a"), "mail", service("b")], **sections))
    assert machine.run(**ALL_ON).findings == []
    reloads = ["reload a", "reload b"]
    assert machine.log() == ["pre_tasks", *reloads, *reloads, "tasks", *reloads, "post_tasks", *reloads]


def test_the_recipe_holds_for_tasks_that_apply_roles_and_beside_a_dependency(machine):
    listener(machine, "web", "a")
    listener(machine, "mail", "a")
    machine.project.write("roles/mail/meta/main.yml", {"dependencies": [service("a")]})
    last = {"post_tasks": [notify("certificates updated")]}
    machine.site(
        *(play([{how: {"name": "web"}}, applied(how, "a")], **last) for how in ("import_role", "include_role")),
        play(roles=["mail", service("a")], **last),
    )
    machine.run(**STOCK)
    assert machine.log() == ["reload a"] * 3
    assert machine.findings() == []


def test_check_reports_a_listener_after_the_service(machine):
    listener(machine, "web", "a")
    machine.project.write("roles/web/meta/main.yml", {"dependencies": [service("a")]})
    machine.site(play([notify("certificates updated")], roles=["web"]))
    assert machine.findings() == ["backward-notify"]


def test_the_guides_examples_are_clean(machine):
    guide = (ROOT / "docs" / "service-role.md").read_text()
    files = re.findall(r"```yaml\n# (\S+\.yml)\n(.*?)```", guide, re.S)
    for name, text in files:
        machine.project.write(name, text)
    playbooks = [name for name, _text in files if "/" not in name]
    assert len(playbooks) == 4
    machine.project.site(*({"import_playbook": name} for name in playbooks))
    assert machine.findings() == []


@pytest.mark.parametrize(
    ("role", "message"),
    [
        ({"role": ROLE}, "missing required arguments: belfry_service"),
        (service("a", scope="global"), "belfry_service_scope must be one of: system, user"),
        (service("a", health_port="http"), "belfry_service_health_port"),
        (service("a", validat="true"), "belfry_service_validat. Supported parameters"),
        ({"role": ROLE, "vars": parameters("a", validat="true")}, "has no parameter belfry_service_validat"),
        (service("a", validate="{{ nowhere }}"), "'nowhere' is undefined"),
    ],
    ids=["missing", "choice", "type", "misspelt", "misspelt-under-vars", "undefined"],
)
def test_a_wrong_parameter_is_named(machine, role, message):
    machine.site(play([notify("restart a")], roles=[role]))
    assert message in machine.run(rc=2, **STOCK).output
    assert machine.log() == []


def test_ansible_doc_shows_the_parameters_of_the_guide(project):
    command = [project.bin / "ansible-doc", "-t", "role", ROLE]
    shown = subprocess.run(command, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    in_guide = re.findall(r"^\| `(belfry_service\w*)`", (ROOT / "docs" / "service-role.md").read_text(), re.M)
    assert len(in_guide) == 16
    assert set(re.findall(r"belfry_service\w*", shown)) == set(in_guide)


def configure(machine, *after):
    write = {"name": "Write a.conf", "copy": {"content": "new", "dest": f"{machine.state}/a.conf"}}
    machine.site(play([write | {"notify": "restart a"}, *after], roles=[guarded("a")]))


def test_the_ledger_replays_a_lost_request_with_its_config_test(machine):
    configure(machine, {"fail": {}})
    machine.run(rc=2, **ALL_ON)
    configure(machine)
    machine.run(**ALL_ON)
    assert machine.log() == ["test a", "restart a"]
    assert machine.owed() == []


def test_the_ledger_holds_a_restart_until_the_config_is_good(machine):
    plugins = {"callbacks": (LEDGER,)}
    machine.set("a.broken")
    configure(machine)
    machine.run(rc=2, **plugins)
    configure(machine, {"block": [FLUSH], "rescue": [FLUSH]})
    machine.run(**plugins)
    assert machine.log() == ["test a"]
    (machine.state / "a.broken").unlink()
    machine.run(**plugins)
    assert machine.log() == ["test a", "restart a"]
    assert machine.owed() == []


def test_the_ledger_tests_the_config_again_before_a_restart_that_failed(machine):
    machine.set("a.missing")
    configure(machine)
    machine.run(rc=2, **ALL_ON)
    (machine.state / "a.missing").unlink()
    machine.run(**ALL_ON)
    assert machine.log() == ["test a", "restart a"]
    assert machine.owed() == []
