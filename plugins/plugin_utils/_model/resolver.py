"""Finds the handlers that a notification reaches, exactly as ansible-core does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from .records import Handler, Step
from .templates import could_render_as


class Match(NamedTuple):
    handler: Handler
    by: Literal["name", "role_name", "listen"]
    # Handlers of the same name that this one hides, including copies of it from loading its role twice.
    hides: tuple[Handler, ...] = ()

    @property
    def shadowed(self) -> list[Handler]:
        """The hidden handlers that are other definitions, each once."""
        distinct = {other.definition: other for other in self.hides}
        return [other for definition, other in distinct.items() if definition != self.handler.definition]


def spellings(handler: Handler, name: str) -> tuple[str, ...]:
    role = handler.role
    return (name,) if role is None else tuple({name: 0, f"{role.name} : {name}": 0, f"{role.fqcn} : {name}": 0})


def names_of(handler: Handler) -> tuple[str, ...]:
    """Every name and `listen` topic by which the handler can be notified."""
    return (*(spellings(handler, handler.name) if handler.name else ()), *handler.listen)


class HandlerTable:
    """A play's handlers at one moment. The last block wins a name; inside a block, the first handler does."""

    def __init__(self, blocks: Sequence[Sequence[Handler]]) -> None:
        self.handlers = [handler for block in blocks for handler in block]
        self.by_precedence = [handler for block in reversed(blocks) for handler in block]
        self._resolved: dict[str, tuple[Match, ...]] = {}

    @cached_property
    def rank(self) -> dict[Handler, int]:
        """Each handler's position in a flush."""
        return {handler: position for position, handler in enumerate(self.handlers)}

    @cached_property
    def precedence(self) -> dict[Handler, int]:
        """Each handler's position in core's search."""
        return {handler: position for position, handler in enumerate(self.by_precedence)}

    @cached_property
    def _index(self) -> tuple[dict[str, list[Handler]], dict[str, list[Handler]]]:
        named, listening = defaultdict(list), defaultdict(list)
        for handler in self.by_precedence:
            if handler.name and handler.naming in ("literal", "rendered"):
                for spelling in spellings(handler, handler.name):
                    named[spelling].append(handler)
            for topic in dict.fromkeys(handler.listen):
                listening[topic].append(handler)
        return named, listening

    @cached_property
    def _unknown_names(self) -> list[str]:
        unknown = (handler for handler in self.handlers if handler.naming == "unknown")
        return list({spelling for handler in unknown for spelling in spellings(handler, handler.name)})

    @cached_property
    def _latest(self) -> dict[object, Handler]:
        return {handler.definition: handler for handler in reversed(self.by_precedence) if handler.name}

    @cached_property
    def secretly_named(self) -> list[Handler]:
        return [handler for handler in self.by_precedence if handler.has_secret_name]

    @property
    def names(self) -> list[str]:
        """Every name and `listen` topic that can be notified."""
        named, listening = self._index
        return list(named | listening)

    def secret_owner(self, notification: str) -> Handler | None:
        """The `no_log` handler whose rendered name this is, or may turn out to be once core has rendered it."""
        for handler in self.secretly_named:
            if notification in spellings(handler, handler.name):
                return handler
        shaped = (
            h
            for h in self.secretly_named
            for text in spellings(h, h.source_name)
            if could_render_as(text, notification)
        )
        return next(shaped, None) if self.secretly_named and not self.resolve(notification) else None

    def latest(self, handler: Handler) -> Handler:
        """The copy of this handler that its name reaches. Each load of a role makes a copy, and the last one wins."""
        return self._latest.get(handler.definition, handler)

    def resolve(self, notification: str) -> tuple[Match, ...]:
        if notification not in self._resolved:
            self._resolved[notification] = tuple(self._search(notification))
        return self._resolved[notification]

    def _search(self, notification: str) -> Iterable[Match]:
        named, listening = self._index
        if notification in named:
            winner, *hidden = named[notification]
            yield Match(winner, "name" if winner.name == notification else "role_name", tuple(hidden))
        groups: dict[object, list[Handler]] = defaultdict(list)
        for listener in listening.get(notification, ()):
            groups[listener.name or listener].append(listener)
        for winner, *hidden in groups.values():
            yield Match(winner, "listen", tuple(hidden))

    def reached_by(self, notifications: Iterable[str]) -> list[Handler]:
        """The handlers that these notifications reach, each once, in definition order."""
        found = {match.handler for name in notifications for match in self.resolve(name)}
        return sorted(found, key=self.rank.__getitem__)

    def notified_by(self, step: Step) -> list[Handler]:
        """What a step's `notify` reaches as far as can be told beforehand, with that of its included steps."""
        parts = step.parts if isinstance(step, Handler) else (step,)
        return self.reached_by(name for part in parts for entry in part.notify for name in entry.names)

    def with_chains(self, handlers: Iterable[Handler]) -> list[Handler]:
        """These handlers and all that they may notify in turn, in definition order."""
        found = set(handlers)
        waiting = list(found)
        while waiting:
            fresh = set(self.notified_by(waiting.pop())) - found
            found |= fresh
            waiting.extend(fresh)
        return sorted(found, key=self.rank.__getitem__)

    def may_yet_answer(self, notification: str) -> bool:
        """Whether a handler whose name cannot be rendered yet might turn out to match the notification."""
        return any(could_render_as(name, notification) for name in self._unknown_names)
