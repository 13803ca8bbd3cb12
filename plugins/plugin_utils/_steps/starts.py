"""`belfry_cancels`: what shows that a task has done a handler's work."""

from collections.abc import Mapping
from typing import Any

from .modules import module_of

# With no other argument, only the service's state can be the change.
_ONLY_OF_THE_STATE = frozenset(("name", "state", "use", "scope", "sleep", "pattern", "arguments", "daemon_reload"))


def always_changes(action: str, args: Mapping[str, Any], has_changed_when: bool) -> bool:
    is_command = module_of(action).family in ("command", "script")
    return is_command and not (has_changed_when or args.keys() & {"creates", "removes"})


def has_started(args: Mapping[str, Any], result: Mapping[str, Any], has_changed_when: bool) -> bool:
    """Of a service module. `enabled` alone reports a change too, and `no_log` hides the rest of the result."""
    state, status = args.get("state"), result.get("status")
    if "censored" in result or not result.get("changed") or state not in ("started", "restarted"):
        return False
    if isinstance(status, Mapping) and "ActiveState" in status:
        return state == "restarted" or status["ActiveState"] in ("inactive", "failed")
    if isinstance(status, Mapping) and isinstance(status.get(state), Mapping):
        return bool(status[state].get("changed"))
    return not has_changed_when and all(key in _ONLY_OF_THE_STATE or key.startswith("_ansible") for key in args)
