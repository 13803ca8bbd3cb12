"""`belfry deliver` as a launcher. What the ledger then delivers is tested with the ledger."""

import json
import re
import shlex
import shutil
import signal

import pytest
from harness import LEDGER, ROOT, change, handler, mark, play, wait_for

pytestmark = pytest.mark.slow(every=4)

DELIVER = ("deliver", "site.yml", "-i", "h1,", "-c", "local")
# Another callback of the user's, which notes what Ansible was given.
SPY = """
import json
from ansible import context
from ansible.plugins.callback import CallbackBase
from ansible.template import Templar

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME, CALLBACK_NEEDS_ENABLED = 2.0, "aggregate", "spy", True

    def v2_playbook_on_start(self, playbook):
        given = playbook.get_plays()[0].get_variable_manager().extra_vars
        seen = Templar(loader=playbook.get_loader(), variables=given).template(given)
        with open("seen.json", "w") as file:
            json.dump({**seen, **{name: context.CLIARGS[name] for name in ("tags", "skip_tags")}}, file)
"""


def test_tags_and_choices_reach_ansible_as_plain_variables(project):
    project.write("callback_plugins/spy.py", SPY)
    project.write("ansible.cfg", "[defaults]\ncallbacks_enabled = spy\n[tags]\nrun = configured\n")
    project.site(play([mark(tag, tags=tag) for tag in ("always", "configured", "web")]))
    choices = ("--only", "{{ 1 + 1 }}, é", "--force", "01234567")
    run = project.command(
        *DELIVER, "-tweb,db", "--skip-tags=slow", *choices, env={"ANSIBLE_SKIP_TAGS": "belfry_deliver"}
    )
    assert run.timeline() == []
    assert json.loads((project.path / "seen.json").read_text()) == {
        "tags": ["belfry_deliver"],
        "skip_tags": ["always"],
        "belfry_deliver_tags": ["configured", "web", "db"],
        "belfry_deliver_skip_tags": ["belfry_deliver", "slow"],
        "belfry_deliver_only": ["{{ 1 + 1 }}, é"],
        "belfry_deliver_force": ["01234567"],
    }


@pytest.mark.parametrize("args", [("-vt", "web"), ("--no-such-flag",), ("--only", "")], ids=" ".join)
def test_bad_usage_exits_1_before_ansible_starts(project, args):
    project.site(play([mark("task", tags="web")]))
    run = project.command(*DELIVER, *args)
    assert (run.rc, run.stdout) == (1, "")


def test_an_unloadable_playbook_exits_1(project):
    project.site(play(no_such_keyword=True))
    assert project.command(*DELIVER).rc == 1


def test_a_callback_that_fails_to_load_is_never_exit_0(project):
    copy = project.path / "collections/ansible_collections/belfry/handlers"
    shutil.copytree(ROOT / "plugins", copy / "plugins")
    (copy / "plugins/callback/ledger.py").unlink()
    project.site(play([mark("task", tags="always")]))
    run = project.command(*DELIVER)
    assert (run.rc, run.timeline()) == (1, []), run


def hold(project, *handlers):
    project.site(play([change("Write", "web")], handlers))
    assert project.run("-e", "belfry_hold=all", callbacks=(LEDGER,), inventory="h1,").rc == 0


def test_from_a_hold_to_the_history(project):
    hold(project, handler("restart", listen="web"))
    printed = re.search(
        r"when the time is right, run.*: .*belfry (deliver .*)", project.command("owed", "-i", "h1,").stdout
    )
    run = project.command(*shlex.split(printed[1]), "-c", "local")
    assert (run.rc, run.timeline()) == (0, ["restart"]), run
    history = json.loads(project.command("history", "-i", "h1,", "--handler", "web", "--format", "json").stdout)
    assert [entry["status"] for entry in history["history"]] == ["ran", "held"]


def test_an_unreachable_host_exits_2(project):
    project.write("ssh", "#!/bin/sh\nexit 255\n").chmod(0o755)
    cut_off = {"ansible_connection": "ssh", "ansible_ssh_executable": "./ssh"}
    hold(project, {"name": "restart", "listen": "web", "raw": "true", "vars": cut_off})
    run = project.command(*DELIVER)
    assert (run.rc, "UNREACHABLE" in run.stdout) == (2, True), run


def test_ending_the_command_ends_ansible(project):
    hold(project, {"name": "restart", "listen": "web", "raw": "touch reached; sleep 3"})
    process = project.start_command(*DELIVER)
    wait_for((project.path / "reached").exists)
    process.send_signal(signal.SIGTERM)
    assert ("PLAY RECAP" in process.communicate()[0], process.returncode) == (False, 1)


def test_a_failed_delivery_advises_another_and_not_an_ordinary_run(project):
    hold(project, {"name": "restart", "listen": "web", "raw": "false"})
    run = project.command(*DELIVER)
    assert (run.rc, re.findall("to do: (.*)", run.stdout)) == (2, ["fix the cause, then repeat this delivery"]), run
