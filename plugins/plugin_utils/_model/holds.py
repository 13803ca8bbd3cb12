"""Reads `belfry_hold`, and finds the mistakes in it that would let a handler run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from typing import Any

import yaml

from .errors import BelfryError
from .records import Handler, HoldSetting, Outline
from .resolver import HandlerTable, spellings
from .templates import could_render_as

EVERYTHING = "all"
MISPLACED = "`belfry_hold` holds nothing in the `vars` of a task, a handler, a block or a role's use"
WHERE_IT_BELONGS = "set it with -e, on the play or in the inventory"
_WHERE = {"extra": "from -e", "play": "in the play", "inventory": "in the inventory"}


def names_of(handler: Handler) -> tuple[str, ...]:
    return (*(spellings(handler, handler.name) if handler.name else ()), *handler.listen)


def answers_to(handler: Handler, target: str) -> bool:
    return target == EVERYTHING or target in names_of(handler)


def read_targets(value: object, handlers: Iterable[Handler]) -> tuple[str, ...]:
    """On the command line a list arrives as text, with brackets or with commas alone."""
    if isinstance(value, str) and value.strip().startswith("["):
        try:
            value = yaml.safe_load(value)
        except yaml.YAMLError:
            raise BelfryError("`belfry_hold` begins with `[` but is not a list") from None
    if value is None or value is False or (isinstance(value, str) and value.strip().lower() in ("none", "false")):
        return ()
    given: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in given):
        raise BelfryError("`belfry_hold` takes a handler's name or topic, a list of them, or `all`")
    known = {name for handler in handlers for name in names_of(handler)}
    parts = (part.strip() for each in given for part in ([each] if each.strip() in known else each.split(",")))
    return tuple(EVERYTHING if part.lower() == EVERYTHING else part for part in parts if part)


def is_near_miss(target: str, name: str) -> bool:
    """A slip in one word. `restart app2` and `restart lb` are other handlers than `restart app1` and `restart db`."""
    ours, theirs = (re.findall(r"[^\W_]+", each.lower()) for each in (target, name))
    if "".join(ours) == "".join(theirs):
        return True
    slips = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(slips) != 1 or len({re.sub(r"\d", "", word) for word in slips[0]}) == 1:
        return False
    return SequenceMatcher(None, *slips[0]).ratio() >= 0.8


def mistakes_in_holds(plays: Sequence[Outline], is_only_playbook: bool) -> Iterator[tuple[bool, str]]:
    """Each with whether it must stop the run."""
    users: dict[HoldSetting, list[Outline]] = defaultdict(list)
    for play in plays:
        for place in (place for name, place in play.strays if name == "belfry_hold" and play.unreached != "limit"):
            yield True, f"{MISPLACED} ({place}); {WHERE_IT_BELONGS}"
        for setting in play.holds:
            users[setting].append(play)
    for setting, within in users.items():
        handlers = [handler for play in (within if setting.origin == "play" else plays) for handler in play.handlers]
        try:
            targets = read_targets(setting.value, handlers)
        except BelfryError as error:
            yield True, f"{error} ({_WHERE[setting.origin]})"
            continue
        is_sure = is_only_playbook and not any(task.opaque for play in plays for task in play.tasks)
        for target in targets:
            yield from _mistakes_in(target, setting, handlers, is_sure)
        if setting.hides_the_inventorys and EVERYTHING not in targets:
            yield False, f"`belfry_hold` {_WHERE[setting.origin]} replaces the inventory's, whose handlers are not held"
        yield from ((True, why) for play in within for why in _held_before(play, targets))


def _mistakes_in(
    target: str, setting: HoldSetting, handlers: list[Handler], is_sure: bool
) -> Iterator[tuple[bool, str]]:
    names = sorted({name for handler in handlers for name in names_of(handler)})
    whole, problem = f"{target} {setting.loose_words}", f"`belfry_hold` {_WHERE[setting.origin]} names `{target}`"
    if target == EVERYTHING or (target in names and whole not in names):
        return
    if any(handler.naming == "unknown" and could_render_as(handler.name, target) for handler in handlers):
        return
    cut = [name for name in names if name.lower().startswith(f"{target.lower()} ")] if setting.origin == "extra" else []
    near = [name for name in names if is_near_miss(target, name)]
    if cut and not near:
        meant = whole if setting.loose_words else cut[0]
        yield True, f"{problem} alone. Ansible keeps only the first word, unless you write -e 'belfry_hold=\"{meant}\"'"
    elif near or setting.origin != "inventory":
        guess = "".join(f"; did you mean `{name}`?" for name in (near or get_close_matches(target, names))[:1])
        yield (
            bool(near) or is_sure,
            f"{problem}, which is no handler or topic that this playbook is known to have{guess}",
        )


def _held_before(play: Outline, targets: Sequence[str]) -> Iterator[str]:
    table = HandlerTable(play.handler_blocks)
    for task in (task for task in play.tasks if task.runs and play.has_our_strategy and task.declared.times("before")):
        names = (n for entry in task.notify for n in entry.names if task.declared.timing_of(n, entry.text) == "before")
        for handler in table.with_chains(table.reached_by(names)):
            if any(answers_to(handler, target) for target in targets):
                yield f'`belfry_hold` covers `{handler.label}`, which must run before "{task.title}" and cannot wait'
