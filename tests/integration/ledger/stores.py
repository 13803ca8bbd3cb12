"""Real ledgers for the tests: a SQLite file, or a database in a PostgreSQL server of their own."""

import contextlib
import itertools
import os
import pwd
import re
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from harness import LEDGER, TRACE, wait_for

PASSWORD = "tr0ub4dor"


def postgres_binaries():
    on_path = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    folders = [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    return next((folder for folder in folders if (folder / "postgres").exists()), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def postgres_server(binaries):
    """Yields a function that makes an empty database and gives its URL."""
    # Not below pytest's folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="belfry-postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        how = {"cwd": folder, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            for path in (folder, f"{folder}/password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        account = ["-U", "belfry", "-A", "scram-sha-256", "--pwfile=password"]
        subprocess.run([binaries / "initdb", "-N", "-E", "UTF8", "--no-locale", *account, "data"], check=True, **how)
        port, numbers = str(free_port()), itertools.count()
        url = f"postgresql://belfry:{PASSWORD}@127.0.0.1:{port}/"
        server = subprocess.Popen([binaries / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""], **how)

        def is_ready():
            assert server.poll() is None, "PostgreSQL did not start"
            return subprocess.run([binaries / "pg_isready", "-q", "-d", url + "postgres"]).returncode == 0

        def new_database(options=""):
            name = f"ledger{next(numbers)}"
            with connect(url + "postgres") as connection:
                connection.execute(f"CREATE DATABASE {name} {options}")
            return url + name

        try:
            wait_for(is_ready)
            yield new_database
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


@contextlib.contextmanager
def stalling_proxy(url, trigger):
    """Yields a URL of the same database. Once a client has sent `trigger`, every line stays open and silent."""
    port, done, peers = int(re.search(r":(\d+)/", url).group(1)), threading.Event(), {}

    def forward():
        while not done.is_set():
            for line in select.select([listener, *peers], [], [], 0.1)[0]:
                if line is listener:
                    client = lines.enter_context(listener.accept()[0])
                    server = lines.enter_context(socket.create_connection(("127.0.0.1", port)))
                    peers.update({client: server, server: client})
                elif not (data := line.recv(65536)):
                    del peers[line]
                elif trigger in data:
                    return
                else:
                    peers[line].sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as lines:
        thread = threading.Thread(target=forward)
        thread.start()
        try:
            yield url.replace(f":{port}/", f":{listener.getsockname()[1]}/")
        finally:
            done.set()
            thread.join()


def assert_stopped(run, cause):
    assert (run.rc, "TASK" in run.stdout) == (1, False), run
    assert re.search(f"ERROR.*{cause}.*No task has run", run.stderr), run


def connect(location):
    if "://" not in location:
        return contextlib.closing(sqlite3.connect(location, timeout=30, isolation_level=None))
    import psycopg

    return psycopg.connect(location, autocommit=True, client_encoding="UTF8")


class Ledger:
    """A project's runs on one ledger."""

    def __init__(self, project, location):
        self.project, self.location = project, str(location)
        self.is_postgres = "://" in self.location
        self.settings = {
            "callbacks": (TRACE, LEDGER),
            "ledger": location,
            "scope": "test" if self.is_postgres else None,
        }

    def start(self, *args, **settings):
        return self.project.start(*args, **self.settings | settings)

    def finish(self, process):
        run = self.project.finish(process)
        assert PASSWORD not in run.output + str(run.events)
        return run

    def run(self, *args, **settings):
        return self.finish(self.start(*args, **settings))

    def first(self, *args, **settings):
        """A run in which the playbook's steps see `first` as true."""
        return self.run("-e", '{"first": true}', *args, **settings)

    def tool(self, *args, **settings):
        return self.run(*args, playbook="belfry.handlers.owed", **settings)

    def sql(self, statement, *values):
        with connect(self.location) as connection:
            marked = statement.replace("?", "%s") if self.is_postgres else statement
            cursor = connection.execute(marked, values) if values else connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_user(self, name):
        """The URL of this database for a user who owns nothing."""
        self.sql(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        return self.location.replace("//belfry:", f"//{name}:")

    def owed(self):
        """Each `host handler` in the store, with a `?` where it is only in doubt."""
        name = "terms::json #>> '{handler,name}'" if self.is_postgres else "json_extract(terms, '$.handler.name')"
        rows = self.sql(f"SELECT host, {name}, min(in_doubt) FROM belfry_debts GROUP BY 1, 2")
        return {f"{host} {handler}{'?' * in_doubt}" for host, handler, in_doubt in rows}


def awx_job(project, number, playbook="site.yml", arguments="", inventory_id=7, hosts="h[1:2]"):
    """A run under ansible-runner. Each has a folder and a home of its own."""
    folder = project.scratch / f"job{number}"
    shutil.copytree(project.path, folder / "project")
    (folder / "inventory").mkdir()
    (folder / "inventory" / "hosts").write_text("".join(f"{each} ansible_connection=local\n" for each in hosts.split()))
    env = {"ANSIBLE_HOME": folder / "home", "PGPASSWORD": PASSWORD, "INVENTORY_ID": inventory_id, "JOB_ID": number}
    done = subprocess.run(
        [sys.executable, "-m", "ansible_runner", "run", folder, "-p", playbook, f"--cmdline={arguments}"],
        env=project.env | {name: str(value) for name, value in env.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return done


def processes_of(project):
    """What the project's runs have left running. Workers lead their own sessions from core 2.19."""
    mark, found = f"ANSIBLE_HOME={project.env['ANSIBLE_HOME']}\0".encode(), []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if mark in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def end_processes_of(project):
    while left := processes_of(project):
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
