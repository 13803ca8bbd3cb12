# GNU General Public License v3.0 or later (see COPYING)
DOCUMENTATION = r"""
name: linear
short_description: The linear strategy, with handlers checked, ordered, timed and rolled
version_added: 0.1.0
author: The belfry.handlers maintainers
description:
  - Checks every play before the first task, and again when an include reveals more.
  - Refuses with exit code 2 at O(fail_on). Once tasks have run, pending handlers are delivered first.
  - With O(order=defined) and no declarations, a run that is not refused is exactly that of C(linear).
notes:
  - From ansible-core 2.19, core warns that all third-party strategies are deprecated. They still run on 2.22.
extends_documentation_fragment:
  - belfry.handlers.options
"""

from ..plugin_utils._ansible.steering.stock_strategies import stock_strategy
from ..plugin_utils._app.strategy import BelfryStrategy


class StrategyModule(BelfryStrategy, stock_strategy("linear")):  # type: ignore[misc]
    pass
