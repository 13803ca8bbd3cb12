"""Writes debts ahead as one batch of a play goes, and removes them as handlers succeed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from .._model import events, explanations
from .._model.records import Handler, Notify, Step
from .._model.resolver import HandlerTable, Match
from .._model.tracker import Tracker
from .book import Book
from .debt import Debt, Terms
from .holds import held_by_handler
from .matching import Names


class _Pending(NamedTuple):
    notification: events.Notification
    debt: Debt


class Recorder:
    def __init__(self, book: Book, tracker: Tracker, names: Names) -> None:
        self._book, self._tracker, self._names = book, tracker, names
        # A chain that a replay sets off still belongs to the task of the old debt.
        self.replays: dict[events.Notification, Terms] = {}
        self._pending: dict[str, dict[Handler, list[_Pending]]] = defaultdict(lambda: defaultdict(list))
        self._doubts: dict[str, list[Debt]] = {}
        # What each notification of a loop's changed items had reached when it was recorded.
        self._items_recorded: dict[str, dict[str, tuple[Match, ...]]] = defaultdict(dict)
        self._failed: dict[str, list[Handler]] = defaultdict(list)
        # Why a later run will only report a loss of this one.
        self.held: dict[Debt, str] = {}
        self._stakes: dict[tuple[Step, str, HandlerTable], list[Terms]] = {}
        self._terms: dict[tuple[object, ...], Terms] = {}

    def _terms_for(self, handler: Handler | None, task: Step, shown: str, replay: Terms | None = None) -> Terms:
        key = (handler, task, shown, replay)
        if key not in self._terms:
            names, shown = self._names, self._names.mask(shown)
            origin = names.of(task)
            owed = names.of(handler) if handler else origin._replace(key=origin.key + shown, name=shown, role=None)
            fresh = Terms(owed, origin, shown, names.outline.key, names.playbook, handler is None)
            self._terms[key] = replace(replay, handler=owed, unresolved=False) if replay else fresh
        return self._terms[key]

    def _owe(
        self, host: str, handler: Handler, roots: Iterable[events.Notification], in_doubt: bool = False
    ) -> list[Debt]:
        debts: list[Debt] = []
        for root in (each for each in roots if each.can_be_owed):
            terms = self._terms_for(handler, root.step, root.shown, self.replays.get(root))
            if not debts or all(debt.terms is not terms for debt in debts):
                debts.append(self._book.add(host, terms, True) if in_doubt else self._make_certain(host, terms))
        return debts

    def _make_certain(self, host: str, terms: Terms) -> Debt:
        doubts = self._doubts.get(host, [])
        for index, doubt in enumerate(doubts):
            if doubt.terms is terms:
                return self._book.confirm(doubts.pop(index))
        return self._book.add(host, terms)

    def step_started(self, event: events.StepStarted) -> None:
        self._items_recorded.pop(event.host, None)
        if event.step.notify and not event.simulated:
            self._write_ahead(event.host, event.step, event.run)

    def _write_ahead(self, host: str, step: Step, run: events.Run | None) -> None:
        if step.effects.never_changes:
            return
        table = self._tracker.table()
        doubts = self._doubts[host] = []
        for entry in step.notify:
            if self._tracker.obeys_declarations and step.declared.timing_of(entry.text, *entry.guess) == "before":
                continue
            if run:
                for handler in table.reached_by(entry.names):
                    doubts += self._owe(host, handler, run.origins, in_doubt=True)
            else:
                doubts += [self._book.add(host, terms, True) for terms in self._at_stake(step, entry, table)]
        self._book.commit()

    def _at_stake(self, step: Step, entry: Notify, table: HandlerTable) -> list[Terms]:
        key = (step, entry.text, table)
        if key not in self._stakes:
            known = table.reached_by(entry.names) if entry.literal else []
            # A template's handlers are found in a later run, and so are those of a name that nothing answers yet.
            reached: Iterable[Handler | None] = known or (None,)
            self._stakes[key] = [self._terms_for(each, step, entry.text) for each in reached]
        return self._stakes[key]

    def item_changed(self, event: events.ItemChanged) -> None:
        if event.notification.simulated:
            return
        self._record(event.host, event.notification, event.matches)
        self._items_recorded[event.host][event.notification.name] = event.matches
        self._book.commit()

    def notified(self, event: events.Notified) -> None:
        notification = event.notification
        of_items = self._items_recorded.get(event.host, {})
        # Under `free`, another host's include can take a name over in the middle of this host's loop.
        if event.again or of_items.get(notification.name, event.matches) != event.matches:
            for waiting in self._pending[event.host].values():
                stale = [
                    each
                    for each in waiting
                    if (each.notification.step, each.notification.name) == (notification.step, notification.name)
                ]
                self._book.remove(each.debt for each in stale)
                waiting[:] = [each for each in waiting if each not in stale]
            of_items.pop(notification.name, None)
        if notification.result != "replayed":
            self._record(event.host, notification, event.matches)
        # A task's own notifications go in one commit with the end of its doubt.
        if event.again or notification.result == "predicted":
            self._book.commit()

    def redirected(self, event: events.Redirected) -> None:
        pending = self._pending[event.host]
        pending[event.new] += pending.pop(event.old, [])

    def _record(self, host: str, notification: events.Notification, matches: Iterable[Match]) -> None:
        if not notification.simulated and notification.name not in self._items_recorded.get(host, ()):
            for handler in dict.fromkeys(match.handler for match in matches):
                debts = self._owe(host, handler, notification.roots)
                self._pending[host][handler] += [_Pending(notification, debt) for debt in debts]

    def step_finished(self, event: events.StepFinished, has_connected: bool) -> None:
        doubts = self._doubts.pop(event.host, [])
        self._items_recorded.pop(event.host, None)
        if event.result.status == "unreachable" and has_connected:
            self._book.standing[event.host] += doubts
        elif doubts and self._ends_the_run(event):
            self._book.standing[event.host] += [debt for debt in doubts if debt.terms.unresolved]
            self._book.remove(debt for debt in doubts if not debt.terms.unresolved)
        elif doubts:
            self._book.remove(doubts)
        self._book.commit()

    def _ends_the_run(self, event: events.StepFinished) -> bool:
        """Our strategies report the result of a task whose notify nothing answers. Core's do not."""
        table = self._tracker.table()
        unanswered = (each for each in event.fired if not (each.simulated or table.resolve(each.name)))
        return self._names.outline.missing_handler_is_fatal and any(
            not table.may_yet_answer(each.name) for each in unanswered
        )

    def outcome(self, outcome: events.Outcome) -> None:
        host, handler = outcome.host, outcome.handler
        waiting = self._pending[host].pop(handler, [])
        # What the handler notified itself is for its next run.
        later = [each for each in waiting if outcome.started and each.notification.sequence > outcome.started]
        if later:
            self._pending[host][handler] = later
        debts = [each.debt for each in waiting if each not in later]
        if outcome.status == "failed":
            self._failed[host].append(handler)
        elif host in self._failed:
            self._failed[host] = [each for each in self._failed[host] if each.definition != handler.definition]
        guard = self.failed_guard(outcome)
        if outcome.status in ("lost", "failed") or guard:
            blocked = f"held back by {explanations.located(guard)}, which failed" if guard else ""
            for debt in debts:
                reason = self._names.mask(blocked or explanations.why(outcome))
                self._book.explain(debt, reason, self._names.of(guard).key if guard else "")
            self._book.standing[host] += debts
            if held := held_by_handler(handler, self._tracker.table()):
                self.held |= dict.fromkeys(debts, f"it will only be reported, because {held}")
        else:
            self._book.remove(debts)

    def failed_guard(self, outcome: events.Outcome) -> Step | None:
        if outcome.reason == "handler_failed" and outcome.cause:
            return outcome.cause.step
        failed = self._failed.get(outcome.host, ()) if outcome.reason == "condition" else ()
        table = self._tracker.table()
        return next((h for h in failed if table.latest(outcome.handler) in table.reached_by(h.declared.guards)), None)

    def close(self) -> None:
        for host, by_handler in self._pending.items():
            self._book.standing[host] += [each.debt for waiting in by_handler.values() for each in waiting]
        for host, doubts in self._doubts.items():
            self._book.standing[host] += doubts
