"""Who has started this run, and from what."""

import getpass
import os
import subprocess
from contextlib import suppress

from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars

from .compat import text


def operator_of_run(playbook: str) -> dict[str, str | None]:
    given = load_extra_vars(DataLoader())
    job = given.get("awx_job_id") or os.environ.get("JOB_ID")
    user = given.get("awx_user_name") or os.environ.get("SUDO_USER") or _login()
    commit = given.get("awx_project_revision") or _commit(os.path.dirname(os.path.abspath(playbook)))
    return {"user": text(user), "commit": commit and text(commit), "awx_job": job and text(job)}


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container often runs as a user with no name.
        return str(os.getuid())


def _commit(folder: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", folder, "rev-parse", "--verify", "--quiet", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout.strip()
    return None
