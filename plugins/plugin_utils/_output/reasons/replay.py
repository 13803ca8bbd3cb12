"""Why a debt is owed, why it is kept, and the ledger's warnings. Each code has its cause and its advice."""

_FORCE = "`belfry deliver --force ID`"
_BY_HAND = f"if it is still needed, use {_FORCE}"
_SEQUENCE = "give them one `belfry_sequence` to have them replayed together"

WORDS: dict[str, tuple[str, str]] = {
    # How it came to be owed.
    "as_recorded": ("{text}", ""),
    "run_ended": ("its run ended before the handler did", ""),
    "run_is_going": ("its run is still going", ""),
    "task_cut_off": ('in doubt: "{task}" started and never reported', ""),
    "held": ("`belfry_hold` kept it back", ""),
    "no_handler_answers": ("no handler answers its `notify`", "correct the name and run again"),
    "replay_skipped_a_step": ('its replay skipped the step "{step}"', ""),
    # Why no run has come to it.
    "waits_for_its_task": (
        '"{task}" did not succeed on this host in this run, or no longer notifies this handler',
        "run that task, or set `replay = all` for one run",
    ),
    "no_play_has_it": ("no play of this run has this handler for this host", "run a playbook that has"),
    "only_its_task_can_tell": ('only "{task}" can tell which handler it is for', "run the playbook"),
    "not_reached_by_the_delivery": (
        "the delivery did not come to this handler on this host",
        "it is a handler of {playbook}",
    ),
    "would_be_delivered": ("a real {run} would deliver it; a --check run delivers nothing", ""),
    "not_stored": ("run it by hand", ""),
    "not_removed": ("the next run may deliver it needlessly", ""),
    # Condition 1.
    "task_in_doubt": (
        'in doubt: "{task}" started and never reported, so it may not have changed the host',
        f"if it did, use {_FORCE}",
    ),
    "handler_in_doubt": (
        "in doubt: the handler started and never reported, so it may have done its work",
        f"if it did not, use {_FORCE}",
    ),
    # Condition 2.
    "stop_not_passed": (
        'the host stopped at "{task}", which has not passed since',
        f"run the playbook so that this task runs and passes, or use {_FORCE}",
    ),
    # Condition 3. The rest is in `same_act`.
    "about_to_be_reset": ("`{other}` is about to change what it reads", "run the playbook again"),
    # Condition 4.
    "earlier_ran": (
        "`{other}` ran before it was lost, and may have been a drain that no longer holds",
        f"{_SEQUENCE}, or use {_FORCE}",
    ),
    "earlier_ran_when_held": (
        "`{other}` ran when it was held, and may have been a drain that no longer holds",
        f"{_SEQUENCE}, or use `belfry deliver --yes` if it can run alone",
    ),
    "later_ran": ("`{other}` must follow it, and has already run without it", f"{_SEQUENCE}, or use {_FORCE}"),
    "lost_with_what_stays": ("it must run together with `{other}`, which stays owed", "deliver or forget that one"),
    "needs_what_stays": ("it needs `{other}`, which stays owed", "deliver or forget that one"),
    "needs_what_is_held": ("it needs `{other}`, which is held", "use `belfry deliver`"),
    "needs_what_is_never_replayed": ("it needs `{other}`, which is never replayed", _BY_HAND),
    "guard_comes_too_late": (
        "its guard `{other}` is defined after it, and would run too late",
        "define the guard first",
    ),
    "would_run_out_of_order": (
        "it was to run `immediately`, and a replay would run it after `{other}`",
        "define it first",
    ),
    "behind_a_failure": ("held back by `{other}`, which failed", ""),
    "behind_a_skipped_test": ("held back by `{other}`, which was skipped", ""),
    # Condition 5.
    "in_use": ("another run is at work on it, or has just settled it", ""),
    "replay_never": ("`belfry_replay` is `never`", _BY_HAND),
    "replay_unclear": (
        "a `belfry_replay` on or around it is not understood",
        "write `never` or `always` in the handler's own `vars`",
    ),
    "notifies_itself": ("it notifies itself", _BY_HAND),
    "reboot": (
        "it looks like a reboot, which is not replayed unasked",
        "use `belfry deliver --only ID`, or give it `belfry_replay: always`",
    ),
    "replay_is_off": ("`replay` is `never`", "change that to deliver it"),
    "expired": ("it is older than `max_age`", f"raise that, or use {_FORCE}"),
    "must_not_repeat": ("the playbook went on without it, so it is not repeated", _BY_HAND),
    "service_was_stopped": (
        "this run stopped its service, which the replay would start",
        "it is delivered by a run that leaves the service up",
    ),
    "failed_in_an_earlier_batch": ("its replay has failed in an earlier batch", "mend that first"),
    "failed_again_would_stop": (
        "its replay has failed, and another failure would stop the run",
        "mend the cause and use `belfry deliver`",
    ),
    # Warnings.
    "replay_word_unclear": (
        "a `belfry_replay` on or around `{handler}` ({place}) is not understood, so its debt is kept",
        "write `never` or `always` in the handler's own `vars`",
    ),
    "replay_failed_again": (
        "the replay of `{handler}` has failed again on {host}",
        "the run will finish, and then exit 2",
    ),
}
