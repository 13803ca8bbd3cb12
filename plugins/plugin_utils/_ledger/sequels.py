"""A replay comes late, so the handlers that its task ran behind it may have run already. Some must then run again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._model.effects import Act
from .._model.records import Handler
from .._model.resolver import HandlerTable


class Sequel(NamedTuple):
    handler: Handler
    # Without it, the replay would leave the service stopped.
    revives: bool
    # Ansible would run it ahead of the replay.
    too_early: bool
    # Its `when` asks for a change, which a replay does not have.
    needs_change: bool


def sequels_of(replay: Handler, notified: list[Handler], table: HandlerTable) -> list[Sequel]:
    """Of the handlers that the task notifies, the start behind a stop and the restart behind a daemon-reload."""
    own = list(_acts(replay, table))
    sequels: dict[Handler, Sequel] = {}
    for first, act in own:
        if any(_must_follow(other, act) for _actor, other in own):
            continue
        found = [
            Sequel(
                handler,
                act.verb == "stop",
                table.rank[actor] < table.rank[first],
                _needs_change(handler, actor) and not _needs_change(replay, first),
            )
            for handler in notified
            for actor, other in _acts(handler, table)
            if _must_follow(other, act)
        ]
        sequels |= {each.handler: each for each in [each for each in found if not each.too_early] or found}
    return list(sequels.values())


def stops_a_service(handler: Handler, table: HandlerTable) -> bool:
    return any(act.verb == "stop" for _actor, act in _acts(handler, table))


def _needs_change(*handlers: Handler) -> bool:
    return any(re.search(r"\bchanged\b", each.expression) for handler in handlers for each in handler.conditions)


def _acts(handler: Handler, table: HandlerTable) -> Iterator[tuple[Handler, Act]]:
    for actor in table.with_chains([handler]):
        yield from ((actor, act) for part in actor.parts for act in part.effects.acts)


def _must_follow(later: Act, act: Act) -> bool:
    """A start that has run since a daemon-reload was lost would do nothing now."""
    return later.completes(act) and (act.verb, later.verb) != ("daemon-reload", "start")
