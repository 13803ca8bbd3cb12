"""Marks the debts of a host that is inside a rolling sequence, so that a later run resumes with that host."""

from dataclasses import replace

from .._model import events
from .._model.records import Handler
from .book import Book
from .debt import Debt, State
from .inquiry import Inquiry
from .recorder import Recorder


class Progress:
    def __init__(self, book: Book, recorder: Recorder, inquiry: Inquiry, emit: events.Emit) -> None:
        self._book, self._recorder, self._inquiry, self._emit = book, recorder, inquiry, emit
        self._inside: dict[str, list[Handler]] = {}
        self._told: dict[str, list[Handler]] = {}

    def rolled(self, event: events.Rolled) -> None:
        if event.state == "begun":
            self._inside[event.host] = event.members
            self.keep_up(event.host)
        elif event.state == "done":
            self._mark(event.host, self._inside.pop(event.host), False)
            self._book.commit()

    def keep_up(self, host: str) -> None:
        """A member may notify another. The step's own commit stores the mark."""
        if host in self._inside:
            self._mark(host, self._inside[host], True)

    def _mark(self, host: str, members: list[Handler], half_done: bool) -> None:
        old = (debt for debt in self._book.standing.get(host, ()) if set(members) & {*self._inquiry.handlers_of(debt)})
        for debt in (*self._recorder.pending_for(host, members), *old):
            if debt.evidence.half_done != half_done:
                self._book.amend(debt, replace(debt.evidence, half_done=half_done))

    def flush_near(self) -> None:
        hosts = (host for host in self._inquiry.play.hosts if self._book.standing.get(host))
        found = {host: handlers for host in hosts if (handlers := self._left_on(host))}
        if found != self._told:
            self._told = found
            self._emit(events.HalfDone(found))

    def _left_on(self, host: str) -> list[Handler]:
        return [h for debt in self._book.old(host) if _is_in_the_way(debt) for h in self._inquiry.handlers_of(debt)]


def _is_in_the_way(debt: Debt) -> bool:
    """A hold is the operator's word that the others are to go on."""
    return debt.evidence.half_done and debt.state not in (State.HELD, State.PARKED)
