"""docs/awx-and-ci.md, as it stands there: jobs under ansible-runner that share only a PostgreSQL ledger."""

import json
import re
import subprocess
import sys

import pytest
from harness import LEDGER, LINEAR, ROOT, TRACE, change, handler, play
from stores import PASSWORD, awx_job

pytestmark = pytest.mark.slow(every=4)

PAGE = (ROOT / "docs" / "awx-and-ci.md").read_text()
DELIVER = "--tags belfry_deliver --skip-tags always"


def job(*args, **settings):
    return awx_job(*args, **settings).returncode


def test_break_hold_deliver_and_roll(project, postgres):
    url = postgres.location.replace(f":{PASSWORD}", "")
    project.write(
        "ansible.cfg",
        f"[defaults]\ncallbacks_enabled = {TRACE}, {LEDGER}\nstrategy = {LINEAR}\n[belfry]\nledger = {url}\n",
    )
    log, history = project.scratch / "log", project.scratch / "history.json"
    restart = {"name": "restart", "raw": f"echo {{{{ inventory_hostname }}}} >> {log}", "vars": {"belfry_serial": 1}}
    tasks = [change("write", "restart", changed_when="new is defined"), {"fail": {}, "when": "broken is defined"}]
    project.site(play(tasks, [restart]))
    for name in ("owed", "history"):
        project.write(f"{name}.yml", [{"import_playbook": f"belfry.handlers.{name}"}])

    assert job(project, 1, arguments="-e new=1 -e broken=1") == 2
    assert (job(project, 2, inventory_id=8), job(project, 3, arguments="-e belfry_hold=restart")) == (0, 0)
    assert (job(project, 4, "owed.yml", "-e belfry_exit_code=true"), log.exists()) == (2, False)
    assert (job(project, 5, arguments=DELIVER), log.read_text().split()) == (0, ["h1", "h2"])
    assert job(project, 6, "owed.yml", "-e belfry_exit_code=true") == 0
    assert job(project, 7, "history.yml", f"-e belfry_output={history}") == 0
    newest = json.loads(history.read_text())["history"][0]
    assert (newest["host"], newest["status"], newest["awx_job"]) == ("h2", "ran", "5")


def test_verify_from_pytest_ansible(project):
    project.write("test_example.py", re.search(r"```python\n(.*?)```", PAGE, re.S).group(1))
    for name, verdict in (("Reload nginx", "1 passed"), ("Reload haproxy", "1 failed")):
        project.site(play([change("write", name)], [handler(name)]))
        (project.path / "trace.jsonl").unlink(missing_ok=True)
        project.run(trace_file=project.path / "trace.jsonl")
        command = [sys.executable, "-m", "pytest", "-q", "test_example.py"]
        done = subprocess.run(
            command, cwd=project.path, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert verdict in done.stdout, done.stdout + done.stderr
