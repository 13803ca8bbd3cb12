"""Takes a relay and the handlers that it sets off as one handler.

A relay is a role's handler that changes nothing itself, and only passes a request on to other handlers of that role.
Tasks notify `restart shop`, and the operator wants to know whether the shop was restarted, not whether the relay ran.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from .events import Event, Outcome, PlayEnded, StepStarted
from .records import Handler
from .resolver import HandlerTable

_ONLY_RELAYS = frozenset(("variable", "look-up", "print"))
_WORST_FIRST = ("failed", "died", "lost", "held")


def _is_relay(handler: Handler) -> bool:
    return bool(handler.notify) and handler.effects.kinds <= _ONLY_RELAYS and not handler.declared.guards


@lru_cache(maxsize=1024)
def relay_of(handler: Handler, notified: str, table: HandlerTable) -> Handler | None:
    """The relay through which a task's notification comes to the handler. A relay is its own."""
    if not handler.role:
        return None
    reached = table.reached_by([notified])
    for relay in (*reached, *table.with_chains(reached)):
        if relay.role and relay.role.uid == handler.role.uid and _is_relay(relay):
            # What a template notifies differs by host, so it may be any of the role's handlers.
            may_notify = handler not in reached and not all(entry.literal for entry in relay.notify)
            if may_notify or handler in table.with_chains([relay]):
                return relay
    return None


class Folded(NamedTuple):
    """An outcome to show, and the outcomes of the handlers that it stands for."""

    outcome: Outcome
    parts: list[Outcome]


def _does_the_work(outcome: Outcome) -> bool:
    return not (outcome.handler.effects.kinds <= _ONLY_RELAYS or outcome.handler.declared.guards)


def _as_one(relay: Handler, parts: list[Outcome], table: HandlerTable) -> Outcome:
    trouble = (part for status in _WORST_FIRST for part in parts if part.status == status)
    work = [part for part in parts if _does_the_work(part)] or parts
    left_out = (part for part in parts if part.reason == "already_loaded")
    telling = (
        next(trouble, None)
        or next(left_out, None)
        or next((part for part in work if part.reason != "condition"), work[0])
    )
    own = [each for part in parts if part.handler is relay for each in part.notifications]
    roots = {
        root.step: root
        for part in parts
        for each in part.notifications
        for root in each.roots
        if relay_of(part.handler, root.shown, table) is relay
    }
    times = [(part.began, part.began + (part.duration or 0)) for part in parts if part.began and telling.began]
    began = min(times)[0] if times else None
    duration = max(end for _start, end in times) - began if began else None
    return replace(telling, handler=relay, notifications=own or list(roots.values()), began=began, duration=duration)


class RelayFolder:
    """Passes each outcome on at once, but those of a relay's handlers only when their flush is over."""

    def __init__(self, table: Callable[[], HandlerTable]) -> None:
        self._table = table
        self._waiting: dict[str, dict[Handler, list[Outcome]]] = defaultdict(dict)
        self._folded: set[Handler] = set()

    def hear(self, event: Event) -> Iterator[Folded]:
        if isinstance(event, Outcome):
            yield from self._add(event)
        elif isinstance(event, StepStarted) and not event.step.in_handlers:
            # A handler that was lost gets its outcome only at the end of the play, so a relay waits for its work.
            for relay, parts in list(self._waiting.get(event.host, {}).items()):
                if any(_does_the_work(part) or part.status in _WORST_FIRST for part in parts):
                    yield self._take(event.host, relay)
        elif isinstance(event, PlayEnded):
            yield from [self._take(host, relay) for host, relays in self._waiting.items() for relay in list(relays)]

    def _add(self, outcome: Outcome) -> Iterator[Folded]:
        names = {root.shown: None for each in outcome.notifications for root in each.roots}
        if outcome.status == "not_notified":
            # A relay's inner handler that was not needed says nothing about the service.
            senders = {each.step for each in outcome.notifications}
            if not senders or not senders <= self._folded:
                yield Folded(outcome, [outcome])
            return
        relays = {relay_of(outcome.handler, name, self._table()): None for name in names}
        for relay in filter(None, relays):
            self._waiting[outcome.host].setdefault(relay, []).append(outcome)
            self._folded.add(outcome.handler)
        if None in relays or not relays:
            yield Folded(outcome, [outcome])

    def _take(self, host: str, relay: Handler) -> Folded:
        parts = self._waiting[host].pop(relay)
        return Folded(_as_one(relay, parts, self._table()), parts)
