"""Whatever we replace in core is listed in patches.py, and is installed through it."""

import ast

import pytest
from ansible.cli import CLI
from ansible.executor.play_iterator import PlayIterator
from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.plugins.strategy import free, linear
from ansible.utils.display import Display
from ansible.vars.manager import VariableManager
from ansible_collections.belfry.handlers.plugins.plugin_utils._ansible import patches
from harness import ROOT

ADAPTER = ROOT / "plugins" / "plugin_utils" / "_ansible"
# A method of an argparse parser, and a documented setting of Python.
NOT_OF_CORE = {"cli.parser.error", "parser.error", "sys.dont_write_bytecode"}
STRATEGIES = (linear.StrategyModule, free.StrategyModule)
OWNERS = (*STRATEGIES, CLI, PlayIterator, PlaybookExecutor, TaskQueueManager, DataLoader, Display, VariableManager)


def methods_of(*owners):
    classes = (each for owner in owners for each in owner.__mro__[:-1])
    return {
        name
        for each in classes
        for name, value in vars(each).items()
        if hasattr(value, "__wrapped__") or callable(value)
    }


METHODS = methods_of(*OWNERS, Block, Handler, Play, Role) | {patch.name for patch in patches.PATCHES}


def replaced_in(source):
    """What the code assigns to a method of core, to a name that it imports from core, or to anything in `sys`."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ansible"))
    imported = {"sys", *(each.asname or each.name for node in imports for each in node.names)}
    stores = [(n.value, n.attr) for n in nodes if isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load)]
    calls = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr")
    stores += [(call.args[0], getattr(call.args[1], "value", "?")) for call in calls]
    named = [(ast.unparse(owner), name) for owner, name in stores]
    return {f"{owner}.{name}" for owner, name in named if owner != "self" and (name in METHODS or owner in imported)}


@pytest.mark.parametrize(
    "source",
    [
        "sys.exit = ours",
        "iterator.add_tasks, other = ours, 1",
        "setattr(manager, 'get_vars', ours)",
        "from ansible.playbook.task import Task\nsetattr(Task, name, ours)",
    ],
)
def test_a_replacement_is_recognised(source):
    assert len(replaced_in(source)) == 1


def test_nothing_is_replaced_elsewhere():
    found = [replaced_in(path.read_text()) for path in ADAPTER.rglob("*.py") if path.name != "patches.py"]
    assert set().union(*found) == NOT_OF_CORE


def test_the_overrides_of_the_strategy_mixin_are_listed():
    nodes = ast.walk(ast.parse((ADAPTER / "steering" / "strategy.py").read_text()))
    overrides = {node.name for node in nodes if isinstance(node, ast.FunctionDef)} & methods_of(*STRATEGIES)
    assert "run" in overrides
    assert overrides <= {patch.name for patch in patches.PATCHES if patch.owner == "StrategyModule"}


def test_an_unlisted_name_is_refused():
    with pytest.raises(LookupError, match="Play.compile"):
        patches.wrap(Play(), "compile", print, "strategies")
