"""Keeps a host's replays in step with the decision, from a debt's task coming round until its handler starts."""

import time
from collections import defaultdict

from .._features.hold.in_force import Holds
from .._ledger.debt import HELD_BACK, Debt, State
from .._model import events
from .._model.orders import Adjust
from .._model.records import Handler, Step
from .._model.results import Run
from .._model.tracker import Tracker
from .candidates import ReplayCandidates
from .context import Context
from .decision import Candidate, Deliver, Keep, Situation, decide
from .relations import relations_in
from .replays import Replay, Replays

_TAKEN = "another run is at work on it, or has just settled it"
_MISSPELT = "no handler answers its `notify`; correct the name and run again, or forget it"
_NOT_UNDERSTOOD = (
    "a `belfry_replay` on or around `{}` ({}) is not understood, so its debt is kept."
    " Write `never` or `always` in the handler's own `vars`."
)


class ReplayScheduler:
    """With `pretends`, it only notes what it would deliver."""

    def __init__(
        self,
        run: Context,
        tracker: Tracker,
        candidates: ReplayCandidates,
        replays: Replays,
        holds: Holds,
        pretends: bool,
    ) -> None:
        self._ledger, self._verdicts, self._options, self._run = run.ledger, run.verdicts, run.options, run
        self._play, self._tracker, self._candidates = candidates.play, tracker, candidates
        self._replays, self._holds, self._pretends = replays, holds, pretends
        self._ran: dict[str, list[Handler]] = defaultdict(list)
        # The hosts that are running handlers. What is under way there stands, but for failures.
        self._flushing: set[str] = set()
        # The runs of included steps in which one has failed without failing the host.
        self._broken: set[Run] = set()

    def _indebted(self) -> list[str]:
        present = {*self._play.hosts} - {*self._play.removed}
        return [host for host, debts in self._ledger.standing.items() if debts and host in present]

    def play_begins(self, first_batch: bool) -> None:
        for host in self._indebted():
            self._candidates.play_begins(host, first_batch)
            self._review(host)

    def flush_near(self) -> None:
        """Only now do the variables have the values that the handlers will see."""
        for host in self._indebted():
            if host not in self._flushing:
                self._review(host)

    def step_dropped(self, step: Step | None) -> None:
        for host in self._indebted():
            self._candidates.step_dropped(host, step)
            self._review(host)

    def section_ended(self, host: str, asks: list[Debt]) -> None:
        """`asks` are the debts of `belfry_notify` that this play has handlers for."""
        if self._pretends:
            self._verdicts.would_deliver |= dict.fromkeys(asks)
        elif asks and self._ledger.claim(asks):
            for debt in asks:
                self._candidates.resolve(debt, self._play.table.reached_by([self._candidates.notified_name(debt)]))
        self._candidates.section_ended(host)
        self._review(host)

    def step_finished(self, event: events.StepFinished) -> None:
        step, result = event.step, event.result
        run = self._tracker.host(event.host).run
        if run and result.spared:
            self._broken.add(run)
        for_all = result.run_once and self._play.lockstep and not step.in_handlers
        for host in self._indebted() if for_all else [event.host] * bool(self._ledger.standing.get(event.host)):
            self._candidates.step_finished(host, event)
            resolved = result.status == "ok" and step.notify and self._resolve_doubts(host, event)
            if step.declared.payload and result.status == "ok" and not step.in_handlers:
                self._candidates.narrow_doubts(host, event)
            if step.in_handlers and resolved:
                self._review(host, only_adds=True)
            elif not step.in_handlers and result.status in ("ok", "skipped", "failed"):
                self._review(host, unseen=step.registers)

    def _resolve_doubts(self, host: str, event: events.StepFinished) -> bool:
        doubts = [] if self._pretends else self._candidates.doubts_named_by(host, event.step, time.time())
        if not doubts:
            return False
        names = [name for name in event.named if self._tracker.notification(event.step, name).timing != "before"]
        table, is_fatal = self._play.table, self._play.outline.missing_handler_is_fatal
        handlers = table.reached_by(names)
        # Core rejects an empty name too, but its author meant no handler.
        unanswered = [name for name in names if is_fatal and name.strip() and not table.resolve(name)]
        # A misspelt name stops only a run that changes something, so its doubt outlasts the runs before the fix.
        # A template that names no handler is no sign of that if the run was killed: its task may never change.
        ended = [each for each in doubts if unanswered and not handlers and each.state is not State.PENDING]
        misspelt = [each for each in doubts if each in ended or each.terms.handler.name in unanswered]
        self._verdicts.kept |= dict.fromkeys(misspelt, _MISSPELT)
        doubts = [each for each in doubts if each not in misspelt]
        if not doubts or not self._ledger.claim(doubts):
            return False
        for doubt in doubts:
            self._candidates.resolve(doubt, handlers)
        return True

    def _review(self, host: str, unseen: frozenset[str] = frozenset(), only_adds: bool = False) -> None:
        """Core stores a result after it has told us of it, so `unseen` variables are judged at the next review."""
        if not self._candidates.has_ready(host):
            return
        cases = self._candidates.cases(host)
        for case in cases:
            case.is_held = self._holds.is_held(host, case.handler, (each.handler for each in cases))
            case.differences = [each for each in case.differences if each.variable not in unseen]
            case.spent = self._verdicts.spent.get(case.debt) or self._halted(case)
            if case.is_ready and "unclear" in (case.replay, *(part.declared.replay for part in case.handler.parts)):
                self._run.warn(_NOT_UNDERSTOOD.format(case.handler.label, case.handler.place))
        verdicts = decide(self._situation(host, cases))
        going = [case.debt for case, verdict in verdicts.items() if isinstance(verdict, Deliver)]
        if not self._pretends and not self._ledger.claim(going):
            verdicts = {c: Keep(_TAKEN) if isinstance(v, Deliver) else v for c, v in verdicts.items()}
        self._carry_out(host, verdicts, only_adds)

    def _halted(self, case: Candidate) -> str | None:
        """On stock, a failure would have ended the rollout."""
        failed = self._play.batch > 1 and case.debt.terms.handler.key in self._verdicts.failed
        return "its replay has failed in an earlier batch; mend that first" if failed else None

    def _situation(self, host: str, cases: list[Candidate]) -> Situation:
        log, table, enforced = self._tracker.host(host), self._play.table, self._tracker.obeys_declarations
        real = [h for h, sent in log.due.items() if any(r.result != "replayed" for n in sent for r in n.roots)]
        notified = table.with_chains([*real, *table.reached_by(each.name for each, _matches in log.queued)])
        here = {case.debt for case in cases}
        absent = (debt for debt in self._ledger.old(host) if debt not in here)
        labels = {debt.terms.handler.key: debt.terms.handler.label for debt in absent}
        is_sorted = enforced and self._options.for_play(self._play.outline.options).order != "defined"
        about = (self._options, time.time(), notified, self._ran[host], labels, enforced, is_sorted)
        held = [h for h in table.handlers if self._holds.is_held(host, h)] if self._holds.has_any(host) else []
        cancelled = [h for h in table.handlers if h.definition in log.cancelled] if log.cancelled else []
        return Situation(relations_in(table), cases, *about, self._run.delivery is not None, held, cancelled)

    def _carry_out(self, host: str, verdicts: dict[Candidate, Keep | Deliver], only_adds: bool) -> None:
        wanted = {case.debt: (case, plan) for case, plan in verdicts.items() if isinstance(plan, Deliver)}
        sent: dict[Debt, Replay] = {}
        for replay in list(self._replays.under_way[host]):
            case, plan = wanted.get(replay.case.debt, (None, None))
            if only_adds or replay.has_started or (case and (case.handler, plan) == (replay.case.handler, replay.plan)):
                sent[replay.case.debt] = replay
                replay.case = case or replay.case
            else:
                self._replays.withdraw(replay)
        for case, verdict in verdicts.items():
            self._verdicts.kept.pop(case.debt, None)
            self._verdicts.would_deliver.pop(case.debt, None)
            if isinstance(verdict, Deliver) and verdict.overrides:
                self._verdicts.overridden[case.debt] = verdict.overrides
            if isinstance(verdict, Keep):
                self._verdicts.kept[case.debt] = verdict.why
                if case.is_held and not self._pretends and case.debt.state is not State.HELD:
                    self._ledger.note(case.debt, "held", HELD_BACK)
            elif self._pretends:
                self._verdicts.would_deliver[case.debt] = None
            elif case.debt not in sent:
                self._replays.send(case, verdict)
                self._tracker.emit(replayed(case.debt, "notified"))

    def step_started(self, event: events.StepStarted) -> frozenset[str]:
        """Returns the results that the step is to see as changed."""
        host, run = event.host, event.run
        if not event.step.in_handlers:
            self._flushing.discard(host)
        if not run:
            return frozenset()
        self._flushing.add(host)
        replays = self._replays.behind(run.notifications)
        for replay in (each for each in replays if each.case.handler is run.handler and not each.has_started):
            self._replays.start(replay)
        changed = frozenset[str]().union(*(replay.case.changed for replay in replays))
        spared = self._is_spared(host, run, replays) and not getattr(event.step, "ignores_errors", False)
        is_broken = run in self._broken
        if changed or spared or is_broken:
            self._tracker.emit(Adjust(host, event.step, changed, spared, skip=is_broken, unreached=is_broken))
        return changed

    def _is_spared(self, host: str, run: Run, replays: list[Replay]) -> bool:
        """A failure must still stop a handler that this run has notified and that depends on this one."""
        if any(root.result != "replayed" for root in run.origins) or not any(r.plan.spares_the_run for r in replays):
            return False
        due = self._tracker.host(host).due
        real = {handler for handler, sent in due.items() if any(r.result != "replayed" for n in sent for r in n.roots)}
        return not any(
            run.handler in each.plan.needs and each.case.handler in real for each in self._replays.under_way[host]
        )

    def outcome(self, outcome: events.Outcome) -> None:
        if outcome.has_run:
            self._ran[outcome.host].append(outcome.handler)


def replayed(debt: Debt, action: str, why: str | None = None) -> events.Replayed:
    handler = debt.terms.handler
    return events.Replayed(debt.host, debt.id, handler.name, handler.role, action, debt.in_doubt, why)
