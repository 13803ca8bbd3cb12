"""Kill a run at a random moment, run it again, and see that every service holds its new config."""

import json
import random
import re
import signal
import subprocess
import time
from collections import Counter

import pytest
from harness import LEDGER, LINEAR, interruptible, play

pytestmark = pytest.mark.slow(every=2)

HOSTS, SERVICES = ("h1", "h2"), ("a", "b")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
PROGRESS = re.compile(r"^(?:TASK|RUNNING HANDLER|changed:)", re.M)


DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
# A `cautious` run is a plain one that only reports its doubts.
KINDS = ("plain", "cautious", "held", "rolling", "payload")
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


def restart(service, **more):
    """The service logs the config that it finds when it starts."""
    name = f"{{{{ inventory_hostname }}}}-{service}"
    return {"name": f"restart {service}", "raw": f"cat {name}.conf >>{name}.log", **more}


def playbook(kind):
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


def services_owed(ledger):
    """For each host and service that the ledger names, whether that is in doubt."""
    named = {}
    for host, terms, evidence, in_doubt in ledger.sql("SELECT host, terms, evidence, in_doubt FROM belfry_debts"):
        payloads = [json.loads(item) for item in json.loads(evidence).get("payloads", ())]
        for service in payloads or re.findall(r'"restart (\w+)"', terms)[:1]:
            named[host, service] = bool(in_doubt)
    return named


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


@pytest.mark.parametrize(
    ("ledger", "kind"),
    [*(("sqlite", kind) for kind in KINDS), ("postgres", "plain"), ("postgres", "rolling")],
    indirect=["ledger"],
)
def test_no_handler_is_lost(project, ledger, kind, pytestconfig):
    project.site(playbook(kind))
    logs = {(host, name): project.write(f"{host}-{name}.log", "") for host in HOSTS for name in (*SERVICES, "idle")}
    idle = {host: logs.pop((host, "idle")) for host in HOSTS}
    for host in HOSTS:
        project.write(f"{host}-idle.conf", "restarted")
    steps = {"rolling": 18, "payload": 10, "held": 10}.get(kind, 13)
    dice, tally = random.Random(f"{kind}{pytestconfig.getoption('--crash-seed', None)}"), Counter()

    for number in range(pytestconfig.getoption("--crash-rounds", None) or 2):
        version, kill = f"v{number}", dice.choice(SIGNALS)
        args = ("-e", f"version={version}", *(("-e", "belfry_hold='restart a'") if kind == "held" else ()))
        strategies = (LINEAR, "belfry.handlers.free") if kind == "rolling" else ("linear", "free", LINEAR)
        settings = {"callbacks": (LEDGER,), "strategy": dice.choice(strategies)}
        settings["replay_in_doubt"] = str(kind != "cautious")
        # Counting from the output keeps the moment inside the play on a machine of any speed.
        step, delay = dice.randrange(1, steps), dice.uniform(0, 0.04)
        with interruptible():
            process = ledger.start(*args, env={"PYTHONFAULTHANDLER": "1"}, **settings)
        while process.poll() is None and len(PROGRESS.findall(process.outputs[0].read_text())) < step:
            time.sleep(0.005)
        time.sleep(delay)
        process.send_signal(kill)
        hung = wait_for_end(process)
        doubted = {key for key, in_doubt in services_owed(ledger).items() if in_doubt}

        second = ledger.run(*args, **settings)
        story = f"round {number}: {kill.name} {delay:.3f} s after step {step}\n{second}"
        assert second.rc == 0, story
        if kind == "held":
            assert not any(version in logs[host, "a"].read_text().split() for host in HOSTS), story
            assert ledger.run(*args, *DELIVER, **settings).rc == 0, story
        restarts = {key: log.read_text().split() for key, log in logs.items()}
        waiting = {key for key, versions in restarts.items() if versions[-1:] != [version]}
        # Of a loop that was cut off, the items that may have changed are named and not acted on.
        only_names_doubts = kind in ("payload", "cautious")
        assert waiting <= services_owed(ledger).keys(), story
        assert only_names_doubts or not ledger.sql("SELECT host FROM belfry_debts"), story
        assert kind != "cautious" or waiting <= doubted, story
        # Nobody can tell whether a task changed anything if it was killed in flight.
        needless = {(host, "idle") for host, log in idle.items() if log.read_text()}
        assert not needless or (not only_names_doubts and needless <= doubted and "in doubt" in second.output), story
        for log in idle.values():
            log.write_text("")
        assert not [*project.path.glob("outage"), *project.path.glob("*.out")], story
        ledger.sql("DELETE FROM belfry_debts")

        tally.update(
            rounds=1,
            sigints=int(kill == signal.SIGINT),
            core_hung=int(hung),
            cut_short=int(process.returncode != 0),
            with_a_delivery=int(bool(re.search("[1-9] delivered from earlier runs", second.output))),
            with_a_doubt=int("in doubt" in second.output),
            only_named=len(waiting),
            idle_restarted=len(needless),
            restarted_twice=sum(versions.count(version) > 1 for versions in restarts.values()),
        )
    print(kind, dict(tally))
