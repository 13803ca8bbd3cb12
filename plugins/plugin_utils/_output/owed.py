"""The listing of `owed`, as terminal lines and as plain data."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._ledger.debt import Debt, State, by_id
from .._model.options import Options
from .._model.text import Line, columns, counted, host_list, listed
from .._replay.decision import Keep, forecast
from .debts import RUN_AGAIN, a_rerun_delivers, how_to_forget, how_to_release, owed_elsewhere, story_of
from .plain import iso_time

_MOST_LINES = 20


class Owed(NamedTuple):
    """One handler on one host, with every task that it is owed for."""

    id: str
    state: str
    debts: list[Debt]
    # The one that tells most, and what the decision has against it.
    telling: Debt
    keep: Keep | None

    @property
    def first(self) -> Debt:
        return self.debts[0]

    @property
    def label(self) -> str:
        return self.first.terms.handler.label

    @property
    def why(self) -> str:
        return story_of(self.telling, self.keep)


def listing_of(debts: Iterable[Debt], options: Options, now: float) -> list[Owed]:
    debts, listing = list(debts), []
    kept = forecast(debts, options, now)
    for key, group in by_id(debts).items():
        # A task that has not passed keeps back every debt of the handler, and so does a hold.
        is_held = any(debt.state is State.HELD for debt in group)
        telling = max(
            group, key=lambda d: (is_held and bool(d.evidence.failed_at), d.state is State.HELD, d not in kept)
        )
        listing.append(Owed(key, _state(group, options.max_age, now), group, telling, kept.get(telling)))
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


def owed_lines(listing: Sequence[Owed], scope: str | None, in_full: bool) -> list[Line]:
    """Without a scope, each of the listing's has its own heading."""
    if not listing:
        return [Line(f"0 handlers owed in {'any scope' if scope is None else f'the scope {scope}'}.")]
    scopes = defaultdict(list)
    for owed in listing:
        scopes[scope or owed.first.scope].append(owed)
    lines = []
    for name, some in scopes.items():
        lines.append(Line(f"{counted(len(some), 'handler')} owed in the scope {name}:"))
        rows = _each(some) if in_full or len(some) <= _MOST_LINES else _grouped(some)
        lines += _cut([Line(row, "warning") for row in columns(rows)], in_full)
    return lines


def _each(listing: Sequence[Owed]) -> list[tuple[str, ...]]:
    return [
        (o.id, o.first.host, o.label, o.state.replace("_", " "), iso_time(o.first.recorded), o.why) for o in listing
    ]


def _grouped(listing: Sequence[Owed]) -> list[tuple[str, ...]]:
    """Hosts with the same story share a line."""
    stories = defaultdict(list)
    for owed in listing:
        stories[owed.label, owed.state, owed.why].append(owed)
    return [
        (
            host_list([owed.first.host for owed in some], False),
            label,
            state.replace("_", " "),
            iso_time(min(owed.first.recorded for owed in some)),
            f"{why} [{listed([owed.id for owed in some])}]",
        )
        for (label, state, why), some in stories.items()
    ]


def _cut(lines: list[Line], in_full: bool) -> list[Line]:
    if in_full or len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], Line(f"... and {len(lines) - _MOST_LINES} more; -v shows them")]


def forgotten_lines(listing: Sequence[Owed], check_mode: bool, in_full: bool) -> list[Line]:
    hosts = defaultdict(list)
    for owed in listing:
        hosts[owed.label].append(owed.first.host)
    verb = "Would forget" if check_mode else "Forgot"
    lines = [Line(f"{verb} `{label}` on {host_list(names, in_full)}.", "changed") for label, names in hosts.items()]
    return _cut(lines, in_full)


def advice_lines(listing: Sequence[Owed], scope_arguments: Sequence[str] | None, is_command: bool) -> list[Line]:
    """There are no `scope_arguments` for all scopes."""
    states = {owed.state for owed in listing}
    lines = [RUN_AGAIN] if any(a_rerun_delivers(owed.telling, owed.keep) for owed in listing) else []
    if is_command and scope_arguments is not None:
        lines += how_to_release([debt for owed in listing for debt in owed.debts], scope_arguments)
    elif "held" in states:
        tags = "ansible-playbook PLAYBOOK --tags belfry_deliver --skip-tags always"
        lines.append(
            Line(f"  to release, with the run's -i and -e: {'belfry deliver PLAYBOOK' if is_command else tags}")
        )
    if scope_arguments is None:
        scope_arguments = ["--all-scopes"] if is_command else ["-e", "belfry_all_scopes=true"]
    if not (is_command and listing):
        return lines + how_to_forget([owed.first for owed in listing], scope_arguments)
    ids = [owed.id for owed in listing] if len(listing) <= 3 else ["ID"]
    return [*lines, Line(f"  to forget:  {shlex.join(['belfry', 'forget', *ids, *scope_arguments])}")]


def elsewhere_lines(listing: Sequence[Owed], in_full: bool) -> list[Line]:
    hosts = defaultdict(list)
    for owed in listing:
        hosts[owed.label, owed.first.scope].append(owed.first.host)
    rows = columns([(host_list(names, in_full), label, scope) for (label, scope), names in hosts.items()])
    headings = owed_elsewhere((owed.first.scope, owed.first.host) for owed in listing)
    return headings + _cut([Line(f"  {row}") for row in rows], in_full)
