"""Standing holds as terminal lines and as plain data."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .._ledger.holds import StandingHold
from .._model.reasons import Reason, reason
from .._model.text import Line, host_list
from .plain import iso_time
from .reasons import sentence

_CODES = {"extra": "hold_stands", "upgrade": "hold_stands_since_upgrade"}


def _distinct(holds: Iterable[StandingHold]) -> list[StandingHold]:
    """A hold is stored once for each debt that it keeps back."""
    found = {each._replace(debt=None) for each in holds}
    return sorted(found, key=lambda each: (each.given_at, each.target, each.host or ""))


def _local_time(seconds: float) -> str:
    return time.strftime("%A %Y-%m-%d %H:%M %Z", time.localtime(seconds))


def hold_fields(hold: StandingHold) -> dict[str, str]:
    """Who gave it, when, until when and why, for a reason."""
    until = "until it is released" if hold.expires_at is None else f"until {_local_time(hold.expires_at)}"
    about = {"target": hold.target, "user": hold.given_by, "time": _local_time(hold.given_at)}
    return about | {"until": until, "note": f': "{hold.note}"' if hold.note else ""}


def binding(hold: StandingHold, is_direct: bool) -> Reason:
    """Only a handler that the hold names gets a delivery past it, so any other's advice must name the target."""
    return reason("hold_binds_delivery", **hold_fields(hold), only="" if is_direct else hold.target)


def hold_lines(holds: Iterable[StandingHold], in_full: bool) -> list[Line]:
    hosts: dict[Reason, dict[str, None]] = defaultdict(dict)
    for hold in _distinct(holds):
        hosts[reason(_CODES.get(hold.origin, "hold_given"), **hold_fields(hold))][hold.host or "every host"] = None
    return [
        Line(sentence(reason(why.code, **dict(why.fields), hosts=host_list([*names], in_full))), "warning")
        for why, names in hosts.items()
    ]


def hold_entries(holds: Iterable[StandingHold]) -> list[dict[str, Any]]:
    return [
        {"scope": each.scope, "host": each.host, "target": each.target, "origin": each.origin}
        | {"given_by": each.given_by or None, "since": iso_time(each.given_at)}
        | {"until": each.expires_at and iso_time(each.expires_at), "reason": each.note or None}
        for each in _distinct(holds)
    ]
