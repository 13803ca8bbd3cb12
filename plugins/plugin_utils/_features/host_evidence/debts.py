"""The ledger's side of asking the hosts: notes each debt's paths, and acts on what the hosts have said."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._ledger.debt import Debt, State
from ..._ledger.fingerprint import Fingerprint
from ..._model import events
from ..._model.causes import reason_of
from ..._model.nested import written_out
from ..._model.probes import SERVICE_ROLE
from ..._model.reasons import reason
from ..._model.records import Handler, Step
from ..._model.results import Notification, Result, Run
from ..._replay.parts import PlayParts
from ..._replay.relations import CHANGES_NOTHING, kinds_of
from ..._replay.same_act import unprovable
from ..._templates.scanner import reads_in
from .inquiries import DoubtInquiry, scope_of
from .restarts import AskAll, Request
from .verdicts import has_loaded, is_up

Paths = tuple[str, ...]
# A handler that does no more than this only passes its task's change on to the handlers that it notifies.
_PASSES_ON = CHANGES_NOTHING | {"test", "daemon-reload"}
# One that does no more than this changes no file that the next one has to load.
_WRITES_NOTHING = _PASSES_ON | {"restart", "reload", "start"}


def _joined(all_paths: Iterable[Paths]) -> Paths:
    """Empty, which means unknown, if any is."""
    found = list(all_paths)
    return tuple(dict.fromkeys(path for paths in found for path in paths)) if all(found) else ()


class HostDebts:
    """For one batch of a play that has a handler which restarts or reloads a service."""

    def __init__(self, parts: PlayParts, earlier: HostDebts | None) -> None:
        self._parts, self._ledger, self._verdicts = parts, parts.run.ledger, parts.run.verdicts
        self._recorder, self._candidates, self._play = parts.recorder, parts.candidates, parts.candidates.play
        # By host, for the step that it is running: what chooses its path, the old doubts that it may decide,
        # the paths that its handler was notified for, and what it has notified.
        self._sources: dict[str, Fingerprint] = {}
        self._doubts: dict[str, list[Debt]] = {}
        self._carried: dict[str, Paths] = {}
        self._sent: dict[str, list[Notification]] = defaultdict(list)
        # By host, the replayed handlers that may have changed something that a later restart has to load.
        self._writers: dict[str, list[Handler]] = defaultdict(list)
        # By host and the start of a handler's run, the debts that it has paid. They are owed again if its unit dies.
        # A rollout also looks at the hosts of earlier `serial` batches.
        self._paid: dict[tuple[str, int], list[Debt]] = earlier._paid if earlier and self._play.batch > 1 else {}

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.StepStarted):
            self._step_started(event)
        elif isinstance(event, events.ItemChanged) or (isinstance(event, events.Notified) and not event.again):
            self._sent[event.host].append(event.notification)
        elif isinstance(event, events.StepFinished):
            self._step_finished(event)

    def _step_started(self, event: events.StepStarted) -> None:
        host, step = event.host, event.step
        for by_host in (self._sources, self._doubts, self._carried, self._sent):
            by_host.pop(host, None)
        if event.run and step.notify and kinds_of(event.run.handler) <= _PASSES_ON:
            self._carried[host] = self._paths_behind(host, event.run)
        if event.run and not (event.simulated or kinds_of(event.run.handler) <= _WRITES_NOTHING):
            self._forget_paths(host, event.run)
        if not step.path_sources or step.no_log or step.in_handlers or event.simulated:
            return
        self._sources[host] = now = self._candidates.fingerprinter.of_path(step, host)
        if not step.declared.payload:
            for doubt in self._recorder.written_ahead(host):
                self._ledger.amend(doubt, replace(doubt.evidence, sources=now, run_began=self._parts.run.began))
            self._doubts[host] = [debt for debt in self._ledger.old(host) if self._is_doubt_of(debt, step, now)]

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
        doubts = self._doubts.get(host)
        return DoubtInquiry(tuple((each.evidence.run_began, each.recorded) for each in doubts)) if doubts else None

    def _step_finished(self, event: events.StepFinished) -> None:
        host, sources = event.host, self._sources.pop(event.host, None)
        own = [each for each in self._sent.pop(host, ()) if each.step is event.step and each.source == host]
        if debts := own and self._recorder.pending_from(host, own):
            changes = [each for each in event.parts if each.status == "ok" and (each.changed or each.path)]
            paths = self._carried.get(host) or self._paths_of(event, changes, sources)
            for debt in debts:
                self._note_paths(debt, paths)
        if (doubts := self._doubts.pop(host, [])) and event.result.status == "ok" and not event.result.changed:
            for index, doubt in enumerate(doubts):
                found = [
                    each.probes[0].has_changed[index] if each.probes and each.path else None for each in event.parts
                ]
                if (True in found or set(found) == {False}) and self._ledger.claim([doubt]):
                    self._decide(doubt, True in found, event, sources)

    def _decide(self, doubt: Debt, has_changed: bool, event: events.StepFinished, sources: Fingerprint | None) -> None:
        if has_changed:
            self._note_paths(self._ledger.confirm(doubt), self._paths_of(event, event.parts, sources))
        else:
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

    def _paths_of(self, event: events.StepFinished, parts: Iterable[Result], sources: Fingerprint | None) -> Paths:
        if sources is None or event.result.is_cut_off or event.result.run_once:
            return ()
        paths = _joined((each.path,) if each.path else () for each in parts)
        return () if not paths or unprovable(sources) or self._reads_a_vault(event.step, event.host) else paths

    def _reads_a_vault(self, step: Step, host: str) -> bool:
        values: list[object] = [step.path_sources]
        if read := self._candidates.fingerprinter.paths_behind(reads_in(step.path_sources).paths, step, host):
            variables = self._play.variables(step, host)
            if any(path[0] in ("hostvars", "vars") for path in read):
                return True
            values += [variables.get(name) for name in {path[0] for path in read}]
        found: list[object] = []
        written_out(values, found.append)
        return any(self._play.ciphertext_of(each) is not None for each in found)

    def _paths_behind(self, host: str, run: Run) -> Paths:
        """Of every debt that this run of a handler would settle."""
        handlers = [run.handler, *self._play.table.reached_by(run.handler.declared.absorbs)]
        debts = [replay.candidate.debt for replay in self._parts.replays.behind(run.notifications)]
        debts += self._recorder.pending_for(host, handlers)
        debts += (debt for handler in handlers for debt in self._parts.settler.owed_to(host, handler))
        return _joined(debt.evidence.paths for debt in debts)

    def paths_to_check(self, event: events.StepStarted) -> Paths:
        """The files which, once loaded, make this restart needless. Empty if it must run whatever the host says."""
        run, host = event.run, event.host
        if run is None or run.handler is not event.step or run.handler.runs_once or not run.origins:
            return ()
        is_forced = any(each.candidate.is_forced for each in self._parts.replays.behind(run.notifications))
        if is_forced or any(root.result != "replayed" for root in run.origins):
            return ()
        if not all(_are_of_one_service(each, run.handler) for each in self._writers[host]):
            return ()
        return self._paths_behind(host, run)

    def handler_ended(self, outcome: events.Outcome, debts: list[Debt]) -> None:
        """`debts` are those that it was run for or has settled."""
        host, replays = outcome.host, self._parts.replays.behind(outcome.notifications)
        if outcome.status == "died":
            self._owe_again(outcome)
        elif outcome.reason == "already_loaded":
            for debt in (*(each.candidate.debt for each in replays), *debts):
                if debt.process != self._ledger.process:
                    self._verdicts.not_needed[debt] = reason("already_loaded", task=debt.terms.task.name)
        elif outcome.has_run:
            if outcome.probes:
                self._paid[host, outcome.started] = debts
            if replays and not kinds_of(outcome.handler) <= _WRITES_NOTHING:
                self._writers[host].append(outcome.handler)
        if outcome.death:
            # It is the restart that has failed, so a chain that led to it must not count as delivered.
            failed = {each.candidate.debt for each in replays}
            self._verdicts.delivered = [debt for debt in self._verdicts.delivered if debt not in failed]

    def _owe_again(self, died: events.Outcome) -> None:
        # A later run reaches the host as the handler does, and an included step may have gone elsewhere.
        is_direct = all(step is died.handler or not probe.route.delegate_to for step, probe in died.probes)
        is_secret = died.handler.no_log or any(step.no_log for step, _probe in died.probes)
        units = tuple(unit for _step, probe in died.probes for unit in probe.units if is_direct and not is_secret)
        why = self._candidates.names.masked(reason_of(died))
        for debt in {each.terms: each for each in self._paid.get((died.host, died.started), ())}.values():
            # In a rollout it stays half done, so that a rerun does not go on to the other hosts.
            evidence = replace(debt.evidence, failed_at=(), position=None, handler_cut_off=False, units=units)
            if debt.is_on_demand:
                fingerprint = self._candidates.fingerprinter.fingerprint(died.handler, died.host)
                evidence = replace(evidence, fingerprint=fingerprint)
            self._ledger.give_up(self._ledger.add(died.host, debt.terms, evidence, State.DIED), reason=why)

    def died_earlier(self, hosts: Collection[str]) -> dict[Debt, Handler]:
        """The debts that are settled if their units are up again, each with its handler in this play."""
        found: dict[Debt, Handler] = {}
        for debt in (each for host in hosts for each in self._ledger.old(host) if each.state is State.DIED):
            if len({unit.context for unit in debt.evidence.units}) == 1 and not debt.is_in_use:
                handlers = (h for h in self._candidates.handlers_of(debt) if self._parts.settler.is_paid_by(debt, h))
                found |= {debt: handler} if (handler := next(handlers, None)) else {}
        return found

    def settle_recovered(self, ask_all: AskAll) -> None:
        debts = self.died_earlier({*self._play.hosts} - {*self._play.removed})
        groups: dict[tuple[str, Handler], list[Debt]] = defaultdict(list)
        for debt, handler in debts.items():
            groups[debt.host, handler].append(debt)
        requests = [Request(host, handler, None, _arguments(group)) for (host, handler), group in groups.items()]
        for group, reply in zip(groups.values(), ask_all(requests), strict=True):
            for debt in group:
                paths, names = debt.evidence.paths, [unit.name for unit in debt.evidence.units]
                # It was down after the change, so with no path to compare, any start since has loaded it.
                is_well = all(has_loaded(reply.answer, n, paths) if paths else is_up(reply.answer, n) for n in names)
                if is_well and self._ledger.claim([debt]):
                    self._verdicts.not_needed[debt] = reason("up_again")
                    self._parts.settler.settle_without_a_replay(debt.host, [debt])


def _arguments(debts: list[Debt]) -> dict[str, object]:
    units = [unit for debt in debts for unit in debt.evidence.units]
    paths = sorted({path for debt in debts for path in debt.evidence.paths})
    return {"units": sorted({unit.name for unit in units}), "scope": scope_of(units), "paths": paths}


def _are_of_one_service(one: Handler, other: Handler) -> bool:
    """The role's opaque steps are a config test, a drain and an undrain. One of any other sequence may be a build."""
    is_together = one.declared.rollout and one.declared.rollout == other.declared.rollout
    return bool(is_together) and all(each.role and each.role.fqcn == SERVICE_ROLE for each in (one, other))
