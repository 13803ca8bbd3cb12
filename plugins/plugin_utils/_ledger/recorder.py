"""Writes debts ahead as one batch of a play goes, and removes them as handlers succeed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from .._model import events
from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable, Match
from .._model.tracker import Tracker
from .._render import stories
from .book import Book
from .debt import Debt, Identity, Terms, identify


def held_by_handler(handler: Handler, table: HandlerTable) -> str | None:
    set_off = table.with_chains(table.notified_by(handler))
    if any(each.declared.replay for each in (handler, *set_off)):
        return "`belfry_replay` is `never`"
    return "it notifies itself" if handler in set_off else None


class Names:
    """The identities of one play's steps."""

    def __init__(self, outline: Outline, table: Callable[[], HandlerTable], mask: Callable[[str], str]) -> None:
        self._outline = outline
        self._table = table
        self.mask = mask
        self._known: dict[Step, Identity] = {}

    def of(self, step: Step) -> Identity:
        if step not in self._known:
            identity = identify(step, self._outline, self._ordinal(step))
            self._known[step] = identity._replace(name=self.mask(identity.name))
        return self._known[step]

    def _ordinal(self, step: Step) -> int:
        if not isinstance(step, Handler) or step.name:
            return 0
        alike = (h for h in self._table().handlers if not h.name and (h.action, h.listen) == (step.action, step.listen))
        return len({h.place for h in alike if h.place.file == step.place.file and h.place < step.place})


class _Pending(NamedTuple):
    notifier: events.Notifier
    debt: Debt


class Recorder:
    def __init__(self, book: Book, tracker: Tracker, names: Names, outline: Outline, playbook: str) -> None:
        self._book, self._tracker, self._names = book, tracker, names
        self._play, self._playbook = outline.key, playbook
        # A chain that a replay sets off still belongs to the task of the old debt.
        self.replays: dict[events.Notifier, Terms] = {}
        self._pending: dict[str, dict[Handler, list[_Pending]]] = defaultdict(lambda: defaultdict(list))
        self._doubts: dict[str, list[Debt]] = {}
        self._items_recorded: dict[str, set[str]] = defaultdict(set)
        self._failed: dict[str, list[Handler]] = defaultdict(list)
        # Why a later run will only report a loss of this one.
        self.held: dict[Debt, str] = {}
        self._terms: dict[tuple[object, ...], Terms] = {}

    def _terms_for(self, handler: Handler | None, task: Step, shown: str, replay: Terms | None = None) -> Terms:
        key = (handler, task, shown, replay)
        if key not in self._terms:
            names, shown = self._names, self._names.mask(shown)
            origin = names.of(task)
            owed = names.of(handler) if handler else origin._replace(key=origin.key + shown, name=shown, role=None)
            fresh = Terms(owed, origin, shown, self._play, self._playbook, handler is None)
            self._terms[key] = replace(replay, handler=owed, unresolved=False) if replay else fresh
        return self._terms[key]

    def _owe(self, host: str, handler: Handler, roots: Iterable[events.Notifier], in_doubt: bool = False) -> list[Debt]:
        # A `before` handler is never owed, so what it notifies is not either.
        real = (root for root in roots if not root.simulated and root.timing != "before")
        terms = {id(t): t for r in real for t in [self._terms_for(handler, r.step, r.shown, self.replays.get(r))]}
        return [self._book.add(host, each, in_doubt) for each in terms.values()]

    def write_ahead(self, event: events.StepStarted) -> None:
        step, host, table = event.step, event.host, self._tracker.table()
        self._items_recorded.pop(host, None)
        if not step.notify or event.simulated or step.effects.never_changes:
            return
        doubts = self._doubts[host] = []
        for entry in step.notify:
            if self._tracker.obeys_declarations and step.declared.timing_of(entry.text, *entry.guess) == "before":
                continue
            if event.run:
                for handler in table.reached_by(entry.names):
                    doubts += self._owe(host, handler, event.run.origins, in_doubt=True)
            else:
                reached: Iterable[Handler | None] = table.reached_by(entry.names) if entry.literal else [None]
                doubts += [self._book.add(host, self._terms_for(each, step, entry.text), True) for each in reached]
        self._book.commit()

    def item_changed(self, event: events.ItemChanged) -> None:
        self._record(event.host, event.notifier, event.matches)
        self._items_recorded[event.host].add(event.notifier.name)
        self._book.commit()

    def notified(self, event: events.Notified) -> None:
        notifier = event.notifier
        if event.again:
            for waiting in self._pending[event.host].values():
                stale = [
                    each
                    for each in waiting
                    if (each.notifier.step, each.notifier.name) == (notifier.step, notifier.name)
                ]
                self._book.remove(each.debt for each in stale)
                waiting[:] = [each for each in waiting if each not in stale]
            self._items_recorded.pop(event.host, None)
        if notifier.result != "replayed":
            self._record(event.host, notifier, event.matches)
        # A task's own notifications go in one commit with the end of its doubt.
        if event.again or notifier.result == "predicted":
            self._book.commit()

    def _record(self, host: str, notifier: events.Notifier, matches: Iterable[Match]) -> None:
        if not notifier.simulated and notifier.name not in self._items_recorded.get(host, ()):
            for handler in dict.fromkeys(match.handler for match in matches):
                debts = self._owe(host, handler, notifier.roots)
                self._pending[host][handler] += [_Pending(notifier, debt) for debt in debts]

    def step_finished(self, event: events.StepFinished, has_connected: bool) -> None:
        doubts = self._doubts.pop(event.host, [])
        self._items_recorded.pop(event.host, None)
        if event.result.status == "unreachable" and has_connected:
            self._book.standing[event.host] += doubts
        else:
            self._book.remove(doubts)
        self._book.commit()

    def outcome(self, outcome: events.Outcome) -> None:
        host, handler = outcome.host, outcome.handler
        waiting = self._pending[host].pop(handler, [])
        # What the handler notified itself is for its next run.
        later = [each for each in waiting if outcome.started and each.notifier.sequence > outcome.started]
        if later:
            self._pending[host][handler] = later
        debts = [each.debt for each in waiting if each not in later]
        if outcome.status == "failed":
            self._failed[host].append(handler)
        elif handler in self._failed.get(host, ()):
            self._failed[host] = [each for each in self._failed[host] if each is not handler]
        guard = self.failed_guard(outcome)
        if outcome.status in ("lost", "failed") or guard:
            blocked = f"held back by {stories.located(guard)}, which failed" if guard else ""
            for debt in debts:
                reason = self._names.mask(blocked or stories.why(outcome))
                self._book.explain(debt, reason, self._names.of(guard).key if guard else "")
            self._book.standing[host] += debts
            if held := held_by_handler(handler, self._tracker.table()):
                self.held |= dict.fromkeys(debts, f"it will only be reported, because {held}")
        else:
            self._book.remove(debts)

    def is_this_play(self, terms: Terms) -> bool:
        return (terms.play, terms.playbook) == (self._play, self._playbook)

    def failed_guard(self, outcome: events.Outcome) -> Step | None:
        if outcome.reason == "handler_failed" and outcome.cause:
            return outcome.cause.step
        failed = self._failed.get(outcome.host, ()) if outcome.reason == "condition" else ()
        return next((h for h in failed if outcome.handler in self._tracker.table().reached_by(h.declared.guards)), None)

    def close(self) -> None:
        for host, by_handler in self._pending.items():
            self._book.standing[host] += [each.debt for waiting in by_handler.values() for each in waiting]
        for host, doubts in self._doubts.items():
            self._book.standing[host] += doubts
