"""Writes this run's own debts ahead as one batch of a play goes, and removes them as their handlers succeed."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from .._ledger.cache import LedgerCache
from .._ledger.debt import HELD_AT_A_FLUSH, Debt, DebtKey, Identity, State, Transition
from .._ledger.evidence import Evidence, Profile
from .._ledger.fingerprint import Fingerprint
from .._model import events
from .._model.causes import reason_of
from .._model.near_misses import similar_names
from .._model.reasons import Reason, reason
from .._model.records import Handler, Notify, Step
from .._model.relays import relay_of
from .._model.resolver import Match
from .._model.results import Notification
from .._model.tracker import Tracker
from .._steps.modules import gives_facts
from .context import Holds
from .fingerprinter import Fingerprinter
from .matching import Names
from .profiles import profile_of
from .relations import CHANGES_NOTHING, relations_in
from .transitions import note_beginning, note_ending, transition_of

_MOST_CANDIDATES = 40


class _Pending(NamedTuple):
    notification: Notification
    debt: Debt


class Recorder:
    def __init__(
        self, ledger: LedgerCache, tracker: Tracker, names: Names, fingerprinter: Fingerprinter, holds: Holds
    ) -> None:
        self._holds = holds
        self._ledger, self._tracker, self._names, self._fingerprinter = ledger, tracker, names, fingerprinter
        # A chain that a replay sets off still belongs to the task of the old debt.
        self._replays: dict[Notification, DebtKey] = {}
        self._pending: dict[str, dict[Handler, list[_Pending]]] = defaultdict(lambda: defaultdict(list))
        self._doubts: dict[str, list[Debt]] = {}
        # What each notification of a loop's changed items had reached when it was recorded.
        self._items_recorded: dict[str, dict[str, tuple[Match, ...]]] = defaultdict(dict)
        self._failed: dict[str, list[Handler]] = defaultdict(list)
        # By host, the steps that have set variables since its fingerprints were taken.
        self._setters: dict[str, list[Step]] = defaultdict(list)
        # By host and notifying task, the debts that are pending, each with its handler.
        self._by_task: dict[str, dict[Identity, dict[Debt, Handler]]] = defaultdict(dict)
        self._terms: dict[tuple[object, ...], DebtKey] = {}
        self._shared: dict[Handler, Evidence] = {}
        # The debts that this batch has lost, as against held.
        self.lost: set[Debt] = set()

    def note_replay(self, notification: Notification, terms: DebtKey) -> None:
        self._replays[notification] = terms

    def _terms_for(self, owed: Handler | tuple[Step, str], task: Step, shown: str, replay: DebtKey | None) -> DebtKey:
        """`owed` is a handler, or a step with an entry of its `notify` whose handlers are not known."""
        key = (owed, task, shown, replay)
        if key not in self._terms:
            names, unresolved = self._names, not isinstance(owed, Handler)
            handler = names.of(owed) if isinstance(owed, Handler) else names.of_notify(*owed)
            terms = replay or names.terms(handler, task, shown)
            task_known = terms.task._replace(instance="")
            step = owed if isinstance(owed, Handler) else owed[0]
            relay = relay_of(step, shown, self._tracker.table()) if isinstance(step, Handler) else None
            label = names.of(relay).label if relay else ""
            self._terms[key] = replace(terms, handler=handler, task=task_known, unresolved=unresolved, relay=label)
        return self._terms[key]

    def _evidence(self, handler: Handler, host: str) -> Evidence:
        fingerprint, last = self._fingerprinter.fingerprint(handler, host), self._shared.get(handler)
        if last is None or last.fingerprint != fingerprint:
            last = self._shared[handler] = Evidence(fingerprint, profile=profile_of(handler, host, self._fingerprinter))
        return last

    def _all_terms(self, owed: Handler | tuple[Step, str], roots: Iterable[Notification]) -> list[DebtKey]:
        real = (root for root in roots if root.can_be_owed)
        found = (self._terms_for(owed, root.step, root.shown, self._replays.get(root)) for root in real)
        return list({id(terms): terms for terms in found}.values())

    def _add(
        self, host: str, owed: Handler | tuple[Step, str], terms: DebtKey, evidence: Evidence, **more: Any
    ) -> Debt:
        """A debt is held from the start, so that the hold outlives a crash."""
        table = self._tracker.table()
        handlers = [owed] if isinstance(owed, Handler) else relations_in(table).may_answer(owed[1])
        is_held = self._holds.has_any(host) and any(self._holds.is_held(host, handler) for handler in handlers)
        return self._ledger.add(host, terms, evidence, State.HELD if is_held else State.PENDING, **more)

    def step_started(self, event: events.StepStarted) -> None:
        self._items_recorded.pop(event.host, None)
        running = event.run.handler if event.run and event.run.handler is not event.step else None
        self._take_fingerprints_again(event.host, but=running)
        if event.step.notify and not event.simulated and not event.step.effects.never_changes:
            self._doubts[event.host] = [each for entry in event.step.notify for each in self._write_ahead(event, entry)]

    def write_ahead(self, host: str, handler: Handler) -> None:
        """A run that is killed in this handler has no time to say that it had begun."""
        for debt in self.pending_for(host, [handler]):
            note_beginning(self._ledger, debt, handler)

    def _take_fingerprints_again(self, host: str, but: Handler | None = None) -> None:
        """A handler acts on its variables as they are when it runs, so the record keeps up with them."""
        setters = self._setters.pop(host, None)
        for handler, waiting in self._pending[host].items() if setters else ():
            known = waiting[0].debt.evidence.fingerprint if waiting and handler is not but else None
            if known and any(
                known.values if gives_facts(step.action) else known.variables & step.sets for step in setters or ()
            ):
                fingerprint = self._fingerprinter.fingerprint(handler, host)
                for debt in (each.debt for each in waiting if each.debt.evidence.fingerprint != fingerprint):
                    self._ledger.amend(debt, replace(debt.evidence, fingerprint=fingerprint))

    def _write_ahead(self, event: events.StepStarted, entry: Notify) -> list[Debt]:
        host, step, run = event.host, event.step, event.run
        if self._tracker.obeys_declarations and step.declared.timing_of(entry.text, *entry.guess) == "before":
            return []
        known = self._tracker.table().reached_by(entry.names) if entry.literal else []
        stakes: list[tuple[Handler | tuple[Step, str], Evidence]] = [(h, self._evidence(h, host)) for h in known]
        # A template's handlers are found in a later run, and so are those of a name that nothing answers yet.
        # A handler that changes nothing will notify again when it is replayed.
        if not known and not (run and step.effects.kinds <= CHANGES_NOTHING):
            stakes = [((step, entry.text), self._evidence_of_notify(step, entry, host))]
        if step.declared.payload:
            sources = self._fingerprinter.of_notify(step, step.payload_templates, host)
            stakes = [(owed, replace(each, gap="cut_off", sources=sources)) for owed, each in stakes]
        why = reason("task_cut_off", task=self._names.mask(step.title)) if run else None
        return [
            self._add(host, owed, terms, evidence, in_doubt=True, reason=why)
            for owed, evidence in stakes
            for terms in (
                self._all_terms(owed, run.origins) if run else [self._terms_for(owed, step, entry.text, None)]
            )
        ]

    def _evidence_of_notify(self, step: Step, entry: Notify, host: str) -> Evidence:
        table = self._tracker.table()
        if entry.literal:
            likely = table.reached_by(similar_names(entry.text, {handler.name for handler in table.handlers}))
        else:
            likely = relations_in(table).may_answer(entry.text)
        candidates: dict[str, Fingerprint] = {
            self._names.of(handler).key: self._fingerprinter.fingerprint(handler, host)
            for handler in (likely if len(likely) <= _MOST_CANDIDATES else table.reached_by(entry.guess))
        }
        return Evidence(self._fingerprinter.of_notify(step, entry.text, host), candidates, Profile())

    def item_changed(self, event: events.ItemChanged) -> None:
        if event.notification.simulated:
            return
        pending = (each for waiting in self._pending[event.host].values() for each in waiting)
        known = [each.debt for each in pending if each.notification is event.notification]
        for debt in known:
            self._ledger.amend(debt, debt.evidence.carrying(event.notification.payloads))
        if not known:
            self.record(event.host, event.notification, [match.handler for match in event.matches])
        self._items_recorded[event.host][event.notification.name] = event.matches

    def notified(self, event: events.Notified) -> None:
        notification = event.notification
        handlers = [match.handler for match in event.matches if notification.result != "replayed"]
        of_items = self._items_recorded.get(event.host, {})
        # Under `free`, another host's include can take a name over in the middle of this host's loop.
        if event.again or of_items.get(notification.name, event.matches) != event.matches:
            self._move(event.host, notification, handlers)
            of_items.pop(notification.name, None)
        elif notification.name not in of_items:
            self.record(event.host, notification, handlers)

    def _move(self, host: str, notification: Notification, handlers: list[Handler]) -> None:
        """An include has taken the name over."""
        pending = (each.notification for waiting in self._pending[host].values() for each in waiting)
        stale = [each for each in pending if (each.step, each.name) == (notification.step, notification.name)]
        self._ledger.remove(self.take_back(host, stale))
        self.record(host, notification, handlers)

    def is_pending(self, debt: Debt) -> bool:
        return debt in self._by_task[debt.host].get(debt.terms.task, ())

    def any_pending(self, host: str) -> Debt | None:
        return next((debt for debts in self._by_task[host].values() for debt in debts), None)

    def pending_of_task(self, host: str, task: Identity) -> list[tuple[Debt, Handler]]:
        return list(self._by_task[host].get(task, {}).items())

    def _no_longer_pending(self, debts: list[Debt]) -> list[Debt]:
        for debt in debts:
            of_tasks = self._by_task[debt.host]
            del of_tasks[debt.terms.task][debt]
            if not of_tasks[debt.terms.task]:
                del of_tasks[debt.terms.task]
        return debts

    def pending_for(self, host: str, handlers: Iterable[Handler]) -> list[Debt]:
        return [each.debt for handler in handlers for each in self._pending[host].get(handler, ())]

    def pending_from(self, host: str, notifications: Collection[Notification]) -> list[Debt]:
        return [
            each.debt
            for waiting in self._pending[host].values()
            for each in waiting
            if each.notification in notifications
        ]

    def written_ahead(self, host: str) -> list[Debt]:
        """The doubts of the step that the host is running."""
        return self._doubts.get(host, [])

    def take_back(self, host: str, notifications: list[Notification]) -> list[Debt]:
        taken = []
        for waiting in self._pending[host].values():
            taken += [each.debt for each in waiting if each.notification in notifications]
            waiting[:] = [each for each in waiting if each.notification not in notifications]
        return self._no_longer_pending(taken)

    def redirected(self, event: events.Redirected) -> None:
        pending = self._pending[event.host]
        pending[event.new] += pending.pop(event.old, [])

    def record(self, host: str, notification: Notification, handlers: Iterable[Handler]) -> None:
        for handler in () if notification.simulated else dict.fromkeys(handlers):
            for terms in self._all_terms(handler, notification.roots):
                # A later item may hand over another payload, so such a doubt stands until the task has ended.
                is_plain = not (notification.step.declared.payload or notification.asked_by)
                doubts = self._doubts.get(host, []) if is_plain else []
                if doubt := next((each for each in doubts if each.terms is terms), None):
                    doubts.remove(doubt)
                evidence = (doubt.evidence if doubt else self._evidence(handler, host)).carrying(notification.payloads)
                if asked_by := tuple(dict.fromkeys(name for root in notification.roots for name in root.asked_by)):
                    evidence = replace(evidence, asked_by=asked_by)
                debt = self._ledger.confirm(doubt) if doubt else self._add(host, handler, terms, evidence)
                if doubt and asked_by:
                    self._ledger.amend(debt, replace(debt.evidence, asked_by=asked_by))
                self._pending[host][handler].append(_Pending(notification, debt))
                self._by_task[host].setdefault(terms.task, {})[debt] = handler

    def step_finished(self, event: events.StepFinished) -> None:
        host, result = event.host, event.result
        names = [*self._items_recorded.pop(host, ()), *(each.name for each in event.fired if not each.simulated)]
        is_cut_off = result.is_cut_off or any(part.is_cut_off for part in event.parts)
        for doubt in self._doubts.pop(host, []):
            if is_cut_off:
                self._lose(doubt)
            elif doubt.terms.unresolved and self._has_misspelt(names):
                self._lose(self._ledger.confirm(doubt), "lost", reason("no_handler_answers"))
            else:
                self._ledger.remove([doubt])
        for name in (
            self._names.play.hosts if result.run_once and result.sets_variables else [host] * result.sets_variables
        ):
            self._setters[name].append(event.step)

    def _lose(self, debt: Debt, transition: Transition = "lost", why: Reason | None = None) -> None:
        self.lost.add(debt)
        self._ledger.give_up(debt, transition, why)

    def _has_misspelt(self, names: list[str]) -> bool:
        """A change whose notify nothing answers is reported by our strategies, and by core's if its loop fails."""
        table = self._tracker.table()
        return self._names.play.outline.missing_handler_is_fatal and any(
            not (table.resolve(name) or table.may_yet_answer(name)) for name in names
        )

    def outcome(self, outcome: events.Outcome) -> list[Debt]:
        """Returns the debts that the outcome is of."""
        host, handler = outcome.host, outcome.handler
        if not outcome.started:
            self._take_fingerprints_again(host)
        waiting = self._pending[host].pop(handler, [])
        # An unsent notification waits under the copy that its name reached, and a later copy answers it too.
        copies = self._pending[host].items() if self._tracker.host(host).pinned else ()
        for others in (each for copy, each in copies if copy.definition == handler.definition):
            waiting += [each for each in others if each.notification in outcome.notifications]
            others[:] = [each for each in others if each not in waiting]
        # What the handler notified itself is for its next run.
        later = [each for each in waiting if outcome.started and each.notification.sequence > outcome.started]
        if outcome.reason == "cancelled":
            later = [each for each in waiting if each.notification not in outcome.notifications]
        if later:
            self._pending[host][handler] = later
        debts = self._no_longer_pending([each.debt for each in waiting if each not in later])
        if outcome.status == "failed":
            self._failed[host].append(handler)
        elif host in self._failed:
            self._failed[host] = [each for each in self._failed[host] if each.definition != handler.definition]
        guard = self.failed_guard(outcome)
        if outcome.status == "held":
            for debt in debts:
                self._ledger.give_up(debt, "held", HELD_AT_A_FLUSH)
        elif outcome.status in ("lost", "failed") or guard:
            self._give_up(outcome, debts, guard)
        else:
            self._ledger.remove(debts)
        return debts

    def _give_up(self, outcome: events.Outcome, debts: list[Debt], guard: Step | None) -> None:
        why = reason_of(outcome)
        if guard and outcome.reason == "condition":
            why = reason("behind_a_failure", other=guard.label)
        is_held = bool(debts) and not outcome.started and self._holds.is_held(outcome.host, outcome.handler)
        for debt in debts:
            self._ledger.note(debt, "held" if is_held else "hold lifted")
            debt.queued_behind = self._names.of(guard).key if guard else ""
            note_ending(self._ledger, debt, outcome)
            self._lose(debt, transition_of(outcome), self._names.masked(why))

    def failed_guard(self, outcome: events.Outcome) -> Step | None:
        if outcome.reason == "handler_failed" and outcome.cause:
            return outcome.cause.step
        failed = self._failed.get(outcome.host, ()) if outcome.reason == "condition" else ()
        table = self._tracker.table()
        return next((h for h in failed if table.latest(outcome.handler) in table.reached_by(h.declared.guards)), None)

    def host_stopped(self, host: str) -> None:
        for doubt in self._doubts.pop(host, []):
            self._lose(doubt)

    def close(self) -> None:
        pending = (
            each.debt for by_handler in self._pending.values() for waiting in by_handler.values() for each in waiting
        )
        for debt in (*pending, *(debt for doubts in self._doubts.values() for debt in doubts)):
            self._ledger.give_up(debt)
