"""For `belfry_cancels`: tells whether a task has really started a service, so that a restart is not needed."""

from collections.abc import Mapping
from typing import Any

from .modules import module_of

# If a task has only these arguments, a change can only mean that the service's state changed.
_STATE_ARGUMENTS = frozenset(("name", "state", "use", "scope", "sleep", "pattern", "arguments", "daemon_reload"))


def always_changes(action: str, args: Mapping[str, Any], has_changed_when: bool) -> bool:
    is_command = module_of(action).family in ("command", "script")
    return is_command and not (has_changed_when or args.keys() & {"creates", "removes"})


def has_started(args: Mapping[str, Any], result: Mapping[str, Any], has_changed_when: bool) -> bool:
    """Whether a service module's result proves a start. `changed` alone does not, since `enabled` also causes it."""
    state, status = args.get("state"), result.get("status")
    if "censored" in result or not result.get("changed") or state not in ("started", "restarted"):
        return False
    if isinstance(status, Mapping) and "ActiveState" in status:
        return state == "restarted" or status["ActiveState"] in ("inactive", "failed")
    if isinstance(status, Mapping) and isinstance(status.get(state), Mapping):
        return bool(status[state].get("changed"))
    return not has_changed_when and all(key in _STATE_ARGUMENTS or key.startswith("_ansible") for key in args)
