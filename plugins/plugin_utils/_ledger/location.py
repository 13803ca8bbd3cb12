"""Chooses the store that the options name, and reads what is owed in it."""

import os
import re
from collections.abc import Collection

from .._model.errors import BelfryError
from .._model.options import LEDGER_OPTIONS, Options
from .._model.scope import Scope
from .debt import Debt, State
from .process import this_process
from .sqlite import SqliteStore
from .store import Store

# Another scheme, a mistyped URL, or libpq's `key=value` form.
_MEANT_FOR_A_SERVER = re.compile(r"://|\bpostgres(ql)?:|:[^/]*@|\b(password|dbname)\s*=", re.IGNORECASE)


def choose_store(options: Options, scope: Scope, migrates: bool = False) -> Store:
    for problem in options.problems_with(*LEDGER_OPTIONS):
        raise BelfryError(problem)
    location = options.ledger or os.path.join(options.home, "ledger.db")
    return _store_at(location, scope, migrates, False)


def source_store(location: str) -> Store:
    """Another ledger, which is left exactly as it is."""
    is_a_path = not _MEANT_FOR_A_SERVER.search(location)
    if is_a_path and not os.path.isfile(location := os.path.abspath(os.path.expanduser(location))):
        raise BelfryError(f"there is no ledger at {location}")
    return _store_at(location, Scope("", is_named=True), False, True)


def _store_at(location: str, scope: Scope, migrates: bool, is_read_only: bool) -> Store:
    if location.startswith(("postgresql://", "postgres://")):
        if not scope.is_named:
            raise BelfryError(
                "a PostgreSQL ledger needs `scope`, a name for this inventory. Add `scope = prod` under `[belfry]` in"
                " ansible.cfg. With several inventories, set `belfry_scope` in each, or pass `-e belfry_scope=NAME`"
            )
        from .postgres import PostgresStore

        return PostgresStore(location, migrates)
    if _MEANT_FOR_A_SERVER.search(location):
        raise BelfryError("`ledger` is neither a path nor a postgresql:// URL (not shown, as it may hold a password)")
    return SqliteStore(location, migrates, is_read_only)


def standing_debts(store: Store, scope: Scope, hosts: Collection[str] | None = None) -> list[Debt]:
    """All but the doubts of runs that are still going: their tasks may yet change the host."""
    debts = store.debts(scope.name, hosts)
    if scope.former:
        debts += [debt for debt in store.debts(scope.former, hosts) if debt.is_legacy or not scope.former_is_in_use]
    doubts = {debt for debt in debts if debt.in_doubt and debt.state in (State.PENDING, State.HELD)}
    running = set(filter(store.is_alive, {debt.process for debt in doubts} - {this_process()}))
    return [debt for debt in debts if not (debt in doubts and debt.process in running)]
