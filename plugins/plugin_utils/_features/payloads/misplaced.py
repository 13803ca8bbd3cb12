"""Finds, before any task has run, a `belfry_payload` that would never reach the handler which reads it."""

from collections.abc import Iterator

from ..._model.near_misses import resembles
from ..._model.payloads import names_payloads
from ..._model.reasons import Reason, reason
from ..._model.records import Outline


def misplaced_payloads(play: Outline) -> Iterator[Reason]:
    """The handler would loop over nothing, and the change would go without its restart."""
    if play.unreached or not any(map(names_payloads, play.handlers)):
        return
    yield from (reason("payload_misplaced", place=place) for name, place in play.strays if name == "belfry_payload")
    for task in (each for each in play.tasks if not each.unreached and (each.notify or each.includes)):
        for problem in (each for each in task.declared.problems if resembles(each.variable, ["belfry_payload"])):
            yield reason("request_invalid", problem=problem.message, place=task.place, help=problem.help)
