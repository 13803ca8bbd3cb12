"""What is said when a part of the collection fails during a run, or a strategy refuses."""

_WAYS_OUT = "fix it, or accept it with `belfry_ignore: RULE` in the task's `vars`, or with `fail_on = never`"
_STEERING_LOST = "after that failure the play's declarations cannot be honoured, so nothing more starts"

WORDS: dict[str, tuple[str, str]] = {
    "part_failed": ("{part} has stopped: {error}. The run goes on without it.", ""),
    "lost_track": ("stopped following this run: {error}. The recap and the trace will be incomplete.", ""),
    "ledger_stopped": ("the ledger has stopped: {error}. From here on it RECORDS AND SETTLES NOTHING in this run.", ""),
    "ledger_not_recording": ("{error}. The run goes on, but NOTHING IS BEING RECORDED; the recap will say what.", ""),
    "cannot_hold_or_deliver": ("The run ends here, since it can no longer hold or deliver a handler.", ""),
    "refused_at_the_start": ("{why}. No task has run.", ""),
    "refused_before_the_play": ("{why}. No task of this play has run.", ""),
    "refused_on_the_way": ("{why}. The run ends here.", ""),
    "running_without_ledger": ("{error}. Lost handlers will not be recorded or delivered.", ""),
    "ledger_unusable": ("{error}. No task has run. To run without the ledger, set `ledger_errors = warn`.", ""),
    "playbooks_left_out": ("the ledger has stopped, so the remaining playbooks have not run.", ""),
    # Why a strategy refuses or halts a play.
    "core_cannot_roll": ("{problem}, so this play cannot roll", ""),
    "core_cannot_steer": ("{problem}. Use a stock strategy, or set `fail_on = never`.", ""),
    "play_unchecked": ("{problem}. This play runs unchecked.", ""),
    "steering_lost": (_STEERING_LOST, ""),
    "steering_lost_with_pending": (f"{_STEERING_LOST}. Notified handlers have not run on {{hosts}}", ""),
    "rollout_refused": ("refused: {obstacle}", ""),
    "rollout_halted": ("the rollout has halted at {host}, so no later batch or play starts", "see the recap below"),
    "findings_revealed": ("the run has revealed {rules}", _WAYS_OUT),
    "findings_ahead": ("{found} above. No task of this play has run", _WAYS_OUT),
    "configuration_wrong": ("an option of belfry.handlers is wrong, as the warning above says", "correct it"),
    "play_cannot_roll": ("{obstacle}. No task of this play has run", ""),
    "before_under_step": (
        "with --step, the `before` handlers of {place} would run before you are asked about the task",
        "run it without --step",
    ),
}
