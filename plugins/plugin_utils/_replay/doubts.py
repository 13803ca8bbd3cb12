"""Learns more of a task that was cut off, or whose `notify` named no handler, when that task runs again."""

from dataclasses import replace

from .._ledger.debt import Debt, DebtKey, State
from .._ledger.evidence import Evidence
from .._model import events
from .._model.reasons import reason
from .._model.records import Handler, Step
from .._model.tracker import Tracker
from .candidates import ReplayCandidates
from .context import Context
from .decision import Condition, Keep
from .profiles import profile_of
from .readiness import Turn


class DoubtResolver:
    def __init__(self, run: Context, tracker: Tracker, candidates: ReplayCandidates) -> None:
        self._ledger, self._verdicts, self._tracker, self._candidates = run.ledger, run.verdicts, tracker, candidates
        self._names, self._fingerprinter, self._play = candidates.names, candidates.fingerprinter, candidates.play
        self._turns = candidates.readiness.turns

    def name_handlers(self, host: str, event: events.StepFinished) -> bool:
        """The step's `notify` has now been rendered. True if that has given some debt its handlers."""
        unresolved = (debt for debt in self._ledger.old(host) if debt.terms.unresolved and debt in self._turns[host])
        doubts = [debt for debt in unresolved if self._is_of(debt, event.step)]
        if not doubts:
            return False
        names = [name for name in event.named if self._tracker.notification(event.step, name).timing != "before"]
        table, is_fatal = self._play.table, self._play.outline.missing_handler_is_fatal
        handlers = table.reached_by(names)
        # Core rejects an empty name too, but its author meant no handler.
        unanswered = [name for name in names if is_fatal and name.strip() and not table.resolve(name)]
        # A misspelt name stops only a run that changes something, so its debt outlasts the runs before the fix.
        # A template that names no handler is no sign of that if the run was killed: its task may never change.
        ended = [each for each in doubts if unanswered and not handlers and each.state is not State.PENDING]
        shown = list(map(self._names.mask, unanswered))
        misspelt = [each for each in doubts if each in ended or each.terms.handler.name in shown]
        self._verdicts.kept |= dict.fromkeys(misspelt, Keep(Condition.NONE, reason("no_handler_answers")))
        doubts = [each for each in doubts if each not in misspelt]
        if not doubts or not self._ledger.claim(doubts):
            return False
        for doubt in doubts:
            self.resolve(doubt, handlers)
        return True

    def _is_of(self, debt: Debt, step: Step) -> bool:
        """Whether it is of this step's `notify` with the same variables, since a looped include repeats the step."""
        key, entry = debt.terms.handler.key, self._names.notify_entry(debt, step)
        is_its_task = key.startswith(debt.terms.task.key) and self._turns[debt.host][debt].task is step
        if not (entry is not None if step.in_handlers else is_its_task):
            return False
        now = self._fingerprinter.like(debt).of_notify(step, entry or debt.terms.handler.name, debt.host)
        return not self._candidates.same_act.differences(debt.evidence.fingerprint, now)

    def resolve(self, doubt: Debt, handlers: list[Handler]) -> None:
        """Put a debt of each of these handlers in the place of one that only had their name."""

        def terms_and_evidence(handler: Handler) -> tuple[DebtKey, Evidence]:
            identity = self._names.of(handler, doubt.is_legacy)
            lost = doubt.evidence.candidates.get(identity.key)
            if not (lost or doubt.is_legacy):
                lost = self._fingerprinter.like(doubt).unrecorded(handler, doubt.evidence.fingerprint)
            profile = doubt.evidence.profile and profile_of(handler, doubt.host, self._fingerprinter)
            evidence = replace(doubt.evidence, fingerprint=lost, candidates={}, profile=profile)
            return replace(doubt.terms, handler=identity, unresolved=False), evidence

        turns = self._turns[doubt.host]
        turns |= dict.fromkeys(self._ledger.resolve(doubt, map(terms_and_evidence, handlers)), turns.get(doubt, Turn()))

    def narrow_payloads(self, host: str, event: events.StepFinished) -> None:
        """With the same variables as before, the task's items show which payloads it can have had."""
        step, table = event.step, self._play.table
        own = [debt for debt in self._ledger.old(host) if self._turns[host].get(debt, Turn()).task is step]
        items = [(each, each.payload) for each in event.parts if each.payload]
        for doubt in (debt for debt in own if debt.evidence.gap == "cut_off" and not debt.terms.unresolved):
            now = self._fingerprinter.like(doubt).of_notify(step, step.payload_templates, host)
            if not doubt.evidence.sources or self._candidates.same_act.differences(doubt.evidence.sources, now):
                continue
            certain = (debt for debt in own if debt.act == doubt.act and not debt.in_doubt)
            known = {text for debt in certain for text in debt.evidence.payloads}
            handlers = {*self._candidates.handlers_of(doubt)}
            suspects = [
                payload
                for item, payload in items
                if handlers & {*table.reached_by(item.notify)} and not item.changed and payload.text not in known
            ]
            if not suspects:
                self._ledger.settle(host, [doubt])
            else:
                # With one item there is no question which was in flight, so it is a doubt like any other.
                evidence = replace(doubt.evidence, gap="suspected" if len(items) > 1 else "")
                self._ledger.amend(doubt, evidence.carrying(suspects))
