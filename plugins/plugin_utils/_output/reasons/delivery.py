"""Why a delivery keeps a debt. Each code has its cause and its advice."""

WORDS: dict[str, tuple[str, str]] = {
    "needs_dropped_result": (
        "{reader} needs the result of {task}, which a delivery drops",
        "give that task `belfry_needed: true`",
    ),
    "undecided_tasks": (
        "a delivery cannot tell whether it may drop {tasks}",
        "set `belfry_needed`, or drop them this once with `--yes`",
    ),
}
