"""Why a rollout has not begun, or has stopped."""

_NOT_RUN = "`{handler}` ({place}) has not run, because"

WORDS: dict[str, tuple[str, str]] = {
    "rolling_run_refused": ("refused: {obstacle}. No task has run.", ""),
    "rolling_play_refused": ("refused: {obstacle}. No task of this play has run.", ""),
    "size_misplaced": ("the run stops here, because {problem} ({place})", "{help}"),
    "size_not_on_a_handler": (
        "the run stops at {place}, because `belfry_serial` does nothing as a fact, in a role or around a task",
        "write it in the `vars` of a handler, or of a block of handlers",
    ),
    "size_needs_our_strategy": (
        f"{_NOT_RUN} it has a `belfry_serial` and the strategy `{{strategy}}` cannot roll",
        "use the strategy belfry.handlers.linear",
    ),
    "size_unrendered": (
        f"{_NOT_RUN} its `belfry_serial` cannot be rendered on {{host}}",
        "define its variables before the flush, and use no lookup",
    ),
    "size_wrong": (f"{_NOT_RUN} on {{host}} {{problem}}", "{help}"),
    "sizes_differ": (
        f"{_NOT_RUN} its `belfry_serial` is {{size}} on {{host}} and {{other_size}} on {{other}}",
        "give the play's hosts one size",
    ),
    "size_changed": (
        f"{_NOT_RUN} its `belfry_serial` became {{size}} on {{host}} after the flush had begun",
        "set the size in a task before the flush",
    ),
    "rollout_waits_for_host": (
        "an earlier run left {host} half done, and it is not resuming",
        "fix that host and run the playbook on it again, or leave it out with --limit",
    ),
    "rollout_waits_for_run": (
        "a run by {user} has been inside this rollout since {since}",
        "run the playbook again when that run has ended",
    ),
    "rollout_waits_for_ledger": (
        "the ledger cannot tell whether another run is inside this rollout",
        "run the playbook again when the ledger works",
    ),
}
