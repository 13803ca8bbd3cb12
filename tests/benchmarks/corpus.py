"""Real playbooks and roles from PyPI, and a way to run ansible-playbook on them."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PINNED = {"debops": "3.3.2", "kolla-ansible": "23.0.0", "ansible": "15.0.0"}


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--folder", type=Path, help="keep the downloads here, and reuse those that it holds")
    options.add_argument(
        "--core", type=Path, default=Path(sys.executable).parent, help="the bin folder of the ansible-core to use"
    )
    return options


@contextlib.contextmanager
def open_corpus(arguments):
    with tempfile.TemporaryDirectory(prefix="belfry-corpus-") as scratch:
        yield Corpus((arguments.folder or Path(scratch) / "packages").resolve(), Path(scratch), arguments.core)


class Corpus:
    def __init__(self, folder, scratch, core):
        self.folder, self.scratch, self.core = folder, scratch, core.absolute()
        for name, version in PINNED.items():
            self._fetch(name, version)
        (scratch / "ansible_collections" / "belfry").mkdir(parents=True)
        (scratch / "ansible_collections" / "belfry" / "handlers").symlink_to(ROOT)
        (scratch / "ansible.cfg").touch()
        debops = folder / "debops/debops/_data/ansible/collections"
        self.debops = debops / "ansible_collections/debops/debops/playbooks"
        self.kolla = folder / "kolla-ansible/share/kolla-ansible/ansible"
        self.collections = folder / "ansible/ansible_collections"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | {
            "ANSIBLE_CONFIG": str(scratch / "ansible.cfg"),
            "ANSIBLE_HOME": str(scratch / "home"),
            "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(map(str, (scratch, debops, folder / "ansible"))),
            "ANSIBLE_NOCOLOR": "true",
        }

    def _fetch(self, name, version):
        target = self.folder / name
        if (target / f"{name.replace('-', '_')}-{version}.dist-info").is_dir():
            return
        print(f"Downloading {name} {version}", file=sys.stderr)
        # Only their YAML is read, so their dependencies and their Python version do not matter.
        flags = ["--quiet", "--no-deps", "--no-compile", "--ignore-requires-python", "--only-binary=:all:", "--upgrade"]
        # An environment made by uv has no pip.
        pip = self.scratch / "venv/bin/pip"
        if not pip.exists():
            venv.create(self.scratch / "venv", symlinks=True, with_pip=True)
        subprocess.run([pip, "install", *flags, "--target", target, f"{name}=={version}"], check=True)

    def playbook(self, *args):
        """Paths in the output are relative to the folder of downloads."""
        command = [self.core / "ansible-playbook", *args]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
