"""What a SQLite ledger costs: CPU for 10,000 notifications, and disk syncs for each task.

    .venv/bin/python tests/benchmarks/ledger_cost.py

The CPU figure feeds the tracker directly, since core's own cost for 10,000 results would drown it.
The syncs are counted by strace in a real run. It exits 1 if a target is missed.
"""

import importlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness import LEDGER, ROOT, Project, change, handler, play  # noqa: E402

# Hosts, tasks and handlers. Every task notifies on every host.
SHAPES = ((100, 100, 10), (1000, 10, 1), (1000, 10, 10))
REPEATS = 5


def load(name):
    return importlib.import_module(f"ansible_collections.belfry.handlers.plugins.plugin_utils.{name}")


def cpu_seconds(shape, path):
    """One play through the tracker, and with a `path` through the ledger too."""
    events, records = load("_model.events"), load("_model.records")
    hosts = [f"host{number}" for number in range(shape[0])]
    place = records.Place("site.yml", 1)
    handlers = [records.Handler(f"h{n}", f"restart {n}", "service", place) for n in range(shape[2])]
    tasks = [
        records.Step(f"t{n}", f"write {n}", "copy", place, f"write {n}", notify=(records.Notify(notify.name),))
        for n in range(shape[1])
        for notify in [handlers[n % len(handlers)]]
    ]
    outline = records.Outline("play", "play", place, "play", tasks, [handlers])
    table = load("_model.resolver").HandlerTable([handlers])
    live = SimpleNamespace(table=lambda: table, outline=outline, hosts=dict.fromkeys(hosts), removed_hosts=list)
    live.play = SimpleNamespace(check_mode=False)
    session = SimpleNamespace(
        options=load("_options").Options(ledger=str(path)),
        terminal=load("_core.environment").Terminal(),
        feed=SimpleNamespace(live=live, lockstep=True),
    )
    open_ledger = load("_ledger.keeper").open_ledger

    began = time.process_time()
    emit = open_ledger(session).hear if path else lambda _event: None
    tracker = session.feed.tracker = load("_model.tracker").Tracker(live.table, emit)
    emit(events.RunStarted("run", "site.yml", False, [outline]))
    emit(events.PlayStarted(outline, "play", 1, hosts))
    for step in (*tasks, *handlers):
        emit(events.StepAnnounced(step))
        for host in hosts:
            tracker.step_started(host, step)
            tracker.step_finished(host, step, events.Result("ok", True, tuple(each.text for each in step.notify)))
    tracker.close()
    emit(events.PlayEnded())
    emit(events.RunEnded(False, False))
    return time.process_time() - began


def syncs(project, tasks, hosts, strategy):
    """Of a run whose tasks each last over a second, which is when the ledger syncs most."""
    slow = [{**change(f"write {n}", "restart"), "loop": [1, 2], "loop_control": {"pause": 1.1}} for n in range(tasks)]
    project.site(play(slow, [handler("restart")], strategy=strategy))
    log, inventory = project.scratch / "strace", "".join(f"h{number}," for number in range(hosts))
    command = ["strace", "-f", "--seccomp-bpf", "-o", log, "-e", "trace=fsync,fdatasync", "ansible-playbook"]
    subprocess.run(
        [*command, "-i", inventory, "site.yml"],
        cwd=project.path,
        env=project.env | {"ANSIBLE_CALLBACKS_ENABLED": LEDGER},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    return log.read_text().count("sync(")


def main(folder):
    (folder / "ansible_collections" / "belfry").mkdir(parents=True)
    (folder / "ansible_collections" / "belfry" / "handlers").symlink_to(ROOT)
    sys.path.insert(0, str(folder))
    figures = []
    for shape in SHAPES:
        alone = statistics.median(cpu_seconds(shape, None) for _ in range(REPEATS))
        both = statistics.median(cpu_seconds(shape, folder / f"{shape}{n}.db") for n in range(REPEATS))
        figures.append(both - alone)
        print(f"hosts, tasks, handlers {shape}: tracker {alone:.2f} s, ledger {both - alone:.2f} s of CPU")

    if not shutil.which("strace"):
        sys.exit("counting the disk syncs needs strace")
    project = Project(folder, Path(sys.executable).parent, folder)
    syncs(project, 0, 1, "linear")
    fixed = syncs(project, 0, 1, "linear")
    print(f"opening and closing: {fixed} syncs")
    for strategy in ("linear", "free"):
        figures.append((syncs(project, 4, 10, strategy) - fixed) / 4)
        print(f"4 tasks on 10 hosts, {strategy}: {figures[-1]:.2f} syncs a task")
    return max(figures) > 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
