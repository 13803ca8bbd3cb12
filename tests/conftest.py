import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, Project


def pytest_addoption(parser):
    parser.addoption("--core", default=Path(sys.executable).parent, help="the bin folder of the ansible-core to test")
    parser.addoption("--sample", action="store_true", help="run only a sample of the slow tests")


def pytest_collection_modifyitems(config, items):
    """Of the cases below a `slow` mark, `--sample` keeps the first and then one in `every`, or none without that."""
    # A scenario takes minutes. Begun last, it would leave the other cores idle.
    items.sort(key=lambda item: item.path.name != "test_service_scenarios.py")
    if not config.getoption("--sample"):
        return
    seen, kept, left_out = Counter(), [], []
    for item in items:
        node, slow = next(item.iter_markers_with_node("slow"), (None, None))
        every = slow.kwargs.get("every") if slow else 1
        # The cases of one parametrized test are counted together.
        group = node and node.nodeid.partition("[")[0]
        (kept if every and seen[group] % every == 0 else left_out).append(item)
        seen[group] += 1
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
