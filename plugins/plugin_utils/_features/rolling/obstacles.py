"""What keeps a play's handlers from rolling as they are declared."""

from collections.abc import Iterator
from typing import NamedTuple

from ..._model.findings import Mention, mention
from ..._model.records import Handler, Outline
from ..._model.resolver import HandlerTable
from .units import Unit, distinct_units, units_in


class Obstacle(NamedTuple):
    message: str
    help: str
    mentions: tuple[Mention, ...]

    def __str__(self) -> str:
        return f"{self.message} ({self.mentions[0].place}); {self.help}"


def obstacles_of(unit: Unit, table: HandlerTable, order: str, may_wait: bool = False) -> Iterator[Obstacle]:
    """With `may_wait`, a size that cannot be rendered yet is left to the flush."""
    for part in (part for member in unit.members for part in member.parts):
        for problem in part.declared.rolling_problems:
            if problem.certain or not (may_wait and problem.variable == "belfry_serial"):
                yield Obstacle(problem.message, problem.help, (mention("declared", part),))
    sized = [each for each in unit.members if each.declared.serial]
    if other := next((each for each in sized if each.declared.serial != unit.sizes), None):
        sizes = " and ".join(", ".join(each.declared.serial) for each in (sized[0], other))
        yield Obstacle(
            f"the handlers that roll together as `{unit.name}` disagree on `belfry_serial`: {sizes}",
            "give them one size",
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
                f"`{source.label}` notifies `{target.label}`, which is not defined below it "
                f"and so cannot run inside a batch of `{unit.name}`",
                f"move `{target.label}` below it, or set `order = sorted`",
                (mention("handler", source), mention("handler", target), declared),
            )
    for other in table.handlers[rank[unit.members[0]] : rank[chain[-1]]]:
        if other in chain or table.latest(other) is not other:
            continue
        if rank[other] < rank[unit.members[-1]]:
            yield Obstacle(
                f"`{other.label}` stands in the middle of the rolling sequence `{unit.name}`",
                "move it above or below the sequence, or give it the same `belfry_sequence`",
                (mention("handler", other), declared),
            )
        elif other.runs_once or other in units_in(table):
            yield Obstacle(
                f"`{other.label}` cannot run in each batch of `{unit.name}`, "
                f"but stands above `{chain[-1].label}`, which that rollout notifies",
                f"move it below `{chain[-1].label}`",
                (mention("handler", other), declared),
            )


def chained_obstacle(unit: Unit, notified: Handler) -> Obstacle:
    """Only the run has shown that the unit notifies a handler of another rollout."""
    return Obstacle(
        f"`{unit.name}` has notified `{notified.label}`, which rolls by itself and so cannot run inside its batch",
        "give both the same `belfry_sequence`",
        (mention("handler", notified), mention("declared", unit.members[0])),
    )


def _may_set_a_size(outline: Outline) -> bool:
    setters = (task for task in outline.tasks if task.runs and (task.opaque or "variable" in task.effects.kinds))
    return outline.has_our_strategy and (outline.partial or any(setters))


def obstacles_in(outline: Outline, table: HandlerTable, order: str) -> Iterator[Obstacle]:
    """What is wrong with the play's declarations. The strategy is another matter."""
    for variable, place in outline.strays:
        if variable == "belfry_serial":
            advice = "write it in the `vars` of a handler, or of a block of handlers"
            message = "`belfry_serial` does nothing on a role, a play, a block of tasks, with -e or in the inventory"
            yield Obstacle(message, advice, (Mention("declared", place, variable),))
    for unit in distinct_units(table):
        yield from obstacles_of(unit, table, order, _may_set_a_size(outline))
    for task in (each for each in outline.tasks if each.runs and (each.declared.problems or each.declared.timing)):
        here = (mention("declared", task),)
        yield from (Obstacle(problem.message, problem.help, here) for problem in task.declared.rolling_problems)
        ahead = (n for entry in task.notify for n in entry.names if task.declared.timing_of(n, entry.text) == "before")
        for handler in table.reached_by(ahead):
            if (split := units_in(table).get(handler)) and len(split.members) > 1:
                yield Obstacle(
                    f"`belfry_timing: before` would run a part of the rolling sequence `{split.name}` on every host",
                    "take the timing off, or give the play a `serial` instead",
                    (*here, mention("handler", handler)),
                )


def stock_obstacle(outline: Outline, table: HandlerTable) -> Obstacle | None:
    rolling = [handler for handler in units_in(table) if handler.declared.serial]
    if outline.has_our_strategy or not rolling:
        return None
    return Obstacle(
        f"the strategy `{outline.strategy}` cannot roll, so `{rolling[0].label}` would run on every host at once",
        "remove the play's `strategy`, or make it belfry.handlers.linear"
        if outline.pins_strategy
        else "set `strategy = belfry.handlers.linear` in ansible.cfg",
        (mention("declared", rolling[0]), Mention("play", outline.place, outline.name)),
    )


def first_obstacle(outline: Outline, order: str) -> Obstacle | None:
    """Why a run must not begin this play."""
    if outline.unreached == "limit":
        return None
    table = HandlerTable([[h for h in block if h.runs] for block in outline.handler_blocks])
    return next(obstacles_in(outline, table, order), None) or stock_obstacle(outline, table)
