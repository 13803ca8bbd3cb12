"""`belfry_cancels`: drops what is pending for the handlers whose work a step has done."""

from collections.abc import Iterator

from .events import Cancelled, Event, Outcome
from .hosts import Attempt, HostLog
from .records import Step
from .resolver import HandlerTable
from .results import Cause, Result


def cancel(host: HostLog, step: Step, result: Result, attempt: Attempt, table: HandlerTable) -> Iterator[Event]:
    """What the step has notified itself still counts."""
    began, items = attempt.began, attempt.items
    parts = [each for each in items or [result] if each.status != "skipped"]
    # Nothing says which of a loop's services the handler is for, so it takes them all.
    if result.status != "ok" or not result.changed or any(each.has_started is False for each in parts):
        return
    is_whole = all(each.changed for each in parts)
    for handler in table.reached_by(step.declared.cancels):
        copies = dict.fromkeys((handler, *(each for each in host.due if each.definition == handler.definition)))
        pending = {copy: host.pending_for(copy, table) for copy in copies}
        stays = (
            each.resumes or (each.payloads and not is_whole) or (result.simulated and not each.simulated)
            for sent in pending.values()
            for each in sent
        )
        if any(stays):
            continue
        host.cancelled[handler.definition] = began
        for copy, sent in pending.items():
            host.due.pop(copy, None)
            host.take_stranded(copy, table)
            if earlier := [each for each in sent if each.sequence < began or each.handler]:
                yield Outcome(host.name, copy, "skipped", "cancelled", earlier, cause=Cause("cancelled", step))
            if not result.simulated:
                yield Cancelled(host.name, copy, step, is_whole)
