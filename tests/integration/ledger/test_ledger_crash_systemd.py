"""The crash rounds on a real systemd, which a rerun can ask. It counts second restarts and the doubts that are left."""

import math
import random
import re
import subprocess
import time
from collections import Counter

import pytest
from harness import LEDGER, LINEAR, ROOT, interruptible, play, wait_for
from real_servers import require
from test_ledger_crash import HOSTS, SIGNALS, wait_for_end

pytestmark = pytest.mark.slow

# The service logs the config that it finds when it starts.
UNIT = """[Unit]
DefaultDependencies=no
StartLimitIntervalSec=0
[Service]
ExecStartPre=/bin/sh -c 'cat /srv/%i.conf >> /var/tmp/%i.log'
ExecStart=/bin/sleep infinity
"""
# `idle` never changes.
SERVICES, WITH_IDLE = [*"abcde"], [*"ab", "idle", *"cde"]
RESULT = re.compile(r"^(?:ok|changed):", re.M)
STEPS = len(WITH_IDLE) + len(SERVICES)
TARGET = 0.01


@pytest.fixture
def root(project):
    """The machine's root folder. Both hosts are this one machine, and each has units of its own."""
    require("service_systemd")
    folder = project.scratch / "machine"
    machine = [ROOT / "extensions/molecule/service_systemd/machine", folder]
    reach = {"ansible_connection": "ssh", "ansible_ssh_args": f"-F {folder}/ssh_config"}
    project.write("group_vars/all.yml", reach | {"ansible_python_interpreter": "/usr/bin/python3"})
    try:
        subprocess.run([*machine, "up"], check=True)
        (folder / "root/etc/systemd/system/app@.service").write_text(UNIT)
        (folder / "root/srv").mkdir()
        for host in HOSTS:
            (folder / f"root/srv/{host}-idle.conf").write_text("v\n")
        # A file that was written within two seconds before a run cannot decide that run's doubt.
        time.sleep(2)
        yield folder / "root"
    finally:
        subprocess.run([*machine, "down"], check=True)


def playbook():
    def write(service):
        path, line = f"/srv/{{{{ inventory_hostname }}}}-{service}.conf", "v" if service == "idle" else "{{ version }}"
        by_copy = {"copy": {"dest": path, "content": f"{line}\n"}}
        by_line = {"lineinfile": {"path": path, "regexp": "^v", "line": line, "create": True}}
        return {"name": f"write {service}", "notify": f"restart {service}"} | (by_copy if service == "b" else by_line)

    def restart(service):
        unit = f"app@{{{{ inventory_hostname }}}}-{service}"
        return {"name": f"restart {service}", "systemd": {"name": unit, "state": "restarted"}}

    # Without the look after each restart, every kill falls where it can do harm.
    return play(map(write, WITH_IDLE), map(restart, WITH_IDLE), vars={"belfry_verify": False})


def kill_at_random(process, dice):
    """The delay is a share of the time that a step has taken so far, so that it suits a machine of any speed."""
    kill, results = dice.choice(SIGNALS), dice.randrange(1, STEPS * len(HOSTS) - 1)

    def wait_until(is_there):
        wait_for(lambda: process.poll() is not None or is_there(process.outputs[0].read_text()), seconds=300)
        return time.monotonic()

    began = wait_until(lambda output: "TASK" in output)
    reached = wait_until(lambda output: len(RESULT.findall(output)) >= results)
    delay = dice.random() * (reached - began) / math.ceil(results / len(HOSTS))
    time.sleep(delay)
    process.send_signal(kill)
    wait_for_end(process)
    return f"{kill.name} {delay:.2f} s after {results} results"


def test_a_rerun_that_can_ask_systemd_restarts_each_change_once(project, sqlite, root, pytestconfig):
    project.site(playbook())
    project.env["PYTHONFAULTHANDLER"] = "1"
    dice, tally = random.Random(str(pytestconfig.getoption("--crash-seed", None))), Counter()

    for number in range(pytestconfig.getoption("--crash-rounds", None) or 2):
        version = f"v{number}"
        settings = {"callbacks": (LEDGER,), "strategy": dice.choice(("linear", "free", LINEAR))}
        with interruptible():
            process = sqlite.start("-e", f"version={version}", **settings)
        story = f"round {number}, {settings['strategy']}: {kill_at_random(process, dice)}"
        second = sqlite.run("-e", f"version={version}", **settings)
        assert second.rc == 0, f"{story}\n{second}"

        left = int((re.findall(r"(\d+) still owed", second.stdout) or [0])[-1])
        logs = [root / f"var/tmp/{host}-{name}.log" for host in HOSTS for name in SERVICES]
        starts = [log.read_text().split() if log.exists() else [] for log in logs]
        assert sum(versions[-1:] != [version] for versions in starts) <= left, f"{story}\n{second}"
        assert not [*root.glob("var/tmp/*-idle.log")], f"{story}\n{second}"
        counts = Counter(
            changes=len(starts),
            cut_short=int(process.returncode != 0),
            left_out=int("not restarted:" in second.stdout),
            doubt_dropped=int("not needed:" in second.stdout),
            restarted_twice=sum(versions.count(version) > 1 for versions in starts),
            doubts_left=left,
        )
        tally.update(counts)
        print(story, dict(+counts), second if left or counts["restarted_twice"] else "", flush=True)
        if left:
            forget = ("forget", "--all", "-i", "h1,h2,")
            assert project.command(*forget, env={"ANSIBLE_BELFRY_LEDGER": sqlite.location}).rc == 0
    print("systemd", dict(tally))
    # A small sample cannot show a rate this low, so it may have one of each.
    assert max(tally["restarted_twice"], tally["doubts_left"]) <= max(1, TARGET * tally["changes"])
