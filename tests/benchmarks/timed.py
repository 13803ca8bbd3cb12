"""A scratch project for a benchmark, and the time that a command takes in it."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness import LEDGER, LINEAR, ROOT, TRACE, Project  # noqa: E402

EVERYTHING_ON = {"ANSIBLE_CALLBACKS_ENABLED": f"{TRACE},{LEDGER}", "ANSIBLE_STRATEGY": LINEAR}


class Cost(NamedTuple):
    wall: float
    cpu: float


@contextmanager
def scratch_project(hosts):
    """Its inventory is the file `hosts`, with h1 and so on."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ansible_collections" / "belfry").mkdir(parents=True)
        (folder / "ansible_collections" / "belfry" / "handlers").symlink_to(ROOT)
        project = Project(folder, Path(sys.executable).parent, folder)
        project.env["PYTHONPATH"] = str(ROOT / "src")
        project.write("hosts", f"h[1:{hosts}] ansible_connection=local\n")
        yield project


def timed(project, label, *command, env=(), rc=0):
    """The CPU is that of the whole process tree."""
    load, before, start = os.getloadavg()[0], os.times(), time.monotonic()
    done = subprocess.run(
        command, cwd=project.path, env=project.env | dict(env), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    wall, after = time.monotonic() - start, os.times()
    if done.returncode != rc:
        sys.exit(f"{label} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label}: {wall:.1f} s, {cpu:.1f} s of CPU, load {load:.1f} to {os.getloadavg()[0]:.1f}", flush=True)
    return Cost(wall, cpu)
