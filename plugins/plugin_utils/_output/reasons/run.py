"""What is said when a part of the collection fails during a run. Each code has its cause and its advice."""

WORDS: dict[str, tuple[str, str]] = {
    "part_failed": ("{part} has stopped: {error}. The run goes on without it.", ""),
    "lost_track": ("stopped following this run: {error}", ""),
    "ledger_stopped": ("the ledger has stopped: {error}. From here on it RECORDS AND SETTLES NOTHING in this run.", ""),
    "cannot_hold_or_deliver": ("The run ends here, since it can no longer hold or deliver a handler.", ""),
    "refused_at_the_start": ("{why}. No task has run.", ""),
    "running_without_ledger": ("{error}. Lost handlers will not be recorded or delivered.", ""),
    "ledger_unusable": ("{error}. No task has run. To run without the ledger, set `ledger_errors = warn`.", ""),
    "playbooks_left_out": ("the ledger has stopped, so the remaining playbooks have not run.", ""),
}
