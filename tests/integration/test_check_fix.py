"""`check --fix` and `--diff` on whole projects."""

import json
import subprocess

import pytest
import yaml
from harness import play

UNIT = {"name": "Write the unit", "template": {"src": "a", "dest": "/etc/systemd/system/app.service"}}
CONFIG = {"name": "Write the config", "template": {"src": "a", "dest": "/etc/app.conf"}, "notify": "restart"}
RESTART = {"name": "restart", "service": {"name": "app", "state": "restarted"}}
SYSTEMD = {"name": "restart", "systemd": {"name": "app", "state": "restarted"}}
RELOAD = {"name": "reload", "systemd": {"daemon_reload": True}}
NGINX = {"name": "restart", "service": {"name": "nginx", "state": "reloaded"}}
TEST = {"name": "test", "command": "nginx -t"}
BUILD = {"name": "build", "command": "/opt/build"}
STATE = {"name": "Set the state", "service": {"name": "app", "state": "{{ state }}"}}
AS_ROOT = {**CONFIG, "become": True}


def site(tasks, handlers, **more):
    return {"site.yml": [play(tasks, handlers, **more)]}


def role(name, tasks, handlers):
    return {f"roles/{name}/tasks/main.yml": tasks, f"roles/{name}/handlers/main.yml": handlers}


def notifying(task, *names):
    return {**task, "notify": list(names)}


def rivals(notify="restart", **more):
    return role("app", [{**CONFIG, "notify": notify}], [RESTART]) | role("web", [CONFIG], [{**NGINX, **more}])


BOTH = {"site.yml": [{"hosts": "all", "roles": ["app", "web"]}]}
# A project before and after.
FIXED = {
    "argument": [
        site([notifying(UNIT, "restart")], [each])
        for each in (SYSTEMD, {**SYSTEMD, "systemd": {**SYSTEMD["systemd"], "daemon_reload": True}})
    ],
    "notify": [site([notifying(UNIT, *each)], [RELOAD, RESTART]) for each in (["restart"], ["reload", "restart"])],
    "reload-up": [
        site([notifying(UNIT, "reload", "restart")], each) for each in ([RESTART, RELOAD], [RELOAD, RESTART])
    ],
    "test-up": [site([notifying(CONFIG, "test", "restart")], each) for each in ([NGINX, TEST], [TEST, NGINX])],
    "down": [site([notifying(CONFIG, "build")], [RESTART, notifying(BUILD, "restart")][::step]) for step in (1, -1)],
    "guard": [
        site([CONFIG, STATE], [each], vars={"state": "stopped"})
        for each in (RESTART, {**RESTART, "when": "state != 'stopped'"})
    ],
    "qualify": [BOTH | rivals(), BOTH | rivals("app : restart")],
    "two-in-one-handler": [
        site([{**notifying(UNIT, "reload", "restart"), "become": True}], each)
        for each in ([RESTART, {**RELOAD, "become": True}], [{**RELOAD, "become": True}, {**RESTART, "become": True}])
    ],
}
# Each has a finding of the rule, whose fix would be a guess.
LEFT = {
    "service-module": ("missing-daemon-reload", site([notifying(UNIT, "restart")], [RESTART])),
    "test-before-build": (
        "validate-after-apply",
        site([notifying(CONFIG, "restart", "build", "test")], [NGINX, BUILD, TEST]),
    ),
    "rival-names": (
        "validate-after-apply",
        site([notifying(CONFIG, "test", "restart")], [NGINX, {"block": [{**TEST, "command": "true"}]}, TEST]),
    ),
    "registered": (
        "backward-notify",
        site(
            [notifying(CONFIG, "build")],
            [{**RESTART, "register": "r"}, {**notifying(BUILD, "restart"), "when": "r is not defined"}],
        ),
    ),
    "other-method": ("handler-without-become", site([{**AS_ROOT, "become_method": "su"}], [RESTART])),
    "other-play": (
        "handler-without-become",
        role("app", [{"debug": None}], [RESTART])
        | {
            "site.yml": [{"hosts": "all", "roles": ["app"], "tasks": [AS_ROOT]}],
            "rootless.yml": [{"hosts": "all", "roles": ["app"], "tasks": [CONFIG]}],
        },
    ),
    "own-variable": (
        "restart-revives-stopped",
        site([CONFIG, {**STATE, "vars": {"state": "stopped"}}], [RESTART], vars={"state": "started"}),
    ),
    "also-enables": (
        "restart-revives-stopped",
        site([CONFIG, STATE], [{**RESTART, "service": {**RESTART["service"], "enabled": True}}]),
    ),
    "conditional-stop": ("restart-revives-stopped", site([CONFIG, {**STATE, "when": "managed"}], [RESTART])),
    "listener": (
        "shadowed-handler",
        BOTH | rivals() | role("web", [CONFIG], [NGINX, {**BUILD, "listen": "restart"}]),
    ),
    "new-finding": (
        "missing-daemon-reload",
        site([{**notifying(UNIT, "restart"), "become": True}], [RELOAD, {**RESTART, "become": True}]),
    ),
}


def write(project, folder, files):
    for name, content in files.items():
        # Through JSON, so that no part is written as an alias.
        project.write(f"{folder}/{name}", json.loads(json.dumps(content)))


def contents(project):
    return {str(path.relative_to(project.path)): path.read_bytes() for path in project.path.rglob("*.yml")}


def test_certain_fixes_are_made_and_no_other(project):
    for name, (before, _after) in FIXED.items():
        write(project, name, before)
    for name, (_rule, files) in LEFT.items():
        write(project, name, files)
    before = contents(project)
    patch = project.command("check", "--diff").stdout
    assert contents(project) == before

    report = json.loads(project.command("check", "--fix", "--format", "json").stdout)
    after = contents(project)
    for name, (_before, files) in FIXED.items():
        assert {file: yaml.safe_load(after[f"{name}/{file}"]) for file in files} == files, name
    assert {file.split("/")[0] for file in after if after[file] != before[file]} == set(FIXED)
    found = {(each["file"].split("/")[0], each["rule"]) for each in report["findings"]}
    assert found >= {(name, rule) for name, (rule, _files) in LEFT.items()}
    assert project.command("check", "--fix", "--diff").stdout == ""

    subprocess.run(["git", "apply", "--reverse"], input=patch, text=True, cwd=project.path, check=True)
    assert contents(project) == before


@pytest.mark.slow(every=2)
def test_a_play_that_was_not_named_still_counts(project):
    write(project, ".", LEFT["other-play"][1])
    before = contents(project)
    assert "it could change another play" in project.command("check", "site.yml", "--fix").stdout
    assert contents(project) == before


@pytest.mark.slow(every=2)
def test_what_is_accepted_ignored_or_linked_from_outside_stays(project):
    write(project, "tree/accepted", site([AS_ROOT], [RESTART]))
    project.command("check", "tree", "--write-baseline", "baseline.json")
    write(project, "tree/ignored", site([AS_ROOT], [RESTART], vars={"belfry_ignore": "handler-without-become"}))
    write(project, "outside", site([{**AS_ROOT, "name": "Another"}], [{**RESTART, "name": "r", "listen": "restart"}]))
    (project.path / "tree/site.yml").symlink_to("../outside/site.yml")
    before = contents(project)
    run = project.command("check", "tree", "--fix", "--baseline", "baseline.json")
    assert "outside the checked folder" in run.stdout
    assert contents(project) == before


@pytest.mark.slow(every=2)
def test_sarif_carries_the_fix_that_the_playbook_makes(project):
    write(project, ".", site([AS_ROOT], [RESTART]))
    lines = (project.path / "site.yml").read_text().split("\n")
    (result,) = json.loads(project.command("check", "--format", "sarif").stdout)["runs"][0]["results"]
    assert result["message"]["text"].endswith("[has become: Write the config](1)")
    (change,) = result["fixes"][0]["artifactChanges"]
    (replacement,) = change["replacements"]
    region = replacement["deletedRegion"]
    assert region["startColumn"] == region["endColumn"] == len(lines[region["startLine"] - 1]) + 1
    lines[region["startLine"] - 1] += replacement["insertedContent"]["text"]

    assert "Fixed 1 finding" in project.tool("check", fix=True).stdout
    assert (project.path / change["artifactLocation"]["uri"]).read_text() == "\n".join(lines)
