"""`belfry_serial: 1` beside a play's `serial: 1`, with 20 hosts, 20 tasks that wait half a second, and 20 forks.

    .venv/bin/python tests/benchmarks/rolling_speed.py

It measures wall time, so run it on an idle machine. It exits 1 if the target is missed.
"""

import sys

from timed import EVERYTHING_ON, scratch_project, timed

HOSTS = TASKS = FORKS = 20
STEPS = ("drain", "restart", "undrain")
TARGET = 0.25


def run(project, label, declared, env=(), **keywords):
    """Both plays must take the hosts through the steps one at a time."""
    tasks = [{"raw": "sleep 0.5", "notify": "app changed"} for _ in range(TASKS)]
    handlers = [
        {"name": step, "raw": f"echo {{{{ inventory_hostname }}}} {step} >> log", "listen": "app changed"}
        | {"vars": declared}
        for step in STEPS
    ]
    project.site({"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers, **keywords})
    log = project.write("log", "")
    cost = timed(project, label, "ansible-playbook", "site.yml", "-i", "hosts", f"--forks={FORKS}", env=env)
    assert log.read_text().splitlines() == [f"h{number + 1} {step}" for number in range(HOSTS) for step in STEPS]
    return cost


def main(project):
    rolling = run(project, "rolling, everything on", {"belfry_sequence": "app", "belfry_serial": 1}, EVERYTHING_ON)
    serial = run(project, "serial: 1, stock", {}, serial=1)
    print(f"rolling takes {rolling.wall / serial.wall:.3f} of the time")
    return rolling.wall / serial.wall > TARGET


if __name__ == "__main__":
    with scratch_project(HOSTS) as scratch:
        sys.exit(main(scratch))
