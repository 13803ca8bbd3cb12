"""How often stock Ansible, with none of our plugins, hangs after a SIGINT at a random moment.

.venv/bin/python tests/benchmarks/stock_interrupts.py [ROUNDS]
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time

from timed import scratch_project

TASKS, PATIENCE = 10, 15


def hangs(project, dice):
    """Prints the controller's stacks if it does."""
    strategy, step = dice.choice(("linear", "free")), dice.randrange(1, TASKS)
    process = project.start(callbacks=(), strategy=strategy, env={"PYTHONFAULTHANDLER": "1"})
    stdout, stderr = process.outputs
    while process.poll() is None and stdout.read_text().count("changed:") < step:
        time.sleep(0.005)
    time.sleep(dice.uniform(0, 0.04))
    process.send_signal(signal.SIGINT)
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGABRT)
        process.wait()
        print(stderr.read_text(), flush=True)
        return True
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return False


def main(project, rounds):
    # A job in the background ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    project.site({"hosts": "all", "gather_facts": False, "tasks": [{"raw": "true"} for _ in range(TASKS)]})
    dice = random.Random(0)
    print(f"{sum(hangs(project, dice) for _ in range(rounds))} of {rounds} runs hung")


if __name__ == "__main__":
    with scratch_project(2) as scratch:
        main(scratch, int(sys.argv[1]) if sys.argv[1:] else 300)
