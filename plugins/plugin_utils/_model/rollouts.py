"""`belfry_serial`: which handlers roll together, what keeps them from it, and the batches of one rollout."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from .findings import Mention, mention
from .ordering import Edge
from .records import Handler, Outline, Place
from .resolver import HandlerTable

_numbers = count(1)


class Obstacle(NamedTuple):
    message: str
    help: str
    mentions: tuple[Mention, ...]

    def __str__(self) -> str:
        return f"{self.message} ({self.mentions[0].place}); {self.help}"


@dataclass(eq=False)
class Unit:
    """Handlers that roll together, in the order of their definition."""

    # It stays the same when an include loads more handlers.
    key: object
    members: list[Handler]

    @property
    def name(self) -> str:
        first, last = self.members[0], self.members[-1]
        if not isinstance(self.key, str):
            return first.label
        if not self.key.startswith("@"):
            return self.key
        unnamed = first.label if first is last else f"{first.label} to {last.label}"
        return first.wrappers[-1].name if first.wrappers else unnamed

    @property
    def sizes(self) -> tuple[str, ...]:
        return next((each.declared.serial for each in self.members if each.declared.serial), ())


def sequence_of_block(place: Place, parameters: str) -> str:
    """The name of the sequence that a block with `belfry_serial` is, where it has none of its own."""
    return f"@{place} {parameters}"


def _wants_to_roll(handler: Handler) -> bool:
    return bool(
        handler.declared.serial or any(p.declared.problems and p.declared.rolling_problems for p in handler.parts)
    )


@lru_cache(maxsize=8)
def units_in(table: HandlerTable) -> dict[Handler, Unit]:
    """For each handler that rolls, earlier copies included."""
    groups: dict[object, list[Handler]] = defaultdict(list)
    for handler in table.handlers if any(map(_wants_to_roll, table.handlers)) else ():
        groups[handler.declared.rollout or handler.declared.sequence or handler.definition].append(handler)
    units: dict[Handler, Unit] = {}
    for key, group in groups.items():
        if any(map(_wants_to_roll, group)):
            units |= dict.fromkeys(group, Unit(key, [each for each in group if table.latest(each) is each] or group))
    return units


def distinct_units(table: HandlerTable) -> list[Unit]:
    return list(dict.fromkeys(units_in(table).values()))


def sequence_edges(table: HandlerTable) -> list[Edge]:
    """Whatever was notified first, a sequence runs as it is written."""
    pairs = (pair for unit in distinct_units(table) for pair in pairwise(unit.members))
    return [Edge(first, then, then, "its sequence") for first, then in pairs]


def obstacles_of(unit: Unit, table: HandlerTable, order: str) -> Iterator[Obstacle]:
    for part in (part for member in unit.members for part in member.parts):
        for problem in part.declared.rolling_problems:
            yield Obstacle(problem.message, problem.help, (mention("declared", part),))
    sized = [each for each in unit.members if each.declared.serial]
    if other := next((each for each in sized if each.declared.serial != unit.sizes), None):
        sizes = " and ".join(", ".join(each.declared.serial) for each in (sized[0], other))
        yield Obstacle(
            f"the handlers of the sequence `{unit.name}` disagree on `belfry_serial`: {sizes}",
            "give them one size",
            (mention("declared", other), mention("declared", sized[0])),
        )
    between = table.handlers[table.rank[unit.members[0]] : table.rank[unit.members[-1]]] if order == "defined" else ()
    strangers = (h for h in between if units_in(table).get(h) is not unit and table.latest(h) is h)
    if stranger := next(strangers, None):
        yield Obstacle(
            f"`{stranger.label}` stands in the middle of the rolling sequence `{unit.name}`",
            "move it above or below the sequence, or give it the same `belfry_sequence`",
            (mention("handler", stranger), mention("declared", unit.members[0])),
        )


def obstacles_in(outline: Outline, table: HandlerTable, order: str) -> Iterator[Obstacle]:
    """What is wrong with the play's declarations. The strategy is another matter."""
    for variable, place in outline.strays:
        if variable == "belfry_serial":
            advice = "write it in the `vars` of a handler, or of a block of handlers"
            message = "`belfry_serial` does nothing on a role, a play, a block of tasks, with -e or in the inventory"
            yield Obstacle(message, advice, (Mention("declared", place, variable),))
    for unit in distinct_units(table):
        yield from obstacles_of(unit, table, order)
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


@dataclass
class Rollout:
    """The hosts go through a unit in batches. The next batch begins when the last is full and has finished."""

    sizes: tuple[str, ...]
    number: int = field(default_factory=lambda: next(_numbers))
    # The hosts that are known to take part.
    hosts: set[str] = field(default_factory=set)
    inside: set[str] = field(default_factory=set)
    batch: int = 1
    _admitted: int = 0

    @property
    def _size(self) -> int:
        size = self.sizes[min(self.batch, len(self.sizes)) - 1]
        return max(1, len(self.hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size)

    def admit(self, host: str) -> bool:
        if self._admitted >= self._size:
            if self.inside:
                return False
            self.batch, self._admitted = self.batch + 1, 0
        self._admitted += 1
        self.inside.add(host)
        return True
