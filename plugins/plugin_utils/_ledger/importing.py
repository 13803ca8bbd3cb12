"""Copies one scope of another ledger into this one. The same debt or hold is never copied twice."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache

from .._model.scope import Scope
from .debt import Debt, digest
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


def _digest_of(debt: Debt, scope: str) -> str:
    """It is the same in every ledger that the debt passes through."""
    return digest(scope, debt.process, debt.recorded, debt.host, debt.terms.handler.key, debt.terms.task.key)


def plan_import(source: Store, name: str, store: Store, scope: str, hosts: Collection[str] | None) -> Import:
    """What `store` lacks under `scope` of all that `source` has under `name`."""
    found, rows, is_alive = Import(), new_rows(), cache(source.is_alive)
    known = store.imported() | {_digest_of(debt, scope) for debt in store.debts(scope)}

    @cache
    def salted(evidence: Evidence) -> Evidence:
        salt = evidence.salt or source.salt
        return replace(evidence, salt="" if salt == store.salt or not evidence.fingerprint else salt)

    copies: dict[int | None, int] = {}
    for debt in (each for each in source.debts(name, hosts) if _digest_of(each, scope) not in known):
        if is_alive(debt.process) or (debt.claim and is_alive(debt.claim)):
            found.busy.append(debt)
            continue
        copy = replace(debt, row=next(rows), scope=scope, claim="", stored_ids=debt.ids_in_order)
        copy.evidence, copies[debt.row] = salted(debt.evidence), copy.row
        found.debts.append(copy)
        found.digests.add(_digest_of(debt, scope))

    standing = store.holds(Scope(scope))
    for hold in source.holds(Scope(name)):
        moved = hold._replace(scope=scope, debt=copies.get(hold.debt))
        is_within = hosts is None or hold.host is None or hold.host in hosts
        if hold.debt in copies:
            found.holds.append(moved)
        elif hold.debt is None and is_within and digest(moved.id) not in known and moved not in standing:
            found.holds.append(moved)
            found.digests.add(digest(moved.id))

    present = Counter((entry.host, entry.time, entry.text) for entry in store.history(scope, 0, hosts))
    for entry in source.history(name, 0, hosts):
        key = entry.host, entry.time, entry.text
        present[key] -= 1
        if present[key] < 0:
            found.history.append(entry)
    return found
