"""The service role's molecule scenarios, on real sshd, nginx, haproxy and systemd."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT
from real_servers import NEEDS, SYSTEM_PATH, require

MISSING = "nginx openssh-server postgresql chromium prometheus haproxy"
SAMPLE = ("service_systemd",)


def leftovers(folder):
    """The processes that name this folder, work in it or have a part of it mounted."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            command = (process / "cmdline").read_text(errors="replace")
            if str(folder) in command + os.readlink(process / "cwd") + (process / "mountinfo").read_text():
                found.append(f"{process.name} {command}")
    return found


@pytest.mark.parametrize(
    "scenario", [pytest.param(name, marks=() if name in SAMPLE else pytest.mark.slow) for name in NEEDS]
)
def test_scenario(project, scenario):
    require(scenario)
    tools = Path(sys.executable).parent
    path = os.pathsep.join([str(project.bin), str(tools), SYSTEM_PATH])
    env = project.env | {"PATH": path, "NO_COLOR": "1", "MOLECULE_EPHEMERAL_DIRECTORY": str(project.path)}

    def molecule(action):
        command = [tools / "molecule", action, "--scenario-name", scenario]
        return subprocess.run(
            command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
        )

    done = None
    try:
        done = molecule("test")
    finally:
        if not done or done.returncode:
            molecule("destroy")
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout + done.stderr)
    assert re.search("All assertions passed|requests lost", done.stdout + done.stderr)
    assert leftovers(project.path) == []


@pytest.mark.parametrize(("ci", "ending"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_scenario_that_cannot_run_says_why_and_fails_in_ci(monkeypatch, ci, ending):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setitem(NEEDS, "service_nginx", ("no-such-server",))
    with pytest.raises(ending, match="service_nginx cannot run: it needs"):
        require("service_nginx")


@pytest.mark.parametrize(
    ("installed", "apt_exit", "said"),
    [
        ("*", 0, ""),
        ("systemd", 0, f"Installed {MISSING}."),
        ("systemd", 100, f"Missing: {MISSING} ("),
    ],
)
def test_install_packages(project, installed, apt_exit, said):
    """Its PATH holds stand-ins for the package tools, and its root is a scratch folder."""
    policy = project.path / "usr/sbin/policy-rc.d"
    policy.parent.mkdir(parents=True)
    programs = {
        "dpkg-query": f"case $3 in {installed}) echo installed ;; esac",
        "apt-get": f'{policy}; echo "$? $*" >> {project.path}/apt.log; exit {apt_exit}',
        "id": "echo 0",
        "npm": "",
    }
    for name, text in programs.items():
        project.write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)
    env = {"PATH": f"{project.path}/bin:/usr/bin:/bin", "DPKG_ROOT": str(project.path)}
    done = subprocess.run([ROOT / "tests" / "install-packages"], env=env, capture_output=True, text=True, check=True)
    assert said in done.stdout if said else done.stdout == ""
    assert not policy.exists()
    if said:
        # 101 is how policy-rc.d forbids starting a service.
        last = (project.path / "apt.log").read_text().splitlines()[-1]
        assert last.startswith("101 install") and last.endswith(f" {MISSING}")
