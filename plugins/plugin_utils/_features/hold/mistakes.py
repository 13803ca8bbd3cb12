"""Finds, before a run changes anything, each hold that could not be kept."""

from collections.abc import Callable, Iterator, Sequence

from ..._ledger.holds import StandingHold
from ..._model.errors import BelfryError
from ..._model.hold_variable import NAME
from ..._model.near_misses import closest, is_near_miss
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, HoldSetting, Outline
from ..._model.resolver import HandlerTable, names_of
from ..._model.templates import could_render_as
from ..._replay.relations import relations_in, starts_what_stopped
from .targets import EVERYTHING, covers, held_with, read_targets

_WHERE = {"extra": "from -e", "play": "in the play", "inventory": "in the inventory"}


def may_cover(setting: HoldSetting, handler: Handler) -> bool:
    try:
        return setting.may_change or any(covers(each, handler) for each in read_targets(setting.value, [handler]))
    except BelfryError:
        return True


def asks_for_a_hold(play: Outline, settings: Sequence[HoldSetting]) -> bool:
    """False only where each of the settings is sure to cover nothing in the play."""
    is_open = any(task.opaque for task in play.tasks) or any(each.naming == "unknown" for each in play.handlers)
    try:
        if is_open and any(setting.may_change or read_targets(setting.value, ()) for setting in settings):
            return True
    except BelfryError:
        return True
    return any(may_cover(setting, handler) for setting in settings for handler in play.handlers)


def mistakes_in(
    play: Outline, plays: Sequence[Outline], standing: Sequence[StandingHold], is_elsewhere: Callable[[str], bool]
) -> Iterator[Reason]:
    """`plays` are all those of the playbook."""
    for place in (place for name, place in play.strays if name == NAME and play.unreached != "limit"):
        yield reason("hold_misplaced", place=place)
    held = [each.target for each in standing if each.host is None or each.host in play.hosts]
    for setting in play.holds:
        where = _WHERE[setting.origin]
        if setting.variable != NAME:
            yield reason("hold_variable_misspelt", variable=setting.variable, where=where)
        handlers = [handler for each in ([play] if setting.origin == "play" else plays) for handler in each.handlers]
        try:
            targets = read_targets(setting.value, handlers)
        except BelfryError as error:
            yield reason("hold_bad_value", where=where, error=error)
            continue
        held += targets
        is_whole = not any(task.opaque for each in plays for task in each.tasks)
        for target in targets:
            yield from _mistakes_in_target(target, setting, handlers, is_whole, is_elsewhere)
    yield from _cannot_wait(play, held)


def _mistakes_in_target(
    target: str, setting: HoldSetting, handlers: list[Handler], is_whole: bool, is_elsewhere: Callable[[str], bool]
) -> Iterator[Reason]:
    """`is_whole` is whether every include could be read ahead."""
    names = sorted({name for handler in handlers for name in names_of(handler)})
    whole, where = f"{target} {setting.loose_words}", _WHERE[setting.origin]
    if target == EVERYTHING or (target in names and whole not in names):
        return
    if any(handler.naming == "unknown" and could_render_as(handler.name, target) for handler in handlers):
        return
    cut = [name for name in names if name.lower().startswith(f"{target.lower()} ")] if setting.origin == "extra" else []
    near = [name for name in names if is_near_miss(target, name)]
    if cut and not near and (setting.loose_words or not is_elsewhere(target)):
        yield reason("hold_cut_short", target=target, meant=whole if setting.loose_words else cut[0])
    elif (near or (is_whole and setting.origin != "inventory")) and not is_elsewhere(target):
        meant = near[0] if near else closest(target, names) or ""
        yield reason("hold_misspelt" if meant else "hold_unknown", target=target, where=where, meant=meant)


def _cannot_wait(play: Outline, targets: Sequence[str]) -> Iterator[Reason]:
    """A `before` handler cannot wait, and nor can the start of a service that a task is sure to stop."""
    table, tasks = HandlerTable(play.handler_blocks), [task for task in play.tasks if task.runs and targets]
    named = [handler for handler in table.handlers if any(covers(target, handler) for target in targets)]
    notified = table.with_chains(handler for task in tasks for handler in table.notified_by(task))
    held = held_with(named, relations_in(table), notified)
    for index, task in enumerate(tasks):
        names = (n for entry in task.notify for n in entry.names if task.declared.timing_of(n, entry.text) == "before")
        for handler in table.with_chains(table.reached_by(names)) if play.has_our_strategy else ():
            if handler in held:
                yield reason("hold_on_a_before", handler=handler.label, task=task.title)
        for stop in (act for act in task.effects.acts if act.verb == "stop" and not task.unreached):
            starters = [handler for handler in notified if starts_what_stopped([handler], [stop])]
            is_started = any(act.completes(stop) for later in tasks[index:] for act in later.effects.acts)
            if starters and held.issuperset(starters) and not is_started:
                yield reason("hold_on_a_start", handler=starters[0].label, task=task.title, place=task.place)
