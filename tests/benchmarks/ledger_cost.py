"""What a SQLite ledger costs a real run: CPU for other hosts' debts, and disk syncs for each task.

    .venv/bin/python tests/benchmarks/ledger_cost.py

The syncs are counted by strace. It exits 1 if a target is missed.
"""

import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from harness import LEDGER, ROOT, Project, change, handler, play  # noqa: E402

OTHER_HOSTS, DEBTS_OF_A_HOST = 10_000, 10
ROUNDS = 7
MOST_EXTRA_SECONDS, MOST_SYNCS = 0.5, 1


def fill(project, path):
    """A failed run leaves one host's debts, and the other hosts get copies."""
    project.run("-e", "broken=1", callbacks=(LEDGER,), inventory="other,", ledger=path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.row_factory = sqlite3.Row
        debts = connection.execute("SELECT * FROM belfry_debts").fetchall()
        assert len(debts) == DEBTS_OF_A_HOST
        connection.execute("DELETE FROM belfry_debts")
        copies = ({**debt, "id": None, "host": f"other{number}"} for debt in debts for number in range(OTHER_HOSTS))
        columns = ", ".join(f":{name}" for name in dict(debts[0]))
        connection.executemany(f"INSERT INTO belfry_debts VALUES ({columns})", copies)


def cpu_seconds(project, path):
    """Of a run's whole process tree."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = project.run(callbacks=(LEDGER,), inventory="h1,", ledger=path)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert (run.rc, len(run.timeline())) == (0, DEBTS_OF_A_HOST), run
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def extra_cpu(project):
    names = [f"restart {number}" for number in range(DEBTS_OF_A_HOST)]
    handlers = [handler(name, when="enabled") for name in names]
    tasks = [change("write", names), {"fail": {}, "when": "broken is defined"}]
    project.site(play(tasks, handlers, vars={"enabled": True}))
    empty, full = project.scratch / "empty.db", project.scratch / "full.db"
    fill(project, full)
    cpu_seconds(project, empty)
    pairs = [(cpu_seconds(project, empty), cpu_seconds(project, full)) for _ in range(ROUNDS)]
    extras = [crowded - alone for alone, crowded in pairs]
    print(f"a run on an empty ledger: {statistics.median(alone for alone, _crowded in pairs):.2f} s of CPU")
    print(
        f"with {OTHER_HOSTS * DEBTS_OF_A_HOST:,} debts for other hosts ({full.stat().st_size / 1e6:.0f} MB):"
        f" {statistics.median(extras):.2f} s more ({min(extras):.2f} to {max(extras):.2f})"
    )
    return statistics.median(extras)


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
    project = Project(folder, Path(sys.executable).parent, folder)
    missed = extra_cpu(project) > MOST_EXTRA_SECONDS

    if not shutil.which("strace"):
        sys.exit("counting the disk syncs needs strace")
    syncs(project, 0, 1, "linear")
    fixed = syncs(project, 0, 1, "linear")
    print(f"opening and closing: {fixed} syncs")
    for strategy in ("linear", "free"):
        each = (syncs(project, 4, 10, strategy) - fixed) / 4
        print(f"4 tasks on 10 hosts, {strategy}: {each:.2f} syncs a task")
        missed |= each > MOST_SYNCS
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
