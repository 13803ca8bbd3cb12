"""Public repositories, and `belfry check` on them with no set-up."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def export(name, commit, clones, folder, paths=()):
    """Writes the commit's files into the folder. `clones` holds OWNER/NAME, which is cloned from GitHub if need be."""
    clone = clones / name
    if not clone.exists():
        subprocess.run(["git", "clone", "--quiet", "--bare", f"https://github.com/{name}", clone], check=True)
    # A partial clone may lack its large files, and git then gives their size as BAD.
    listed = subprocess.run(["git", "-C", clone, "ls-tree", "-rlz", commit], capture_output=True, text=True).stdout
    absent = [":!" + entry.partition("\t")[2] for entry in listed.split("\0") if " BAD\t" in entry]
    archive = subprocess.run(["git", "-C", clone, "archive", commit, *paths, *absent], capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="tar")


def check(folder, *paths):
    """The JSON report."""
    with tempfile.TemporaryDirectory(prefix="belfry-home-") as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        env |= {"ANSIBLE_HOME": home, "PYTHONPATH": str(ROOT / "src"), "PYTHONSAFEPATH": "1"}
        command = [sys.executable, "-m", "belfry_handlers", "check", "--format", "json", *paths]
        done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"check failed in {folder}:\n{done.stderr}")
    return json.loads(done.stdout)
