"""Finds, before any task has run, a `belfry_notify` that would be lost."""

from collections.abc import Iterator

from ..._model.reasons import Reason, reason
from ..._model.records import Outline


def obstacles_in(plays: list[Outline], has_ledger: bool, wants_ledger: bool) -> Iterator[Reason]:
    """A play that only `trace` follows is never stopped for this."""
    for play in (each for each in plays if not each.unreached and (wants_ledger or each.has_our_strategy)):
        yield from (reason("request_misplaced", place=place) for name, place in play.strays if name == "belfry_notify")
        for step in (each for each in play.steps if not each.unreached):
            for problem in (each for each in step.declared.problems if each.variable == "belfry_notify"):
                yield reason("request_invalid", problem=problem.message, place=step.place, help=problem.help)
            if step.declared.notify and not has_ledger:
                yield reason("request_needs_the_ledger", place=step.place)
