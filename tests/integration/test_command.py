"""The `belfry` command itself, with `check` and `report`."""

import json
import os
import pty
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from harness import change, handler, interruptible, play, wait_for

pytestmark = pytest.mark.slow(every=4)

CLEAN = play([change("Write", "restart")], [handler("restart")])


def test_help_has_examples(project):
    run = project.command("deliver", "--help")
    assert (run.rc, "examples:\n  belfry deliver site.yml" in run.stdout) == (0, True)


@pytest.mark.parametrize(
    ("args", "used", "unused"),
    [
        (("--help",), "belfry_handlers.overview", ("ansible", "plugin_utils")),
        (
            ("check",),
            "._check.static_review",
            ("._ledger", "._replay", "._trace.reader", ".steering", "ansible.cli.playbook"),
        ),
    ],
)
def test_only_what_is_used_is_imported(project, args, used, unused):
    project.site(CLEAN)
    run = project.command(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = [line.rpartition("|")[2] for line in run.stderr.splitlines() if line.startswith("import time:")]
    assert (run.rc, any(used in name for name in imported)) == (0, True), run
    assert [name for name in imported if any(part in name for part in unused)] == []


@pytest.mark.parametrize("verb", ["owed", "history"])
def test_a_blank_survey_answer_counts_as_not_given(project, verb):
    run = project.tool(verb, **dict.fromkeys(("format", "output", "since", "handler", "forget", "exit_code"), ""))
    assert run.rc == 0, run


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("owed", "--format", "xml"), "invalid choice"),
        (("owed", "-i", "prdo", "--exit-code"), "prdo is missing"),
        (("owed", "-e", "@absent.yml"), "absent.yml"),
        (("check", "absent.yml"), "cannot load the playbook absent.yml"),
        (("forget",), "say what to forget"),
        (("forget", "--all", "--expired"), "say what to forget"),
        (("owed", "--no-such-flag"), "unrecognized arguments"),
        (("owe",), "invalid choice"),
        ((), "begin with a verb"),
        (("history", "--since", "May"), "--since is `May`"),
    ],
)
def test_a_job_that_cannot_be_done_exits_1(project, args, message):
    run = project.command(*args)
    assert (run.rc, run.stdout, message in run.stderr) == (1, "", True), run


def test_a_broken_configuration_exits_1(project):
    project.write("ansible.cfg", "no section\n")
    run = project.command("owed")
    assert (run.rc, "ansible.cfg" in run.stderr) == (1, True), run


def test_check_takes_several_playbooks_and_one_baseline(project):
    project.write("roles/shared/tasks/main.yml", [change("Shared", "nothing")])
    project.site(play(roles=["shared"]))
    project.write("db/site.yml", [play([change("Own", "typo")], roles=["../roles/shared"])])
    both = ("check", "site.yml", "db/site.yml", "-i", "h1,")
    run = project.command(*both, "--format", "json", "-vvv")
    assert (run.rc, len(json.loads(run.stdout)["findings"]), "Checked 2 plays" in run.stderr) == (2, 2, True)
    assert project.command(*both, "--fail-on", "never").rc == 0
    assert project.command(*both, "--write-baseline", "accepted.json").rc == 0
    run = project.command(*both, "--baseline", "accepted.json")
    assert (run.rc, "no findings, and 2 accepted" in run.stdout) == (0, True)


def test_report_prints_junit_alone(project):
    project.site(CLEAN)
    project.run(trace_file=None)
    run = project.command("report", "--format", "junit")
    assert (run.rc, len(ElementTree.fromstring(run.stdout).findall(".//testcase"))) == (0, 2)


@pytest.mark.parametrize("no_color", ["", "please"])
def test_no_color(project, no_color):
    project.site(play([change("Write", "typo")]))
    del project.env["ANSIBLE_NOCOLOR"]
    ours, theirs = pty.openpty()
    env = {"NO_COLOR": no_color, "TERM": "xterm"}
    process = project.start_command("check", "site.yml", "-i", "h1,", env=env, stdout=theirs)
    process.communicate()
    assert (process.returncode, b"\x1b[" in os.read(ours, 9999)) == (2, not no_color)
    os.close(ours)
    os.close(theirs)


def test_a_closed_pipe_is_quiet(project):
    reading, writing = os.pipe()
    os.close(reading)
    process = project.start_command("owed", "--all-scopes", "--format", "json", stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == ("", 1)


def test_ctrl_c_is_one_line(project):
    project.write("slow", "#!/bin/sh\ntouch reached\nexec sleep 60\n").chmod(0o755)
    with interruptible():
        process = project.start_command("owed", "-i", "slow")
    wait_for((project.path / "reached").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("[ERROR]: belfry.handlers: interrupted\n", 1)


def test_another_version_is_named_and_the_command_keeps_to_its_own(project):
    other = "collections/ansible_collections/belfry/handlers"
    project.write(f"{other}/MANIFEST.json", json.dumps({"collection_info": {"version": "0.0.9"}}))
    project.site(CLEAN)
    run = project.command("check", "site.yml", "-i", "h1,")
    assert (run.rc, f"would load belfry.handlers 0.0.9 from {project.path / other}" in run.stderr) == (0, True)
    run = project.command("deliver", "site.yml", "-i", "h1,")
    assert (run.rc, run.stdout, "which cannot deliver" in run.stderr) == (1, "", True)


def test_a_vaulted_file_can_name_the_scope(project):
    project.write("password", "plum")
    project.write("vars.yml", {"belfry_scope": "prod"})
    vault = ("--vault-password-file", "password")
    encrypt = [project.bin / "ansible-vault", "encrypt", "vars.yml", *vault]
    subprocess.run(
        encrypt, cwd=project.path, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    assert json.loads(project.command("history", "-e", "@vars.yml", *vault, "--format=json").stdout)["scope"] == "prod"
