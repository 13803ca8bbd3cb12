"""The words for holds: each code has what happened, and the next step."""

_WHERE_IT_BELONGS = "set it with -e, on the play or in the inventory"
_LASTING_LEDGER = "set `ledger` to a PostgreSQL URL, or to a file in a mounted folder that is kept"
_DELIVER = "to run what was held: {deliver}"
_HOLD_AGAIN = "if it has a new name, hold that first. Then end the old hold with: {release}"

WORDS = {
    "hold_stands": ("`{target}` is held on {hosts} by {user} since {time}, from the command line", ""),
    "hold_stands_since_upgrade": ("`{target}` is held on {hosts} since {time}, by a run of release 0.2", ""),
    "hold_has_ended": ("its hold has ended, and it waits for a delivery or a new change", ""),
    # These stop the run.
    "hold_needs_the_ledger": (
        "`belfry_hold` is set, and nothing can be held without the ledger",
        "add belfry.handlers.ledger to `callbacks_enabled`",
    ),
    "hold_cannot_be_recorded": ("`belfry_hold` is set, and a hold cannot be recorded without the ledger", ""),
    "hold_would_vanish": (
        "`belfry_hold` is set, and what it holds would be lost: the ledger {path} will vanish with this container",
        _LASTING_LEDGER,
    ),
    "hold_misplaced": (
        "`belfry_hold` does not belong in the `vars` of a task, a handler, a block or a role's use ({place})",
        _WHERE_IT_BELONGS,
    ),
    "hold_variable_misspelt": ("the variable `{variable}` {where} would hold nothing", "did you mean `belfry_hold`?"),
    "hold_bad_value": ("`belfry_hold` {where} cannot be read: {error}", ""),
    "hold_cut_short": (
        "`belfry_hold` from -e names `{target}` alone, since Ansible keeps only the first word",
        "write -e 'belfry_hold=\"{meant}\"'",
    ),
    "hold_misspelt": (
        "`belfry_hold` {where} names `{target}`, which is no handler or topic",
        "did you mean `{meant}`?",
    ),
    "hold_unknown": ("`belfry_hold` {where} names `{target}`, which is no handler or topic", "correct the name"),
    "hold_on_a_before": (
        'a hold covers `{handler}`, which must run before "{task}" and cannot wait',
        "leave that task out of this run",
    ),
    "hold_on_a_start": (
        '"{task}" ({place}) stops a service, and a hold covers `{handler}`, which would start it again',
        "leave that task out of this run",
    ),
    "hold_outdated": (
        "{user} holds `{target}`, which is no longer a handler or topic here, so a renamed handler would run",
        _HOLD_AGAIN,
    ),
    "hold_partly_outdated": (
        "{user} holds `{target}`, which no longer names a handler in {file}, so a renamed handler there would run",
        _HOLD_AGAIN,
    ),
    # These are warnings.
    "hold_on_an_absent_host": (
        "{user} holds `{target}` on {host}, which this inventory does not have, so the hold stops nothing here",
        "if the host has a new name, stop this run, and run: {rename}",
    ),
    "hold_may_be_outdated": (
        "{user} gave a hold on `{target}` for a playbook of this name, but it matches no handler that this run has yet",
        _HOLD_AGAIN,
    ),
    # These keep a handler back, and the run exits 2.
    "hold_unreadable": (
        "`belfry_hold` cannot be read ({error}), so each handler that it may name is held",
        _DELIVER,
    ),
    "hold_near_miss": ("`belfry_hold` names `{target}`, which is no handler, so `{handler}` is held for it", _DELIVER),
    "hold_outlives_its_name": (
        "a hold stands for `{target}`, whose handler no longer has that name, so `{handler}` is held in its place",
        "to end that hold: {release}",
    ),
    "hold_matched_nothing": (
        "`belfry_hold` from -e names `{target}`, which no include has loaded by this flush, so every handler is held",
        f"check the name and, {_DELIVER}",
    ),
    "hold_met_in_an_include": (
        "a step of `{handler}` on {host} is delegated to a host where it may be held, so the rest of the flush is held",
        _DELIVER,
    ),
    "hold_came_late": (
        "a hold on `{target}` began while handlers were running, so it holds only those that had not yet run",
        _DELIVER,
    ),
    "hold_leaves_it_down": (
        "A SERVICE IS DOWN on {host}: this run stopped it, and `{handler}`, which starts it, is held",
        "start it with: {deliver_named}",
    ),
    # Without a hold.
    "ledger_will_vanish": (
        "the ledger {path} will vanish with this container, so no later run will make up for a lost handler",
        _LASTING_LEDGER,
    ),
}
