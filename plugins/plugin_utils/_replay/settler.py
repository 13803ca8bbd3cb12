"""Decides what a handler's outcome means for the debts that stand on its host."""

import time

from .._ledger.debt import Debt, Transition, by_id
from .._ledger.fingerprint import Fingerprint
from .._model import events
from .._model.causes import reason_of
from .._model.orders import Withdraw
from .._model.payloads import canonical, names_payloads, payloads_of
from .._model.reasons import Reason, reason
from .._model.records import Handler, Step
from .._model.results import Run
from .._model.tracker import Tracker
from .candidates import PlayCandidate, ReplayCandidates
from .context import Context
from .decision import Condition, Keep
from .relations import is_config_test, kinds_of, names_set_by
from .replays import Replay, Replays
from .scheduler import replayed
from .skips import is_decided_by_variables
from .stops import derived_from
from .transitions import is_only_a_replay, note_beginning, note_ending, transition_of

# One fingerprint for each salt that the debts have. The salt is empty unless a debt was imported.
_BySalt = dict[str, Fingerprint]


def _like(debt: Debt, now: _BySalt | None) -> Fingerprint | None:
    return now.get(debt.evidence.salt) if now else None


class Settler:
    def __init__(self, run: Context, tracker: Tracker, candidates: ReplayCandidates, replays: Replays) -> None:
        self._ledger, self._tracker, self._names = run.ledger, tracker, candidates.names
        self._candidates, self._replays, self._verdicts = candidates, replays, run.verdicts
        # What each host's running handler began with.
        self._began_with: dict[tuple[str, Handler], _BySalt] = {}
        # The debts whose handler has begun for the first time in this batch.
        self._first_attempts: set[Debt] = set()
        self.failed: set[str] = set()
        self._began = time.time()

    def owed_to(self, host: str, handler: Handler) -> list[Debt]:
        latest = self._tracker.table().latest(handler)
        return [debt for debt in self._ledger.standing.get(host, ()) if latest in self._candidates.handlers_of(debt)]

    def handler_started(self, host: str, handler: Handler, changed: frozenset[str]) -> None:
        if debts := {debt.evidence.salt: debt for debt in self.owed_to(host, handler)}:
            like = self._candidates.fingerprinter.like
            began = {salt: like(debt).fingerprint(handler, host, changed) for salt, debt in debts.items()}
            self._began_with[host, handler] = began

    def write_ahead(self, host: str, handler: Handler) -> None:
        """A run that is killed in this handler has no time to say that its replay had begun."""
        for debt in (
            each.candidate.debt for each in self._replays.under_way.get(host, ()) if each.candidate.handler is handler
        ):
            self._first_attempts |= set() if debt.evidence.has_begun or not debt.evidence.profile else {debt}
            note_beginning(self._ledger, debt, handler)

    def task_failed(self, host: str, step: Step) -> None:
        passed = self._candidates.passed
        for debt in self._candidates.readiness.turns.get(host, ()):
            if any(passed.matching(stop, [step]) for stop in debt.evidence.failed_at):
                for handler in self._candidates.handlers_of(debt)[:1]:
                    self._tracker.emit(events.FailedAgain(host, step, handler))

    def step_spared(self, host: str, run: Run) -> None:
        """Takes back the `meta` handlers behind a failed include now. By its outcome, core has already picked them."""
        causes = self._replays.behind(run.notifications)
        for replay in self._replays.under_way[host]:
            if replay.candidate.handler is run.handler or replay.depends_on(run.handler, causes):
                for handler in (each for each in replay.waiting if each.meta):
                    self._tracker.emit(Withdraw(host, handler, [replay.waiting[handler]]))

    def outcome(self, outcome: events.Outcome, failed_guard: Step | None) -> list[Debt]:
        """Returns the debts that the handler was run for, or has settled."""
        host, handler = outcome.host, outcome.handler
        own = [each for each in self._replays.finish(host, handler) if each.candidate.handler is handler]
        now, before = self._began_with.pop((host, handler), None), list(self._ledger.standing.get(host, ()))
        run_for = [replay.candidate.debt for replay in own]
        for debt in run_for:
            note_ending(self._ledger, debt, outcome)
        if outcome.status == "held":
            self._keep(outcome, own, "held")
        elif outcome.simulated:
            self._keep(outcome, own, "lost")
        elif outcome.has_run or outcome.reason in ("absorbed", "cancelled", "already_loaded"):
            self._settle(outcome, own, now)
        elif outcome.status == "skipped" and not failed_guard:
            self._skipped(outcome, own, now)
        else:
            run_for += self._tell_other_debts(outcome, run_for, now)
            self._unpaid(outcome, own)
        left = set(self._ledger.standing.get(host, ()))
        return [*run_for, *(debt for debt in before if debt not in left)]

    def _tell_other_debts(self, outcome: events.Outcome, replayed: list[Debt], now: _BySalt | None) -> list[Debt]:
        """Notes the failure on the old debts that a success would have paid. Returns those that `--run` has tried."""
        handler, others = outcome.handler, []
        for debt in self.owed_to(outcome.host, handler) if outcome.started and outcome.status != "skipped" else ():
            # A doubt, or a task that has not passed, is still the first thing to know.
            has_more_to_tell = debt.in_doubt or debt.evidence.failed_at
            is_others = debt.process != self._ledger.process and not (debt.is_on_demand or debt in replayed)
            if is_others and not (debt.is_in_use or has_more_to_tell) and self.is_paid_by(debt, handler, now):
                self._ledger.note(debt, "lost", self._names.masked(reason_of(outcome)))
                others.append(debt)
        if not any(each.candidate.debt.is_on_demand for each in self._replays.behind(outcome.notifications)):
            return []
        for debt in others:
            note_ending(self._ledger, debt, outcome)
        return others

    def _settle(self, outcome: events.Outcome, own: list[Replay], now: _BySalt | None) -> None:
        host, handler = outcome.host, outcome.handler
        skipped = [step for step, result in outcome.steps if result.status == "skipped"]
        paid, sent = [], [replay.candidate.debt for replay in own]
        needs_proof = is_only_a_replay(outcome) and handler.declared.replay != "always"
        self._keep(outcome, [replay for replay in own if replay.moved], "lost")
        for candidate in (replay.candidate for replay in own if not replay.moved):
            debt = candidate.debt
            unproven = (step for step in skipped if not self._is_skipped_as_before(candidate, step))
            if step := needs_proof and next(unproven, None):
                why = reason("replay_skipped_a_step", step=self._names.mask(step.title))
                self._ledger.note(debt, "must not repeat", why)
                self._verdicts.give_up(debt, Keep(Condition.UNOPPOSED, reason("must_not_repeat")))
            else:
                paid.append(debt)
        in_part = bool(skipped) or any(part.loops for part in handler.parts)
        # A cancelling task settles the other debts by rules of its own.
        others = [] if outcome.reason == "cancelled" else self.owed_to(host, handler)
        others = [debt for debt in others if debt not in sent and self._has_been_handed_over(debt, outcome)]
        paid += [debt for debt in others if self.is_paid_by(debt, handler, now, in_part)]
        absorbed = [] if outcome.reason == "already_loaded" else self._absorbed_by(outcome)
        self._deliver(host, [*paid, *absorbed])

    def _is_skipped_as_before(self, candidate: PlayCandidate, step: Step) -> bool:
        """Whether the run that lost the debt would have skipped this step of its handler too."""
        debt, handler = candidate.debt, candidate.handler
        # A step may wait for the change of an earlier one, which the first attempt has already made.
        reads = step.inputs.deciding.names | step.inputs.acting.names if isinstance(step, Handler) else set()
        rests_on_an_earlier_step = step is not handler and not reads.isdisjoint(names_set_by(handler))
        is_repeated = rests_on_an_earlier_step and debt not in self._first_attempts
        if debt.is_legacy or is_repeated or candidate.has_late_condition:
            return False
        # The host may have stopped before a later task could make a flag of the change.
        task, tasks = self._candidates.readiness.task_of(debt), self._candidates.play.outline.tasks
        flags = derived_from(task.registers, tasks) - task.registers if task else set()
        if flags and flags & self._candidates.fingerprinter.names_behind(reads, handler, debt.host):
            return False
        return is_decided_by_variables(step, handler, self._candidates.play, debt.host)

    def _has_been_handed_over(self, debt: Debt, outcome: events.Outcome) -> bool:
        if not self._candidates.hands_payloads_to(debt, outcome.handler):
            return True
        handed = {canonical(each.text) for each in payloads_of(outcome.notifications)}
        return debt.evidence.gap in ("", "suspected") and handed >= set(map(canonical, debt.evidence.payloads))

    def settle_without_a_replay(self, host: str, debts: list[Debt]) -> None:
        """A task has done their work."""
        for replay in [each for each in self._replays.under_way[host] if each.candidate.debt in debts]:
            self._ledger.remove(self._replays.withdraw(replay))
        self._deliver(host, debts)

    def is_paid_by(self, debt: Debt, handler: Handler, now: _BySalt | None = None, in_part: bool = False) -> bool:
        """Whether this run of the handler was the debt's act. Its conditions count only if it ran `in_part`."""
        found = [
            each
            for each in self._candidates.same_act.compare(debt, handler, now=_like(debt, now))
            if each.acting or in_part
        ]
        # For a debt of this very batch the handler is surely the same, so only a known difference counts.
        is_this_batchs = debt.process == self._ledger.process and debt.recorded >= self._began
        is_plain = is_this_batchs and len(self._candidates.handlers_of(debt)) == 1
        return not any(each.certain or not is_plain for each in found)

    def _deliver(self, host: str, debts: list[Debt]) -> None:
        self._ledger.settle(host, debts)
        for first, *_rest in by_id(debt for debt in debts if debt.process != self._ledger.process).values():
            self._verdicts.delivered.append(first)
            self._tracker.emit(replayed(first, "delivered"))

    def _absorbed_by(self, outcome: events.Outcome) -> list[Debt]:
        """The old debts of the handlers that this one `belfry_absorbs`. Their changes came before it began."""
        host, paid = outcome.host, []
        for handler in self._tracker.table().reached_by(outcome.handler.declared.absorbs) if outcome.started else ():
            under_way = [each for each in self._replays.under_way[host] if each.candidate.handler is handler]
            # Our strategies give those that are under way an outcome of their own.
            if under_way and self._tracker.obeys_declarations:
                continue
            for replay in (each for each in under_way if self._has_been_handed_over(each.candidate.debt, outcome)):
                self._ledger.remove(self._replays.withdraw(replay))
            old = (debt for debt in self.owed_to(host, handler) if debt.process != self._ledger.process)
            paid += [d for d in old if self._has_been_handed_over(d, outcome) and self.is_paid_by(d, handler)]
        return paid

    def _skipped(self, outcome: events.Outcome, own: list[Replay], now: _BySalt | None) -> None:
        host, handler = outcome.host, outcome.handler
        void = [each.candidate.debt for each in own if not each.moved and self._has_nothing_to_do(each.candidate)]
        if kinds_of(handler) == {"guard"}:
            # A `fail` that is skipped has passed, whatever its message would have been.
            compare = self._candidates.same_act.compare
            void += [
                d
                for d in self.owed_to(host, handler)
                if not any(x.of_place for x in compare(d, handler, now=_like(d, now)))
            ]
        self._ledger.settle(host, void)
        self._keep(outcome, [each for each in own if each.candidate.debt not in void], "lost")
        for replay in own:
            if not handler.declared.sequence:
                self._ledger.remove(self._replays.withdraw(replay))
            elif replay.candidate.debt not in void:
                # Or the rest of its sequence would run in every run.
                self._ledger.note(replay.candidate.debt, "must not repeat")
        if is_config_test(handler) and any(each.candidate.debt not in void for each in own):
            self._hold_back(outcome, "behind_a_skipped_test")

    def _has_nothing_to_do(self, candidate: PlayCandidate) -> bool:
        handler = candidate.handler
        if names_payloads(handler) and not (handler.conditions or candidate.debt.evidence.payloads):
            return True
        # With `always` the variables were not compared.
        return handler.declared.replay != "always" and self._is_skipped_as_before(candidate, handler)

    def _unpaid(self, outcome: events.Outcome, own: list[Replay]) -> None:
        handler, transition = outcome.handler, transition_of(outcome)
        self._keep(outcome, own, transition)
        if outcome.status != "failed":
            return
        kind = outcome.cause.kind if outcome.cause else ""
        self._verdicts.has_spared_a_failure |= kind == "spared"
        if transition == "replay failed":
            self._blame(outcome, has_stopped_the_run=kind != "spared")
        if kind != "ignored" or handler.declared.guards or is_config_test(handler):
            for replay in own:
                self._ledger.remove(self._replays.withdraw(replay))
            self._hold_back(outcome, "behind_a_failure")

    def _blame(self, outcome: events.Outcome, has_stopped_the_run: bool) -> None:
        for debt in (replay.candidate.debt for replay in self._replays.behind(outcome.notifications)):
            self.failed.add(debt.terms.handler.key)
            if debt in self._ledger.standing[outcome.host]:
                self._ledger.note(debt, "replay failed")
        for host in list(self._ledger.standing) if has_stopped_the_run else ():
            for debt in self._ledger.old(host):
                if not debt.is_in_use and (host == outcome.host or debt.terms.handler.key in self.failed):
                    self._ledger.note(debt, "another replay failed")

    def _keep(self, outcome: events.Outcome, own: list[Replay], transition: Transition) -> None:
        for replay in own:
            debt, why = replay.candidate.debt, self._names.masked(replay.moved or reason_of(outcome))
            self._ledger.note(debt, transition, why if outcome.started else None)
            self._verdicts.give_up(debt, Keep(Condition.NONE, why))

    def _hold_back(self, outcome: events.Outcome, code: str) -> None:
        """After a rescue, or a failure that we have spared the run, core would still run the replays behind it."""
        host, causes = outcome.host, self._replays.behind(outcome.notifications)
        why: Reason = reason(code, other=self._names.of(outcome.handler).label)
        stopped = [self._tracker.table().latest(outcome.handler)]
        for handler in stopped:
            for replay in [each for each in self._replays.under_way[host] if each.depends_on(handler, causes)]:
                if replay.candidate.handler in replay.waiting:
                    stopped.append(replay.candidate.handler)
                    self._verdicts.give_up(replay.candidate.debt, Keep(Condition.WHOLE, why))
                for debt in self._replays.withdraw(replay):
                    self._ledger.give_up(debt, "another replay failed", why)
