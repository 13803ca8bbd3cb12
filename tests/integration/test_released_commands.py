"""The commands that the manual of release 0.2.0 shows. A script that holds one of them must keep working."""

import re
import shlex
import subprocess

import pytest
from harness import LEDGER, TRACE, Run, change, handler, play

pytestmark = pytest.mark.slow

HOLD = """ansible-playbook site.yml -i prod -e 'belfry_hold="restart db"'"""
# Each with its exit code, and a part of its output. `ID` stands for the debt that the last `owed` listed first.
COMMANDS = (
    ("belfry check", 0, "no findings"),
    ("belfry check site.yml roles/nginx --format sarif --fail-on warning --fail-on-unchecked", 0, '"results": []'),
    ("belfry check --write-baseline belfry-baseline.json", 0, "belfry-baseline.json"),
    ("belfry check --baseline belfry-baseline.json --format mermaid", 0, "flowchart"),
    ("ansible-playbook belfry.handlers.check -i localhost, -e belfry_playbook=site.yml", 0, "Checked 1 play"),
    (HOLD, 0, "HELD"),
    ("belfry report --format junit --output handlers.xml", 0, "handlers.xml"),
    ("ansible-playbook belfry.handlers.report -e belfry_format=mermaid -e belfry_output=run.mmd", 0, "run.mmd"),
    ("belfry owed -i prod", 0, "restart db"),
    ("belfry owed -i prod --exit-code", 2, "restart db"),
    ("belfry owed --all-scopes --format prometheus", 0, "belfry_handlers_owed{"),
    ("ansible-playbook belfry.handlers.owed -i prod -e belfry_exit_code=true", 2, "restart db"),
    ("belfry deliver site.yml -i prod -l db1 --only 'restart db' --check", 0, "would run"),
    ("belfry deliver site.yml -i prod -l db1", 0, "RAN restart db"),
    ("belfry history -i prod -l db1 --handler 'restart db' --since 30d", 0, "ran"),
    ("ansible-playbook belfry.handlers.history -i prod -l db1 -e belfry_since=7d", 0, "restart db"),
    ("ansible-playbook site.yml -i prod --tags belfry_deliver --skip-tags always", 0, "RAN restart db"),
    (HOLD, 0, "HELD"),
    ("belfry owed -i prod -l db1 -v", 0, "db1"),
    ("belfry deliver site.yml -i prod -l db1 --force ID", 0, "RAN restart db"),
    ("belfry owed -i prod -v", 0, "db2"),
    ("belfry forget ID -i prod --check", 0, "restart db"),
    ("ansible-playbook belfry.handlers.owed -i prod -e belfry_forget=expired", 0, "restart db"),
    ("ansible-playbook belfry.handlers.owed -i prod -e belfry_forget=ID -e belfry_output=owed.json", 0, "restart db"),
    ("belfry forget --all -i prod", 0, ""),
    ("belfry owed -i prod --exit-code", 0, ""),
)


def test_each_command_still_does_its_job(project):
    project.write("ansible.cfg", f"[defaults]\ncallbacks_enabled = {TRACE}, {LEDGER}\n")
    project.write("prod", "db1\ndb2\n[all:vars]\nansible_connection=local\n")
    project.write("roles/nginx/tasks/main.yml", [{"debug": {}}])
    project.site(play([change("write", "restart db")], [handler("restart db")]))
    debt = ""
    for typed, code, shown in COMMANDS:
        program, *words = shlex.split(re.sub(r"\bID\b", debt, typed))
        if program == "belfry":
            run = project.command(*words)
        else:
            done = subprocess.run(
                [project.bin / program, *words],
                cwd=project.path,
                env=project.env,
                input="",
                capture_output=True,
                text=True,
            )
            run = Run(done.returncode, done.stdout, done.stderr, [])
        assert (run.rc, shown in run.output) == (code, True), f"{typed}\n{run}"
        if typed.startswith("belfry owed") and (listed := re.search(r"\[([0-9a-f]{8})\]", run.stdout)):
            debt = listed[1]
