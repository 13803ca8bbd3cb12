"""The ledger's part of the HANDLER RECAP: what a run has delivered, and why each debt that is left is still owed."""

import time

from .._ansible import environment
from .._ansible.compat import mask_secrets
from .._ledger.debt import UNSEEN_HOSTS, Debt, State
from .._model.reasons import Reason, reason
from .._model.text import Line
from .._output import debts as wording
from .._output.reasons import sentence
from .._replay.context import Context
from .._replay.decision import Condition, Keep, forecast


class LedgerRecap:
    def __init__(self, run: Context, checking: bool) -> None:
        self._run, self._ledger, self._verdicts, self._checking = run, run.ledger, run.verdicts, checking
        standing = (debt for debts in run.ledger.standing.values() for debt in debts)
        self.owed = [debt for debt in standing if debt not in run.ledger.unrecorded]
        self._forecast = forecast(self.owed, run.options, time.time())

    def _why_still_owed(self, debt: Debt) -> str:
        delivery, verdicts = self._run.delivery, self._verdicts
        if debt in verdicts.would_deliver:
            return sentence(reason("would_be_delivered", run="delivery" if delivery else "run"))
        if debt in verdicts.kept:
            return wording.kept_by_this_run(debt, verdicts.kept[debt], debt in verdicts.tried)
        is_for_this_run = delivery.is_chosen(debt) if delivery else debt.state is not State.HELD
        keep = self._forecast.get(debt)
        if debt.process == self._ledger.process or not is_for_this_run:
            return wording.story_of(debt, keep)
        if not keep or keep.condition is Condition.PAST_THE_STOP:
            keep = Keep(Condition.NONE, self._why_not_reached(debt))
        return wording.kept_by_this_run(debt, keep, was_tried=False, checking=self._checking)

    def _why_not_reached(self, debt: Debt) -> Reason:
        task = debt.terms.task.name
        if debt.host == UNSEEN_HOSTS:
            return debt.why
        if debt.evidence.asked_by:
            return reason("no_play_has_it")
        if not self._run.delivery:
            return reason("waits_for_its_task", task=task)
        if debt.terms.unresolved:
            return reason("only_its_task_can_tell", task=task)
        return reason("not_reached_by_the_delivery", playbook=debt.terms.playbook)

    def lines(self, tracing: bool, verbose: bool, vanishing: Reason | None) -> list[Line]:
        ledger, verdicts, arguments = self._ledger, self._verdicts, environment.scope_arguments()
        # The trace's lines have told of each handler that ran.
        shown = (debt for debt in verdicts.delivered if debt.is_uncertain or not tracing)
        lines = wording.debt_lines("delivered", {debt: wording.delivered_for(debt) for debt in shown}, verbose)
        lines += wording.debt_lines("owed", {d: mask_secrets(self._why_still_owed(d)) for d in self.owed}, verbose)
        lines += wording.overridden(verdicts.overridden, self._checking)
        lines += wording.tally(verdicts.delivered, self.owed)
        if vanishing and self.owed:
            return [*lines, Line(sentence(vanishing), "error")]
        tried = (debt for debt in self.owed if debt.process == ledger.process or debt in verdicts.tried)
        if any(wording.a_rerun_delivers(debt, self._forecast.get(debt), bool(self._run.delivery)) for debt in tried):
            lines.append(wording.DELIVER_AGAIN if self._run.delivery else wording.RUN_AGAIN)
        if not self._run.delivery:
            lines += wording.how_to_release(self.owed, arguments)
        lines += wording.how_to_forget(self.owed, arguments)
        return lines

    def failure_lines(self) -> list[Line]:
        ledger = self._ledger
        if not ledger.failure:
            return []
        unrecorded = {debt: f"{sentence(debt.why)}; {sentence(reason('not_stored'))}" for debt in ledger.unrecorded}
        return [
            Line(f"THE LEDGER FAILED: {ledger.failure}", "error"),
            *wording.debt_lines("unrecorded", unrecorded, True),
            *wording.debt_lines("unsettled", dict.fromkeys(ledger.unsettled, sentence(reason("not_removed"))), True),
        ]
