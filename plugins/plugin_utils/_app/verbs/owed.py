"""List the handlers that are owed or held."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple

from ..._ansible import environment
from ..._ansible.caller import Caller, VerdictError
from ..._ansible.compat import mask_secrets
from ..._ledger.debt import with_their_relays
from ..._ledger.holds import StandingHold
from ..._ledger.location import choose_store
from ..._ledger.other_runs import current_debts
from ..._model.errors import BelfryError
from ..._model.options import read_words
from ..._model.scope import Scope
from ..._model.text import Line, counted
from ..._model.verbs import Argument, Verb
from ..._output import owed as wording
from ..._output.debts import nothing_owed, scope_phrase
from ..._output.holds import hold_entries, hold_lines
from ..._output.operator import refusal
from ..._output.owed import Owed, listing_of, owed_entry
from ..._output.plain import as_text
from ..._output.prometheus import prometheus
from ..commands import commands_for_user
from ..listing_limit import hosts_to_list
from ..operator_ledger import REASON, debt_entries, note_of

# Stands in for the inventory's scope when all scopes are listed. No debt has it.
_NO_SCOPE = Scope("", is_named=True)


class Listing(NamedTuple):
    # None for all scopes.
    scope: str | None
    owed: list[Owed]
    forgotten: list[Owed]
    # Debts of other scopes for hosts with the same names.
    elsewhere: list[Owed]
    holds: list[StandingHold]
    ledger: str


def owed(
    caller: Caller,
    *,
    all_scopes: bool,
    format: str | None,
    output: str | None,
    exit_code: bool,
    forget: Sequence[str],
    reason: str | None,
) -> bool:
    """Returns whether any debt was forgotten."""
    found, terminal = read_and_forget(caller, read_words(forget), all_scopes, reason), caller.terminal
    format = format or ("json" if output else "text")
    terminal.show(wording.forgotten_lines(found.forgotten, caller.check_mode, terminal.verbose))
    if output or format == "text":
        terminal.show(_lines(caller, found, terminal.verbose))
    if format == "prometheus":
        caller.publish(prometheus(found.owed, mask_secrets), output, for_a_scraper=True)
    elif format == "json":
        lists = {"owed": found.owed, "forgotten": found.forgotten, "other_scopes": found.elsewhere}
        entries = {name: list(map(owed_entry, listing)) for name, listing in lists.items()}
        entries["holds"] = hold_entries(found.holds)
        caller.publish(json.dumps({"format": 1, "scope": found.scope, **entries}, indent=2) + "\n", output)
    elif output:
        caller.publish(as_text(_lines(caller, found, True)), output)
    if exit_code and found.owed:
        raise VerdictError(f"{counted(len(found.owed), 'handler')} owed")
    return bool(found.forgotten)


def read_and_forget(caller: Caller, wanted: Sequence[str], all_scopes: bool, reason: str | None) -> Listing:
    """Reads the ledger, and removes the debts that `wanted` names: by id, or as `all` or `expired`."""
    if wanted and environment.has_empty_limit():
        raise refusal("empty_limit")
    options, now = environment.configured_options(), time.time()
    scope = _NO_SCOPE if all_scopes else environment.scope(options, caller.inventory)
    name = None if all_scopes else scope.name
    with closing(choose_store(options, scope)) as store:
        counts = [row for row in store.debt_counts() if all_scopes or row[0] in (scope.name, scope.former)]
        within = hosts_to_list(caller, [row[1:] for row in counts], "debts", "--limit")
        scopes = set(map(Scope, store.scopes())) if all_scopes else {scope}
        debts = [debt for each in scopes for debt in current_debts(store, each, within)[0]]
        holds_in = cache(lambda each: store.holds(scope if each in (scope.name, scope.former) else Scope(each)))
        listing = listing_of(debts, options, now, holds_in)
        ours = {debt.row for debt in debts}
        others = [] if all_scopes else store.debts(scope.name, within or caller.inventory_hosts(), elsewhere=True)

        known = {"all", "expired", *(name for debt in debts for name in debt.ids)}
        if unknown := [word for word in wanted if word not in known]:
            raise BelfryError(f"no debt has the id {', '.join(unknown)} in {scope_phrase(name)}; nothing was forgotten")
        expired = {each.id for each in listing if each.state == "expired" and "expired" in wanted}
        going = known if "all" in wanted else with_their_relays([*wanted, *expired], debts)
        forgotten = [each for each in listing if any(debt.ids & going for debt in each.debts)]
        if forgotten and not caller.check_mode:
            gone = [debt for each in forgotten for debt in each.debts]
            store.apply(remove=gone, history=debt_entries("forgotten", gone, note=note_of(reason)), durable=True)
            going = {each.id for each in forgotten}
            listing = [each for each in listing if each.id not in going]
        shown = {debt.row for each in listing for debt in each.debts}
        holds = [hold for each in scopes for hold in store.holds(each) if hold.debt in shown or hold.debt is None]
        holds = [hold for hold in holds if hold.debt or not (within and hold.host) or hold.host in within]
        elsewhere = listing_of((debt for debt in others if debt.row not in ours), options, now, holds_in)
    return Listing(name, listing, forgotten, elsewhere, holds, store.name)


def _lines(caller: Caller, found: Listing, in_full: bool) -> list[Line]:
    commands = commands_for_user(caller.is_command)
    return [
        *wording.owed_lines(found.owed, found.scope, commands, in_full),
        *(
            []
            if found.owed
            else [nothing_owed(found.scope, found.ledger, environment.argument("subset"), bool(found.holds))]
        ),
        *hold_lines(found.holds, in_full),
        *wording.elsewhere_lines(found.elsewhere, in_full),
    ]


ALL_SCOPES = Argument("all_scopes", "Act on the debts of every inventory.", "switch", version_added="0.2.0")
VERB = Verb(
    owed,
    "Give the inventory of the runs, since each inventory has debts of its own.",
    examples=("-i prod", "-i prod -l db1 --exit-code", "--all-scopes --format prometheus --output belfry.prom"),
    arguments=(
        Argument("forget", "The ids of debts to forget, `all` or `expired`.", "words", only_in="playbook"),
        REASON._replace(help="Why they are forgotten, for the history.", only_in="playbook"),
        ALL_SCOPES,
        Argument(
            "format",
            "By default `text`, or `json` for an output file.",
            choices=("text", "json", "prometheus"),
            version_added="0.2.0",
        ),
        Argument("output", "A file for the list.", metavar="FILE"),
        Argument("exit_code", "Fail with exit code 2 if anything is listed.", "switch", version_added="0.2.0"),
    ),
)
