"""What keeps a play's handlers from rolling as they are declared."""

from collections.abc import Iterator
from typing import NamedTuple

from ..._model.declarations import Problem
from ..._model.findings import Mention, mention
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline, Place, Step
from ..._model.resolver import HandlerTable
from .units import Unit, distinct_units, units_in


class Obstacle(NamedTuple):
    why: Reason
    mentions: tuple[Mention, ...]

    @property
    def place(self) -> Place:
        return self.mentions[0].place


def _wrongly_declared(problem: Problem, step: Step) -> Obstacle:
    return Obstacle(
        reason("wrongly_declared", problem=problem.message, help=problem.help), (mention("declared", step),)
    )


def obstacles_of(unit: Unit, table: HandlerTable, order: str, may_wait: bool = False) -> Iterator[Obstacle]:
    """With `may_wait`, a size that cannot be rendered yet is left to the flush."""
    for part in (part for member in unit.members for part in member.parts):
        for problem in part.declared.rolling_problems:
            if problem.certain or not (may_wait and problem.variable == "belfry_serial"):
                yield _wrongly_declared(problem, part)
    sized = [each for each in unit.members if each.declared.serial]
    if other := next((each for each in sized if each.declared.serial != unit.sizes), None):
        sizes = " and ".join(", ".join(each.declared.serial) for each in (sized[0], other))
        yield Obstacle(
            reason("unit_has_two_sizes", unit=unit.name, sizes=sizes),
            (mention("declared", other), mention("declared", sized[0])),
        )
    if order == "defined":
        yield from _misplaced_handlers(unit, table)


def _misplaced_handlers(unit: Unit, table: HandlerTable) -> Iterator[Obstacle]:
    """A flush is one pass down the handlers, so a batch takes in all from its first member to the last it notifies."""
    rank, chain, declared = table.rank, table.with_chains(unit.members), mention("declared", unit.members[0])
    for source in chain:
        for target in (each for each in table.notified_by(source) if rank[each] <= rank[source]):
            yield Obstacle(
                reason("unit_notifies_backward", handler=source.label, other=target.label, unit=unit.name),
                (mention("handler", source), mention("handler", target), declared),
            )
    for other in table.handlers[rank[unit.members[0]] : rank[chain[-1]]]:
        if other in chain or table.latest(other) is not other:
            continue
        if rank[other] < rank[unit.members[-1]]:
            yield Obstacle(
                reason("unit_is_interrupted", handler=other.label, unit=unit.name),
                (mention("handler", other), declared),
            )
        elif other.runs_once or other in units_in(table):
            yield Obstacle(
                reason("unit_would_take_in", handler=other.label, unit=unit.name, other=chain[-1].label),
                (mention("handler", other), declared),
            )


def chained_obstacle(unit: Unit, notified: Handler) -> Obstacle:
    """Only the run has shown that the unit notifies a handler of another rollout."""
    return Obstacle(
        reason("unit_notifies_a_unit", unit=unit.name, other=notified.label),
        (mention("handler", notified), mention("declared", unit.members[0])),
    )


def _may_set_a_size(outline: Outline) -> bool:
    setters = (task for task in outline.tasks if task.runs and (task.opaque or "variable" in task.effects.kinds))
    return outline.has_our_strategy and (outline.partial or any(setters))


def obstacles_in(outline: Outline, table: HandlerTable, order: str) -> Iterator[Obstacle]:
    """What is wrong with the play's declarations. The strategy is another matter."""
    for variable, place in outline.strays:
        if variable == "belfry_serial":
            yield Obstacle(reason("size_does_nothing_there"), (Mention("declared", place, variable),))
    for unit in distinct_units(table):
        yield from obstacles_of(unit, table, order, _may_set_a_size(outline))
    for task in (each for each in outline.tasks if each.runs and (each.declared.problems or each.declared.timing)):
        yield from (_wrongly_declared(problem, task) for problem in task.declared.rolling_problems)
        ahead = (n for entry in task.notify for n in entry.names if task.declared.timing_of(n, entry.text) == "before")
        for handler in table.reached_by(ahead):
            if (split := units_in(table).get(handler)) and len(split.members) > 1:
                yield Obstacle(
                    reason("unit_split_by_before", unit=split.name),
                    (mention("declared", task), mention("handler", handler)),
                )


def stock_obstacle(outline: Outline, table: HandlerTable) -> Obstacle | None:
    rolling = [handler for handler in units_in(table) if handler.declared.serial]
    if outline.has_our_strategy or not rolling:
        return None
    code = "pinned_strategy_cannot_roll" if outline.pins_strategy else "strategy_cannot_roll"
    return Obstacle(
        reason(code, strategy=outline.strategy, handler=rolling[0].label),
        (mention("declared", rolling[0]), Mention("play", outline.place, outline.name)),
    )


def first_obstacle(outline: Outline, order: str) -> Obstacle | None:
    """Why a run must not begin this play."""
    if outline.unreached == "limit":
        return None
    table = HandlerTable([[h for h in block if h.runs] for block in outline.handler_blocks])
    return next(obstacles_in(outline, table, order), None) or stock_obstacle(outline, table)
