"""Every molecule scenario, and pytest-ansible's view of what a handler did."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, play

pytestmark = pytest.mark.slow(every=8)

FOLDERS = sorted(path.parent.name for path in (ROOT / "extensions" / "molecule").glob("*/molecule.yml"))
# Those of the service role need real servers, and have a runner of their own.
SCENARIOS = [name for name in FOLDERS if not name.startswith("service_")]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(project, scenario):
    tools = Path(sys.executable).parent
    done = subprocess.run(
        [tools / "molecule", "test", "--scenario-name", scenario],
        cwd=ROOT,
        env=project.env
        | {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
            "MOLECULE_EPHEMERAL_DIRECTORY": str(project.path),
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PLAY RECAP" in done.stdout + done.stderr


def test_the_trace_agrees_with_the_hosts(project, ansible_adhoc):
    marker = f"{project.path}/{{{{ inventory_hostname }}}}.restarted"
    tasks = [
        {"name": "Change", "command": "true", "notify": "restart"},
        {"name": "Break", "fail": {}, "when": "inventory_hostname == 'h2'"},
    ]
    project.site(play(tasks, [{"name": "restart", "copy": {"content": "", "dest": marker}}]))
    run = project.run()
    variables = f"ansible_connection=local ansible_python_interpreter={sys.executable}"
    inventory = project.write("hosts", f"h1 {variables}\nh2 {variables}\n")
    hosts = ansible_adhoc(inventory=str(inventory), host_pattern="all", connection="local")
    restarted = {
        name: hosts[name].stat(path=f"{project.path}/{name}.restarted")[name]["stat"]["exists"] for name in ("h1", "h2")
    }
    assert restarted == {"h1": True, "h2": False}
    assert {each["host"]: each["status"] for each in run.of("outcome")} == {"h1": "ran", "h2": "lost"}
