"""The ledger's side of asking the hosts: notes each debt's paths, and acts on what the hosts have said."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..._ledger.debt import Debt
from ..._ledger.fingerprint import Fingerprint
from ..._model import events
from ..._model.probes import SERVICE_ROLE
from ..._model.reasons import reason
from ..._model.records import Handler, Step
from ..._model.results import Notification, Result, Run
from ..._replay.parts import PlayParts
from ..._replay.relations import CHANGES_NOTHING, kinds_of
from .deaths import Deaths
from .inquiries import DoubtInquiry
from .secret_paths import may_store_paths

Paths = tuple[str, ...]
# A handler that does no more than this only passes its task's change on to the handlers that it notifies.
_PASSES_ON = CHANGES_NOTHING | {"test", "daemon-reload"}
# One that does no more than this changes no file that the next one has to load.
_WRITES_NOTHING = _PASSES_ON | {"restart", "reload", "start"}


def _joined(all_paths: Iterable[Paths]) -> Paths:
    """Empty, which means unknown, if any is."""
    found = list(all_paths)
    return tuple(dict.fromkeys(path for paths in found for path in paths)) if all(found) else ()


@dataclass
class _RunningStep:
    # The old doubts that it may decide.
    doubts: list[Debt] = field(default_factory=list)
    # For a handler that only notifies others: the paths that it was notified for.
    passes_on: Paths = ()
    sent: list[Notification] = field(default_factory=list)


class HostDebts:
    """For one batch of a play that has a handler which restarts or reloads a service."""

    def __init__(self, parts: PlayParts, earlier: HostDebts | None) -> None:
        self._parts, self._ledger, self._verdicts = parts, parts.run.ledger, parts.run.verdicts
        self._recorder, self._candidates, self._play = parts.recorder, parts.candidates, parts.candidates.play
        self.deaths: Deaths = Deaths(parts, earlier.deaths if earlier and self._play.batch > 1 else None)
        self._running: dict[str, _RunningStep] = defaultdict(_RunningStep)
        # By host, the replayed handlers that may have changed something that a later restart has to load.
        self._writers: dict[str, list[Handler]] = defaultdict(list)

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.StepStarted):
            self._step_started(event)
        elif isinstance(event, events.ItemChanged) or (isinstance(event, events.Notified) and not event.again):
            self._running[event.host].sent.append(event.notification)
        elif isinstance(event, events.StepFinished):
            self._step_finished(event)

    def _step_started(self, event: events.StepStarted) -> None:
        host, step, run = event.host, event.step, event.run
        running = self._running[host] = _RunningStep()
        if run and step.notify and kinds_of(run.handler) <= _PASSES_ON:
            running.passes_on = _joined(debt.evidence.paths for debt in self._debts_behind(host, run))
        if run and not (event.simulated or kinds_of(run.handler) <= _WRITES_NOTHING):
            self._forget_paths(host, run)
        if step.path_sources and not (step.no_log or step.in_handlers or step.declared.payload or event.simulated):
            now = self._candidates.fingerprinter.of_path(step, host)
            for doubt in self._recorder.written_ahead(host):
                self._ledger.amend(doubt, replace(doubt.evidence, sources=now, run_began=self._parts.run.began))
            running.doubts = [debt for debt in self._ledger.old(host) if self._is_doubt_of(debt, step, now)]

    def _forget_paths(self, host: str, run: Run) -> None:
        """This handler may write anything, so the task's files no longer tell all that its other handlers must load."""
        causes = [replay.candidate.debt for replay in self._parts.replays.behind(run.notifications)]
        tasks = {debt.terms.task for debt in (*causes, *self._recorder.pending_for(host, [run.handler]))}
        keys = {task.key for task in tasks}
        owed = [each for task in tasks for each in self._recorder.pending_of_task(host, task)]
        for debt in (each for each in self._ledger.standing.get(host, ()) if each.terms.task.key in keys):
            owed += ((debt, handler) for handler in self._candidates.handlers_of(debt))
        for debt, handler in owed:
            if debt.evidence.paths and not _are_of_one_service(run.handler, handler):
                self._ledger.amend(debt, replace(debt.evidence, paths=()))

    def _is_doubt_of(self, debt: Debt, step: Step, now: Fingerprint) -> bool:
        """Whether this task was cut off, and would then have written the same files as now."""
        then = debt.evidence.sources
        if debt.evidence.salt:
            now = self._candidates.fingerprinter.like(debt).of_path(step, debt.host)
        if not (debt.in_doubt and debt.evidence.run_began and then) or debt.is_in_use or then.code != now.code:
            return False
        return self._candidates.is_task_of(debt, step) and not self._candidates.same_act.differences(then, now)

    def doubt_inquiry(self, host: str) -> DoubtInquiry | None:
        doubts = self._running[host].doubts
        return DoubtInquiry(tuple((each.evidence.run_began, each.recorded) for each in doubts)) if doubts else None

    def _step_finished(self, event: events.StepFinished) -> None:
        host, running = event.host, self._running.pop(event.host, _RunningStep())
        own = [each for each in running.sent if each.step is event.step and each.source == host]
        if debts := own and self._recorder.pending_from(host, own):
            changes = [each for each in event.parts if each.status == "ok" and (each.changed or each.path)]
            paths = running.passes_on or self._paths_of(event, changes)
            for debt in debts:
                self._note_paths(debt, paths)
        if event.result.status == "ok" and not event.result.changed:
            for index, doubt in enumerate(running.doubts):
                answers = {
                    each.probes[0].has_changed[index] if each.probes and each.path else None for each in event.parts
                }
                self._decide(doubt, answers, event)

    def _decide(self, doubt: Debt, has_changed: set[bool | None], event: events.StepFinished) -> None:
        """`has_changed` has the answers for all of the task's files. One yes is enough, but a no takes them all."""
        if True in has_changed and self._ledger.claim([doubt]):
            self._note_paths(self._ledger.confirm(doubt), self._paths_of(event, event.parts))
        elif has_changed == {False} and self._ledger.claim([doubt]):
            self._verdicts.not_needed[doubt] = reason("nothing_had_changed", task=doubt.terms.task.name)
            self._parts.settler.settle_without_a_replay(doubt.host, [doubt])

    def _note_paths(self, debt: Debt, paths: Paths) -> None:
        evidence = debt.evidence
        if evidence.run_began:
            evidence = replace(evidence, sources=None, run_began=0)
        if paths and not evidence.asked_by:
            evidence = replace(evidence, paths=paths)
        if evidence is not debt.evidence:
            self._ledger.amend(debt, evidence)

    def _paths_of(self, event: events.StepFinished, parts: Iterable[Result]) -> Paths:
        if event.step.in_handlers or event.result.is_cut_off or event.result.run_once:
            return ()
        paths = _joined((each.path,) if each.path else () for each in parts)
        return paths if paths and may_store_paths(event.step, event.host, self._candidates.fingerprinter) else ()

    def _debts_behind(self, host: str, run: Run) -> list[Debt]:
        """Every debt that this run of a handler would settle."""
        handlers = [run.handler, *self._play.table.reached_by(run.handler.declared.absorbs)]
        debts = [replay.candidate.debt for replay in self._parts.replays.behind(run.notifications)]
        debts += self._recorder.pending_for(host, handlers)
        return [*debts, *(debt for handler in handlers for debt in self._parts.settler.owed_to(host, handler))]

    def paths_to_check(self, event: events.StepStarted) -> Paths | None:
        """The files which, once loaded, make this restart needless. None if it must run whatever the host says."""
        run, host = event.run, event.host
        if run is None or run.handler is not event.step or run.handler.runs_once or not run.origins:
            return None
        is_forced = any(each.candidate.is_forced for each in self._parts.replays.behind(run.notifications))
        if is_forced or any(root.result != "replayed" for root in run.origins):
            return None
        if not all(_are_of_one_service(each, run.handler) for each in self._writers[host]):
            return None
        debts = self._debts_behind(host, run)
        if debts and self.deaths.recovered.issuperset(debts):
            return ()
        return _joined(debt.evidence.paths for debt in debts) or None

    def handler_ended(self, outcome: events.Outcome, debts: list[Debt]) -> None:
        """`debts` are those that it was run for or has settled."""
        self.deaths.handler_ended(outcome, debts)
        replayed = [each.candidate.debt for each in self._parts.replays.behind(outcome.notifications)]
        if outcome.death:
            # It is the restart that has failed, so a chain that led to it must not count as delivered.
            self._verdicts.delivered = [debt for debt in self._verdicts.delivered if debt not in replayed]
        elif outcome.reason == "already_loaded":
            for debt in (each for each in (*replayed, *debts) if each.process != self._ledger.process):
                self._verdicts.not_needed[debt] = reason("already_loaded", task=debt.terms.task.name)
        elif outcome.has_run and replayed and not kinds_of(outcome.handler) <= _WRITES_NOTHING:
            self._writers[outcome.host].append(outcome.handler)


def _are_of_one_service(one: Handler, other: Handler) -> bool:
    """The role's opaque steps are a config test, a drain and an undrain. One of any other sequence may be a build."""
    is_together = one.declared.rollout and one.declared.rollout == other.declared.rollout
    return bool(is_together) and all(each.role and each.role.fqcn == SERVICE_ROLE for each in (one, other))
