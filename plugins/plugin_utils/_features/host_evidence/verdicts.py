"""What follows from a host's answer. Evidence that is missing or in conflict gives `unknown`."""

from __future__ import annotations

import os.path
import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from ..._model.reasons import Reason, reason
from .evidence import Answer, PathState, Span, UnitState

Truth = Literal["yes", "no", "unknown"]
State = Literal["stale", "unknown", "fresh", "not_running"]
WORST_FIRST: tuple[State, ...] = ("stale", "unknown", "fresh", "not_running")
# The unit of systemd itself. It loads its files in a daemon-reload.
MANAGER = "init.scope"

# The kernel stamps files with a clock that lags by some milliseconds.
_LAG = 0.02
# A program may still be reading its files this long after systemd calls it started.
_GRACE = 2.0
# systemd notes a start only after it has made the process, which on a busy host may be this much later.
_SPAWN = 1.0
# A unit that systemd has had to restart may be in a crash loop until it has stayed up this long.
_STEADY = 60.0
_UNIT_FILE = re.compile(r"/systemd/(system|user)(\.control)?(/|$)")


class Verdict(NamedTuple):
    state: State
    why: Reason
    # The start or reload on which it rests.
    loaded: float | None = None
    # The files that make it stale or unknown, each with the time of its change if that is known.
    files: tuple[tuple[str, float | None], ...] = ()


def verdict(answer: Answer, name: str, paths: Collection[str], reloadable: Collection[str] = ()) -> Verdict:
    """Whether the unit runs on these files as they are now. A reload counts only for those in `reloadable`."""
    unit = answer.unit(name)
    if obstacle := _obstacle(unit):
        return obstacle
    if name == MANAGER:
        return _worst(
            [_manager_verdict(answer, path) for path in paths] or [Verdict("unknown", reason("no_known_files"))]
        )
    if unit.parts:
        parts = [_own_verdict(answer, answer.unit(part), paths, reloadable) for part in unit.parts]
        return _worst(parts)
    return _own_verdict(answer, unit, paths, reloadable)


def has_loaded(answer: Answer, name: str, paths: Collection[str]) -> bool:
    """Whether a restart for these files is proved needless: the unit has started since, and stays up."""
    unit = answer.unit(name)
    if not paths or _obstacle(unit):
        return False
    for each in [answer.unit(part) for part in unit.parts] or [unit]:
        if _obstacle(each) or each.started is None or each.replaced or _may_loop(answer, each):
            return False
        for path in paths:
            state = answer.path(path)
            if state.problem or not _is_in_place(path, state):
                return False
            changed = max([_last_change(state), *_folder_moves(state, hidden=False).values()])
            if changed + _LAG >= each.started.earliest:
                return False
            if _is_unit_file(path, each) and not _was_read_before(answer, changed, each.started):
                return False
    return True


def needs_no_restart(answer: Answer, names: Collection[str], paths: Collection[str]) -> bool:
    """Give no paths only for units that were seen dead after the change, so that any start since has loaded it."""
    if paths:
        return all(has_loaded(answer, name, paths) for name in names)
    return all(not _obstacle(answer.unit(name)) and has_died(answer, name) == "no" for name in names)


def has_died(answer: Answer, name: str, restarted: float | None = None) -> Truth:
    """Whether the unit has failed or is in a crash loop. One that has ended cleanly has not.

    `restarted` is a time, by the host's clock, at which the restart or reload in question had certainly ended.
    """
    unit = answer.unit(name)
    # A part that has been down since before its group started was not restarted with it.
    parts = [part for part in map(answer.unit, unit.parts) if not _is_before(part.state_changed, unit.start_began)]
    found = {_has_died(answer, each, restarted) for each in (unit, *parts)}
    return "yes" if "yes" in found else "unknown" if "unknown" in found else "no"


def changed_since(answer: Answer, paths: Collection[str], began: float, offset: Span | None) -> Truth:
    """Whether any of the files has changed since `began`, by the controller's clock. See `Answer.offset`."""
    if offset is None or not paths:
        return "unknown"
    states = {path: answer.path(path) for path in paths}
    # A folder also changes for the sake of its other entries, so it never gives a yes.
    files = [
        each for state in states.values() if state.file and not state.inside for each in (state.file, *state.links)
    ]
    if any(each.ctime > began + offset.latest for each in files):
        return "yes"
    is_older = (
        not state.problem and _is_in_place(path, state) and _last_change(state) + _GRACE < began + offset.earliest
        for path, state in states.items()
    )
    return "no" if all(is_older) else "unknown"


def _has_died(answer: Answer, unit: UnitState, restarted: float | None) -> Truth:
    if unit.problem or unit.load_state != "loaded":
        return "unknown"
    if unit.active_state == "failed" or unit.interrupted or _awaits_restart(unit):
        return "yes"
    if _may_loop(answer, unit):
        # The count of restarts can be left over from a loop that this very restart has ended.
        started_again = restarted is not None and unit.started is not None and unit.started.earliest > restarted
        return "yes" if started_again else "unknown"
    return "no" if unit.active_state in ("active", "reloading", "inactive") else "unknown"


def _awaits_restart(unit: UnitState) -> bool:
    return "auto-restart" in (unit.sub_state or "")


def _may_loop(answer: Answer, unit: UnitState) -> bool:
    is_steady = answer.clock and unit.started and answer.clock.latest - unit.started.latest > _STEADY
    return unit.interrupted or (bool(unit.restarts) and unit.active_state != "inactive" and not is_steady)


def _is_before(one: Span | None, other: Span | None) -> bool:
    return one is not None and other is not None and one.latest < other.earliest


def _obstacle(unit: UnitState) -> Verdict | None:
    """The verdict on a unit that is not simply up."""
    if unit.problem:
        return Verdict("unknown", reason(f"unit_{unit.problem}"))
    if unit.load_state == "not-found" and unit.active_state != "active":
        return Verdict("unknown", reason("unit_not_found"))
    if unit.active_state in ("inactive", "failed") or _awaits_restart(unit):
        return Verdict("not_running", reason("unit_down", state=unit.state))
    if unit.active_state != "active":
        return Verdict("unknown", reason("unit_in_transition", state=unit.state))
    return None


def _own_verdict(answer: Answer, unit: UnitState, paths: Collection[str], reloadable: Collection[str]) -> Verdict:
    if obstacle := _obstacle(unit):
        return obstacle
    start = unit.started
    if start is None:
        return Verdict("unknown", reason("no_start_time"))
    found = [_file_verdict(answer, unit, start, path, path in reloadable) for path in paths]
    if unit.replaced:
        found.append(Verdict("stale", reason("still_mapped"), start.earliest, tuple((p, None) for p in unit.replaced)))
    # systemd can raise this flag for every unit at once, so a file has to bear it out.
    for path in unit.unit_files if unit.need_daemon_reload else ():
        if (each := _file_verdict(answer, unit, start, path, False)).state == "stale":
            found.append(each)
    if not found:
        return Verdict("unknown", reason("no_known_files"), start.earliest)
    worst = _worst(found)
    if worst.state == "fresh" and _may_loop(answer, unit):
        return Verdict("unknown", reason("may_be_looping", restarts=unit.restarts), start.earliest)
    return worst


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Among fresh ones, one that rests on a reload is the weakest."""
    ranked = sorted(verdicts, key=lambda each: (WORST_FIRST.index(each.state), each.why.code == "started_since"))
    files = dict(file for each in ranked if each.state == ranked[0].state for file in each.files)
    return ranked[0]._replace(files=tuple(files.items()))


def _manager_verdict(answer: Answer, path: str) -> Verdict:
    state, read = answer.path(path), answer.last_daemon_reload
    if state.problem or read is None:
        why = reason(f"path_{state.problem}" if state.problem else "no_daemon_reload_time")
        return Verdict("unknown", why, None, ((path, None),))
    if _last_write(state) > read.latest:
        return Verdict("stale", reason("written_since_daemon_reload"), read.earliest, ((path, _last_write(state)),))
    if doubt := _may_be_newer(state, read):
        return Verdict("unknown", doubt, read.earliest, ((path, _last_change(state)),))
    return Verdict("fresh", reason("daemon_reloaded_since"), read.earliest)


def _file_verdict(answer: Answer, unit: UnitState, start: Span, path: str, reloadable: bool) -> Verdict:
    """First come the signs that it is stale, and then those that leave a doubt. It is fresh if there is neither."""
    state = answer.path(path)
    if state.problem:
        return Verdict("unknown", reason(f"path_{state.problem}"), start.earliest, ((path, None),))
    changed, written = _last_change(state), _last_write(state)
    is_unit_file = _is_unit_file(path, unit)
    reload = _last_reload(unit, start) if reloadable and not is_unit_file and changed + _LAG >= start.earliest else None
    loaded = reload if reload and unit.reload_result == "success" else start

    def stale(code: str) -> Verdict:
        return Verdict("stale", reason(code), loaded.earliest, ((path, written),))

    def unknown(why: Reason) -> Verdict:
        return Verdict("unknown", why, loaded.earliest, ((path, changed),))

    is_unread = is_unit_file and answer.last_daemon_reload and written > answer.last_daemon_reload.latest
    if is_unread and (unit.need_daemon_reload or written > start.latest):
        return stale("no_daemon_reload")
    if written > loaded.latest + _GRACE:
        if reloadable and unit.oldest_worker is not None and unit.oldest_worker > changed:
            return unknown(reason("reloaded_by_signal"))
        if loaded is reload:
            return stale("written_since_reload")
        return stale("reload_failed" if reload and reload.latest > written else "written_since_start")
    if doubt := _may_be_newer(state, loaded):
        return unknown(doubt)
    if is_unit_file and not _was_read_before(answer, changed, start):
        return unknown(reason("daemon_reload_not_seen"))
    if loaded is reload and unit.oldest_worker is not None and unit.oldest_worker + _LAG < changed:
        # nginx replaces its workers only after the reload has returned.
        has_had_time = answer.clock is not None and answer.clock.earliest > loaded.latest + _GRACE
        is_certain = has_had_time and unit.oldest_worker + _LAG < written
        return stale("old_workers") if is_certain else unknown(reason("close_call"))
    if unit.oldest_process is not None and unit.oldest_process < min(changed, start.earliest - _SPAWN):
        return unknown(reason("old_processes"))
    return Verdict("fresh", reason("reloaded_since" if loaded is reload else "started_since"), loaded.earliest)


def _may_be_newer(state: PathState, loaded: Span) -> Reason | None:
    """Why the path may lead to other content than it did then."""
    if _last_change(state) + _LAG >= loaded.earliest:
        if state.file is None or state.inside:
            return reason("folder_changed")
        return reason("close_call" if _last_write(state) + _LAG >= loaded.earliest else "attributes_changed")
    moved = (folder for folder, time in _folder_moves(state, hidden=True).items() if time + _LAG >= loaded.earliest)
    return next((reason("folder_may_be_replaced", folder=folder) for folder in moved), None)


def _last_reload(unit: UnitState, start: Span) -> Span | None:
    """The last attempt. Nothing else changes the state of a service that keeps running."""
    ended = unit.state_changed
    if ended is None or ended.earliest <= start.latest + _LAG:
        return None
    if unit.reload_began and unit.reload_began.latest > start.latest:
        return Span(unit.reload_began.earliest, ended.latest)
    # A daemon-reload erases when it began.
    return Span(ended.earliest - _GRACE, ended.latest) if unit.sub_state == "running" else None


def _last_change(state: PathState) -> float:
    """The content has certainly been the same since then. A deletion shows only on the folder."""
    return max(each.ctime for each in (state.file or state.folders[-1], *state.links, *state.inside))


def _last_write(state: PathState) -> float:
    """When it was last written, as opposed to given a mode or an owner. 0 if nothing shows that."""
    times = [each.mtime for each in state.links]
    if state.inside:
        # The service itself may write in a folder, but it does not unpack files there.
        times += [each.born for each in state.inside if each.born and each.mtime < each.born]
    elif state.file:
        # An mtime after the ctime was set by hand, or came from a machine with another clock.
        times += [state.file.mtime if state.file.mtime <= state.file.ctime else 0.0, state.file.born or 0.0]
    return max(times, default=0.0)


def _folder_moves(state: PathState, *, hidden: bool) -> dict[str, float]:
    """When each folder on the way may have been moved into place, which leaves the times of its files alone.

    A move changes the folder's ctime and its parent. A later write in the folder hides the first of these.
    """
    return {
        folder.path: min(folder.ctime, parent.ctime)
        for folder, parent in state.moves()
        if folder.ctime > folder.mtime or (hidden and not parent.added_to)
    }


def _is_in_place(path: str, state: PathState) -> bool:
    """False if even the folder is missing, since the path may then be a wrong one."""
    return state.file is not None or os.path.basename(state.folders[-1].path) == os.path.basename(os.path.dirname(path))


def _is_unit_file(path: str, unit: UnitState) -> bool:
    return path in unit.unit_files or bool(_UNIT_FILE.search(path))


def _was_read_before(answer: Answer, changed: float, start: Span) -> bool:
    return any(changed + _LAG < each.earliest and each.latest <= start.earliest for each in answer.daemon_reloads)
