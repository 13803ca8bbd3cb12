"""Decides what a handler's outcome means for the debts that stand on its host."""

import time

from .._ledger.debt import HELD_BACK, Debt, Happening, by_id
from .._ledger.fingerprint import CHANGED, UNCHANGED, Fingerprint
from .._model import events, explanations
from .._model.orders import Withdraw
from .._model.payloads import canonical, names_payloads, payloads_of
from .._model.records import Handler, Step
from .._model.tracker import Tracker
from .candidates import ReplayCandidates
from .context import Context
from .decision import BY_HAND, Candidate
from .fingerprinter import Fingerprinter
from .matching import Names
from .recorder import with_failure
from .relations import changes_asked_by, is_config_test, relations_in
from .replays import Replay, Replays
from .scheduler import replayed
from .transitions import happening_of, has_rebooted, is_only_a_replay, is_skipped_by_its_variables, skipped_steps


class Settler:
    def __init__(
        self,
        run: Context,
        tracker: Tracker,
        names: Names,
        fingerprinter: Fingerprinter,
        candidates: ReplayCandidates,
        replays: Replays,
    ) -> None:
        self._ledger, self._tracker, self._names, self._fingerprinter = run.ledger, tracker, names, fingerprinter
        self._candidates, self._replays, self._verdicts = candidates, replays, run.verdicts
        # What each host's running handler began with.
        self._began_with: dict[tuple[str, Handler], Fingerprint] = {}
        self.failed: set[str] = set()
        self._began = time.time()

    def _owed_to(self, host: str, handler: Handler) -> list[Debt]:
        latest = self._tracker.table().latest(handler)
        return [debt for debt in self._ledger.standing.get(host, ()) if latest in self._candidates.handlers_of(debt)]

    def handler_started(self, host: str, handler: Handler, changed: frozenset[str]) -> None:
        if self._owed_to(host, handler):
            self._began_with[host, handler] = self._fingerprinter.fingerprint(handler, host, changed)

    def task_failed(self, host: str, step: Step) -> None:
        for case in (replay.case for replay in self._replays.under_way[host]):
            evidence = with_failure(case.debt.evidence, step, self._names)
            if evidence is case.debt.evidence or (step.title, "") in evidence.failed_at:
                self._tracker.emit(events.FailedAgain(host, step, case.handler))
            self._ledger.amend(case.debt, evidence)

    def step_spared(self, host: str, culprit: Handler) -> None:
        """An include has its outcome only when the next handler is picked, which is too late to skip a `meta` one."""
        stopped = {self._tracker.table().latest(culprit)}
        for replay in self._replays.under_way[host]:
            if replay.case.handler is culprit or _depends(replay, culprit, stopped):
                for handler in (each for each in replay.waiting if each.meta):
                    self._tracker.emit(Withdraw(host, handler, [replay.waiting[handler]]))

    def outcome(self, outcome: events.Outcome, failed_guard: Step | None) -> None:
        host, handler = outcome.host, outcome.handler
        own = [each for each in self._replays.finish(host, handler) if each.case.handler is handler]
        now = self._began_with.pop((host, handler), None)
        if outcome.status == "held":
            for replay in own:
                self._ledger.note(replay.case.debt, "held", HELD_BACK)
        elif outcome.simulated:
            self._keep(outcome, own, "lost", None)
        elif outcome.has_run or outcome.reason in ("absorbed", "cancelled") or has_rebooted(outcome):
            self._settle(outcome, own, now)
        elif outcome.status == "skipped" and not failed_guard:
            self._skipped(outcome, own)
        else:
            self._unpaid(outcome, own, failed_guard)

    def _settle(self, outcome: events.Outcome, own: list[Replay], now: Fingerprint | None) -> None:
        host, handler, skipped = outcome.host, outcome.handler, skipped_steps(outcome)
        unproven = [step for step in skipped if not is_skipped_by_its_variables(step, handler)]
        paid, sent = [], [replay.case.debt for replay in own]
        for debt in sent:
            lapse = next(iter(skipped if debt.is_legacy else unproven), None)
            if lapse and is_only_a_replay(outcome) and handler.declared.replay != "always":
                why = self._names.mask(f'its replay skipped the step "{lapse.title}"')
                self._ledger.note(debt, "must not repeat", why)
                self._verdicts.spend(debt, f"{why}, so it is not repeated; {BY_HAND}")
            else:
                paid.append(debt)
        others = [
            debt for debt in self._owed_to(host, handler) if debt not in sent and not self._must_follow(debt, handler)
        ]
        in_part = bool(skipped) or any(part.loops for part in handler.parts)
        # A cancelling task settles the other debts by rules of its own.
        others = [d for d in others if outcome.reason != "cancelled" and self._has_been_handed_over(d, outcome)]
        paid += [debt for debt in others if self._is_paid_by(debt, handler, now, in_part)]
        self._deliver(host, [*paid, *self._absorbed_by(outcome)])

    def _has_been_handed_over(self, debt: Debt, outcome: events.Outcome) -> bool:
        if not self._candidates.hands_payloads_to(debt, outcome.handler):
            return True
        handed = {canonical(each.text) for each in payloads_of(outcome.notifications)}
        return debt.evidence.gap in ("", "suspected") and handed >= set(map(canonical, debt.evidence.payloads))

    def cancelled(self, event: events.Cancelled) -> None:
        """What the handler had set off in an earlier run goes with it, as the steps of our service role do."""
        host, table, paid = event.host, self._tracker.table(), []
        for handler in (event.handler, *relations_in(table).set_off_by(event.handler)):
            for debt in self._owed_to(host, handler):
                is_its_doing = handler is event.handler or table.reached_by([self._names.notified_name(debt)]) == [
                    event.handler
                ]
                stays = debt.evidence.is_begun or (
                    not event.is_whole and self._candidates.hands_payloads_to(debt, handler)
                )
                if is_its_doing and not stays and self._is_paid_by(debt, handler, None, False):
                    paid.append(debt)
        asked = (debt for debt in self._ledger.old(host) if debt.evidence.asked_by and debt.terms.unresolved)
        asked = (debt for debt in asked if not self._candidates.same_act.compare(debt, event.handler))
        paid += [
            d for d in asked if event.is_whole and table.reached_by([self._names.notified_name(d)]) == [event.handler]
        ]
        for replay in [each for each in self._replays.under_way[host] if each.case.debt in paid]:
            self._ledger.remove(self._replays.withdraw(replay))
        self._deliver(host, list(dict.fromkeys(paid)))

    def _is_paid_by(self, debt: Debt, handler: Handler, now: Fingerprint | None, in_part: bool) -> bool:
        """A handler that ran whole has done its work, whatever made it run."""
        found = [each for each in self._candidates.same_act.compare(debt, handler, now=now) if each.acting or in_part]
        # Within one batch there is only one such handler, so there it takes a known difference.
        is_this_batchs = debt.process == self._ledger.process and debt.recorded >= self._began
        is_plain = is_this_batchs and len(self._candidates.handlers_of(debt)) == 1
        return not any(each.certain or not is_plain for each in found)

    def _must_follow(self, debt: Debt, handler: Handler) -> bool:
        """A start stays owed for as long as the stop that was lost with it does. So does a unit's restart."""
        relations = relations_in(self._tracker.table())
        return any(
            not sequel.too_early and (sequel.revives or lead.terms.task == debt.terms.task)
            for lead in self._ledger.old(debt.host)
            if lead.process == debt.process
            for first in self._candidates.handlers_of(lead)[:1]
            for sequel in relations.sequels_of(first, [handler])
        )

    def _deliver(self, host: str, debts: list[Debt]) -> None:
        self._ledger.settle(host, debts)
        for first, *_rest in by_id(debt for debt in debts if debt.process != self._ledger.process).values():
            self._verdicts.delivered.append(first)
            self._tracker.emit(replayed(first, "delivered"))

    def _absorbed_by(self, outcome: events.Outcome) -> list[Debt]:
        """An old change came before this handler began, so under any strategy what it absorbs is no longer owed."""
        host, paid = outcome.host, []
        for handler in self._tracker.table().reached_by(outcome.handler.declared.absorbs) if outcome.started else ():
            under_way = [each for each in self._replays.under_way[host] if each.case.handler is handler]
            # Our strategies give those that are under way an outcome of their own.
            if under_way and self._tracker.obeys_declarations:
                continue
            for replay in (each for each in under_way if self._has_been_handed_over(each.case.debt, outcome)):
                self._ledger.remove(self._replays.withdraw(replay))
            old = (debt for debt in self._owed_to(host, handler) if debt.process != self._ledger.process)
            old = (debt for debt in old if self._has_been_handed_over(debt, outcome))
            paid += [debt for debt in old if self._is_paid_by(debt, handler, None, in_part=False)]
        return paid

    def _skipped(self, outcome: events.Outcome, own: list[Replay]) -> None:
        void = [each for each in own if self._would_have_been_skipped(each.case)]
        self._ledger.settle(outcome.host, [each.case.debt for each in void])
        self._keep(outcome, [each for each in own if each not in void], "lost", None)
        for replay in own:
            if not outcome.handler.declared.sequence:
                self._ledger.remove(self._replays.withdraw(replay))
            elif replay not in void:
                # Or the rest of its sequence would run in every run.
                self._ledger.note(replay.case.debt, "must not repeat")
        if own and is_config_test(outcome.handler):
            self._hold_back(outcome.host, outcome.handler, "was skipped")

    def _would_have_been_skipped(self, case: Candidate) -> bool:
        """Its task had not changed, or it is the idle one of several, such as one handler for each system."""
        lost, handler = case.debt.evidence.fingerprint, case.handler
        if names_payloads(handler) and not (handler.conditions or case.debt.evidence.payloads):
            return True
        if lost is None or handler.declared.replay == "always" or not is_skipped_by_its_variables(handler, handler):
            return False
        asked = {name: lost.values.get(f"{name}.changed") for name in changes_asked_by(handler)}
        as_before = all(mark == (CHANGED if name in case.changed else UNCHANGED) for name, mark in asked.items())
        is_an_alternative = len(case.siblings) > 1 and bool(lost.deciding.values)
        return as_before and (UNCHANGED in asked.values() or is_an_alternative or bool(handler.declared.sequence))

    def _unpaid(self, outcome: events.Outcome, own: list[Replay], failed_guard: Step | None) -> None:
        host, handler, happening = outcome.host, outcome.handler, happening_of(outcome)
        self._keep(outcome, own, happening, failed_guard)
        if outcome.status != "failed":
            return
        kind = outcome.cause.kind if outcome.cause else ""
        if happening == "replay failed":
            self._blame(outcome, failed_the_run=kind != "spared")
        if kind != "ignored" or handler.declared.guards or is_config_test(handler):
            for replay in own:
                self._ledger.remove(self._replays.withdraw(replay))
            self._hold_back(host, handler, "failed")

    def _blame(self, outcome: events.Outcome, failed_the_run: bool) -> None:
        for replay in self._replays.behind(outcome.notifications):
            self.failed.add(replay.case.debt.terms.handler.key)
            if replay.case.debt in self._ledger.standing[outcome.host]:
                self._ledger.note(replay.case.debt, "replay failed")
        for host in list(self._ledger.standing) if failed_the_run else ():
            for debt in self._ledger.old(host):
                if host == outcome.host or debt.terms.handler.key in self.failed:
                    self._ledger.note(debt, "another replay failed")

    def _keep(self, outcome: events.Outcome, own: list[Replay], happening: Happening, guard: Step | None) -> None:
        verb = "" if outcome.status == "failed" else f"was {outcome.status}: "
        why = self._names.mask(f"its replay {verb}{explanations.why(outcome)}")
        for debt in (replay.case.debt for replay in own):
            self._ledger.note(debt, happening, why, self._names.of(guard).key if guard else "")
            self._verdicts.spend(debt, why)

    def _hold_back(self, host: str, culprit: Handler, fate: str) -> None:
        """After a rescue or under `force_handlers`, core would still run the replays behind it."""
        identity, stopped = self._names.of(culprit), {self._tracker.table().latest(culprit)}
        why = f"held back by `{identity.label}`, which {fate}"
        while replay := next((r for r in self._replays.under_way[host] if _depends(r, culprit, stopped)), None):
            stopped.add(replay.case.handler)
            if replay.case.handler in replay.waiting:
                self._ledger.note(replay.case.debt, "lost", why, identity.key)
                self._verdicts.spend(replay.case.debt, why)
            for debt in self._replays.withdraw(replay):
                self._ledger.give_up(debt, "another replay failed", why, identity.key)


def _depends(replay: Replay, culprit: Handler, stopped: set[Handler]) -> bool:
    in_sequence = culprit.declared.sequence and replay.case.handler.declared.sequence == culprit.declared.sequence
    return bool(in_sequence or (replay.plan.needs & stopped and replay.case.handler in replay.waiting))
