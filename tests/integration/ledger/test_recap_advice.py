"""The recap and `owed` give each loss one line, and advice that works."""

import json
import re
import subprocess

import pytest
from harness import change, handler, play

ONE = {"inventory": "h1,"}
WRITE = change("write", "restart", changed_when="first is defined", tags="app")
BREAK = {"name": "migrate", "fail": {}, "when": "first is defined", "tags": "app"}


def rows(run):
    return [" ".join(line.split()) for line in run.recap.splitlines()[1:] if line and not line.startswith("trace:")]


def test_a_loss_has_one_line_and_says_whose_run_it_was(project, sqlite):
    project.site(play([WRITE, BREAK], [handler("restart")]))
    loss, advice, _tally = rows(sqlite.first("--tags", "app", "-e", "awx_user_name=ana", **ONE))
    assert re.fullmatch(r'OWED restart h1 host failed at "migrate" \(site.yml:\d+\) \[\w{8}\]', loss)
    assert advice == "to do: fix the cause, then run site.yml again with --tags app and the same -e"
    assert "when ana ran site.yml --tags app" in sqlite.tool(**ONE).stdout
    assert 'left out "write", which notifies it; still owed since' in sqlite.run("--tags", "other", **ONE).recap


def test_a_printed_command_logs_in_as_the_run_did(project, sqlite):
    project.write("secret", "word")
    project.site(play([WRITE], [handler("restart")]))
    run = sqlite.first("-e", "belfry_hold=restart", "-u", "ana", "--vault-password-file", "secret", **ONE)
    assert re.search(r"site.yml -i h1, --vault-password-file \S*secret -c local -u ana", run.recap), run


def test_the_printed_command_works_from_another_folder(project, sqlite):
    never = {"name": "restart", "raw": "touch done", "vars": {"belfry_replay": "never"}}
    project.site(play([WRITE, BREAK | {"vars": {"belfry_needed": False}}], [never]))
    # As under ansible-pull, the shell is not in the folder that Ansible runs in.
    run = sqlite.first(env={"PWD": str(project.scratch)}, **ONE)
    assert "again" not in run.recap
    (command,) = re.findall("run it anyway with: (.*)", run.recap)
    env = project.env | {
        "ANSIBLE_BELFRY_LEDGER": sqlite.location,
        "ANSIBLE_CALLBACKS_ENABLED": "belfry.handlers.ledger",
    }
    subprocess.run(command, shell=True, cwd=project.scratch, env=env, stdin=subprocess.DEVNULL, check=True)
    assert ((project.path / "done").exists(), sqlite.owed()) == (True, set())


def test_a_relay_is_shown_recorded_and_chosen_as_one(project, sqlite):
    relay = {"name": "bounce", "debug": {}, "changed_when": True, "notify": ["down", "up"]}
    steps = [{"name": "down", "raw": "test ! -e broken"}, {"name": "up", "raw": "true"}]
    project.write("roles/app/handlers/main.yml", [relay, *steps])
    project.site(play([change("write", "bounce")], roles=["app"]))
    broken = project.write("broken", "")
    (row,) = [row for row in rows(sqlite.run(**ONE)) if "app :" in row]
    assert row.startswith('FAILED app : bounce h1 failed at "down"')
    broken.unlink()
    delivery = sqlite.run(
        "--tags", "belfry_deliver", "--skip-tags", "always", "-e", "belfry_deliver_only=bounce", **ONE
    )
    assert (delivery.rc, rows(delivery)[0].split(" h1")[0], sqlite.owed()) == (0, "ran app : bounce", set())
    sqlite.run("-e", "belfry_output=history.json", playbook="belfry.handlers.history", **ONE)
    history = json.loads((project.path / "history.json").read_text())["history"]
    assert [(entry["handler"], entry["status"]) for entry in history] == [("bounce", "ran"), ("bounce", "failed")]


def test_check_mode_says_what_it_cannot_foresee(project):
    tasks = [
        {"name": "probe", "command": "true", "register": "probe", "notify": "by a command"},
        change("gated", "by a gate", when="probe.stdout | default('') == 'old'"),
        change("write", ["guarded", "off", "reads", "fails"]),
    ]
    handlers = [
        *map(handler, ("by a command", "by a gate")),
        handler("guarded", when="not ansible_check_mode"),
        handler("off", when="1 > 2"),
        handler("reads", when="probe is changed"),
        {"name": "fails", "lineinfile": {"path": "absent", "line": "x"}},
    ]
    project.site(play(tasks, handlers))
    found = dict(reversed(re.match(r"(\w+ \w+) (.*?) h1", row).groups()) for row in rows(project.run("--check", **ONE)))
    assert found == {each["name"]: "may run" for each in handlers} | {"off": "would skip"}


@pytest.mark.slow(every=2)
@pytest.mark.parametrize(("is_lost", "more"), [(True, {}), (False, {"check_mode": True})])
def test_a_task_that_waits_for_a_change(project, sqlite, is_lost, more):
    waiting = {"name": "clear", "raw": "true", "when": "written is changed"}
    tasks = [WRITE | {"register": "written"} | more, waiting | {"name": "in time"}, BREAK, waiting]
    project.site(play(tasks, [handler("restart")]))
    assert re.findall("`(.*?)` was not done on h1", sqlite.first(**ONE).stderr) == ["clear"] * is_lost
    assert re.findall("`(.*?)` was skipped on h1", sqlite.run(**ONE).stderr) == ["clear"] * is_lost


def test_an_unchanged_warning_is_only_counted(project):
    project.site(play([change("idle", "restart", changed_when=False)], [handler("restart")]))
    first, second = (project.run(trace_file=None, **ONE).stderr for _ in range(2))
    assert ("warning[never-fires]" in first, "warning[" in second) == (True, False)
    assert "1 warning about handlers, the same as in the last run" in second
