"""What is said of payloads and of requests to other hosts. Each code has its cause and its advice."""

_SLICE = "this AWX job may be a slice, which sees only its share of the inventory"

WORDS: dict[str, tuple[str, str]] = {
    # Why a request is owed.
    "request_missed": ('"{task}" on {hosts} asked for it, and that run did not come to it on this host', ""),
    "requester_failed": ('"{task}" on {hosts} asked for it, and then failed', ""),
    "request_unseen": (
        '"{task}" on {hosts} asked for it on `{pattern}`, in an AWX job that may have seen only some of the hosts',
        "run {playbook} on the whole inventory and outside a workflow",
    ),
    # Why payloads keep a debt.
    "payloads_no_log": ('the payloads of "{task}" are secret, so they were not stored', "run the handler by hand"),
    "payloads_cut_off": (
        '"{task}" was cut off, and may have changed items that are not known',
        "run {playbook} to see which",
    ),
    "payloads_suspected": (
        '"{task}" was cut off, and may have changed {items}',
        "see whether it did; if so, run it anyway with: {deliver_force}",
    ),
    # Refusals.
    "request_needs_the_ledger": (
        "`belfry_notify` ({place}) cannot reach other hosts without the ledger",
        "enable the belfry.handlers.ledger callback",
    ),
    "request_misplaced": ("`belfry_notify` ({place}) is not on a task, so it reaches no host", "write it on each task"),
    "payload_misplaced": (
        "`belfry_payload` ({place}) is not on a task, so no handler would get it",
        "write it on each task",
    ),
    "request_invalid": ("{problem} ({place})", "{help}"),
    # Warnings.
    "request_in_a_slice": (
        f'"{{task}}" ({{place}}) notifies other hosts, but {_SLICE}. Hosts in other slices are not notified',
        "set the job template's slices to 1",
    ),
    "request_unforeseen": (
        '"{task}" ({place}) asked for `{handler}` on `{pattern}`, which could not be told beforehand. '
        "It stays owed, and the run exits 2",
        "run the playbook again, or end it with a play for those hosts",
    ),
}
