"""The CPU of the whole process tree, as paired ratios to stock Ansible. Run it with `make bench` on an idle machine.

The tasks are `debug` on the local connection, which is the worst case for overhead.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import yaml

OURS = {
    "ANSIBLE_CALLBACKS_ENABLED": "belfry.handlers.trace,belfry.handlers.ledger",
    "ANSIBLE_STRATEGY": "belfry.handlers.linear",
}
ROOT = Path(__file__).resolve().parents[2]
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
ROUNDS = {"ordinary": 5, "handlers": 15, "hosts": 3, "rivals": 3}
GROWTH = {
    "hosts": (workload(20, 2, 2), workload(200, 2, 2)),
    "handlers": (workload(4, 2, 200), workload(4, 2, 2000)),
    "notifications": (workload(4, 10, 5, topics=5), workload(4, 100, 5, topics=5)),
}


def install(folder, compiled):
    """The settings for a copy of the collection, with or without the bytecode that a first run leaves."""
    target = Path(folder, str(compiled), "ansible_collections", "belfry", "handlers")
    for part in ("plugins", "meta"):
        shutil.copytree(ROOT / part, target / part, ignore=shutil.ignore_patterns("__pycache__"))
    if compiled:
        compileall.compile_dir(target, quiet=1)
    return OURS | {"ANSIBLE_COLLECTIONS_PATH": str(target.parents[2]), "PYTHONDONTWRITEBYTECODE": "1"}


def measure(work, settings, time_hooks=False):
    hosts, playbook = work
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.yml").write_text(yaml.dump(playbook))
        Path(folder, "hosts").write_text(f"h[1:{hosts}] ansible_connection=local\n")
        homes = dict.fromkeys(("ANSIBLE_HOME", "JUNIT_OUTPUT_DIR", "ARA_BASE_DIR"), folder)
        program = LAUNCHER if time_hooks else Path(sys.executable).with_name("ansible-playbook")
        process = subprocess.Popen(
            [sys.executable, program, "-i", "hosts", "site.yml"],
            cwd=folder,
            env=os.environ | homes | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _pid, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"the run failed with {settings}")
        own = json.loads(Path(folder, "usage.json").read_text()) if time_hooks else {}
        # The largest process of the tree is the controller.
        return {"cpu": usage.ru_utime + usage.ru_stime, "memory": usage.ru_maxrss / 1024, **own}


def rivals():
    found = {"junit": {"ANSIBLE_CALLBACKS_ENABLED": "ansible.builtin.junit"}}
    ara = subprocess.run([sys.executable, "-m", "ara.setup.callback_plugins"], capture_output=True, text=True)
    return found | ({"ARA": {"ANSIBLE_CALLBACK_PLUGINS": ara.stdout.strip()}} if ara.returncode == 0 else {})


def compare(name, contenders, rounds, together):
    """Runs that go together meet the same noise, but only runs of about one length meet the same load."""
    # Stock is in the middle and the others swap sides, so a machine that drifts favours none.
    first, *rest = contenders.items()
    turns, results = [first, ("stock", {}), *rest], []
    with ThreadPoolExecutor(len(turns) if together else 1) as pool:
        for _ in range(rounds):
            runs = {label: pool.submit(measure, WORKLOADS[name], settings) for label, settings in turns}
            results.append({label: run.result() for label, run in runs.items()})
            turns.reverse()
    for label in contenders:
        cpu, memory = (sorted(runs[label][key] / runs["stock"][key] for runs in results) for key in ("cpu", "memory"))
        print(
            f"{name:9} {label:18} CPU {median(cpu):.3f} ({cpu[0]:.2f} to {cpu[-1]:.2f})  memory {median(memory):.3f}"
            f"  stock {median(runs['stock']['cpu'] for runs in results):.1f} s  {rounds} rounds",
            flush=True,
        )


def hooks(name, ours):
    run = measure(WORKLOADS[name], ours, time_hooks=True)
    print(f"{name:9} our hooks take {run['hooks'] / run['cpu']:.3f} of our run's CPU", flush=True)


def growth(ours):
    for name, sizes in GROWTH.items():
        small, large = ((measure(work, ours, True), measure(work, {}, True)) for work in sizes)
        extra = [own["memory"] - stock["memory"] for own, stock in (small, large)]
        factor = large[0]["hooks"] / small[0]["hooks"]
        print(
            f"ten times the {name}: our time x{factor:.1f}, our memory {extra[0]:.1f} to {extra[1]:.1f} MB", flush=True
        )


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--in-turn", action="store_true", help="never run two playbooks at once")
    parser.add_argument("parts", nargs="*", default=[*WORKLOADS, "rivals", "growth"])
    options = parser.parse_args()
    ours = install(folder, compiled=True)
    contenders = {"stock again": {}, "ours": ours, "ours, no bytecode": install(folder, compiled=False)}
    for part in options.parts:
        if part == "growth":
            growth(ours)
        elif part == "rivals":
            compare("ordinary", rivals(), options.rounds or ROUNDS[part], together=False)
        else:
            compare(part, contenders, options.rounds or ROUNDS[part], part != "handlers" and not options.in_turn)
            hooks(part, ours)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
