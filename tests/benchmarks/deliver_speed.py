"""`belfry deliver` beside a rerun, with 50 hosts, 50 real tasks and 2 debts.

    .venv/bin/python tests/benchmarks/deliver_speed.py

The rerun takes about half an hour of CPU. It exits 1 if the target is missed.
"""

import shutil
import sys

from timed import EVERYTHING_ON, scratch_project, timed

HOSTS, TASKS, INDEBTED = 50, 50, ["h1", "h2"]
TARGET = 0.1
SITE = ("site.yml", "-i", "hosts")


def write_project(project):
    """Every host is as the playbook wants it, but for one line on each of those that are to be owed a restart."""
    lines = [f"setting{number} = on" for number in range(TASKS)]
    for host in (f"h{number + 1}" for number in range(HOSTS)):
        project.write(f"{host}.conf", "".join(f"{line}\n" for line in (lines[1:] if host in INDEBTED else lines)))
    path = "{{ playbook_dir }}/{{ inventory_hostname }}"
    tasks = [
        {"name": line, "lineinfile": {"path": f"{path}.conf", "line": line}, "notify": "restart"} for line in lines
    ]
    tasks.insert(1, {"fail": {}, "when": "broken is defined"})
    handlers = [{"name": "restart", "command": f"touch {path}.restarted"}]
    project.site({"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers})


def pay(project, label, *command):
    """Each contender gets its own copy of the ledger, and must restart the indebted hosts and no others."""
    ledger = shutil.copytree(project.scratch / "debts", project.scratch / label) / "ledger.db"
    cost = timed(project, label, *command, *SITE, env=EVERYTHING_ON | {"ANSIBLE_BELFRY_LEDGER": str(ledger)})
    restarted = sorted(project.path.glob("*.restarted"))
    assert [path.stem for path in restarted] == INDEBTED, restarted
    for path in restarted:
        path.unlink()
    return cost


def main(project):
    write_project(project)
    env = EVERYTHING_ON | {"ANSIBLE_BELFRY_LEDGER": str(project.scratch / "debts" / "ledger.db")}
    timed(project, "the failed run", "ansible-playbook", *SITE, "-l", ",".join(INDEBTED), "-ebroken=1", env=env, rc=2)
    deliver = pay(project, "deliver", sys.executable, "-m", "belfry_handlers", "deliver")
    rerun = pay(project, "rerun", "ansible-playbook")
    print(f"deliver takes {deliver.wall / rerun.wall:.3f} of the time and {deliver.cpu / rerun.cpu:.3f} of the CPU")
    return deliver.wall / rerun.wall > TARGET


if __name__ == "__main__":
    with scratch_project(HOSTS) as scratch:
        sys.exit(main(scratch))
