"""Kill a run at a random moment, run it again, and see that no restart is lost and none is needless."""

import json
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter

import pytest
from harness import LEDGER, LINEAR, interruptible, play

pytestmark = pytest.mark.slow(every=4)

HOSTS, SERVICES = ("h1", "h2"), ("a", "b")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
PROGRESS = re.compile(r"^(?:TASK|RUNNING HANDLER|changed:)", re.M)


DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
# An `eager` run is a plain one with `replay_in_doubt = true`.
CASES = (
    ("sqlite", "plain", "opaque"),
    ("sqlite", "eager", "opaque"),
    ("sqlite", "plain", "known"),
    ("sqlite", "payload", "opaque"),
    ("sqlite", "held", "known"),
    ("sqlite", "rolling", "opaque"),
    ("postgres", "rolling", "known"),
    ("postgres", "plain", "opaque"),
)
# The service logs the config that it finds when it starts.
SYSTEMCTL = '#!/bin/sh\ncat "$2.conf" >>"$2.log"\n'
WITH_IDLE = ("a", "idle", "b")


def write(service, notify=None, **more):
    file = f"{{{{ inventory_hostname }}}}-{service}.conf"
    # The service `idle` never changes.
    unless = f"test {service} = idle || grep -qx {{{{ version }}}} {file}"
    return {
        "name": "write" if notify else f"write {service}",
        "raw": f"{unless} || {{ echo {{{{ version }}}} >$$; mv $$ {file}; echo written; }}",
        "register": "result",
        "changed_when": "'written' in result.stdout",
        "notify": notify or f"restart {service}",
        **more,
    }


def playbook(kind, handlers):
    def restart(service, **more):
        unit = f"{{{{ inventory_hostname }}}}-{service}"
        line = f"systemctl restart {unit}" if handlers == "known" else f"cat {unit}.conf >>{unit}.log"
        return {"name": f"restart {service}", "raw": line, **more}

    if kind == "payload":
        task = write("{{ item }}", "restart", loop=list(WITH_IDLE), vars={"belfry_payload": "{{ item }}"})
        return play([task], [restart("{{ item }}", name="restart", loop="{{ belfry_payloads }}")])
    if kind == "rolling":
        drain = "touch {{ inventory_hostname }}.out; test $(ls *.out | wc -l) = 1 || touch outage"
        undrain = {"name": "undrain", "raw": "rm -f {{ inventory_hostname }}.out"}
        steps = [
            each | {"listen": "app"} for each in ({"name": "drain", "raw": drain}, *map(restart, SERVICES), undrain)
        ]
        # One task, since each restart would otherwise follow the other's change too.
        both = {"raw": "; ".join(write(each)["raw"] for each in SERVICES)}
        return play([write("a", "app", **both)], [{"block": steps, "vars": {"belfry_serial": 1}}])
    return play(map(write, WITH_IDLE), map(restart, WITH_IDLE))


def command(ledger, *args):
    env = {"ANSIBLE_BELFRY_LEDGER": ledger.location} | ({"ANSIBLE_BELFRY_SCOPE": "test"} if ledger.is_postgres else {})
    run = ledger.project.command(*args, "-i", "h1,h2,", env=env)
    assert run.rc == 0, run
    return run.stdout


def listed(ledger):
    """Each host and service that `owed` names, and those of them that it says are in doubt."""
    named, doubted = set(), set()
    for entry in json.loads(command(ledger, "owed", "--format", "json"))["owed"]:
        keys = {(entry["host"], service) for service in entry["payloads"] or entry["handler"].split()[-1:]}
        named |= keys
        # A doubt that is also held has the state `held`.
        doubted |= keys if entry["state"] == "in_doubt" or "in doubt" in entry["why"] else set()
    return named, doubted


def wait_for_end(process):
    """Core can deadlock on SIGINT. Each thread must then be waiting in core's code, and not in ours."""
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGABRT)
        process.wait()
        stacks = process.outputs[1].read_text().split("Fatal Python error")[1]
        print(stacks)
        # A thread of ours that only waits has no line of ours in its stack.
        assert "site-packages/ansible/" in stacks
        for thread in stacks.split("(most recent call first)")[1:]:
            innermost = re.search("site-packages/ansible/|belfry/handlers/plugins/|$", thread)[0]
            assert "belfry" not in innermost
        return True
    return False


@pytest.mark.parametrize(("ledger", "kind", "handlers"), CASES, indirect=["ledger"])
def test_no_handler_is_lost(project, ledger, kind, handlers, pytestconfig):
    project.site(playbook(kind, handlers))
    project.write("bin/systemctl", SYSTEMCTL).chmod(0o755)
    # Both runs get the same environment, since an opaque handler on the controller is replayed in no other.
    project.env |= {"PATH": f"{project.path / 'bin'}{os.pathsep}{project.env['PATH']}", "PYTHONFAULTHANDLER": "1"}
    logs = {(host, name): project.write(f"{host}-{name}.log", "") for host in HOSTS for name in (*SERVICES, "idle")}
    idle = {host: logs.pop((host, "idle")) for host in HOSTS}
    for host in HOSTS:
        project.write(f"{host}-idle.conf", "restarted")
    steps = {"rolling": 18, "payload": 10, "held": 10}.get(kind, 13)
    dice, tally = random.Random(f"{kind}{handlers}{pytestconfig.getoption('--crash-seed', None)}"), Counter()

    for number in range(pytestconfig.getoption("--crash-rounds", None) or 2):
        version, kill = f"v{number}", dice.choice(SIGNALS)
        args = ("-e", f"version={version}", *(("-e", "belfry_hold='restart a'") if kind == "held" else ()))
        strategies = (LINEAR, "belfry.handlers.free") if kind == "rolling" else ("linear", "free", LINEAR)
        settings = {"callbacks": (LEDGER,), "strategy": dice.choice(strategies)}
        settings["replay_in_doubt"] = "true" if kind == "eager" else None
        # Counting from the output keeps the moment inside the play on a machine of any speed.
        step, delay = dice.randrange(1, steps), dice.uniform(0, 0.04)
        with interruptible():
            process = ledger.start(*args, **settings)
        while process.poll() is None and len(PROGRESS.findall(process.outputs[0].read_text())) < step:
            time.sleep(0.005)
        time.sleep(delay)
        process.send_signal(kill)
        hung = wait_for_end(process)
        replayed_doubts = listed(ledger)[1] if kind == "eager" else set()

        second = ledger.run(*args, **settings)
        story = f"round {number}: {kill.name} {delay:.3f} s after step {step}\n{second}"
        assert second.rc == 0, story
        if kind == "held":
            assert not any(version in logs[host, "a"].read_text().split() for host in HOSTS), story
            delivery = ledger.run(*args, *DELIVER, **settings)
            story += f"\n{delivery}"
        named, doubted = listed(ledger)
        assert kind != "held" or delivery.rc == (2 if named else 0), story
        restarts = {key: log.read_text().split() for key, log in logs.items()}
        waiting = {key for key, versions in restarts.items() if versions[-1:] != [version]}
        assert waiting <= named, story
        # Only a doubt excuses a debt that is left. A known restart goes without the others that were lost with it.
        assert {host for host, _service in named} == {host for host, _service in doubted}, story
        assert handlers == "opaque" or named == doubted, story
        assert kind != "eager" or not named, story
        needless = {(host, "idle") for host, log in idle.items() if log.read_text()}
        assert needless <= replayed_doubts, story
        assert not needless or "in doubt" in second.output, story
        for log in idle.values():
            log.write_text("")
        assert not [*project.path.glob("outage"), *project.path.glob("*.out")], story
        if named:
            command(ledger, "forget", "--all")

        tally.update(
            rounds=1,
            sigints=int(kill == signal.SIGINT),
            core_hung=int(hung),
            cut_short=int(process.returncode != 0),
            with_a_delivery=int(bool(re.search("[1-9] delivered from earlier runs", second.output))),
            with_a_doubt=int("in doubt" in second.output),
            doubts_left=len(doubted),
            only_named=len(waiting),
            idle_restarted=len(needless),
            restarted_twice=sum(versions.count(version) > 1 for versions in restarts.values()),
        )
    print(kind, handlers, dict(tally))
