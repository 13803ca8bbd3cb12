"""The CPU of the whole process tree, as paired ratios to stock Ansible. Run it with `make bench` on an idle machine."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import yaml

CALLBACKS = {"ANSIBLE_CALLBACKS_ENABLED": "belfry.handlers.trace,belfry.handlers.ledger"}
CONTENDERS = {"everything on": CALLBACKS | {"ANSIBLE_STRATEGY": "belfry.handlers.linear"}, "callbacks only": CALLBACKS}


def workload(hosts, tasks, handlers, items=0, topics=1):
    listeners = [{"name": f"h{n}", "debug": {"msg": "x"}, "listen": f"t{n}"} for n in range(handlers)]
    steps = [
        {"name": f"n{n}", "debug": {"msg": "x"}, "changed_when": True}
        | {"notify": [f"t{(n * topics + k) % handlers}" for k in range(topics)]}
        | ({"loop": list(range(items))} if items else {})
        for n in range(tasks)
    ]
    return hosts, [{"hosts": "all", "gather_facts": False, "tasks": steps, "handlers": listeners}]


def real_modules(hosts):
    file = "{{ playbook_dir }}/{{ inventory_hostname }}"
    steps = [
        {"copy": {"content": "x", "dest": f"{file}.copy"}, "notify": "restart"},
        {"template": {"src": "motd.j2", "dest": f"{file}.motd"}, "notify": "reload"},
        {"command": "true", "notify": "restart"},
    ]
    handlers = [{"name": name, "command": "true"} for name in ("restart", "reload")]
    return hosts, [{"hosts": "all", "gather_facts": False, "tasks": steps, "handlers": handlers}]


WORKLOADS = {
    "modules": real_modules(20),
    "debug": workload(20, 20, 20),
    "handlers": workload(4, 2, 1000, items=25, topics=5),
}


def measure(work, settings):
    hosts, playbook = work
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.yml").write_text(yaml.dump(playbook))
        Path(folder, "motd.j2").write_text("{{ inventory_hostname }}")
        Path(folder, "hosts").write_text(f"h[1:{hosts}] ansible_connection=local\n")
        process = subprocess.Popen(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", "hosts", "site.yml"],
            cwd=folder,
            env=os.environ | {"ANSIBLE_HOME": folder, "ANSIBLE_PYTHON_INTERPRETER": sys.executable} | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _pid, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"the run failed with {settings}")
        # The largest process of the tree is the controller.
        return {"cpu": usage.ru_utime + usage.ru_stime, "memory": usage.ru_maxrss / 1024}


def compare(name, rounds, together):
    """Runs that go together meet the same noise, but only runs of about one length meet the same load."""
    # Stock is in the middle and the others swap sides, so a machine that drifts favours none.
    first, *rest = CONTENDERS.items()
    turns, results = [first, ("stock", {}), *rest], []
    with ThreadPoolExecutor(len(turns) if together else 1) as pool:
        for _ in range(rounds):
            runs = {label: pool.submit(measure, WORKLOADS[name], settings) for label, settings in turns}
            results.append({label: run.result() for label, run in runs.items()})
            turns.reverse()
    for label in CONTENDERS:
        cpu, memory = (sorted(runs[label][key] / runs["stock"][key] for runs in results) for key in ("cpu", "memory"))
        print(
            f"{name:9} {label:15} CPU {median(cpu):.3f} ({cpu[0]:.2f} to {cpu[-1]:.2f})  memory {median(memory):.3f}"
            f"  stock {median(runs['stock']['cpu'] for runs in results):.1f} s  {rounds} rounds",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("parts", nargs="*", default=WORKLOADS)
    options = parser.parse_args()
    for part in options.parts:
        compare(part, options.rounds, together=part != "handlers")
