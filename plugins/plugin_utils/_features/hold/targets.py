"""Reads the value of `belfry_hold`, and finds the handlers that it covers."""

from collections.abc import Collection, Iterable
from typing import Any

import yaml

from ..._model.errors import BelfryError
from ..._model.records import Handler
from ..._model.resolver import names_of
from ..._replay.relations import Relations, acts_of, changes_nothing, starts_what_stopped

EVERYTHING = "all"


def covers(target: str, handler: Handler) -> bool:
    """The ledger knows a `no_log` handler only by its label."""
    return target in (EVERYTHING, handler.label, *names_of(handler))


def read_targets(value: object, handlers: Iterable[Handler]) -> tuple[str, ...]:
    """On the command line a list arrives as text, with brackets or with commas alone."""
    if isinstance(value, str) and value.strip().startswith("["):
        try:
            value = yaml.safe_load(value)
        except yaml.YAMLError:
            raise BelfryError("it begins with `[` but is not a list") from None
    if value is None or value is False or (isinstance(value, str) and value.strip().lower() in ("none", "false")):
        return ()
    given: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in given):
        raise BelfryError("it takes a handler's name or topic, a list of them, or `all`")
    known = {name for handler in handlers for name in names_of(handler)}
    parts = (part.strip() for each in given for part in ([each] if each.strip() in known else each.split(",")))
    return tuple(EVERYTHING if part.lower() == EVERYTHING else part for part in parts if part)


def needed_by(named: Iterable[Handler], relations: Relations) -> set[Handler]:
    """These handlers, what they set off, their sequences and guards, and any known config test or daemon reload."""
    table = relations.table
    found = {member for handler in named for member in (*relations.act_of(handler), *relations.sequence_of(handler))}
    found = set(table.with_chains(found))
    found.update(*(relations.guards_of(each) + relations.setters_of(each) for each in found))
    found = set(map(table.latest, table.with_chains(found)))
    return {each for each in table.handlers if table.latest(each) in found or relations.role_of(each) == "prerequisite"}


def held_with(named: Iterable[Handler], relations: Relations, pending: Collection[Handler]) -> set[Handler]:
    """These handlers, the rest of their sequences, and each known stop or start that must not run alone."""
    held, chain = set(named), relations.table.with_chains
    while held:
        fresh = {member for handler in held for member in relations.sequence_of(handler)}
        waiting, free = [h for h in pending if h in held], [h for h in pending if h not in held]
        stopping = [h for h in waiting if not starts_what_stopped(chain([h]), acts_of(chain([h])))]
        for handler in free:
            # One that only passes a request on, as in our service role, may set off a drain beside the stop.
            stops = acts_of(chain([handler]) if changes_nothing(handler) else [handler])
            stays_stopped = starts_what_stopped(chain(held), stops) and not starts_what_stopped(free, stops)
            # It would also set off the rest of a `belfry_rollout` whose member is held, such as its drain.
            splits_a_rollout = changes_nothing(handler) and any(h.declared.rollout for h in held & {*chain([handler])})
            if stays_stopped or splits_a_rollout or starts_what_stopped([handler], acts_of(chain(stopping))):
                fresh.add(handler)
        if fresh <= held:
            break
        held |= fresh
    return held
