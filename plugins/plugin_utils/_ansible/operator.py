"""Who has started this run, where, and from which project."""

import getpass
import os
import re
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars

from .._ledger.author import Author
from .._ledger.fingerprint import REVISION
from .._model.play import Controller
from .compat import C, text
from .environment import argument, delivery_request
from .invocation import has_limit_of_pull, is_pull

_ENVIRONMENT_AT_IMPORT = dict(os.environ)


def _from_awx(name: str) -> str | None:
    """A controller may give only the `tower_` spelling."""
    given = load_extra_vars(DataLoader())
    value = given.get(f"awx_{name}") or given.get(f"tower_{name}")
    return text(value) if value else None


def operator_of_run(playbook: str | None = None) -> dict[str, Any]:
    """The fields of a history entry that say who acted and, with a playbook, from which checkout."""
    user = _from_awx("user_name") or os.environ.get("SUDO_USER") or _login()
    commit, uncommitted = _from_awx("project_revision"), None
    if playbook is not None and not commit:
        folder = os.path.dirname(os.path.abspath(playbook))
        if commit := _git(folder, "rev-parse", "--verify", "--quiet", "HEAD"):
            changes = _git(folder, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
            uncommitted = None if changes is None else bool(changes)
    job = _from_awx("job_id") or os.environ.get("JOB_ID")
    return {"user": user, "commit": commit, "awx_job": job, "uncommitted": uncommitted}


def has_extra_variables() -> bool:
    """Whether -e gave anything that the playbook's handlers may read."""
    ours = ("awx_", "tower_", "belfry_hold", "belfry_scope", "belfry_deliver_", "belfry_stale_")
    return any(not text(name).startswith(ours) for name in load_extra_vars(DataLoader()))


def author_of_run(operator: Mapping[str, Any]) -> Author:
    request = delivery_request()
    tags = {*map(text, request.tags if request else argument("tags") or ())}
    skipped = map(text, request.skip_tags if request else argument("skip_tags") or ())
    return Author(
        **operator,
        tags=() if tags == {"all"} else tuple(sorted(tags)),
        skip_tags=tuple(sorted(skipped)),
        limit="" if has_limit_of_pull() else text(argument("subset") or ""),
        is_pull=is_pull(),
        has_extra_vars=has_extra_variables(),
    )


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container often runs as a user with no name.
        return str(os.getuid())


@cache
def controller() -> Controller:
    connection, environment = text(argument("connection") or C.DEFAULT_TRANSPORT), _first_environment()
    return Controller(socket.gethostname(), connection, tuple(sorted(environment.items())), bool(delivery_request()))


def _first_environment() -> dict[str, str]:
    """The environment that the process started with, before core and its plugins changed `os.environ`."""
    try:
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    except OSError:
        return _ENVIRONMENT_AT_IMPORT
    return dict(entry.split("=", 1) for entry in entries if "=" in entry) or _ENVIRONMENT_AT_IMPORT


@cache
def project_marks(folder: str) -> dict[str, str]:
    """What identifies the project, from AWX and git. Its path does not: AWX has one for all, and CI varies it."""
    marks = {"awx_template": _from_awx("job_template_id"), REVISION: _from_awx("project_revision")}
    shallow = _git(folder, "rev-parse", "--is-shallow-repository")
    if shallow:
        marks["git_origin"] = repository_of(_git(folder, "config", "--get", "remote.origin.url") or "")
    if shallow == "false":
        marks["git_root"] = _git(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return {name: text(mark) for name, mark in marks.items() if mark}


def repository_of(url: str) -> str:
    """The server and the path, without what differs between two ways of cloning: scheme, credentials and port."""
    if found := re.fullmatch(r"[\w+]+://(?:.*@)?([^/]*?)(?::\d+)?(/.*)|(?:.*@)?([^/:]+):(.*)", url):
        url = "/".join(part.strip("/") for part in found.groups() if part).lower()
    return url.strip("/").removesuffix(".git")


def _git(folder: str, *words: str) -> str | None:
    with suppress(OSError, UnicodeError, subprocess.SubprocessError):
        command = ["git", "-C", folder, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=5, check=True).stdout.strip()
    return None
