"""Runs real ansible-playbook on small projects, and reads back what happened."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import yaml

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
VALIDATOR = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas" / "trace.schema.json").read_text()))
TRACE, LEDGER, LINEAR = "belfry.handlers.trace", "belfry.handlers.ledger", "belfry.handlers.linear"
# When a run stops, core may signal a worker that has only just forked, which then fails in core's own signal handler.
WORKER_ENDED_AT_BIRTH = re.compile(r"Traceback .*\n(?:  .*\n)+AssertionError: can only test a child process")


@functools.cache
def core_version(bin_folder):
    code = "from ansible.release import __version__ as v; print(v)"
    version = subprocess.run([bin_folder / "python", "-c", code], capture_output=True, text=True, check=True).stdout
    return tuple(map(int, version.split(".")[:2]))


def change(name, notify, **more):
    """A task that reports a change."""
    return {"name": name, "debug": {"msg": "trigger"}, "changed_when": True, "notify": notify, **more}


def handler(name, **more):
    return {"name": name, "debug": {"msg": f"RAN {name}"}, **more}


def mark(name, **more):
    return {"name": name, "debug": {"msg": f"MARK {name}"}, **more}


def play(tasks=(), handlers=(), **more):
    return {"hosts": "all", "gather_facts": False, "tasks": list(tasks), "handlers": list(handlers), **more}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextlib.contextmanager
def interruptible():
    """A suite started in the background ignores SIGINT, and its children would inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def read_trace(path):
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.is_file() else []
    for event in events:
        VALIDATOR.validate(event)
    return events


@dataclass
class Run:
    rc: int
    stdout: str
    stderr: str
    events: list

    def __repr__(self):
        return f"exit {self.rc}\n{self.output}"

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def recap(self):
        return self.output[self.output.index("HANDLER RECAP") : len(self.stdout) or None]

    def timeline(self, host="h1"):
        """The host's `RAN x` and `MARK x` messages in order, the latter as `@x`."""
        found = re.findall(
            rf'^\w+: \[{host}(?: -> \S+)?\] => (?:\(.*\) => )?\{{\n\s+"msg": "(RAN|MARK) (.*)"', self.stdout, re.M
        )
        return [text if kind == "RAN" else f"@{text}" for kind, text in found]

    def of(self, kind, **fields):
        return [e for e in self.events if e["event"] == kind and all(e.get(k) == v for k, v in fields.items())]

    def outcomes(self, host="h1"):
        return [(e["handler"], e["status"], e["reason"]) for e in self.of("outcome", host=host)]

    @property
    def findings(self):
        return [(e["rule"], e["severity"]) for e in self.of("finding")]


class Project:
    """A folder of playbooks with its own ANSIBLE_HOME."""

    def __init__(self, folder, bin_folder, collections):
        self.path = folder / "project"
        self.path.mkdir()
        self.scratch = folder
        self.bin = bin_folder
        self.core = core_version(bin_folder)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | {
            "PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_HOME": str(folder / "home"),
            "ANSIBLE_COLLECTIONS_PATH": str(collections),
            "ANSIBLE_PYTHON_INTERPRETER": str(bin_folder / "python"),
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_NOCOLOR": "true",
            "PYTHONWARNINGS": "ignore",
        }
        self._runs = 0

    def write(self, name, content):
        """Text is written as it is, less its indentation. Anything else is written as YAML."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = (
            textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else yaml.dump(content, sort_keys=False)
        )
        path.write_text(text, encoding="utf-8")
        return path

    def site(self, *plays):
        self.write("site.yml", list(plays))

    def copy(self, folder):
        shutil.copytree(folder, self.path, dirs_exist_ok=True)

    def start(
        self, *args, playbook="site.yml", callbacks=(TRACE,), strategy=None, inventory="h1,h2,", env=(), **options
    ):
        """`options` are the collection's own. The process leads its own group, so a test can signal it."""
        self._runs += 1
        trace = self.scratch / f"trace-{self._runs}.jsonl"
        options = {"trace_file": trace, **options}
        settings = {
            f"ANSIBLE_BELFRY_{name.upper()}": str(value) for name, value in options.items() if value is not None
        }
        if callbacks:
            settings["ANSIBLE_CALLBACKS_ENABLED"] = ",".join(callbacks)
        if strategy:
            settings["ANSIBLE_STRATEGY"] = strategy
        outputs = [self.scratch / f"{name}-{self._runs}" for name in ("stdout", "stderr")]
        with open(outputs[0], "w") as stdout, open(outputs[1], "w") as stderr:
            process = subprocess.Popen(
                [self.bin / "ansible-playbook", "-i", inventory, "-c", "local", *args, playbook],
                cwd=self.path,
                env=self.env | settings | dict(env),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process.outputs, process.trace = outputs, trace
        return process

    def finish(self, process, faulty=False):
        """Unless the test has made our code `faulty`, a sign that it failed fails the test."""
        try:
            process.wait(300)
        finally:
            process.kill()
        run = Run(process.returncode, *(path.read_text() for path in process.outputs), read_trace(process.trace))
        ours = () if faulty else ("stopped following", "could not check", "has stopped")
        for sign in ("Traceback", "Failure using method", "Callback dispatch", *ours):
            assert sign not in WORKER_ENDED_AT_BIRTH.sub("", run.output), run.output
        return run

    def run(self, *args, faulty=False, **settings):
        return self.finish(self.start(*args, **settings), faulty)

    def tool(self, name, *args, settings=(), **variables):
        """Run one of the collection's playbooks, with `belfry_` put before each variable's name."""
        extra = json.dumps({f"belfry_{key}": value for key, value in variables.items()})
        return self.run("-e", extra, *args, playbook=f"belfry.handlers.{name}", **dict(settings))

    def start_command(self, *args, env=(), **streams):
        """The `belfry` command, from the checkout."""
        return subprocess.Popen(
            [self.bin / "python", "-m", "belfry_handlers", *args],
            cwd=self.path,
            env=self.env | {"PYTHONPATH": str(ROOT / "src")} | dict(env),
            text=True,
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
        )

    def command(self, *args, env=()):
        process = self.start_command(*args, env=env)
        stdout, stderr = process.communicate(timeout=300)
        assert "Traceback" not in stdout + stderr, stdout + stderr
        return Run(process.returncode, stdout, stderr, [])

    def check(self, *args, settings=(), **variables):
        """The run of `check`, and its report as data."""
        output = self.scratch / "check.json"
        output.unlink(missing_ok=True)
        variables = {"playbook": "site.yml", "format": "json", "output": str(output), **variables}
        run = self.tool("check", *args, settings=settings, **variables)
        return run, json.loads(output.read_text()) if output.exists() else None
