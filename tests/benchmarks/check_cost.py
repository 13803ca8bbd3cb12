"""Measures `belfry check`: beside --list-tasks, beside ansible-lint, and as a generated repository grows."""

import argparse
import contextlib
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
CHECK = [sys.executable, "-m", "belfry_handlers", "check"]


def resident_megabytes(pid):
    """Of the process and all below it. Pages that they share count twice."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
        children = (
            child for each in Path(f"/proc/{pid}/task").glob("*/children") for child in each.read_text().split()
        )
        return own + sum(map(resident_megabytes, children))
    return 0


def measure(label, command, folder, sign, **env):
    """CPU seconds and peak memory of the process tree. `sign` is output that shows that the work was done."""
    env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **env}
    before, peak = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    with tempfile.TemporaryFile("w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, cwd=folder, env=env, **streams)
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.2)
        output.seek(0)
        said = output.read()
    if sign not in said:
        sys.exit(f"{label} failed:\n{said[-2000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label}: {seconds:.1f} CPU seconds, {peak:.0f} MB", flush=True)
    return seconds


def installed_copy(repository, scratch):
    """The other tools write into the tree, and need a collection to lie where Ansible looks for it."""
    galaxy = repository / "galaxy.yml"
    info = yaml.safe_load(galaxy.read_text()) if galaxy.exists() else None
    copy = scratch / "ansible_collections" / info["namespace"] / info["name"] if info else scratch / repository.name
    shutil.copytree(repository, copy, symlinks=True)
    return copy, os.pathsep.join([str(scratch), os.environ.get("ANSIBLE_COLLECTIONS_PATH", "")])


def beside_listing(arguments, scratch):
    copy, path = installed_copy(arguments.repository, scratch)
    for playbook in arguments.playbooks:
        command = [BIN / "ansible-playbook", "-i", "localhost,", "--list-tasks", playbook]
        listing = measure("--list-tasks", command, copy, "TAGS:", ANSIBLE_COLLECTIONS_PATH=path)
        checking = measure("check", [*CHECK, playbook], arguments.repository, "Checked ")
        print(f"{playbook}: ratio {checking / listing:.2f}")


def beside_lint(arguments, scratch):
    copy, path = installed_copy(arguments.repository, scratch)
    checking = measure("check", CHECK, arguments.repository, "Checked ")
    command = [BIN / "ansible-lint", "--offline", "--nocolor"]
    linting = measure("ansible-lint", command, copy, " files", ANSIBLE_COLLECTIONS_PATH=path)
    print(f"ratio {checking / linting:.2f}")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.dump(content, sort_keys=False))


def generate(folder, roles, shape):
    """A role has 20 tasks, 5 handlers, a per-OS include and one misspelt notify."""
    names = [f"role{number}" for number in range(roles)]
    for name in names:
        copies = [
            {"copy": {"src": "f", "dest": f"/etc/{name}/{n}"}, "notify": f"restart {name} {n % 5}"} for n in range(17)
        ]
        copies[0]["notify"] = f"restrat {name} 0"
        handlers = [
            {"name": f"restart {name} {n}", "service": {"name": f"{name}-{n}", "state": "restarted"}} for n in range(5)
        ]
        role = folder / "roles" / name
        write(role / "tasks/main.yml", [{"include_tasks": "os-{{ ansible_os_family }}.yml"}, *copies])
        write(role / "handlers/main.yml", handlers)
        write(role / "defaults/main.yml", {f"{name}_{n}": n for n in range(20)})
        for family in ("Debian", "RedHat"):
            write(role / f"tasks/os-{family}.yml", [{"package": {"name": name}}])
    if shape == "one play":
        included = [{"include_role": {"name": name}} for name in names[1::2]]
        write(folder / "site.yml", [{"hosts": "all", "roles": names[::2], "tasks": included}])
        return
    for number in range(0, roles, 5):
        write(folder / f"part{number}.yml", [{"hosts": "all", "roles": names[number : number + 5]}])
    write(folder / "site.yml", [{"import_playbook": f"part{number}.yml"} for number in range(0, roles, 5)])


def growth(arguments, scratch):
    for shape in ("plays of five roles", "one play"):
        for roles in arguments.roles:
            folder = scratch / f"{shape} {roles}"
            generate(folder, roles, shape)
            measure(f"{roles} roles, {shape}", CHECK, folder, f" {roles} errors")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, work in (("listing", beside_listing), ("lint", beside_lint)):
        command = commands.add_parser(name)
        command.add_argument("repository", type=lambda path: Path(path).resolve())
        command.set_defaults(work=work)
    commands.choices["listing"].add_argument("playbooks", nargs="+")
    command = commands.add_parser("growth")
    command.add_argument("roles", type=int, nargs="*", default=[50, 500])
    command.set_defaults(work=growth)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="belfry-cost-") as scratch:
        arguments.work(arguments, Path(scratch))


if __name__ == "__main__":
    main()
