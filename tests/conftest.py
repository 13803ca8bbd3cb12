import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, Project


def pytest_addoption(parser):
    parser.addoption("--core", default=Path(sys.executable).parent, help="the bin folder of the ansible-core to test")
    parser.addoption("--all", action="store_true", help="run every case of the slow tests, and not only a sample")


def pytest_collection_modifyitems(config, items):
    """Keeps the first `sample` cases of each slow test. A file or a test that you name always runs whole."""
    if config.getoption("--all") or config.args_source is not pytest.Config.ArgsSource.TESTPATHS:
        return
    seen, kept, left_out = Counter(), [], []
    for item in items:
        slow = item.get_closest_marker("slow")
        seen[item.function] += 1
        (left_out if slow and seen[item.function] > slow.kwargs.get("sample", 0) else kept).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


@pytest.fixture(scope="session")
def collections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    (folder / "ansible_collections" / "belfry").mkdir(parents=True)
    (folder / "ansible_collections" / "belfry" / "handlers").symlink_to(ROOT)
    return folder


@pytest.fixture
def project(tmp_path, collections, pytestconfig):
    return Project(tmp_path, Path(pytestconfig.getoption("--core")).absolute(), collections)
