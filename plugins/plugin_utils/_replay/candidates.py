"""Follows one batch of a play for the hosts that are owed something, and puts each debt's case together."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from .._ledger.debt import Debt, DebtKey, Evidence
from .._model import events
from .._model.errors import BelfryError, required
from .._model.payloads import reads_payloads
from .._model.records import Handler, Step
from .context import Context
from .decision import Candidate, objection_of_options
from .fingerprinter import Fingerprinter
from .matching import Matcher, Names
from .relations import relations_in
from .same_act import SameAct
from .stops import unpassed_gate


@dataclass
class _Progress:
    """Of one host."""

    statuses: dict[Step, str] = field(default_factory=dict)
    # The task that last registered each variable.
    registrars: dict[str, Step] = field(default_factory=dict)
    # The debts whose turn has come, each with its task and that task's `notify` as rendered.
    ready: dict[Debt, tuple[Step | None, tuple[str, ...]]] = field(default_factory=dict)


class ReplayCandidates:
    def __init__(self, run: Context, names: Names, fingerprinter: Fingerprinter, pretends: bool) -> None:
        self._ledger, self._names, self._fingerprinter, self._options = run.ledger, names, fingerprinter, run.options
        self.play, self._plays, self._delivery, self._pretends = names.play, run.plays, run.delivery, pretends
        by_name = run.options.replay == "all" or run.delivery is not None
        self._matcher = Matcher(names, fingerprinter, run.plays, run.ledger.scope.is_named, by_name)
        self._progress: dict[str, _Progress] = defaultdict(_Progress)
        self.same_act = SameAct(fingerprinter, self._matcher, run.plays)

    def has_ready(self, host: str) -> bool:
        return host in self._progress and any(debt in self._progress[host].ready for debt in self._ledger.old(host))

    def play_begins(self, host: str, first_batch: bool) -> None:
        """The tasks that --start-at-task has passed count as come round. So does all, under `all`, with no tasks."""
        tasks = self.play.outline.tasks
        passed = [step for step in tasks if first_batch and step.unreached == "start_at" and step.notify]
        nothing_to_wait_for = self._options.replay == "all" and not any(s.runs and not s.meta for s in tasks)
        for debt in self._ledger.old(host):
            step = next((step for step in passed if self._matcher.belongs_to(debt, step)), None)
            if step or nothing_to_wait_for:
                self._progress[host].ready[debt] = (step, ())

    def step_finished(self, host: str, event: events.StepFinished) -> None:
        step, status, progress = event.step, event.result.status, self._progress[host]
        if step.in_handlers:
            return
        progress.statuses[step] = status
        progress.registrars |= dict.fromkeys(step.registers, step)
        for debt in self._ledger.old(host):
            if debt.evidence.asked_by:
                continue
            if status == "ok" and step.notify and self._matcher.belongs_to(debt, step, event.named):
                progress.ready[debt] = (step, event.named)
            elif self._options.replay == "all" and status in ("ok", "skipped") and self._has_waited(debt, step):
                progress.ready.setdefault(debt, (None, ()))

    def step_dropped(self, host: str, step: Step | None) -> None:
        """In a delivery a task comes round without running. A debt with no task left waits for a section's end."""
        progress = self._progress[host]
        if step:
            progress.registrars |= dict.fromkeys(step.registers, step)
        for debt in (each for each in self._ledger.old(host) if not each.evidence.asked_by):
            if step and step.notify and self._matcher.belongs_to(debt, step):
                progress.ready[debt] = (step, ())
            elif step is None and not self._matcher.has_its_task_ahead(debt):
                progress.ready.setdefault(debt, (self._task_of(debt), ()))

    def _has_waited(self, debt: Debt, step: Step) -> bool:
        """Under `replay = all`, a handler still waits for the tasks of the play that notify it."""
        table, handlers = self.play.table, {*self._matcher.handlers_of(debt)}
        tasks = [task for task in self.play.outline.tasks if task.runs and not task.meta]
        if not handlers or (step.section == "pre_tasks" and any(task.section != "pre_tasks" for task in tasks)):
            return False
        passed = {each.place for each in self._progress[debt.host].statuses}
        later = tasks[next((i for i, task in enumerate(tasks) if task.place == step.place), len(tasks)) :]
        ahead = (t for t in later if t.notify and t.place not in passed and t.unreached in (None, "when"))
        return not any(handlers.intersection(table.with_chains(table.notified_by(task))) for task in ahead)

    def doubts_named_by(self, host: str, step: Step, now: float) -> list[Debt]:
        """The unresolved doubts that this step's `notify` settles, now that it has been rendered."""
        ready = self._progress[host].ready

        def is_asked_here(debt: Debt) -> bool:
            if step.in_handlers:
                return self._names.notify_entry(debt, step) is not None
            is_a_tasks = debt.terms.handler.key.startswith(debt.terms.task.key)
            return is_a_tasks and ready[debt][0] is step

        def is_the_same_pass(debt: Debt) -> bool:
            lost = debt.evidence.fingerprint
            asked = self._fingerprinter.of_notify(
                step, self._names.notify_entry(debt, step) or debt.terms.handler.name, host
            )
            return not self.same_act.differences(lost, asked)

        doubts = (debt for debt in self._ledger.old(host) if debt.terms.unresolved and debt in ready)
        allowed = (debt for debt in doubts if not objection_of_options(debt, self._options, now))
        return [debt for debt in allowed if is_asked_here(debt) and is_the_same_pass(debt)]

    def resolve(self, doubt: Debt, handlers: list[Handler]) -> None:
        def terms_and_evidence(handler: Handler) -> tuple[DebtKey, Evidence]:
            identity = self._names.of(handler, doubt.is_legacy)
            lost = (
                None
                if doubt.is_legacy
                else doubt.evidence.candidates.get(identity.key)
                or self._fingerprinter.unrecorded(handler, doubt.evidence.fingerprint)
            )
            evidence = replace(doubt.evidence, fingerprint=lost, candidates={}, failed_at=())
            return replace(doubt.terms, handler=identity, unresolved=False), evidence

        ready = self._progress[doubt.host].ready
        turn = ready.get(doubt, (None, ()))
        ready |= dict.fromkeys(self._ledger.resolve(doubt, map(terms_and_evidence, handlers)), turn)

    def section_ended(self, host: str) -> None:
        """The task of a debt that another host has asked for never comes round here."""
        asked = (debt for debt in self._ledger.old(host) if debt.evidence.asked_by and self.handlers_of(debt))
        self._progress[host].ready |= dict.fromkeys(asked, (None, ()))

    def narrow_doubts(self, host: str, event: events.StepFinished) -> None:
        """A task that was cut off has come round with the same variables, and shows which payloads it can have had."""
        step, ready = event.step, self._progress[host].ready
        own = [debt for debt in self._ledger.old(host) if ready.get(debt, (None,))[0] is step]
        items = [each for each in event.parts if each.payload]
        now = self._fingerprinter.of_notify(step, step.payload_templates, host)
        for doubt in (debt for debt in own if debt.evidence.gap == "cut_off" and not debt.terms.unresolved):
            lost = doubt.evidence.sources
            if self._pretends or not lost or self.same_act.differences(lost, now):
                continue
            known = {
                text for debt in own if debt.id == doubt.id and not debt.in_doubt for text in debt.evidence.payloads
            }
            reaching = (
                each for each in items if {*self.handlers_of(doubt)} & {*self.play.table.reached_by(each.notify)}
            )
            suspects = [
                each.payload
                for each in reaching
                if each.payload and not each.changed and each.payload.text not in known
            ]
            if not suspects:
                self._ledger.settle(host, [doubt])
            else:
                # With one item there is no question which was in flight, so it is a doubt like any other.
                evidence = replace(doubt.evidence, gap="suspected" if len(items) > 1 else "")
                self._ledger.amend(doubt, evidence.carrying(suspects))

    def notified_name(self, debt: Debt) -> str:
        return self._names.notified_name(debt)

    def key_of(self, handler: Handler) -> str:
        return self._names.of(handler).key

    def handlers_of(self, debt: Debt) -> list[Handler]:
        return self._matcher.handlers_of(debt)

    def cases(self, host: str) -> list[Candidate]:
        debts = [debt for debt in self._ledger.old(host) if self.handlers_of(debt)]
        tasks = {debt: self._task_of(debt) for debt in debts}
        cases = [self._case(debt, tasks) for debt in debts]
        for case in cases if self._delivery else ():
            if self._pretends:
                # Check mode skips most probes, so their results are judged only in the real delivery.
                probed = {
                    name for task in self.play.outline.tasks if task.errand and task.errand.needed for name in task.sets
                }
                case.differences = [each for each in case.differences if each.variable not in probed]
            plan, debt = required(self._delivery), case.debt
            case.is_ready &= plan.is_chosen(debt)
            case.is_forced, case.is_asked_for = plan.is_forced(debt), plan.is_asked_for(debt)
            why = plan.objection(debt, case.handler, case.task, case.differences, self.play, self._fingerprinter)
            case.caution = why and why.text
        return cases

    def _task_of(self, debt: Debt) -> Step | None:
        task = self._progress[debt.host].ready.get(debt, (None,))[0]
        notifiers = (each for each in self.play.outline.tasks if each.notify)
        return task or next((each for each in notifiers if self._matcher.belongs_to(debt, each)), None)

    def _case(self, debt: Debt, tasks: dict[Debt, Step | None]) -> Candidate:
        progress, relations = self._progress[debt.host], relations_in(self.play.table)
        # The changes of all the tasks that this act is owed for were real.
        notifiers = [task for each, task in tasks.items() if each.id == debt.id and each in progress.ready]
        changed = frozenset(name for name, task in progress.registrars.items() if task in notifiers)
        compared = [(each, self.same_act.compare(debt, each, changed)) for each in self.handlers_of(debt)]
        handler, found = min(compared, key=lambda each: len(each[1]))
        names = progress.ready.get(debt, (None, ()))[1] or (self._names.notified_name(debt),)
        siblings = relations.notified_with(tasks[debt], names)
        if tasks[debt] is None:
            together = (relations.notified_with(task, ()) for task in self.play.outline.tasks if task.notify)
            siblings = [
                *dict.fromkeys([*siblings, *(each for group in together if handler in group for each in group)])
            ]
        about = (siblings, found, changed, self._replay_word(handler, debt.host), self._gate(debt, tasks))
        reads = self.hands_payloads_to(debt, handler)
        ran_with = [each for each in relations.sequence_of(handler) if self.key_of(each) in debt.evidence.ran_with]
        ready = debt in progress.ready
        return Candidate(debt, handler, ready, tasks[debt], *about, reads_payloads=reads, ran_with=ran_with)

    def hands_payloads_to(self, debt: Debt, handler: Handler) -> bool:
        return bool(debt.evidence.payloads or debt.evidence.gap) and reads_payloads(handler, self.play, debt.host)

    def _replay_word(self, handler: Handler, host: str) -> str | None:
        own = handler.declared.replay
        with suppress(BelfryError):
            seen = self.play.variables(handler, host).get("belfry_replay")
            word = None if seen is None else str(self._fingerprinter.plain(seen)).strip().lower()
            if word and word != own and not (own and "{" in word):
                return "never" if word == "never" else "unclear"
        return own

    def _gate(self, debt: Debt, tasks: dict[Debt, Step | None]) -> str | None:
        if not debt.evidence.failed_at:
            return None
        results = {
            name for each, task in tasks.items() if task and each.process == debt.process for name in task.registers
        }
        behind = partial(self._fingerprinter.names_behind, host=debt.host)
        statuses = self._progress[debt.host].statuses
        return unpassed_gate(debt.evidence.failed_at, results, self.play.outline.tasks, statuses, behind)
