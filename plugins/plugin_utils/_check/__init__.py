"""The rule set. A rule is a module with a `RULE`, and a `check` for a play, an `observe` for an event, or both."""

from importlib import import_module

from .rule import Rule

# The files in `rules`, in the order in which they are run and are listed in SARIF.
_NAMES = """
    unknown_handler order_violation order_cycle bad_declaration stop_after_start restart_before_daemon_reload
    validate_after_apply shadowed_handler inherited_condition never_fires backward_notify duplicate_listener
    dead_rescue flush_filtered inert_declaration lost_handler cosmetic_change fires_every_run failed_before_handler
    misplaced_notify missing_daemon_reload handler_without_become handler_var_out_of_scope handler_var_undefined
    overwritten_result filtered_notify misspelt_service restart_revives_stopped impossible_handler ineffective_handler
    missing_notify missing_flush start_then_restart
    notify_order_ignored restart_and_reload unchanged_item_notified unpinned_notifier unused_handler
    load_failure unchecked
"""
MODULES = tuple(import_module(f"{__name__}.rules.{name}") for name in _NAMES.split())
RULES: dict[str, Rule] = {module.RULE.id: module.RULE for module in MODULES}
RULE_IDS = frozenset(RULES)
