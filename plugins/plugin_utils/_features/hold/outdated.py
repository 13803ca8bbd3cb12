"""Finds a hold of `belfry hold` whose handler has since been renamed or removed, so that it holds nothing."""

import os
from collections.abc import Callable, Iterator, Sequence

from ..._ledger.holds import StandingHold
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline
from ..._model.templates import could_render_as
from .targets import EVERYTHING, covers


# These three describe a place without its folders, which differ between colleagues' checkouts.
def _playbook(path: str) -> str:
    return f"playbook {os.path.basename(path)}"


def _play(play: Outline) -> str:
    return f"play {os.path.basename(play.place.file)}: {play.name}"


def _file(handler: Handler, play: Outline) -> str:
    owner = f"role {handler.role.name}" if handler.role else _play(play)
    return f"{os.path.basename(handler.place.file)} of {owner}"


def where_found(target: str, playbook: str, plays: Sequence[Outline]) -> tuple[str, ...]:
    """The playbook, the plays and the files that have the target's handlers, to store with its hold."""
    found = ((handler, play) for play in plays for handler in play.handlers if covers(target, handler))
    places = {place for handler, play in found for place in (_file(handler, play), _play(play))}
    return () if target == EVERYTHING else (_playbook(playbook), *sorted(places))


def outdated_holds(
    holds: Sequence[StandingHold], playbook: str, plays: Sequence[Outline], is_in_project: Callable[[str], bool]
) -> Iterator[Reason]:
    """The code is `hold_may_be_outdated` where this run may simply not have the handler."""
    for hold in holds:
        reached = [p for p in plays if (hold.host in p.hosts if hold.host else p.unreached != "limit")]
        if not (hold.found_in and reached):
            continue
        about = {"target": hold.target, "user": hold.given_by}
        files = {_file(handler, play) for play in reached for handler in play.handlers}
        if matching := {_file(h, play) for play in plays for h in play.handlers if _may_match(hold, h, play)}:
            # If the target has turned up in a new file, its handler has only been moved there.
            left = sorted(files.intersection(hold.found_in) - matching) if matching <= {*hold.found_in} else []
            yield from (reason("hold_partly_outdated", file=file, **about) for file in left[:1])
            continue
        # Tags, a limit or a variable may keep an include from bringing the handler in this run.
        may_load_more = {_play(play) for play in plays if any(task.includes or task.opaque for task in play.tasks)}
        is_its_play = not (set(map(_play, reached)) - may_load_more).isdisjoint(hold.found_in)
        if not files.isdisjoint(hold.found_in):
            yield reason("hold_outdated", **about)
        elif (is_its_play or _playbook(playbook) in hold.found_in) and not is_in_project(hold.target):
            yield reason("hold_outdated" if is_its_play else "hold_may_be_outdated", **about)


def _may_match(hold: StandingHold, handler: Handler, play: Outline) -> bool:
    """A templated name that renders differently in this run has not been renamed."""
    is_same_template = handler.naming != "literal" and _file(handler, play) in hold.found_in
    name = hold.target.removeprefix(f"{handler.role.name} : ") if handler.role else hold.target
    return covers(hold.target, handler) or (is_same_template and could_render_as(handler.source_name, name))
