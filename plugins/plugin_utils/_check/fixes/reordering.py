"""Proposes to move a handler, where that changes nothing but the order that a rule asks for."""

from collections.abc import Callable, Iterator
from itertools import combinations

from ..._model.records import Handler
from ..._model.templates import could_render_as
from ..view import PlayView
from .fix import Fix, PlayUse, spot
from .moves import move

# Handlers of these kinds neither make nor need anything that a daemon-reload or a config test reads.
_INDEPENDENT = frozenset(("restart", "reload", "start", "stop", "daemon-reload", "test", "print", "wait"))


def move_up(view: PlayView, moved: Handler, past: Handler) -> Iterator[Fix]:
    """For a daemon-reload or a config test, which must not overtake a handler that prepares its files."""

    def overtakes(play: PlayUse, other: Handler) -> bool:
        if other.effects.kinds <= _INDEPENDENT or not play.copies_of(other):
            return False
        pair = {spot(moved), spot(other)}
        together = any(pair <= set(map(spot, each.reached)) for each in play.notifiers)
        return together or bool(other.traits.writes) or other.includes

    is_only_that = moved.effects.kinds <= {"daemon-reload", "test"}
    if is_only_that and view.table.rank.get(moved, 0) > view.table.rank.get(past, 0):
        yield from _move(view, moved, past, "above", overtakes)


def move_down(view: PlayView, moved: Handler, past: Handler) -> Iterator[Fix]:
    """For a handler that `past` notifies. Whatever else notifies it may rely on its running early."""

    def falls_behind(play: PlayUse, other: Handler) -> bool:
        direct = (each for each in play.notifiers if spot(each.step) != spot(past))
        runs_early = any(spot(h) == spot(moved) for each in direct for found in each.answers.values() for h, _ in found)
        return runs_early and other.effects.kinds != {"print"} and bool(play.copies_of(other))

    yield from _move(view, moved, past, "below", falls_behind)


def _move(
    view: PlayView, moved: Handler, past: Handler, side: str, is_harmed: Callable[[PlayUse, Handler], bool]
) -> Iterator[Fix]:
    table = view.table
    if spot(moved).file != spot(past).file or moved not in table.rank or past not in table.rank:
        return
    low, high = sorted((table.rank[moved], table.rank[past]))
    between = table.handlers[low + 1 : high]
    first, last = table.handlers[low], table.handlers[high]
    # One that notifies another must stay above it.
    chained = any(last in table.notified_by(each) for each in (first, *between) if moved in (last, each))
    chained |= moved is first and any(each in between for each in table.notified_by(moved))
    if chained or _has_rival_names(view, moved) or any(_depend(moved, each) for each in (past, *between)):
        return

    def suits(play: PlayUse) -> bool:
        return not play.copies_of(moved) or not any(is_harmed(play, each) for each in between)

    if suits(PlayUse(view)):
        description = f"move `{moved.title}` {side} `{past.title}`"
        yield Fix(description, moved, lambda source_of: move(source_of(moved), moved, past), suits)


def _has_rival_names(view: PlayView, moved: Handler) -> bool:
    """Whether two handlers of the file may share a name. Their order, and the blocks between them, pick the winner."""
    named = {spot(each): each for each in view.table.handlers if each.name and spot(each).file == spot(moved).file}
    return any(
        could_render_as(one.name, other.name) or could_render_as(other.name, one.name)
        for one, other in combinations(named.values(), 2)
    )


def _depend(one: Handler, other: Handler) -> bool:
    """Whether one sets a variable that the other reads or sets, or steers the play."""
    pairs = [(a, b) for a in one.parts for b in other.parts]
    pairs += [(b, a) for a, b in pairs]
    return any(a.meta or a.opaque or (a.sets and _may_use(b, a.sets)) for a, b in pairs)


def _may_use(handler: Handler, names: frozenset[str]) -> bool:
    # A `when` may reach a result through another variable.
    decides = any(not name.startswith("ansible_") for name in handler.inputs.deciding.names)
    return decides or bool(handler.inputs.unknown or names & (handler.sets | handler.inputs.acting.names))
