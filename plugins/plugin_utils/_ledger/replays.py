"""The replays of one batch of a play: which are under way, and what has become of the others."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from .._model import events
from .._model.orders import Withdraw
from .._model.play import RunningPlay
from .._model.records import Handler
from .._model.resolver import HandlerTable
from .._model.tracker import Tracker
from .book import Book
from .debt import Debt
from .matching import Matcher
from .sequels import Sequel, sequels_of, stops_a_service


class Sent(NamedTuple):
    debt: Debt
    notification: events.Notification


class Replays:
    def __init__(self, book: Book, play: RunningPlay, tracker: Tracker, matcher: Matcher) -> None:
        self.book, self.play, self.tracker, self.matcher = book, play, tracker, matcher
        self.under_way: dict[str, dict[Handler, list[Sent]]] = defaultdict(dict)
        # Why a debt was not delivered, where this play can tell.
        self.kept: dict[Debt, str] = {}
        # Those of them that no option would deliver.
        self.barred: set[Debt] = set()
        self.delivered: list[Debt] = []
        # Debts that exist only because another is being replayed, each with that other.
        self.sequels: dict[Debt, Debt] = {}

    @property
    def table(self) -> HandlerTable:
        return self.play.table

    def old(self, host: str) -> list[Debt]:
        """A run never delivers its own losses: without us, Ansible would not have."""
        return [debt for debt in self.book.standing.get(host, ()) if debt.process != self.book.process]

    def sent(self, host: str) -> set[Debt]:
        return {each.debt for waiting in self.under_way.get(host, {}).values() for each in waiting}

    def starts_lost_with(self, debt: Debt) -> dict[Debt, Sequel]:
        """If the debt stops a service, the other debts of its run that start it, whichever task they are of."""
        handler = self.matcher.handler_of(debt)
        if handler is None or not stops_a_service(handler, self.table):
            return {}
        return {
            other: sequel
            for other in self.book.standing[debt.host]
            if other.process == debt.process and (start := self.matcher.handler_of(other))
            for sequel in sequels_of(handler, [start], self.table)
            if sequel.revives and not sequel.too_early
        }

    def redirected(self, event: events.Redirected) -> None:
        if moved := self.under_way[event.host].pop(event.old, None):
            self.under_way[event.host].setdefault(event.new, []).extend(moved)

    def withdraw(self, host: str, handler: Handler, only: Collection[Debt] | None = None) -> list[Sent]:
        waiting = self.under_way[host].pop(handler)
        withdrawn = [each for each in waiting if only is None or each.debt in only]
        if staying := [each for each in waiting if each not in withdrawn]:
            self.under_way[host][handler] = staying
        if withdrawn:
            self.tracker.emit(Withdraw(host, handler, [each.notification for each in withdrawn]))
        return withdrawn

    def keep(self, debt: Debt, why: str) -> None:
        self.kept[debt] = why
        self.report(debt, "kept", why)

    def report(self, debt: Debt, action: str, why: str | None = None) -> None:
        handler = debt.terms.handler
        self.tracker.emit(events.Replayed(debt.host, debt.id, handler.name, handler.role, action, debt.in_doubt, why))
