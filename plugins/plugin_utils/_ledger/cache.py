"""This run's view of the ledger, and the only writer of its debts."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields, replace
from functools import lru_cache

from .._model.errors import BelfryError
from .._model.reasons import Reason, reason
from .._model.scope import Scope
from .author import Author
from .debt import HELD_AT_A_FLUSH, Debt, DebtKey, State, Transition, digest, next_state
from .evidence import Evidence
from .history import Entry
from .holds import StandingHold
from .other_runs import current_debts
from .process import this_process
from .schema import new_rows
from .store import Store


class LedgerCache:
    def __init__(self, store: Store, scope: Scope, alarm: Callable[[Reason], None]) -> None:
        self.store, self.scope, self._alarm = store, scope, alarm
        self.process = this_process()
        store.open()
        # By host: debts of earlier runs, and those that this run has already given up on.
        self.standing: dict[str, list[Debt]] = defaultdict(list)
        self._rows = new_rows()
        # By host and handler, how many of this run's changes are settled. A later one then gets another id.
        self._settled: Counter[tuple[str, str]] = Counter()
        self.unrecorded: dict[Debt, None] = {}
        self.unsettled: dict[Debt, None] = {}
        self._confirmed: dict[Debt, None] = {}
        self._amended: dict[Debt, None] = {}
        self._claimed: dict[Debt, None] = {}
        self._history: list[tuple[str, Entry]] = []
        # The standing holds as they were last read and, by host, those that this run has not given itself.
        self.holds: list[StandingHold] = []
        self.holds_of_others: dict[str | None, list[StandingHold]] = {}
        # Gives the holds to store with a held debt.
        self.holds_for: Callable[[Debt], list[StandingHold]] | None = None
        self._own_holds: set[StandingHold] = set()
        self._unstored_holds: list[StandingHold] = []
        self.author: Callable[[], Author | None] = lambda: None
        # Hosts that share their evidence go on sharing it.
        self._signed = lru_cache(maxsize=256)(lambda evidence: replace(evidence, author=self.author()))
        self.failure: str | None = None
        self._sync_wanted = False
        self._synced = 0.0

    def read(self, hosts: Collection[str]) -> None:
        """Take in what is owed on these hosts now. Another run, or `owed`, may have added or removed some."""
        stored, of_dead_runs = current_debts(self.store, self.scope, hosts)
        known = {debt.row: debt for host in hosts for debt in self.standing.pop(host, ())}
        for fresh in stored:
            # The run's other parts know a debt by its object, so that stays.
            debt = known.get(fresh.row, fresh)
            for each in fields(Debt):
                setattr(debt, each.name, getattr(fresh, each.name))
            self.standing[debt.host].append(debt)
            if fresh in of_dead_runs:
                self._amended[debt] = None

    def read_again(self, hosts: Collection[str]) -> None:
        self.commit(retry=True)
        if not self.failure:
            self._attempt(lambda: self.read(hosts))

    def read_holds(self) -> bool:
        """Whether those of other runs have changed. If the ledger has failed, the last that were read still apply."""
        before = self.holds_of_others
        if not self.failure:
            self._attempt(self._read_holds)
        return before != self.holds_of_others

    def _read_holds(self) -> None:
        self.holds, self.holds_of_others = self.store.holds(self.scope), {}
        for hold in (each for each in self.holds if each not in self._own_holds):
            self.holds_of_others.setdefault(hold.host, []).append(hold)

    def old(self, host: str) -> list[Debt]:
        """A run never delivers its own losses: without us, Ansible would not have."""
        return [debt for debt in self.standing.get(host, ()) if debt.process != self.process]

    def add(
        self,
        host: str,
        terms: DebtKey,
        evidence: Evidence,
        state: State,
        in_doubt: bool = False,
        reason: Reason | None = None,
    ) -> Debt:
        debt = Debt(next(self._rows), self.scope.name, host, terms, time.time(), self.process, in_doubt, reason)
        debt.state, debt.evidence = state, self._signed(evidence)
        self._give_id(debt)
        self.unrecorded[debt] = None
        return debt

    def _give_id(self, debt: Debt, former: tuple[str, ...] = ()) -> None:
        """An act keeps its id for as long as it is owed. After that, the id is never used again."""
        act, key = debt.act, debt.terms.handler.key
        same = (each for each in self.standing.get(debt.host, ()) if each.terms.handler.key == key and each is not debt)
        known = next((each.id for each in same if each.act == act), None)
        debt.stored_ids = (known or digest(act, self.process, self._settled[debt.host, key])[:8], *former)

    def add_to_history(self, entry: Entry) -> None:
        self._history.append((self.scope.name, entry))

    def resolve(self, doubt: Debt, handlers: Iterable[tuple[DebtKey, Evidence]]) -> list[Debt]:
        """Put debts of known handlers in the place of one whose `notify` had not been rendered."""
        fresh = [replace(doubt, row=next(self._rows), terms=terms, evidence=each) for terms, each in handlers]
        for debt in fresh:
            debt.stored_ids = doubt.ids_in_order
            if len(fresh) > 1:
                self._give_id(debt, doubt.ids_in_order)
        self.unrecorded |= dict.fromkeys(fresh)
        self._claimed |= dict.fromkeys(fresh)
        self.standing[doubt.host] += fresh
        self._unstored_holds += [h._replace(debt=new.row) for h in self.holds if h.debt == doubt.row for new in fresh]
        self.settle(doubt.host, [doubt])
        self.commit()
        return fresh

    def copy_to(self, debt: Debt, hosts: Iterable[str]) -> None:
        for host in hosts:
            copy = replace(debt, row=next(self._rows), host=host, claim="")
            self._give_id(copy, debt.ids_in_order)
            self.unrecorded[copy] = None
            self.standing[host].append(copy)

    def confirm(self, doubt: Debt) -> Debt:
        doubt.in_doubt, doubt.reason = False, None
        self._confirmed[doubt] = None
        return doubt

    def amend(self, debt: Debt, evidence: Evidence) -> None:
        """The row of another run that is still going is left to that run."""
        is_another_act = evidence.fingerprint is not debt.evidence.fingerprint and debt.process == self.process
        debt.evidence = evidence
        if is_another_act:
            self._give_id(debt)
        if not (debt.is_in_use or debt in self.unrecorded):
            self._amended[debt] = None

    def note(self, debt: Debt, transition: Transition, reason: Reason | None = None) -> None:
        if reason and debt.reason == HELD_AT_A_FLUSH != reason:
            debt.evidence = replace(debt.evidence, was_held_at_a_flush=True)
        debt.state, debt.reason = next_state(debt.state, transition), reason or debt.reason
        self._amended[debt] = None

    def give_up(self, debt: Debt, transition: Transition = "lost", reason: Reason | None = None) -> None:
        """This run will not run the handler of one of its own debts."""
        self.note(debt, transition, reason)
        self.standing[debt.host].append(debt)

    def remove(self, debts: Iterable[Debt]) -> None:
        for debt in debts:
            if not debt.in_doubt:
                self._settled[debt.host, debt.terms.handler.key] += 1
            for changes in (self._confirmed, self._amended, self._claimed):
                changes.pop(debt, None)
            if debt in self.unrecorded:
                del self.unrecorded[debt]
            else:
                self.unsettled[debt] = None

    def settle(self, host: str, debts: list[Debt]) -> None:
        self.remove(debts)
        self.standing[host] = [debt for debt in self.standing[host] if debt not in debts]

    def claim(self, debts: list[Debt]) -> bool:
        """Take on all of these for a replay, or none. False if another run has one, or has settled it."""
        wanted = [debt for debt in debts if debt not in self._claimed and not debt.is_on_demand]
        owners = {debt.process if debt.state is State.PENDING and not debt.claim else debt.claim for debt in wanted}
        self.commit()
        if wanted and (self.failure or not self._attempt(lambda: self._claim(wanted, owners - {"", self.process}))):
            return False
        for debt in wanted:
            debt.claim, self._claimed[debt] = self.process, None
        return True

    def _claim(self, debts: list[Debt], owners: set[str]) -> bool:
        return not any(map(self.store.is_alive, owners)) and self.store.claim(debts, self.process)

    def release(self) -> None:
        claimed, self._claimed = list(self._claimed), {}
        if claimed and not self.failure and self._attempt(lambda: self.store.claim(claimed, "")):
            for debt in claimed:
                debt.claim = ""

    def new_task(self) -> None:
        """Allow one more disk sync, unless the last was a moment ago."""
        self._sync_wanted = time.monotonic() - self._synced > 1

    def _attempt(self, work: Callable[[], bool | None]) -> bool:
        try:
            return work() is not False
        except BelfryError as error:
            if not self.failure:
                self._alarm(reason("ledger_not_recording", error=error))
            self.failure = str(error)
            return False

    def commit(self, retry: bool = False) -> None:
        """After a failure, changes gather until a `retry`, so that a dead ledger does not stall every task."""
        rows = self.unrecorded | self._confirmed if self._confirmed else self.unrecorded
        if (self.failure and not retry) or not (
            rows or self.unsettled or self._amended or self._history or self.failure
        ):
            return
        durable = self._sync_wanted and bool(self.unrecorded)
        held = [debt for debt in rows | self._amended if debt.state is State.HELD]
        given = [hold for debt in held for hold in self.holds_for(debt)] if self.holds_for else []
        self._own_holds.update(given)
        self._unstored_holds += given
        changes = rows, self._amended, self.unsettled, durable, self._history, self._unstored_holds
        if self._attempt(lambda: self.store.apply(*changes)):
            if durable:
                self._sync_wanted, self._synced = False, time.monotonic()
            self.failure, self._history, self._unstored_holds = None, [], []
            self.unrecorded, self.unsettled, self._confirmed, self._amended = {}, {}, {}, {}
