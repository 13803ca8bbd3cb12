import sys
from pathlib import Path

import pytest
from harness import ROOT, Project


def pytest_addoption(parser):
    parser.addoption("--core", default=Path(sys.executable).parent, help="the bin folder of the ansible-core to test")


@pytest.fixture(scope="session")
def collections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    (folder / "ansible_collections" / "belfry").mkdir(parents=True)
    (folder / "ansible_collections" / "belfry" / "handlers").symlink_to(ROOT)
    return folder


@pytest.fixture
def project(tmp_path, collections, pytestconfig):
    return Project(tmp_path, Path(pytestconfig.getoption("--core")).absolute(), collections)
