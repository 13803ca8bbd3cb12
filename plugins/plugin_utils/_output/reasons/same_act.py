"""Why a replay cannot be shown to be the same act in the same place. Each code has its cause and its advice."""

_FORCE = "run it anyway with: {deliver_force}"
_VOUCH = f"give the handler `belfry_replay: always` if it is always safe to run late. If it is safe now, {_FORCE}"
_UNSURE = "so a late run might not do the same thing"

WORDS: dict[str, tuple[str, str]] = {
    "other_value": ("`{name}` differs from the run that notified it", f"run with the earlier value, or {_FORCE}"),
    "was_unset": ("`{name}` was not yet set when this handler was notified", _VOUCH),
    "is_unset": (
        "`{name}` is not set in this run, but was when this handler was notified",
        f"run again with its earlier value, such as the same -e. Only if the handler is right without it, {_FORCE}",
    ),
    "no_longer_changed": ("`{name}` was true when this handler was notified, and is not in this run", _VOUCH),
    "result_not_recorded": (f"it reads `{{name}}`, a task's result that was not recorded, {_UNSURE}", _VOUCH),
    "reads_lookup": (f"it depends on the `{{lookup}}` lookup, {_UNSURE}", _VOUCH),
    "reads_secret": (
        "it reads `{name}`, which may be a secret, so nothing was recorded to compare it with",
        f"put the value in a vault, or {_VOUCH}",
    ),
    "other_items": (
        "it reads the items of `{name}`, which are not those of the run that notified it",
        f"use `belfry_payload` to keep the changed items next time. For now, if it is safe, {_FORCE}",
    ),
    "computed_name": (f"it reads a variable whose name it computes, {_UNSURE}", _VOUCH),
    "computed_hosts": (
        "it reads the variables of hosts that it picks as it runs, which `belfry_notify` can replace",
        _VOUCH,
    ),
    "unread_include": (f"what `{{handler}}` includes cannot be read ahead, {_UNSURE}", _VOUCH),
    "unread_template": (f"its template cannot be read whole, {_UNSURE}", _VOUCH),
    "unread_variables": ("its variables cannot be compared, because {why}", _VOUCH),
    "loads_variables": (f"it loads variables as it runs, {_UNSURE}", _VOUCH),
    "values_not_recorded": (f"its variables were not recorded, {_UNSURE}", _VOUCH),
    # Release 0.2 stored a sentence.
    "not_recorded": ("{why}", _VOUCH),
    "other_host_address": (
        "the host's address, port or connection differs from the run that notified it",
        f"run against the earlier address or, if this is the same machine, {_FORCE}",
    ),
    "other_delegate_address": (
        "it is delegated to `{delegate}`, whose address differs from the run that notified it, or was unknown then",
        f"run against the earlier address or, if this is the same machine, {_FORCE}",
    ),
    "unknown_host_address": (
        "the host's address cannot be compared, because it may come from a lookup or a secret",
        f"if this is the same machine, {_FORCE}",
    ),
    "unknown_delegate_address": (
        "it is delegated to `{delegate}`, which may be chosen as it runs, or get its address from a lookup or a secret",
        f"if this is the same machine, {_FORCE}",
    ),
    "other_controller": (
        "it acts on the controller, and was notified on a controller with another host name",
        f"run it there or, if this is the same machine, {_FORCE}",
    ),
    "other_project": (
        "it was notified from another git repository or AWX job template",
        f"run that one or, if this is the same project, {_FORCE}",
    ),
    "other_environment": (
        "it acts from the controller, whose environment differs from the run that notified it in {names}",
        f"run with the earlier environment, or {_FORCE}",
    ),
    "other_secret_environment": (
        "it acts from the controller, where at least one of {names} differs from the run that notified it",
        f"run with the earlier environment, or {_FORCE}",
    ),
}
