"""Why a debt is owed, why it is kept, and the ledger's warnings. Each code has its cause and its advice."""

_FORCE = "run it anyway with: {deliver_force}"
_BY_HAND = f"if it is still needed, {_FORCE}"
_SEQUENCE = "next time, one `belfry_sequence` on both would run them together. If it is safe alone now"
_OTHER_FIRST = "deal with `{other}` first; its own line says how"
_NOT_SUCCEEDED = '"{task}", which notifies it, did not succeed on this host in this run'
_LEFT_OUT = 'this run\'s {flags} left out "{task}", which notifies it'
_WITH_TASK = 'run {playbook} so that "{task}" runs, or set ANSIBLE_BELFRY_REPLAY=all in the environment for one run'
_WITH_BOTH = 'run {playbook} in full, with any -e that it had then, so that "{task}" and the task that failed both pass'

WORDS: dict[str, tuple[str, str]] = {
    # How it came to be owed.
    "as_recorded": ("{text}", ""),
    "run_ended": ("the run that notified it ended before it had run", ""),
    "run_is_going": ("its run is still going", ""),
    "task_cut_off": ('in doubt: "{task}" started and never reported', ""),
    "held": ("a hold kept it back", ""),
    "no_handler_answers": ("no handler answers its `notify`", "correct the name and run again"),
    "left_its_rollout": ("the host left its rollout before the end", "repair the host, then run the playbook again"),
    "replay_skipped_a_step": ('its replay skipped the step "{step}"', ""),
    # The usual ways to pay it.
    "run_again": ("", "fix the cause, then run {playbook} again{flags}"),
    "pull_again": ("", "fix the cause, then run ansible-pull again{flags}; --only-if-changed would wait for a commit"),
    "relaunch": ("", "fix the cause, then relaunch AWX job {job}"),
    "deliver_again": ("", "fix the cause, then repeat this delivery"),
    "run_where_left": ("", "fix the cause, then repeat this delivery with a limit on the hosts where it has not run"),
    "deliver_held": ("", "when the time is right, run: {deliver}"),
    "deliver_held_with_variables": (
        "",
        "when the time is right, run this, with any -e that the handler reads: {deliver}",
    ),
    # Why no run has come to it.
    "waits_for_its_task": (_NOT_SUCCEEDED, _WITH_TASK),
    "waits_for_its_task_and_stop": (_NOT_SUCCEEDED, _WITH_BOTH),
    "task_left_out": (_LEFT_OUT, _WITH_TASK),
    "task_left_out_and_stop": (_LEFT_OUT, _WITH_BOTH),
    "task_is_gone": (
        '"{task}" no longer notifies it in this playbook',
        "if it is still needed, set ANSIBLE_BELFRY_REPLAY=all in the environment for one run of {playbook}",
    ),
    "of_another_playbook": ("it belongs to {playbook}, and this run was of another playbook", "run {playbook}"),
    "no_play_has_it": ("no play of this run has this handler for this host", "run a playbook that has it"),
    "only_its_task_can_tell": ('only a run of "{task}" can tell which handler is owed', "run {playbook}"),
    "delivery_stopped": (
        "not run, because the delivery stopped when {host} failed",
        "fix the cause, then repeat this delivery",
    ),
    "not_reached_by_the_delivery": (
        "not run, because no play of this delivery has this handler for this host",
        "deliver it with the playbook that left it: {deliver}",
    ),
    "not_stored": ("the ledger does not have it", "run the handler by hand, since no later run will"),
    "not_removed": ("it has run, but the ledger still lists it, so the next run may run it again", ""),
    # Condition 1.
    "task_in_doubt": (
        'in doubt: "{task}" started and never reported, so it may not have changed the host',
        f"see whether it did; if so, {_FORCE}",
    ),
    "handler_in_doubt": (
        "in doubt: the handler started and never reported, so it may have done its work",
        f"see whether it did; if not, {_FORCE}",
    ),
    # Condition 2.
    "stop_not_passed": (
        'the host stopped at "{task}", which has not passed since',
        f"run {{playbook}} so that this task runs and passes, or {_FORCE}",
    ),
    "notifier_not_reached": (
        'the host never came to "{task}", which would have notified more handlers for the same change',
        f"run the playbook so that this task runs, or {_FORCE}",
    ),
    # Condition 3. The rest is in `same_act`.
    "about_to_be_reset": ("`{other}` is about to change a variable that it reads", "run {playbook} again"),
    # Condition 4.
    "earlier_ran": (
        "`{other}` ran before it was lost, and may have been a drain or a flag that has since been undone",
        f"{_SEQUENCE}, {_FORCE}",
    ),
    "earlier_ran_when_held": (
        "`{other}` ran when it was held, and may have been a drain or a flag that has since been undone",
        f"{_SEQUENCE}, run: {{deliver_yes}}",
    ),
    "later_ran": ("`{other}` must follow it, and has already run without it", f"{_SEQUENCE}, {_FORCE}"),
    "lost_with_what_stays": ("it must run together with `{other}`, which stays owed", _OTHER_FIRST),
    "needs_what_stays": ("it needs `{other}`, which stays owed", _OTHER_FIRST),
    "needs_what_is_held": ("it needs `{other}`, which is held", "to run both now: {deliver}"),
    "needs_what_is_never_replayed": ("it needs `{other}`, which is never replayed", _BY_HAND),
    "guard_comes_too_late": (
        "its guard `{other}` is defined after it, and would run too late",
        "define the guard first",
    ),
    "would_run_out_of_order": (
        "it was to run `immediately`, and a replay would run it after `{other}`",
        "define it first",
    ),
    "behind_a_failure": ("`{other}` failed ahead of it", ""),
    "behind_a_skipped_test": ("`{other}` must pass first and was skipped", ""),
    # Condition 5.
    "in_use": ("another run is at work on it, or has just settled it", ""),
    "replay_never": ("`belfry_replay` is `never`", _BY_HAND),
    "replay_unclear": (
        "a `belfry_replay` on or around it is not understood",
        "write `never` or `always` in the handler's own `vars`. The option `replay` is ANSIBLE_BELFRY_REPLAY, not -e",
    ),
    "notifies_itself": ("it notifies itself", _BY_HAND),
    "reboot": (
        "it looks like a reboot, which is not replayed unasked",
        "give it `belfry_replay: always` or, to reboot now: {deliver_only}",
    ),
    "replay_is_off": ("`replay` is `never`, so no rerun delivers it", "to run it now: {deliver}"),
    "expired": ("it is older than `max_age`, so no run replays it", _BY_HAND),
    "must_not_repeat": ("the playbook went on without it, so it is not repeated", _BY_HAND),
    "service_was_left_stopped": ("a later run stopped its service, and none has started it since", _BY_HAND),
    "service_was_stopped": (
        "this run stopped its service, which the replay would start",
        "nothing; a run that leaves the service up will deliver it",
    ),
    "failed_in_an_earlier_batch": (
        "its replay has failed in an earlier batch",
        "fix that failure, then run {playbook} again",
    ),
    "failed_again_would_stop": (
        "its replay has failed, and another failure would stop the run",
        "fix the cause, then: {deliver}",
    ),
    # Warnings.
    "replay_word_unclear": (
        "a `belfry_replay` on or around `{handler}` ({place}) is not understood, so its debt is kept",
        "write `never` or `always` in the handler's own `vars`",
    ),
    "replay_failure_spared": (
        "the replay of `{handler}` has failed on {host}, so that change is still not applied",
        "fix that failure. This run will finish its other tasks, and then exit 2",
    ),
}
