"""Writes this run's own debts ahead as one batch of a play goes, and removes them as their handlers succeed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from .._features.hold.in_force import Holds
from .._ledger.cache import LedgerCache
from .._ledger.debt import HELD_BACK, Debt, DebtKey, Evidence, State
from .._ledger.fingerprint import Fingerprint
from .._model import events, explanations
from .._model.inputs import reads_in_expression
from .._model.records import Handler, Notify, Step
from .._model.resolver import Match
from .._model.results import Notification
from .._model.tracker import Tracker
from .._steps.modules import gives_facts
from .decision import never_replayed
from .fingerprinter import Fingerprinter
from .matching import Names
from .relations import relations_in
from .transitions import happening_of, has_rebooted

_MOST_CANDIDATES = 40


class _Pending(NamedTuple):
    notification: Notification
    debt: Debt


def with_failure(evidence: Evidence, step: Step, names: Names) -> Evidence:
    failure = (names.mask(step.source_name or step.action), step.action)
    return evidence if failure in evidence.failed_at else replace(evidence, failed_at=(*evidence.failed_at, failure))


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
        # For a host that is at such a task as `_enter_gate` tells of, its debts' evidence from before.
        self._at_gate: dict[str, dict[Debt, Evidence]] = {}
        self._terms: dict[tuple[object, ...], DebtKey] = {}
        self._shared: dict[Handler, Evidence] = {}
        # Why a later run will only report a loss of this one.
        self.unreplayable: dict[Debt, str] = {}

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
            self._terms[key] = replace(terms, handler=handler, task=task_known, unresolved=unresolved)
        return self._terms[key]

    def _evidence(self, handler: Handler, host: str) -> Evidence:
        fingerprint, last = self._fingerprinter.fingerprint(handler, host), self._shared.get(handler)
        if last is None or last.fingerprint != fingerprint:
            last = self._shared[handler] = Evidence(fingerprint)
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
        if event.step.gates and not event.run:
            self._enter_gate(event.host, event.step)
        if event.step.notify and not event.simulated and not event.step.effects.never_changes:
            self._doubts[event.host] = [each for entry in event.step.notify for each in self._write_ahead(event, entry)]
        self._ledger.commit()

    def _enter_gate(self, host: str, step: Step) -> None:
        """Until it reports, a task that runs only after a notifier's change counts as failed: a rerun would skip it."""
        pending = [each for waiting in self._pending[host].values() for each in waiting]
        results = {name for each in pending for root in each.notification.roots for name in root.step.registers}
        if results and results & reads_in_expression(list(step.gates)).names:
            self._at_gate[host] = {each.debt: each.debt.evidence for each in pending}
            self._note_failure(host, step)

    def _note_failure(self, host: str, step: Step) -> None:
        for debt in (each.debt for waiting in self._pending[host].values() for each in waiting):
            self._ledger.amend(debt, with_failure(debt.evidence, step, self._names))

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
        if not known and not (run and step.effects.nature == "reads"):
            stakes = [((step, entry.text), self._evidence_of_notify(step, entry, host))]
        if step.declared.payload:
            sources = self._fingerprinter.of_notify(step, step.payload_templates, host)
            stakes = [(owed, replace(each, gap="cut_off", sources=sources)) for owed, each in stakes]
        reason = self._names.mask(f'in doubt: "{step.title}" started and never reported') if run else ""
        return [
            self._add(host, owed, terms, evidence, in_doubt=True, reason=reason)
            for owed, evidence in stakes
            for terms in (
                self._all_terms(owed, run.origins) if run else [self._terms_for(owed, step, entry.text, None)]
            )
        ]

    def _evidence_of_notify(self, step: Step, entry: Notify, host: str) -> Evidence:
        table = self._tracker.table()
        if entry.literal:
            likely = table.reached_by(get_close_matches(entry.text, {*(h.name for h in table.handlers)}, 5, 0.5))
        else:
            likely = relations_in(table).may_answer(entry.text)
        candidates: dict[str, Fingerprint] = {
            self._names.of(handler).key: self._fingerprinter.fingerprint(handler, host)
            for handler in (likely if len(likely) <= _MOST_CANDIDATES else table.reached_by(entry.guess))
        }
        return Evidence(self._fingerprinter.of_notify(step, entry.text, host), candidates)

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
        self._ledger.commit()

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
        # A task's own notifications go in one commit with the end of its doubt.
        if event.again or notification.result == "predicted":
            self._ledger.commit()

    def _move(self, host: str, notification: Notification, handlers: list[Handler]) -> None:
        """An include has taken the name over. The failures since the change still stand between it and a replay."""
        pending = (each.notification for waiting in self._pending[host].values() for each in waiting)
        stale = [each for each in pending if (each.step, each.name) == (notification.step, notification.name)]
        old = self.take_back(host, stale)
        self._ledger.remove(old)
        self.record(host, notification, handlers)
        if failed_at := tuple(dict.fromkeys(each for debt in old for each in debt.evidence.failed_at)):
            for debt in (e.debt for h in handlers for e in self._pending[host][h] if e.notification is notification):
                self._ledger.amend(debt, replace(debt.evidence, failed_at=failed_at))

    def pending_for(self, host: str, handlers: Iterable[Handler]) -> list[Debt]:
        return [each.debt for handler in handlers for each in self._pending[host].get(handler, ())]

    def take_back(self, host: str, notifications: list[Notification]) -> list[Debt]:
        taken = []
        for waiting in self._pending[host].values():
            taken += [each.debt for each in waiting if each.notification in notifications]
            waiting[:] = [each for each in waiting if each.notification not in notifications]
        return taken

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

    def step_finished(self, event: events.StepFinished, has_connected: bool) -> None:
        host, result = event.host, event.result
        doubts = self._doubts.pop(host, [])
        names = [*self._items_recorded.pop(host, ()), *(each.name for each in event.fired if not each.simulated)]
        dropped = result.status == "unreachable" and has_connected
        staying = [debt for debt in doubts if dropped or (debt.terms.unresolved and self._has_misspelt(names))]
        self._ledger.remove(debt for debt in doubts if debt not in staying)
        for debt in staying:
            self._ledger.give_up(debt)
        for name in (
            self._names.play.hosts if result.run_once and result.sets_variables else [host] * result.sets_variables
        ):
            self._setters[name].append(event.step)
        # A playbook that registers a failure which it ignores may stop on it later.
        has_failed = result.status in ("failed", "unreachable") and (not result.ignored or event.step.registers)
        for debt, before in self._at_gate.pop(host, {}).items():
            self._ledger.amend(debt, before)
        if has_failed and not event.step.in_handlers:
            self._note_failure(host, event.step)
        self._ledger.commit()

    def _has_misspelt(self, names: list[str]) -> bool:
        """A change whose notify nothing answers is reported by our strategies, and by core's if its loop fails."""
        table = self._tracker.table()
        return self._names.play.outline.missing_handler_is_fatal and any(
            not (table.resolve(name) or table.may_yet_answer(name)) for name in names
        )

    def outcome(self, outcome: events.Outcome) -> None:
        host, handler = outcome.host, outcome.handler
        if not outcome.started:
            self._take_fingerprints_again(host)
        waiting = self._pending[host].pop(handler, [])
        # A stranded change waits under the copy that its name reached, and a later copy answers it too.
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
        debts = [each.debt for each in waiting if each not in later]
        if outcome.status == "failed":
            self._failed[host].append(handler)
        elif host in self._failed:
            self._failed[host] = [each for each in self._failed[host] if each.definition != handler.definition]
        guard = self.failed_guard(outcome)
        if outcome.status == "held":
            for debt in debts:
                self._ledger.give_up(debt, "held", HELD_BACK)
        elif (outcome.status in ("lost", "failed") or guard) and not has_rebooted(outcome):
            self._give_up(outcome, debts, guard)
        else:
            self._ledger.remove(debts)

    def _give_up(self, outcome: events.Outcome, debts: list[Debt], guard: Step | None) -> None:
        blocked = f"held back by {explanations.located(guard)}, which failed" if guard else ""
        reason, cause = self._names.mask(blocked or explanations.why(outcome)), outcome.cause
        is_held = bool(debts) and not outcome.started and self._holds.is_held(outcome.host, outcome.handler)
        for debt in debts:
            self._ledger.note(debt, "held" if is_held else "hold lifted")
            if cause and cause.kind == "play_aborted" and cause.step and not cause.step.in_handlers:
                self._ledger.amend(debt, with_failure(debt.evidence, cause.step, self._names))
            self._ledger.give_up(debt, happening_of(outcome), reason, self._names.of(guard).key if guard else "")
        if why := never_replayed(outcome.handler, relations_in(self._tracker.table())):
            self.unreplayable |= dict.fromkeys(debts, f"it will only be reported, because {why}")

    def failed_guard(self, outcome: events.Outcome) -> Step | None:
        if outcome.reason == "handler_failed" and outcome.cause:
            return outcome.cause.step
        failed = self._failed.get(outcome.host, ()) if outcome.reason == "condition" else ()
        table = self._tracker.table()
        return next((h for h in failed if table.latest(outcome.handler) in table.reached_by(h.declared.guards)), None)

    def close(self) -> None:
        pending = (
            each.debt for by_handler in self._pending.values() for waiting in by_handler.values() for each in waiting
        )
        for debt in (*pending, *(debt for doubts in self._doubts.values() for debt in doubts)):
            self._ledger.give_up(debt)
