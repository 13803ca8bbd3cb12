"""Why a replay cannot be shown to be the same act in the same place. Each code has its cause and its advice."""

_FORCE = "`belfry deliver --force ID`"
_VOUCH = f"if it is safe to run, use {_FORCE}, or give the handler `belfry_replay: always`"

WORDS: dict[str, tuple[str, str]] = {
    "other_value": ("`{name}` differs from the run that lost it", f"run with the earlier value, or use {_FORCE}"),
    "was_unset": ("`{name}` was not yet set when it was lost", _VOUCH),
    "is_unset": ("`{name}` is not set in this run", _VOUCH),
    "no_longer_changed": ("`{name}` was true when it was lost, and is not in this run", _VOUCH),
    "result_not_recorded": ("it reads `{name}`, a task's result that was not recorded", _VOUCH),
    "reads_lookup": ("it depends on the `{lookup}` lookup", _VOUCH),
    "not_recorded": ("{why}", _VOUCH),
}
