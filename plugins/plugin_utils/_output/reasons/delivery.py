"""Why a delivery keeps a debt. Each code has its cause and its advice."""

WORDS: dict[str, tuple[str, str]] = {
    "undecided_tasks": (
        "not run, because its play has {count} that it may depend on, such as a drain or a health check",
        "set `belfry_needed` on the tasks below or, to run the handler now without those tasks: {deliver_yes}",
    ),
    "needed_not_understood": (
        "the `belfry_needed` on or around {task} is not understood",
        "write `true` or `false`",
    ),
    "needs_dropped_result": (
        "{reader} needs the result of {task}, which a delivery drops",
        "give that task `belfry_needed: true`",
    ),
    "needed_not_run": (
        "{task} has `belfry_needed: true` and did not run, since no debt of the host could be delivered",
        "see the host's other lines, then repeat this delivery",
    ),
}
