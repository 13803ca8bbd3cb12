"""The words for what an operator asks of the ledger. Each code has what happened, and the next step."""

_NOT_HELD = "Nothing was held"

WORDS = {
    # belfry hold and belfry release
    "hold_given": ("`{target}` is held on {hosts} by {user} since {time}, {until}{note}", ""),
    "hold_binds_delivery": (
        "held by {user} since {time}, {until}{note}",
        "wait for the hold on `{target}` to end, and then deliver it, as nothing restarts by itself. "
        "To override the hold, ask {user}, then: {deliver_named}",
    ),
    "hold_needs_arguments": ("give the playbook, and the handlers or topics to hold", ""),
    "hold_target_unknown": ("`{target}` is no handler or topic of {playbook}. " + _NOT_HELD + ". {hint}", ""),
    "hold_bad_time": (
        "{flag} is `{given}`, which is no time in the future. " + _NOT_HELD,
        "give an age such as `2d`, or a time such as `2027-03-07T06:00+01:00`",
    ),
    "hold_in_a_container": (
        "the ledger {path} will vanish with this container, so the hold would bind nobody. " + _NOT_HELD,
        "set `ledger` to a PostgreSQL URL, or to a file in a mounted folder that is kept",
    ),
    "release_needs_arguments": ("say what to release: either targets, or {all}", ""),
    "release_unknown": ("`{target}` is not held{where} in the scope {scope}. Nothing was released. {hint}", ""),
    "release_of_a_part": (
        "`{target}` is held on every host, and part of a hold cannot end. Nothing was released",
        "release it without a limit, and at once hold it again with a limit on the hosts that must wait",
    ),
    "empty_limit": ("the limit is empty, which Ansible takes for every host", "name the hosts, or leave it out"),
    # belfry rename
    "rename_needs_arguments": ("give the host's old name, and then its new one", ""),
    "rename_to_unknown": ("the inventory has no host {new}. Nothing was renamed", "rename it there first"),
    "rename_of_present": (
        "{old} is still in the inventory, so what it is owed is its own. Nothing was renamed",
        "take the old name out of the inventory first",
    ),
    "rename_of_nothing": (
        "nothing is owed or held on {old} in the scope {scope}",
        "check the old name and the inventory",
    ),
    "rename_during_a_run": ("a run is still at work on {old}. Nothing was renamed", "try again when it has ended"),
    "host_has_left": (
        "Handlers are owed on {hosts}, which this inventory does not have. `belfry owed` lists them",
        "if {host} has a new name, run: {rename}",
    ),
    # belfry import
    "import_needs_arguments": ("give the ledger to import: a path or a postgresql:// URL", ""),
    "import_of_itself": (
        "{source} is the ledger that is in use here. Nothing was imported",
        "set `ledger` under [belfry] to the team's ledger first",
    ),
    "import_scope_differs": (
        "{source} has nothing in the scope `{scope}`, and only in {others}. Nothing was imported",
        "to bring this inventory's scope into `{into}`, add {flag}",
    ),
    "import_left_scopes": ("Not imported, since they may be other inventories: {others}", "to bring one, add {flag}"),
    "import_is_a_copy": (
        "{source} still lists its debts, so a run that uses it would run those handlers a second time",
        "stop using it. Wherever you run Ansible, set `ledger` under [belfry] to {ledger}",
    ),
    "import_during_a_run": (
        "Not imported, since a run is still going: {debts}",
        "import again when it has ended",
    ),
    # belfry deliver --run and --serial
    "run_target_unknown": ("`--run` names `{target}`, which is no handler or topic of this playbook. {hint}", ""),
    "run_has_no_host": (
        "no play that has `{target}` reaches a host of this run, so nothing was run",
        "check the inventory and the limit",
    ),
    "run_not_reached": ("the delivery stopped before it came to this handler", "fix the failure above"),
    "run_skipped": ("its own `when` skipped it", ""),
    "run_behind_a_stop": (
        'an earlier run left a change here that has not passed "{task}"',
        "run {playbook} until that task passes, or run it anyway with: {deliver_force}",
    ),
    "serial_halted": (
        "The delivery stopped when {hosts} failed, and did not go on to {left}",
        "fix the cause, then repeat this delivery",
    ),
    "run_halted": (
        "The delivery stopped when {hosts} failed, and did not go on to {left}",
        "fix the cause, then repeat this delivery with a limit on the hosts where it has not run",
    ),
    "serial_bad_size": ("`--serial` is `{given}`, but it takes a number of hosts from 1, or a share such as `25%`", ""),
}
