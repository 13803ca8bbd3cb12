"""Runs tests against each supported ansible-core, in an environment that holds nothing else."""

from __future__ import annotations

import os
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.error_on_missing_interpreters = True
nox.options.reuse_venv = "yes"

PYTHONS = {
    "2.16": "3.10",
    "2.17": "3.10",
    "2.18": "3.11",
    "2.19": "3.11",
    "2.20": "3.12",
    "2.21": "3.12",
    "2.22": "3.13",
}
NEWEST_PYTHON = "3.15"
IN_CI = ("2.16", "2.19", "2.22")
IN_CI_TESTS = [f"tests/integration/{name}.py" for name in ("test_cases", "test_combinations", "ledger/test_payloads")]
TESTS = [
    *IN_CI_TESTS,
    *(f"tests/integration/test_{name}.py" for name in ("order", "timing", "generated")),
    *(f"tests/integration/ledger/test_{name}.py" for name in ("hold", "deliver", "rolling_resumed", "other_hosts")),
]


def interpreter(version: str) -> str:
    """pyenv's shims answer only for the selected version, so its interpreters are found by path."""
    installed = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    return str(installed[-1]) if installed else shutil.which(f"python{version}") or version


def define(name: str, core: str, python: str, is_for_ci: bool = False) -> None:
    @nox.session(name=name, python=interpreter(python), tags=["ci"] if is_for_ci else [])
    def cases(session: nox.Session) -> None:
        in_ci = bool(os.environ.get("CI")) and not session.posargs
        if in_ci and installed_version("ansible-core").startswith(f"{core}."):
            session.skip("`make test` has run them on this core")
        session.install(f"ansible-core=={core}.*")
        tests = session.posargs or ["--sample", "-k", "not postgres", *(IN_CI_TESTS if in_ci else TESTS)]
        session.run(".venv/bin/pytest", "-n", "auto", f"--core={session.bin}", *tests, external=True)


for core_version, python_version in PYTHONS.items():
    define(f"core-{core_version}", core_version, python_version, core_version in IN_CI)
# Few machines have the newest Python yet, so CI does not ask for it.
define(f"python-{NEWEST_PYTHON}", max(PYTHONS), NEWEST_PYTHON)
