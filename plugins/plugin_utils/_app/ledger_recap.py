"""The ledger's part of the HANDLER RECAP: what a run has delivered, and why each debt that is left is still owed."""

import time
from typing import NamedTuple

from .._ansible import environment
from .._ansible.compat import mask_secrets
from .._ledger.debt import UNSEEN_HOSTS, Debt, State
from .._ledger.holds import StandingHold
from .._model.reasons import Reason, reason
from .._model.records import Step
from .._model.templates import holds_template
from .._model.text import Line
from .._output import debts as wording
from .._output.debts import Account
from .._output.reasons import sentence
from .._output.rows import Row
from .._replay.context import Context
from .._replay.decision import Condition, Keep, forecast


class Closing(NamedTuple):
    """The ledger's rows for the recap's table, and the lines that follow the table."""

    rows: list[Row]
    lines: list[Line]


class LedgerRecap:
    def __init__(self, run: Context, playbook: str, checking: bool, failed_host: str, vanishing: Reason | None) -> None:
        self._run, self._ledger, self._verdicts, self._checking = run, run.ledger, run.verdicts, checking
        self._playbook, self._failed_host, self._vanishing = playbook, failed_host, vanishing
        standing = (debt for debts in run.ledger.standing.values() for debt in debts)
        self.owed = [debt for debt in standing if debt not in run.ledger.unrecorded]
        self._forecast = forecast(self.owed, run.options, time.time())
        # By host and handler, why `deliver --run` has failed.
        self.failed_on_demand: dict[tuple[str, str], Reason | None] = {}
        # What the rows of `closing` have told of: the holds, and the hosts that a stopped delivery did not come to.
        self.holds_told: set[StandingHold] = set()
        self.hosts_left: set[str] = set()

    def _account(self, debt: Debt) -> Account:
        account = self._why_still_owed(debt)
        # No later run will see a ledger that vanishes.
        return account._replace(text=mask_secrets(account.text), advice=None if self._vanishing else account.advice)

    def _why_still_owed(self, debt: Debt) -> Account:
        delivery, verdicts, holds = self._run.delivery, self._verdicts, self._ledger.holds
        is_chosen = delivery is not None and delivery.is_chosen(debt)
        keep, kept = self._forecast.get(debt), verdicts.kept.get(debt)
        usual = wording.account_of(debt, keep, holds, is_chosen)
        if not is_chosen and (failure := self.failed_on_demand.get((debt.host, debt.terms.label))):
            return wording.tried_in_vain(
                debt, Keep(Condition.NONE, failure), Account("", reason("run_where_left")), holds
            )
        if kept and kept.reason.code in ("must_not_repeat", "died", "held"):
            return usual if kept.reason.code == "held" else wording.account_of(debt, kept, holds)
        if kept and debt in verdicts.tried and not kept.condition:
            return wording.tried_in_vain(debt, kept, usual, holds)
        if kept:
            return wording.kept_by_this_run(debt, kept, self._checking, holds)
        if debt.process == self._ledger.process or not (is_chosen if delivery else debt.state is not State.HELD):
            return usual
        if keep and keep.condition is not Condition.PAST_THE_STOP:
            return wording.kept_by_this_run(debt, keep, self._checking, holds)
        if debt.host == UNSEEN_HOSTS:
            return usual
        return wording.not_reached(debt, self._why_not_reached(debt, is_stopped=keep is not None), holds)

    def _why_not_reached(self, debt: Debt, is_stopped: bool) -> Reason:
        task = debt.terms.task
        if self._run.delivery and self._failed_host:
            self.hosts_left.add(debt.host)
            return reason("delivery_stopped", host=self._failed_host)
        if debt.evidence.asked_by:
            return reason("no_play_has_it")
        if self._run.delivery:
            code = "only_its_task_can_tell" if debt.terms.unresolved else "not_reached_by_the_delivery"
            return reason(code, task=task.name, playbook=debt.terms.playbook)
        steps = [step for play in self._run.plays for step in play.tasks]
        own = [step for step in steps if (step.title, step.place.file) == (task.name, task.file)]
        left_out = {step.unreached for step in own}
        if not left_out and debt.terms.playbook != self._playbook:
            return reason("of_another_playbook", playbook=debt.terms.playbook)
        if not is_stopped and self._has_lost_its_task(debt, own, steps):
            return reason("task_is_gone", task=task.name)
        code = "task_left_out" if left_out and left_out <= {"tags", "start_at"} else "waits_for_its_task"
        flags = "tags" if "tags" in left_out else "--start-at-task"
        # `replay = all` does not get a host past the task that it stopped at.
        return reason(
            f"{code}_and_stop" if is_stopped else code, task=task.name, playbook=debt.terms.playbook, flags=flags
        )

    @staticmethod
    def _has_lost_its_task(debt: Debt, own: list[Step], steps: list[Step]) -> bool:
        """Whether it is certain that no task of that name notifies what it did. `own` are those of that name."""
        if not own:
            return bool(steps) and not any(step.opaque or holds_template(step.source_name) for step in steps)
        entries = (entry for step in own for entry in step.notify)
        may_notify = any(entry.text == debt.terms.notification or not entry.literal for entry in entries)
        return not (may_notify or debt.terms.notification_key)

    def closing(self, tracing: bool) -> Closing:
        verdicts, ledger = self._verdicts, self._ledger
        going = [debt for debt in self.owed if debt in verdicts.would_deliver]
        staying = [debt for debt in self.owed if debt not in verdicts.would_deliver]
        # The trace's rows have told of each handler that ran.
        needless = {debt: why for debt, why in verdicts.not_needed.items() if debt not in self.owed}
        delivered = [debt for debt in verdicts.delivered if debt not in needless]
        shown = (debt for debt in delivered if debt.is_uncertain or not tracing)
        settled = (debt for debt, why in needless.items() if not (tracing and why.code == "already_loaded"))
        rows = wording.debt_rows(shown, wording.delivered)
        rows += wording.debt_rows(going, lambda debt: wording.would_deliver(debt, ledger.holds), ledger.holds)
        rows += wording.debt_rows(settled, lambda debt: wording.settled(needless[debt]))
        left = wording.debt_rows(staying, self._account, ledger.holds)
        self.holds_told = wording.holds_told(left, staying, ledger.holds)
        rows += left
        lines = wording.overridden(verdicts.overridden, self._checking)
        limit = environment.argument("subset")
        lines += wording.tally([*delivered, *going], staying, self._checking, [*needless], ledger.holds, bool(limit))
        if self._vanishing and self.owed:
            lines.append(Line(sentence(self._vanishing), "error"))
        request = environment.delivery_request()
        if request and not (request.run or self.owed or verdicts.delivered or ledger.failure):
            lines.append(wording.nothing_owed(ledger.scope.name, ledger.store.name, limit, bool(ledger.holds)))
        return Closing(rows, lines)

    def failure_lines(self) -> list[Line]:
        ledger = self._ledger
        return wording.failure_lines(ledger.failure, ledger.unrecorded, ledger.unsettled) if ledger.failure else []
