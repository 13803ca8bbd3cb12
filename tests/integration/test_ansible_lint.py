"""Findings inside the real ansible-lint. tests/packaging proves that the wheel puts the rule where it is found."""

import json
import subprocess
import sys
from pathlib import Path

from harness import ROOT

SITE = """
    - name: Site
      hosts: all
      roles: [app]
"""
TASKS = """
    - name: Misspelt
      ansible.builtin.copy: {content: x, dest: /etc/app/a}
      notify: Restart ap
    - name: Misspelt, and excused
      ansible.builtin.copy: {content: x, dest: /etc/app/b}
      notify: Restart pap  # noqa: belfry[unknown-handler]
    - name: Misspelt, and excused of all  # noqa: belfry
      ansible.builtin.copy: {content: x, dest: /etc/app/c}
      notify: Restart papp
    - name: Misspelt, and excused of another  # noqa: belfry[never-fires]
      ansible.builtin.copy: {content: x, dest: /etc/app/d}
      notify: Restart appp
    - name: Never fires
      ansible.builtin.stat: {path: /etc/app}
      notify: Restart app
    - name: Needs a daemon-reload
      ansible.builtin.copy: {content: x, dest: /etc/systemd/system/app.service}
      notify: Restart app
    - name: Only a note
      ansible.builtin.copy: {content: x, dest: /etc/app/e.conf}
"""
HANDLERS = """
    - name: Restart app
      ansible.builtin.service: {name: app, state: restarted}
"""


def lint(project, config, *args):
    """The exit code, and each of our violations with its line."""
    files = {"site.yml": SITE, "roles/app/tasks/main.yml": TASKS, "roles/app/handlers/main.yml": HANDLERS}
    for name, content in {**files, ".ansible-lint": config}.items():
        project.write(name, content)
    tools = Path(sys.executable).parent
    rules = ("-R", "-r", ROOT / "src" / "ansible_lint_rule")
    done = subprocess.run(
        [tools / "ansible-lint", "--offline", "--format", "codeclimate", "--tags", "belfry", *rules, *args],
        cwd=project.path,
        env=project.env | {"PYTHONPATH": str(ROOT / "src"), "PATH": f"{tools}:{project.env['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr and "Ignored exception" not in done.stderr, done.stderr
    issues = json.loads(done.stdout or "[]")
    return done.returncode, sorted((each["check_name"], each["location"]["lines"]["begin"]) for each in issues)


def test_noqa_and_skip_list(project):
    config = {"profile": "min", "enable_list": ["belfry"], "skip_list": ["belfry[never-fires]"]}
    assert lint(project, config) == (
        2,
        [("belfry[missing-daemon-reload]", 16), ("belfry[unknown-handler]", 1), ("belfry[unknown-handler]", 10)],
    )


def test_a_file_shows_the_findings_that_involve_it_and_a_note_needs_its_own_entry(project):
    config = {"enable_list": ["belfry", "belfry[missing-notify]"], "skip_list": ["belfry[unknown-handler]"]}
    assert lint(project, config, "roles/app/handlers/main.yml") == (
        2,
        [("belfry[missing-daemon-reload]", 16), ("belfry[missing-notify]", 19)],
    )


def test_a_check_that_cannot_run_is_a_violation(project):
    project.write("ansible.cfg", "[belfry]\nbaseline = absent.json\n")
    assert lint(project, {"enable_list": ["belfry"]}, "roles/app/tasks/main.yml") == (2, [("belfry[check-failed]", 1)])
