"""The rule set. A rule is a module with a `RULE`, and a `check` for a play, an `observe` for an event, or both."""

from __future__ import annotations

from types import ModuleType

from . import (
    backward_notify,
    bad_declaration,
    cosmetic_change,
    dead_rescue,
    duplicate_listener,
    fires_every_run,
    flush_filtered,
    inert_declaration,
    inherited_condition,
    lost_handler,
    never_fires,
    notify_order_ignored,
    order_cycle,
    order_violation,
    restart_and_reload,
    restart_before_daemon_reload,
    shadowed_handler,
    stop_after_start,
    unchanged_item_notified,
    unknown_handler,
    unpinned_notifier,
    unused_handler,
    validate_after_apply,
)
from ._rule import Rule

MODULES: tuple[ModuleType, ...] = (
    unknown_handler,
    order_violation,
    order_cycle,
    bad_declaration,
    stop_after_start,
    restart_before_daemon_reload,
    validate_after_apply,
    shadowed_handler,
    inherited_condition,
    never_fires,
    backward_notify,
    duplicate_listener,
    dead_rescue,
    flush_filtered,
    inert_declaration,
    lost_handler,
    cosmetic_change,
    fires_every_run,
    notify_order_ignored,
    restart_and_reload,
    unchanged_item_notified,
    unpinned_notifier,
    unused_handler,
)
RULES: dict[str, Rule] = {module.RULE.id: module.RULE for module in MODULES}
RULE_IDS = frozenset(RULES)
