"""Reads debts together with what became of the runs that wrote them."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

from .._model.scope import Scope
from .debt import Debt, State
from .location import standing_debts
from .process import this_process
from .store import Store


def current_debts(store: Store, scope: Scope, hosts: Collection[str] | None = None) -> tuple[list[Debt], set[Debt]]:
    """All the debts, and those among them that now differ from their rows.

    A run that was killed could not say where each host stopped. That is the task which the host was last at.
    """
    debts, changed = standing_debts(store, scope, hosts), set()
    is_alive = cache(lambda process: process not in ("", this_process()) and store.is_alive(process))
    others = [debt for debt in debts if debt.process != this_process()]
    positions = {(debt.host, debt.process): debt.evidence.position for debt in others if debt.evidence.position}
    for debt in others:
        position = positions.get((debt.host, debt.process))
        is_unfinished = debt.state is State.PENDING or position is not None
        debt.is_in_use = is_alive(debt.claim) or (is_unfinished and is_alive(debt.process))
        if position:
            stops = tuple(dict.fromkeys((*debt.evidence.failed_at, position)))
            debt.evidence = replace(debt.evidence, failed_at=stops, position=None)
            changed |= set() if debt.is_in_use else {debt}
    return debts, changed
