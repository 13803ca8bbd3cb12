"""The CPU of the whole process tree, as paired ratios to stock Ansible. Run it with `make bench` on an idle machine.

The tasks are `debug` on the local connection, which is the worst case for overhead.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

OURS = {
    "ANSIBLE_CALLBACKS_ENABLED": "belfry.handlers.trace,belfry.handlers.ledger",
    "ANSIBLE_STRATEGY": "belfry.handlers.linear",
}
LAUNCHER = Path(__file__).with_name("timed_playbook.py")


def workload(hosts, tasks, handlers, items=0, topics=1):
    listeners = [{"name": f"h{n}", "debug": {"msg": "x"}, "listen": f"t{n}"} for n in range(handlers)]
    steps = [
        {"name": f"n{n}", "debug": {"msg": "x"}, "changed_when": True}
        | {"notify": [f"t{(n * topics + k) % handlers}" for k in range(topics)]}
        | ({"loop": list(range(items))} if items else {})
        for n in range(tasks)
    ]
    return hosts, [{"hosts": "all", "gather_facts": False, "tasks": steps, "handlers": listeners}]


WORKLOADS = {
    "ordinary": workload(20, 20, 20),
    "handlers": workload(4, 2, 1000, items=25, topics=5),
    "hosts": workload(500, 3, 1),
}
GROWTH = {
    "hosts": (workload(20, 2, 2), workload(200, 2, 2)),
    "handlers": (workload(4, 2, 200), workload(4, 2, 2000)),
    "notifications": (workload(4, 10, 5, topics=5), workload(4, 100, 5, topics=5)),
}


def measure(work, settings):
    hosts, playbook = work
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.yml").write_text(yaml.dump(playbook))
        Path(folder, "hosts").write_text(f"h[1:{hosts}] ansible_connection=local\n")
        homes = dict.fromkeys(("ANSIBLE_HOME", "JUNIT_OUTPUT_DIR", "ARA_BASE_DIR"), folder)
        process = subprocess.Popen(
            [sys.executable, LAUNCHER, "-i", "hosts", "site.yml"],
            cwd=folder,
            env=os.environ | homes | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _pid, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"the run failed with {settings}")
        own = json.loads(Path(folder, "usage.json").read_text())
        return {"cpu": usage.ru_utime + usage.ru_stime, "faults": usage.ru_minflt, **own}


def rivals():
    found = {"junit": {"ANSIBLE_CALLBACKS_ENABLED": "ansible.builtin.junit"}}
    ara = subprocess.run([sys.executable, "-m", "ara.setup.callback_plugins"], capture_output=True, text=True)
    return found | ({"ARA": {"ANSIBLE_CALLBACK_PLUGINS": ara.stdout.strip()}} if ara.returncode == 0 else {})


def compare(name, rounds):
    contenders = {"stock again": {}, "ours": OURS} | (rivals() if name == "ordinary" else {})
    pairs = {label: [] for label in contenders}
    for number in range(rounds):
        # Stock runs between its repeat and ours, which swap sides, so a machine that drifts favours neither.
        turns = [("stock again", {}), ("stock", {}), *list(contenders.items())[1:]]
        runs = {label: measure(WORKLOADS[name], settings) for label, settings in turns[:: -1 if number % 2 else 1]}
        for label in contenders:
            pairs[label].append((runs[label], runs["stock"]))
    for label, runs in pairs.items():
        ratios = sorted(run["cpu"] / stock["cpu"] for run, stock in runs)
        memory, faults = (
            statistics.median(run[key] / stock[key] for run, stock in runs) for key in ("memory", "faults")
        )
        hooks = statistics.median(run["hooks"] / stock["cpu"] for run, stock in runs)
        print(
            f"{name:9} {label:12} CPU {statistics.median(ratios):.3f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            f"  page faults {faults:.3f}  memory {memory:.3f}  hooks {hooks:.3f}  stock {runs[0][1]['cpu']:.1f} s",
            flush=True,
        )


def growth():
    for name, sizes in GROWTH.items():
        small, large = ((measure(work, OURS), measure(work, {})) for work in sizes)
        extra = [ours["memory"] - stock["memory"] for ours, stock in (small, large)]
        factor = large[0]["hooks"] / small[0]["hooks"]
        print(
            f"ten times the {name}: our time x{factor:.1f}, our memory {extra[0]:.1f} to {extra[1]:.1f} MB", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("parts", nargs="*", default=[*WORKLOADS, "growth"])
    options = parser.parse_args()
    for part in options.parts:
        growth() if part == "growth" else compare(part, options.rounds)
