"""Standing holds as terminal lines and as plain data."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .._ledger.holds import StandingHold
from .._model.reasons import reason
from .._model.text import Line, host_list
from .plain import iso_time
from .reasons import sentence


def _distinct(holds: Iterable[StandingHold]) -> list[StandingHold]:
    """A hold is stored once for each debt that it keeps back."""
    found = {each._replace(debt=None) for each in holds}
    return sorted(found, key=lambda each: (each.given_at, each.target, each.host or ""))


def hold_lines(holds: Iterable[StandingHold], in_full: bool) -> list[Line]:
    hosts: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for hold in _distinct(holds):
        since = time.strftime("%A %Y-%m-%d %H:%M %Z", time.localtime(hold.given_at))
        code = "hold_stands_since_upgrade" if hold.origin == "upgrade" else "hold_stands"
        hosts[code, hold.target, hold.given_by, since][hold.host or "every host"] = None
    return [
        Line(
            sentence(reason(code, target=target, hosts=host_list([*names], in_full), user=user, time=since)), "warning"
        )
        for (code, target, user, since), names in hosts.items()
    ]


def hold_entries(holds: Iterable[StandingHold]) -> list[dict[str, Any]]:
    return [
        {"scope": each.scope, "host": each.host, "target": each.target, "origin": each.origin}
        | {"given_by": each.given_by or None, "since": iso_time(each.given_at)}
        for each in _distinct(holds)
    ]
