"""This run's view of the ledger: what stands in it, and the changes on their way to it."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from .._model.errors import BelfryError
from .debt import Debt, Terms
from .location import standing_debts
from .process import this_process
from .store import Store


class Book:
    def __init__(self, store: Store, scope: str, portable: bool, alarm: Callable[[str], None]) -> None:
        self.store = store
        self.scope = scope
        self.portable = portable
        self.process = this_process()
        self._alarm = alarm
        # By host: debts of earlier runs, and those that this run has already given up on.
        self.standing: dict[str, list[Debt]] = defaultdict(list)
        for debt in standing_debts(store, scope):
            self.standing[debt.host].append(debt)
        # Rows of one run lie together, apart from those of any other.
        self._rows = count((secrets.randbits(36) + 1) << 26)
        self.unrecorded: dict[Debt, None] = {}
        self.unsettled: dict[Debt, None] = {}
        self._confirmed: dict[Debt, None] = {}
        self._unexplained: dict[Debt, None] = {}
        self.failure: str | None = None
        self._sync_wanted = False
        self._synced = 0.0

    def add(self, host: str, terms: Terms, in_doubt: bool = False) -> Debt:
        debt = Debt(next(self._rows), self.scope, host, terms, time.time(), self.process, in_doubt)
        self.unrecorded[debt] = None
        return debt

    def confirm(self, doubt: Debt) -> Debt:
        doubt.in_doubt = False
        self._confirmed[doubt] = None
        return doubt

    def explain(self, debt: Debt, reason: str, behind: str = "") -> None:
        debt.reason, debt.behind = reason, behind or debt.behind
        self._unexplained[debt] = None

    def remove(self, debts: Iterable[Debt]) -> None:
        for debt in debts:
            self._confirmed.pop(debt, None)
            if debt in self.unrecorded:
                del self.unrecorded[debt]
            else:
                self.unsettled[debt] = None

    def settle(self, host: str, debts: list[Debt]) -> None:
        self.remove(debts)
        self.standing[host] = [debt for debt in self.standing[host] if debt not in debts]

    def new_task(self) -> None:
        """Allow one more disk sync, unless the last was a moment ago."""
        self._sync_wanted = time.monotonic() - self._synced > 1

    def commit(self, retry: bool = False) -> None:
        """After a failure, changes gather until a `retry`, so that a dead ledger does not stall every task."""
        rows = self.unrecorded | self._confirmed if self._confirmed else self.unrecorded
        if (self.failure and not retry) or not (rows or self.unsettled or self._unexplained):
            return
        durable = self._sync_wanted and bool(self.unrecorded)
        try:
            self.store.apply(rows, self._unexplained, self.unsettled, durable)
        except BelfryError as error:
            if not self.failure:
                self._alarm(f"{error}. The run goes on, but NOTHING IS BEING RECORDED; the recap will say what.")
            self.failure = str(error)
            return
        if durable:
            self._sync_wanted, self._synced = False, time.monotonic()
        self.failure = None
        self.unrecorded, self.unsettled, self._confirmed, self._unexplained = {}, {}, {}, {}
