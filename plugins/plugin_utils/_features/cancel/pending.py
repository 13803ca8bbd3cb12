"""`belfry_cancels`: drops what is pending for the handlers whose work a step has done."""

from collections.abc import Iterator, Sequence

from ..._model.events import Cancelled, Event, Outcome
from ..._model.hosts import Attempt, HostLog
from ..._model.payloads import canonical, names_payloads
from ..._model.records import Handler, Step
from ..._model.resolver import HandlerTable
from ..._model.results import Cause, Notification, Result


def cancel_pending(host: HostLog, step: Step, result: Result, attempt: Attempt, table: HandlerTable) -> Iterator[Event]:
    """A handler is cancelled only if the step covers all that it is pending for, the step's own `notify` aside."""
    parts = [each for each in attempt.items or [result] if each.status != "skipped"]
    # Nothing says which of a loop's services the handler is for, so each must have been started.
    if result.status != "ok" or not result.changed or not all(_has_worked_on(host.name, each) for each in parts):
        return
    named = frozenset(canonical(each.payload.text) for each in parts if each.changed and each.payload)
    for handler in table.reached_by(step.declared.cancels):
        copies = dict.fromkeys((handler, *(each for each in host.due if each.definition == handler.definition)))
        pending = {copy: host.pending_for(copy, table) for copy in copies}
        if not all(_covers(result, named, each, handler) for sent in pending.values() for each in sent):
            continue
        host.cancelled[handler.definition] = attempt.began
        for copy, sent in pending.items():
            host.due.pop(copy, None)
            host.take_unsent(copy, table)
            if earlier := [each for each in sent if each.sequence < attempt.began or each.handler]:
                yield Outcome(host.name, copy, "skipped", "cancelled", earlier, cause=Cause("cancelled", step))
            if not result.simulated:
                yield Cancelled(host.name, copy, step, named)


def _has_worked_on(host: str, part: Result) -> bool:
    return part.has_started is not False and (not part.delegated or part.delegate == host)


def _covers(result: Result, named: frozenset[str], notification: Notification, handler: Handler) -> bool:
    is_a_request = any(root.asked_by for root in notification.roots)
    if is_a_request or notification.resumes or (result.simulated and not notification.simulated):
        return False
    return names_the_work(named, [each.text for each in notification.payloads], names_payloads(handler))


def names_the_work(named: frozenset[str], payloads: Sequence[str], reads_payloads: bool) -> bool:
    """Work on the `named` items does not cover a change without a payload, which may concern every item."""
    return named.issuperset(map(canonical, payloads)) if payloads else not (named and reads_payloads)
