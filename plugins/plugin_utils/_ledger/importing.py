"""Copies one scope of another ledger into this one. The same debt or hold is never copied twice."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache

from .._model.scope import Scope
from .debt import Debt, State, digest, next_state
from .evidence import Evidence
from .history import Entry
from .holds import StandingHold
from .schema import new_rows
from .store import Store


@dataclass
class Import:
    debts: list[Debt] = field(default_factory=list)
    holds: list[StandingHold] = field(default_factory=list)
    history: list[Entry] = field(default_factory=list)
    digests: set[str] = field(default_factory=set)
    # The debts that stay behind, since a run that is still going may pay them or learn more of them.
    busy: list[Debt] = field(default_factory=list)
    # Our copies from an earlier import, which the source has held since.
    now_held: list[Debt] = field(default_factory=list)
    # Whether the source lists a debt that has been imported, now or before. A run that uses it would pay that again.
    is_in_both: bool = False

    @property
    def is_anything_new(self) -> bool:
        return bool(self.debts or self.now_held or self.holds or self.history)


def _digest_of(debt: Debt, scope: str) -> str:
    """It is the same in every ledger that the debt passes through."""
    return digest(scope, debt.process, debt.recorded, debt.host, debt.terms.handler.key, debt.terms.task.key)


def plan_import(source: Store, name: str, store: Store, scope: str, hosts: Collection[str] | None) -> Import:
    """What `store` lacks under `scope` of all that `source` has under `name`."""
    found, rows, is_alive = Import(), new_rows(), cache(source.is_alive)
    ours = {_digest_of(debt, scope): debt for debt in store.debts(scope)}
    known = store.imported() | ours.keys()

    @cache
    def salted(evidence: Evidence) -> Evidence:
        salt = evidence.salt or source.salt
        return replace(evidence, salt="" if salt == store.salt or not evidence.fingerprint else salt)

    def is_new(key: str) -> bool:
        """Each thing comes only once, so that what has been settled or released here does not come back."""
        if key not in known:
            found.digests.add(key)
        return key not in known

    # By the source's row, our copy of each held debt.
    copies: dict[int | None, Debt] = {}
    for debt in source.debts(name, hosts):
        key = _digest_of(debt, scope)
        if key not in known and (is_alive(debt.process) or (debt.claim and is_alive(debt.claim))):
            found.busy.append(debt)
            continue
        found.is_in_both, copy = True, ours.get(key)
        if is_new(key):
            copy = replace(debt, row=next(rows), scope=scope, claim="", stored_ids=debt.ids_in_order)
            copy.evidence = salted(debt.evidence)
            found.debts.append(copy)
        if copy is None or debt.state is not State.HELD:
            continue
        if copy.state is not State.HELD and copy.claim and store.is_alive(copy.claim):
            found.busy.append(debt)
            continue
        if is_new(digest(key, "held")) and copy.state is not (state := next_state(copy.state, "held")):
            copy.state = state
            found.now_held.append(copy)
        if copy.state is State.HELD:
            copies[debt.row] = copy

    standing = {hold.id for hold in store.holds(Scope(scope))}
    for hold in source.holds(Scope(name)):
        copy = copies.get(hold.debt)
        moved = hold._replace(scope=scope, debt=copy.row if copy else None)
        is_within = hosts is None or hold.host is None or hold.host in hosts
        if (copy or (hold.debt is None and is_within)) and moved.id not in standing and is_new(digest(moved.id)):
            found.holds.append(moved)

    present = Counter((entry.host, entry.time, entry.text) for entry in store.history(scope, 0, hosts))
    for entry in source.history(name, 0, hosts):
        same = entry.host, entry.time, entry.text
        present[same] -= 1
        if present[same] < 0:
            found.history.append(entry)
    return found
