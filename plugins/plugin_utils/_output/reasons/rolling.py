"""Why a rollout has not begun, or has stopped."""

_NOT_RUN = "`{handler}` ({place}) has not run, because"
_ALL_AT_ONCE = "the strategy `{strategy}` cannot roll, so `{handler}` would run on every host at once"
_ON_A_HANDLER = "write it in the `vars` of a handler, or of a block of handlers"

WORDS: dict[str, tuple[str, str]] = {
    # What keeps handlers from rolling as they are declared. `check` reports these too.
    "wrongly_declared": ("{problem}", "{help}"),
    "size_does_nothing_there": (
        "`belfry_serial` does nothing on a role, a play, a block of tasks, with -e or in the inventory",
        _ON_A_HANDLER,
    ),
    "strategy_cannot_roll": (_ALL_AT_ONCE, "set `strategy = belfry.handlers.linear` in ansible.cfg"),
    "pinned_strategy_cannot_roll": (_ALL_AT_ONCE, "remove the play's `strategy`, or make it belfry.handlers.linear"),
    "unit_has_two_sizes": (
        "the handlers that roll together as `{unit}` disagree on `belfry_serial`: {sizes}",
        "give them one size",
    ),
    "unit_notifies_backward": (
        "`{handler}` notifies `{other}`, which is not defined below it and so cannot run inside a batch of `{unit}`",
        "move `{other}` below it, or set `order = sorted`",
    ),
    "unit_is_interrupted": (
        "`{handler}` stands in the middle of the rolling sequence `{unit}`",
        "move it above or below the sequence, or give it the same `belfry_sequence`",
    ),
    "unit_would_take_in": (
        "`{handler}` cannot run in each batch of `{unit}`, but stands above `{other}`, which that rollout notifies",
        "move it below `{other}`",
    ),
    "unit_notifies_a_unit": (
        "`{unit}` has notified `{other}`, which rolls by itself and so cannot run inside its batch",
        "give both the same `belfry_sequence`",
    ),
    "unit_split_by_before": (
        "`belfry_timing: before` would run a part of the rolling sequence `{unit}` on every host",
        "take the timing off, or give the play a `serial` instead",
    ),
    # What a run says.
    "rolling_run_refused": ("refused: {obstacle}. No task has run.", ""),
    "rolling_play_refused": ("refused: {obstacle}. No task of this play has run.", ""),
    "size_misplaced": ("the run stops here, because {problem} ({place})", "{help}"),
    "size_not_on_a_handler": (
        "the run stops at {place}, because `belfry_serial` does nothing as a fact, in a role or around a task",
        _ON_A_HANDLER,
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
