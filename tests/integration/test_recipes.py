"""The playbooks of docs/recipes.md, as they stand there."""

import re

import pytest
import yaml
from harness import ROOT
from service_machine import ALL_ON, Machine

pytestmark = pytest.mark.slow(every=4)

BLOCKS = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.S))


@pytest.fixture
def machine(project):
    return Machine(project)


def cook(machine, name, *args, **variables):
    project = machine.project
    project.write("hosts", "[web]\nh1\nh2\n[lb]\nlb1\n")
    for host in ("h1", "h2"):
        (project.path / host).mkdir(exist_ok=True)
    around = {"gather_facts": False, "module_defaults": {"ansible.builtin.service": {"use": "systemd"}}}
    machine.site(*(each | around for each in yaml.safe_load(BLOCKS[name])))
    project.write("given.yml", {"etc": "{{ playbook_dir }}/{{ inventory_hostname }}", **variables})
    run = machine.run("-e", "@given.yml", *args, inventory="hosts", **ALL_ON)
    assert [each for each in run.findings if each[1] != "note"] == [], run
    return run


def test_sites(machine):
    cook(machine, "sites.yml", "-l", "h1", sites=[{"name": "a", "port": 1}])
    cook(machine, "sites.yml", "-l", "h1", sites=[{"name": "a", "port": 1}, {"name": "b", "port": 2}])
    assert machine.log() == ["restart site@b"]


def test_pool(machine):
    cook(machine, "pool.yml", version=1)
    assert (machine.log("lb1"), machine.log("h1")) == (["reload haproxy"], [])


def test_install(machine):
    machine.set("app.stopped")
    cook(machine, "install.yml", "-l", "h1", version=1)
    assert machine.log() == ["start app"]
    cook(machine, "install.yml", "-l", "h1", version=2)
    assert machine.log() == ["restart app"]


def test_window(machine):
    cook(machine, "window.yml", "-l", "h1", version=1, in_window=False)
    assert machine.log() == []
    cook(machine, "window.yml", "-l", "h1", "--tags", "belfry_deliver", "--skip-tags", "always")
    assert machine.log() == ["restart app"]
    assert "cannot be rendered" not in cook(machine, "window.yml", "-l", "h1", version=2).output
