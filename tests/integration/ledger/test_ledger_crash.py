"""Kill a run at a random moment, run it again, and see that every service holds its new config."""

import random
import re
import signal
import subprocess
import time
from collections import Counter

from harness import LEDGER, LINEAR, play

HOSTS, SERVICES = ("h1", "h2"), ("a", "b")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
PROGRESS = re.compile(r"^(?:TASK|RUNNING HANDLER|changed:)", re.M)


def write(service):
    file = f"{{{{ inventory_hostname }}}}-{service}.conf"
    return {
        "name": f"write {service}",
        "raw": f"grep -qx {{{{ version }}}} {file} || {{ echo {{{{ version }}}} >$$; mv $$ {file}; echo written; }}",
        "register": "result",
        "changed_when": "'written' in result.stdout",
        "notify": f"restart {service}",
    }


def restart(service):
    """The service logs the config that it finds when it starts."""
    name = f"{{{{ inventory_hostname }}}}-{service}"
    return {"name": f"restart {service}", "raw": f"cat {name}.conf >>{name}.log"}


def wait_for_end(process):
    """Core can deadlock on SIGINT. The stacks must then show that it is not in our code."""
    try:
        process.wait(15)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGABRT)
        process.wait()
        stacks = process.outputs[1].read_text().split("Fatal Python error")[1]
        print(stacks)
        assert "belfry/handlers/plugins" not in stacks
        return True
    return False


def test_no_handler_is_lost(project, ledger, pytestconfig):
    project.site(play(map(write, SERVICES), map(restart, SERVICES)))
    logs = [project.write(f"{host}-{service}.log", "") for host in HOSTS for service in SERVICES]
    steps = 2 * len(SERVICES) * (1 + len(HOSTS))
    dice, tally = random.Random(pytestconfig.getoption("--crash-seed", None) or 1), Counter()

    for number in range(pytestconfig.getoption("--crash-rounds", None) or len(SIGNALS)):
        version, kill = f"v{number}", SIGNALS[number % len(SIGNALS)]
        args = ("-e", f"version={version}")
        settings = {"callbacks": (LEDGER,), "strategy": dice.choice(("linear", "free", LINEAR))}
        # Counting from the output keeps the moment inside the play on a machine of any speed.
        step, delay = dice.randrange(1, steps), dice.uniform(0, 0.04)
        process = ledger.start(*args, env={"PYTHONFAULTHANDLER": "1"}, **settings)
        while process.poll() is None and len(PROGRESS.findall(process.outputs[0].read_text())) < step:
            time.sleep(0.005)
        time.sleep(delay)
        process.send_signal(kill)
        hung = wait_for_end(process)

        second = ledger.run(*args, **settings)
        story = f"round {number}: {kill.name} {delay:.3f} s after step {step}\n{second}"
        restarts = [log.read_text().split() for log in logs]
        assert second.rc == 0, story
        assert [versions[-1:] for versions in restarts] == [[version]] * len(logs), story
        third = ledger.run(*args, **settings)
        assert (third.rc, re.findall("HANDLER|changed:", third.output), ledger.owed()) == (0, [], set()), story

        tally.update(
            rounds=1,
            core_hung=int(hung),
            cut_short=int(process.returncode != 0),
            with_a_delivery=int("delivered from earlier runs" in second.output),
            with_a_doubt=int("in doubt" in second.output),
            restarted_twice=sum(versions.count(version) > 1 for versions in restarts),
        )
        print(dict(tally), flush=True)
