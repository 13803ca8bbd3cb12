"""`belfry_payload`: what a handler is handed, and whether it looks at that."""

import json
from collections.abc import Iterable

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
