"""Finds the strategies that ours are built on."""

import importlib
import sys
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.strategy import linear

from ..terminal import Terminal


def stock_strategy(name: str) -> Any:
    return importlib.import_module(f"ansible.plugins.strategy.{name}").StrategyModule


def load_mitogen_linear() -> Any:
    """Without a usable Mitogen, a strategy that says so and stops the run."""
    try:
        return importlib.import_module("ansible_mitogen.plugins.strategy.mitogen_linear").StrategyModule
    except (ImportError, AnsibleError) as error:
        problem = (
            f"the mitogen_linear strategy needs Mitogen ({error}). Install it: {sys.executable} -m pip install mitogen"
        )

    class Unavailable(linear.StrategyModule):
        def run(self, iterator: Any, play_context: Any, result: Any = 0) -> Any:
            Terminal().error(problem)
            return self._tqm.RUN_FAILED_BREAK_PLAY

    return Unavailable
