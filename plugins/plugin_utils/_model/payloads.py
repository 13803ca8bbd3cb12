"""`belfry_payload`: what a handler is handed, and whether it looks at that."""

import json
from collections.abc import Iterable
from contextlib import suppress

from .errors import BelfryError
from .inputs import Reads, paths_behind
from .play import RunningPlay
from .records import Handler
from .results import Notification, Payload

VARIABLE = "belfry_payloads"


def canonical(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)


def distinct(payloads: Iterable[Payload]) -> list[Payload]:
    """In the order notified, without repeats. A value that is secret once is secret."""
    found: dict[str, Payload] = {}
    for payload in sorted(payloads, key=lambda each: each.sequence):
        first = found.setdefault(key := canonical(payload.text), payload)
        found[key] = first._replace(is_secret=first.is_secret or payload.is_secret)
    return list(found.values())


def payloads_of(notifications: Iterable[Notification]) -> list[Payload]:
    return distinct(payload for each in notifications for payload in each.payloads)


def names_payloads(handler: Handler) -> bool:
    return any(VARIABLE in part.inputs.acting.names | part.inputs.deciding.names for part in handler.parts)


def reads_payloads(handler: Handler, play: RunningPlay, host: str) -> bool:
    """Also through other variables. What cannot be read ahead may."""
    paths = {path for part in handler.parts for path in part.inputs.acting.paths | part.inputs.deciding.paths}
    if names_payloads(handler) or handler.opaque or any(part.inputs.unknown for part in handler.parts):
        return True
    with suppress(BelfryError):
        return bool(paths) and VARIABLE in Reads(frozenset(paths_behind(paths, play.variables(handler, host)))).names
    return True
