"""Each form of the commands that advice prints is run as it stands."""

import itertools
import os
import re
import shlex
import subprocess

import pytest
from harness import LEDGER, ROOT, TRACE, change, handler, play
from stores import PASSWORD, awx_job

SCOPE = "-e belfry_scope=prod"
BY_TAGS = "--tags belfry_deliver --skip-tags always"


def shell(project, command):
    """With the `belfry` command on the path."""
    script = project.scratch / "bin" / "belfry"
    script.parent.mkdir(exist_ok=True)
    python, source = shlex.quote(str(project.bin / "python")), shlex.quote(str(ROOT / "src"))
    script.write_text(f'#!/bin/sh\nPYTHONPATH={source} exec {python} -m belfry_handlers "$@"')
    script.chmod(0o755)
    env = project.env | {"PATH": f"{script.parent}{os.pathsep}{project.env['PATH']}", "PGPASSWORD": PASSWORD}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, shell=True, cwd=project.path, env=env, text=True, **streams)


class AtAShell:
    def __init__(self, project, form):
        self.project, self.form, self.hosts = project, form, "old h2"

    def run(self, flags, command="ansible-playbook"):
        self.project.write("hosts", "\n".join(self.hosts.split()))
        return shell(self.project, f"{command} site.yml -i hosts -c local {SCOPE} {flags}")

    def deliver(self, flags=""):
        return self.run(flags, "belfry deliver") if self.form == "belfry" else self.run(f"{BY_TAGS} {flags}")

    def follow(self, advice):
        assert advice.startswith(f"{self.form} ")
        return shell(self.project, advice)


class InAwx:
    def __init__(self, project):
        self.project, self.hosts, self._numbers = project, "old h2", itertools.count(1)

    def _job(self, playbook, flags):
        return awx_job(self.project, next(self._numbers), playbook, flags, hosts=self.hosts)

    def run(self, flags):
        return self._job("site.yml", f"{SCOPE} {flags}")

    def deliver(self, flags=""):
        return self.run(f"{BY_TAGS} {flags}")

    def follow(self, advice):
        """Fills in a job template's fields from the advice, and from nothing else."""
        fields = {"--tags": r"job tag (\w+)", "--skip-tags": r"skip tag (\w+)", "-l": r"the limit (\w+)"}
        found = {flag: re.search(text, advice) for flag, text in (fields | {"-e": r"variables (\{.*\})"}).items()}
        if imported := re.match(r"a job whose playbook imports ([\w.]+)", advice):
            self.project.write("tool.yml", [{"import_playbook": imported[1]}])
        playbook = "tool.yml" if imported else re.match(r"a job of (\S+)", advice)[1]
        return self._job(playbook, shlex.join(word for flag, each in found.items() if each for word in (flag, each[1])))


def advice_after(words, done):
    return re.search(f"{words}: (.*?)(?:\\. No task has run.)?$", re.sub(r"\x1b\[[\d;]*m|\r", "", done.stdout), re.M)[1]


@pytest.mark.slow(every=3)
@pytest.mark.parametrize("form", ["awx", "belfry", "ansible-playbook"])
def test_each_form_acts_on_the_same_scope_and_hosts(project, postgres, form):
    url = postgres.location.replace(f":{PASSWORD}", "")
    project.write("ansible.cfg", f"[defaults]\ncallbacks_enabled = {TRACE}, {LEDGER}\n[belfry]\nledger = {url}\n")
    project.site(play([change("write", "restart"), {"name": "migrate", "raw": "true"}], [handler("restart")]))
    user = InAwx(project) if form == "awx" else AtAShell(project, form)
    assert user.run("-e belfry_hold=restart").returncode == 0

    user.hosts = "h1 h2"
    refused = user.deliver("-l h2")
    assert user.follow(advice_after("has a new name, run", refused).replace("NEW-NAME", "h1")).returncode == 0
    assert postgres.owed() == {"h1 restart", "h2 restart"}
    assert user.follow(advice_after("without those tasks", refused)).returncode == 0
    assert postgres.owed() == {"h1 restart"}

    assert shell(project, f"belfry hold site.yml restart -i h1,h2, {SCOPE}").returncode == 0
    project.site(play([change("write", "bounce")], [handler("bounce")]))
    assert user.follow(advice_after("end the old hold with", user.deliver())).returncode == 0
    assert postgres.sql("SELECT target FROM belfry_holds") == []


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("limit", ["", "localhost"])
def test_advice_under_ansible_pull(project, sqlite, limit):
    project.write("ansible.cfg", f"[defaults]\ncallbacks_enabled = {LEDGER}\n[belfry]\nledger = {sqlite.location}\n")
    tasks = [change("write", ["restart", "reload"]), {"raw": "false", "vars": {"belfry_needed": False}}]
    handlers = [handler("restart"), handler("reload", vars={"belfry_replay": "never"})]
    project.write("local.yml", [play(tasks, handlers, hosts="localhost")])
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a"
    pull = shell(project, f"{commit} && ansible-pull -U $PWD -d ../checkout {limit and '-l ' + limit}")
    assert f"run ansible-pull again{limit and ' with --limit ' + limit};" in pull.stdout, pull.stdout
    forced = shell(project, advice_after("run it anyway with", pull))
    assert "RAN reload" in forced.stdout, forced.stdout
