"""The listing of `owed`, as terminal lines and as plain data."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .._ledger.debt import Debt, State, by_id
from .._ledger.holds import StandingHold
from .._model.options import Options
from .._model.text import Line, columns, counted, host_list
from .._replay.decision import Keep, forecast
from .commands import Commands
from .debts import (
    Account,
    account_of,
    debt_rows,
    is_still_held,
    owed_elsewhere,
    scope_phrase,
    since,
    whose_run,
    with_any_death,
)
from .plain import iso_time, short_name
from .reasons import advice_of
from .rows import Row, table

_MOST_LINES = 20
# In a longer list, hosts with the same story share a line.
_MOST_APART = 18


class Owed(NamedTuple):
    """One handler on one host, with every task that it is owed for."""

    id: str
    state: str
    debts: list[Debt]
    # The one that tells most, and what the decision has against it.
    telling: Debt
    keep: Keep | None
    # All that are in force in its scope.
    holds: Sequence[StandingHold]

    @property
    def first(self) -> Debt:
        return self.debts[0]

    @property
    def label(self) -> str:
        return self.first.terms.label

    @property
    def account(self) -> Account:
        text, advice, _kind = account_of(self.telling, self.keep, self.holds)
        kind = "owed" if self.state == "held" and not is_still_held(self.telling, self.holds) else self.state
        return Account(with_any_death(text, self.debts), advice, kind)

    @property
    def why(self) -> str:
        text, advice, _kind = self.account
        step = advice and advice_of(advice, Commands(playbook=self.first.terms.playbook), [self.id], self.label)
        return "; ".join(filter(None, (text, step)))


def listing_of(
    debts: Iterable[Debt], options: Options, now: float, holds_in: Callable[[str], Sequence[StandingHold]]
) -> list[Owed]:
    debts, listing = list(debts), []
    kept = forecast(debts, options, now)
    for key, group in by_id(debts).items():
        # A task that has not passed keeps back every debt of the handler, and so does a hold.
        is_held, holds = any(debt.state is State.HELD for debt in group), holds_in(group[0].scope)
        telling = max(
            group,
            key=lambda d: (
                is_held and bool(d.evidence.failed_at),
                d.state is State.HELD,
                is_still_held(d, holds),
                d not in kept,
            ),
        )
        listing.append(Owed(key, _state(group, options.max_age, now), group, telling, kept.get(telling), holds))
    return sorted(listing, key=lambda owed: (owed.first.scope, owed.first.host, owed.first.recorded))


def _state(debts: Sequence[Debt], max_age: float, now: float) -> str:
    if any(debt.state is State.HELD for debt in debts):
        return "held"
    if not (live := [debt for debt in debts if not debt.has_expired(max_age, now)]):
        return "expired"
    return "in_doubt" if all(debt.is_uncertain for debt in live) else "owed"


def owed_entry(owed: Owed) -> dict[str, Any]:
    first, handler = owed.first, owed.first.terms.handler
    terms = (debt.terms for debt in owed.debts)
    notifiers = dict.fromkeys((each.task.name, each.task.file, each.task.line, each.notification) for each in terms)
    return {
        "id": owed.id,
        "scope": first.scope,
        "host": first.host,
        "handler": handler.name,
        "role": handler.role,
        "file": handler.file,
        "line": handler.line,
        "state": owed.state,
        "in_doubt": first.is_uncertain,
        "why": owed.why,
        "condition": (owed.keep and owed.keep.condition.value) or None,
        "since": iso_time(first.recorded),
        "playbook": first.terms.playbook,
        "payloads": [json.loads(text) for text in dict.fromkeys(t for d in owed.debts for t in d.evidence.payloads)],
        "asked_by": list(dict.fromkeys(host for debt in owed.debts for host in debt.evidence.asked_by)),
        "notifiers": [dict(zip(("task", "file", "line", "notification"), each, strict=True)) for each in notifiers],
    }


def owed_lines(listing: Sequence[Owed], scope: str | None, commands: Commands, in_full: bool) -> list[Line]:
    """Without a scope, each of the listing's has its own heading."""
    scopes = defaultdict(list)
    for owed in listing:
        scopes[scope or owed.first.scope].append(owed)
    lines = []
    for name, some in scopes.items():
        rows = _rows(some)
        lines.append(Line(f"{counted(len(rows), 'handler')} owed in the scope {name}:"))
        # The flags of this command do not select another scope.
        usable = commands if scope else commands._replace(inventory=("-i", "INVENTORY"), scope="")
        lines += table(rows, in_full, usable, apart=in_full or len(rows) <= _MOST_APART)
    return lines


def _rows(listing: Sequence[Owed]) -> list[Row]:
    owed_for = {owed.telling: owed for owed in listing}

    def account(debt: Debt) -> Account:
        owed = owed_for[debt]
        text, advice, kind = owed.account
        return Account(text if owed.state == "held" else f"{text}; {since(debt, ())}{whose_run(debt)}", advice, kind)

    return debt_rows(owed_for, account, listing[0].holds)


def _cut(lines: list[Line], in_full: bool) -> list[Line]:
    if in_full or len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], Line(f"... and {len(lines) - _MOST_LINES} more; -v shows them")]


def forgotten_lines(listing: Sequence[Owed], check_mode: bool, in_full: bool) -> list[Line]:
    hosts = defaultdict(list)
    for owed in listing:
        hosts[short_name(owed.label)].append(owed.first.host)
    verb = "Would forget" if check_mode else "Forgot"
    lines = [Line(f"{verb} `{label}` on {host_list(names, in_full)}.", "changed") for label, names in hosts.items()]
    return _cut(lines, in_full)


def nothing_to_forget(scope: str | None) -> Line:
    return Line(f"Nothing to forget in {scope_phrase(scope)}.")


def elsewhere_lines(listing: Sequence[Owed], in_full: bool) -> list[Line]:
    hosts = defaultdict(list)
    for owed in listing:
        hosts[short_name(owed.label), owed.first.scope].append(owed.first.host)
    rows = columns([(host_list(names, in_full), label, scope) for (label, scope), names in hosts.items()])
    headings = owed_elsewhere((owed.first.scope, owed.first.host) for owed in listing)
    return headings + _cut([Line(f"  {row}") for row in rows], in_full)
