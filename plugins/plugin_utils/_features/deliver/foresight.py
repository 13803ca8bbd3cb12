"""Asks the replay's decision, ahead of a host's turn, which of its debts are already certain to be kept."""

import time

from ..._ledger.debt import Debt
from ..._ledger.evidence import Stop
from ..._model.reasons import Reason
from ..._replay.candidates import PlayCandidate, ReplayCandidates
from ..._replay.context import Context
from ..._replay.decision import Keep, Situation, decide
from .plan import DeliveryPlan
from .tasks import treatment_of


def foresee(run: Context, plan: DeliveryPlan, candidates: ReplayCandidates, host: str) -> dict[Debt, Reason | None]:
    """Assumes that each task which is still to run passes, and sets its variables as they were."""

    def may_pass(stop: Stop) -> bool:
        tasks = candidates.passed.matching(stop, candidates.play.outline.tasks)
        if not tasks:
            return any(task.opaque for task in candidates.play.outline.tasks)
        return all(task.runs and treatment_of(task) in ("run", "needed") for task in tasks)

    found = candidates.on(host, (), frozenset())
    here = [each for each in found if isinstance(each, PlayCandidate)]
    for each in here:
        each.is_ready = True
        each.unpassed = tuple(stop for stop in each.unpassed if not may_pass(stop))
        if each.debt.is_on_demand:
            stops = [stop for other in here for stop in other.debt.evidence.failed_at]
            each.objections = [
                k for k in each.objections if k.reason.code != "run_behind_a_stop" or not all(map(may_pass, stops))
            ]
        settled = [d for d in each.differences if d.of_place or not plan.may_yet_change(d.variable, host)]
        each.difference = settled[0].reason if settled and each.difference else None
        if why := plan.objection(each.debt, [each.handler, *each.needs], each.task, settled):
            each.add_delivery_objection(why)
    verdicts = decide(found, Situation(run.options, time.time(), (), True, plan.is_confirmed))
    earlier = {debt: keep.reason for debt, keep in run.verdicts.kept.items() if debt.host == host}
    return {**earlier, **{each.debt: v.reason if isinstance(v := verdicts[each], Keep) else None for each in here}}
