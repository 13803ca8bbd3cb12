"""`owed` and `forget`: list the ledger's debts, and drop them."""

import json
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from ..._ansible import environment
from ..._ansible.caller import Caller, VerdictError
from ..._ansible.compat import mask_secrets
from ..._ledger.holds import StandingHold
from ..._ledger.location import choose_store
from ..._ledger.other_runs import current_debts
from ..._model.errors import BelfryError
from ..._model.options import read_words
from ..._model.scope import Scope
from ..._model.text import Line, counted
from ..._output import owed as wording
from ..._output.holds import hold_entries, hold_lines
from ..._output.owed import Owed, listing_of, owed_entry
from ..._output.plain import as_text
from ..._output.prometheus import prometheus
from .narrowing import hosts_to_list

# No debt has this scope, so every debt is elsewhere.
_NO_SCOPE = Scope("", is_named=True)


class _Statement(NamedTuple):
    # None for all scopes.
    scope: str | None
    owed: list[Owed]
    forgotten: list[Owed]
    # What other scopes owe to the same host names.
    elsewhere: list[Owed]
    holds: list[StandingHold]


def owed(
    caller: Caller,
    *,
    all_scopes: bool,
    format: str | None,
    output: str | None,
    exit_code: bool,
    forget: Sequence[str] = (),
) -> bool:
    """Whether anything was forgotten."""
    statement, terminal = _settle(caller, read_words(forget), all_scopes), caller.terminal
    format = format or ("json" if output else "text")
    terminal.show(wording.forgotten_lines(statement.forgotten, caller.check_mode, terminal.verbose))
    if output or format == "text":
        terminal.show(_lines(caller, statement, terminal.verbose))
    if format == "prometheus":
        caller.publish(prometheus(statement.owed, mask_secrets), output, for_a_scraper=True)
    elif format == "json":
        lists = {"owed": statement.owed, "forgotten": statement.forgotten, "other_scopes": statement.elsewhere}
        entries = {name: list(map(owed_entry, listing)) for name, listing in lists.items()}
        entries["holds"] = hold_entries(statement.holds)
        caller.publish(json.dumps({"format": 1, "scope": statement.scope, **entries}, indent=2) + "\n", output)
    elif output:
        caller.publish(as_text(_lines(caller, statement, True)), output)
    if exit_code and statement.owed:
        raise VerdictError(f"{counted(len(statement.owed), 'handler')} owed")
    return bool(statement.forgotten)


def forget(caller: Caller, wanted: Sequence[str], *, all_scopes: bool) -> None:
    statement, terminal = _settle(caller, read_words(wanted), all_scopes), caller.terminal
    terminal.show(
        wording.forgotten_lines(statement.forgotten, caller.check_mode, terminal.verbose)
        or [Line(f"Nothing to forget in {_where(statement.scope)}.")]
    )


def _where(scope: str | None) -> str:
    return "any scope" if scope is None else f"the scope {scope}"


def _settle(caller: Caller, wanted: Sequence[str], all_scopes: bool) -> _Statement:
    """Reads the ledger, and forgets what is wanted: ids, `all` or `expired`."""
    options, now = environment.configured_options(), time.time()
    scope = _NO_SCOPE if all_scopes else environment.scope(options, caller.inventory)
    name = None if all_scopes else scope.name
    with closing(choose_store(options, scope)) as store:
        counts = [row for row in store.debt_counts() if all_scopes or row[0] in (scope.name, scope.former)]
        within = hosts_to_list(caller, [row[1:] for row in counts], "debts", "--limit")
        scopes = {Scope(row[0]) for row in counts} if all_scopes else {scope}
        debts = [debt for each in scopes for debt in current_debts(store, each, within)[0]]
        listing = listing_of(debts, options, now)
        ours = {debt.row for debt in debts}
        others = [] if all_scopes else store.debts(scope.name, within or caller.inventory_hosts(), elsewhere=True)

        known = {"all", "expired", *(each.id for each in listing)}
        if unknown := [word for word in wanted if word not in known]:
            raise BelfryError(f"no debt has the id {', '.join(unknown)} in {_where(name)}; nothing was forgotten")
        expired = {each.id for each in listing if each.state == "expired" and "expired" in wanted}
        going = known if "all" in wanted else {*wanted, *expired}
        forgotten = [each for each in listing if each.id in going]
        if forgotten and not caller.check_mode:
            store.apply(remove=[debt for each in forgotten for debt in each.debts], durable=True)
            listing = [each for each in listing if each.id not in going]
        shown = {debt.row for each in listing for debt in each.debts}
        holds = [hold for each in scopes for hold in store.holds(each) if hold.debt in shown or hold.debt is None]
    elsewhere = listing_of((debt for debt in others if debt.row not in ours), options, now)
    return _Statement(name, listing, forgotten, elsewhere, holds)


def _lines(caller: Caller, statement: _Statement, in_full: bool) -> list[Line]:
    arguments = None if statement.scope is None else environment.scope_arguments()
    return [
        *wording.owed_lines(statement.owed, statement.scope, in_full),
        *hold_lines(statement.holds, in_full),
        *wording.advice_lines(statement.owed, arguments, caller.is_command),
        *wording.elsewhere_lines(statement.elsewhere, in_full),
    ]
