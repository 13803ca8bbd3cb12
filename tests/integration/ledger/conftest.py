import os
import subprocess
from importlib.util import find_spec

import pytest
from stores import Ledger, end_processes_of, postgres_binaries, postgres_server


def pytest_addoption(parser):
    parser.addoption("--crash-rounds", type=int, help="rounds of each crash test")
    parser.addoption("--crash-seed", type=int, help="the seed of the crash test")


@pytest.fixture(scope="session")
def new_database(pytestconfig):
    binaries = postgres_binaries()
    core = subprocess.run([f"{pytestconfig.getoption('--core')}/python", "-c", "import psycopg"], capture_output=True)
    needs = {
        "PostgreSQL's initdb and postgres, on PATH or under /usr/lib/postgresql": binaries,
        "psycopg beside pytest": find_spec("psycopg"),
        "psycopg beside the ansible-core under test": core.returncode == 0,
    }
    if missing := [need for need, found in needs.items() if not found]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {'; '.join(missing)}")
    with postgres_server(binaries) as make:
        yield make


@pytest.fixture
def sqlite(project):
    yield Ledger(project, project.scratch / "ledger.db")
    end_processes_of(project)


@pytest.fixture
def postgres(project, new_database):
    yield Ledger(project, new_database())
    end_processes_of(project)


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request):
    return request.getfixturevalue(request.param)
