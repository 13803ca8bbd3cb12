"""The cause of an outcome, as a reason with fields."""

from .events import Outcome
from .reasons import Reason, reason
from .results import Cause
from .text import listed


def kind_of(outcome: Outcome, cause: Cause) -> str:
    return "handler_failed" if outcome.reason == "handler_failed" else cause.kind


def reason_of(outcome: Outcome) -> Reason:
    if outcome.has_run:
        kinds = ["started"] * (outcome.status == "started") + ["missed"] * bool(outcome.missed)
        fields = {"missed": listed(outcome.missed)} if outcome.missed else {}
        return reason(f"outcome_{'_and_'.join(kinds) or 'plain'}", **fields)
    if outcome.death:
        return reason("outcome_died", **outcome.death._asdict())
    if outcome.reason == "already_loaded":
        return reason("outcome_already_loaded")
    if outcome.status == "held":
        return reason("outcome_held")
    if outcome.reason == "condition":
        parts = [
            f"{each.expression} ({'inherited from ' if each.inherited else ''}{each.place})"
            for each in outcome.conditions
        ]
        return reason("outcome_condition", conditions=" and ".join(parts)) if parts else reason("outcome_nothing_to_do")
    if outcome.cause is None:
        return reason("outcome_no_check_mode" if outcome.reason == "check_mode" else "outcome_plain")
    return reason_of_cause(outcome.cause._replace(kind=kind_of(outcome, outcome.cause)))


def reason_of_cause(cause: Cause) -> Reason:
    fields = dict(cause.details) | ({"host": cause.host} if cause.host else {})
    if cause.step is None:
        return reason(f"outcome_{cause.kind}_no_step", **fields)
    if cause.kind == "ended":
        fields["meta"] = str(cause.step.meta)
    return reason(f"outcome_{cause.kind}", step=cause.step.title, place=cause.step.place, **fields)
