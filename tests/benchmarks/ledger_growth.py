"""How the time and memory of the ledger's readers grow with its debts and its history.

.venv/bin/python tests/benchmarks/ledger_growth.py [SIZE ...]
"""

import sqlite3
import sys
from contextlib import closing

from check_cost import measure
from timed import EVERYTHING_ON, scratch_project

HANDLERS = 10
BELFRY = (sys.executable, "-m", "belfry_handlers")
RUN = ("ansible-playbook", "-i", "hosts", "site.yml")


def fill(project, env, size):
    """A failed run leaves one host's debts and history, and other hosts get copies until each table has `size` rows."""
    measure("the failed run", [*RUN, "-ebroken=1"], project.path, "OWED", **env)
    with closing(sqlite3.connect(env["ANSIBLE_BELFRY_LEDGER"])) as connection, connection:
        connection.row_factory = sqlite3.Row
        for table in ("belfry_debts", "belfry_history"):
            rows = connection.execute(f"SELECT * FROM {table}").fetchall()
            assert len(rows) == HANDLERS, table
            copies = ({**row, "id": None, "host": f"other{n}"} for n in range(1, size // HANDLERS) for row in rows)
            columns = ", ".join(f":{name}" for name in dict(rows[0]))
            connection.executemany(f"INSERT INTO {table} VALUES ({columns})", copies)


def main(project, sizes):
    names = [f"restart {number}" for number in range(HANDLERS)]
    tasks = [{"raw": "true", "notify": names}, {"fail": {}, "when": "broken is defined"}]
    handlers = [{"name": name, "raw": "true"} for name in names]
    project.site({"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers})
    for size in sizes:
        env = project.env | EVERYTHING_ON | {"ANSIBLE_BELFRY_LEDGER": str(project.scratch / f"{size}.db")}
        fill(project, env, size)
        for label, command, sign in (
            ("owed", [*BELFRY, "owed", "--all-scopes", "--format", "json"], '"owed"'),
            ("history", [*BELFRY, "history", "-i", "hosts", "--format", "json"], '"history"'),
            ("one host's history", [*BELFRY, "history", "-i", "hosts", "-l", "h1"], "restart 0"),
            ("a run on one host", RUN, "RUNNING HANDLER"),
        ):
            measure(f"{size:,} rows, {label}", command, project.path, sign, **env)


if __name__ == "__main__":
    with scratch_project(1) as scratch:
        main(scratch, [int(size) for size in sys.argv[1:]] or [10_000, 100_000])
