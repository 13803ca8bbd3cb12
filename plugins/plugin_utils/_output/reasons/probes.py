"""What a run has learnt by asking a host about its services."""

WORDS: dict[str, tuple[str, str]] = {
    "died": ("a rerun does not restart it", "fix it with a new change, or restart it with: {deliver}"),
    "already_loaded": ('not restarted: the service is up, and has started since "{task}" changed', ""),
    "up_again": ("the service had died, and is up again", ""),
    "nothing_had_changed": ('not needed: "{task}" was cut off before it changed its file', ""),
    "cannot_verify": (
        '"{handler}" has `belfry_verify`, but this run does not check that its service stays up. '
        "Enable the belfry.handlers.ledger callback or a belfry.handlers strategy",
        "",
    ),
    "bad_verify": ("The handler has not run, because its `belfry_verify` is not {expected}", ""),
}
