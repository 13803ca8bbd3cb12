"""The answer of the `service_info` module, as records. All times are by the host's clock."""

from __future__ import annotations

import os.path
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

MODULE = "belfry.handlers.service_info"
# The two ways of working out a moment agree if they are this close.
_AGREEMENT = 0.005


class Span(NamedTuple):
    """Bounds on a time, or on how far the host's clock is ahead of the controller's."""

    earliest: float
    latest: float


@dataclass(frozen=True)
class Times:
    path: str
    mtime: float
    ctime: float
    born: float | None = None
    # For a folder: a new entry explains its last change, so that change did not move another folder into it.
    added_to: bool = True


@dataclass(frozen=True)
class PathState:
    problem: str | None = None
    file: Times | None = None
    links: tuple[Times, ...] = ()
    # From the root down. If there is no file, the last is the folder in which the path ends.
    folders: tuple[Times, ...] = ()
    # Not empty if the path is a folder.
    inside: tuple[Times, ...] = ()

    def moves(self) -> list[tuple[Times, Times]]:
        """Each folder on the way, with the folder that holds it."""
        by_path = {each.path: each for each in self.folders}
        pairs = ((each, by_path.get(os.path.dirname(each.path))) for each in by_path.values())
        return [(each, parent) for each, parent in pairs if parent and parent is not each]


@dataclass(frozen=True)
class UnitState:
    problem: str | None = None
    id: str | None = None
    load_state: str | None = None
    active_state: str | None = None
    sub_state: str | None = None
    type: str | None = None
    result: str | None = None
    invocation_id: str | None = None
    restarts: int | None = None
    interrupted: bool = False
    start_began: Span | None = None
    became_active: Span | None = None
    main_started: Span | None = None
    state_changed: Span | None = None
    reload_began: Span | None = None
    reload_result: str | None = None
    need_daemon_reload: bool = False
    unit_files: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    replaced: tuple[str, ...] | None = None
    oldest_process: float | None = None
    oldest_worker: float | None = None

    @property
    def state(self) -> str:
        """As `systemctl status` shows it."""
        detail = self.result if self.active_state == "failed" else self.sub_state
        return f"{self.active_state} ({detail})" if detail else str(self.active_state)

    @property
    def started(self) -> Span | None:
        """When it can have read its files: from the beginning of the start until it was up."""
        if self.start_began is None:
            return None
        ends = (self.start_began, self.became_active, self.main_started)
        return Span(self.start_began.earliest, max(each.latest for each in ends if each))


@dataclass(frozen=True)
class Answer:
    # While the module ran. None if the host gave no answer.
    clock: Span | None = None
    units: Mapping[str, UnitState] = field(default_factory=dict)
    paths: Mapping[str, PathState] = field(default_factory=dict)
    daemon_reloads: tuple[Span, ...] = ()
    last_daemon_reload: Span | None = None
    # For each package, the path of the file that it installed last.
    packages: Mapping[str, str | None] = field(default_factory=dict)

    def unit(self, name: str) -> UnitState:
        return self.units.get(name, UnitState("no_answer"))

    def path(self, path: str) -> PathState:
        return self.paths.get(path, PathState("no_answer"))

    def offset(self, asked: float, answered: float) -> Span | None:
        """How far the host's clock is ahead, given the controller's clock before and after the module ran."""
        if self.clock is None or self.clock.latest - answered > self.clock.earliest - asked:
            return None
        return Span(self.clock.latest - answered, self.clock.earliest - asked)


def read_answer(result: Mapping[str, Any]) -> Answer:
    """The result of a task that failed, was skipped or was censored gives an answer that knows nothing."""
    try:
        return Answer(
            Span(float(result["clock"]["began"]), float(result["clock"]["ended"])),
            {str(name): _unit(each) for name, each in result["units"].items()},
            {str(path): _path(each) for path, each in result["paths"].items()},
            tuple(filter(None, map(_span, result["daemon_reloads"]))),
            _span(result["last_daemon_reload"]),
            dict(result.get("packages", {})),
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return Answer()


def _unit(given: Mapping[str, Any]) -> UnitState:
    def read(value: Any) -> Any:
        return _span(value) if isinstance(value, Mapping) else tuple(value) if isinstance(value, list) else value

    return UnitState(**{each.name: read(given[each.name]) for each in fields(UnitState) if each.name in given})


def _path(given: Mapping[str, Any]) -> PathState:
    if given["problem"]:
        return PathState(given["problem"])
    links, folders, inside = (tuple(Times(**each) for each in given[key]) for key in ("links", "folders", "inside"))
    return PathState(None, Times(**given["file"]) if given["file"] else None, links, folders, inside)


def _span(moment: Mapping[str, Any] | None) -> Span | None:
    """If the clock was set since, either way of working out the moment may be the wrong one, so this covers both."""
    if not moment:
        return None
    wall, monotonic = moment["wall"], moment["monotonic"]
    if wall is None:
        return Span(monotonic, monotonic)
    noted = Span(wall, wall + moment["resolution"])
    if monotonic is None:
        return noted
    if noted.earliest - _AGREEMENT <= monotonic <= noted.latest + _AGREEMENT:
        return Span(monotonic, monotonic)
    return Span(min(noted.earliest, monotonic), max(noted.latest, monotonic))
