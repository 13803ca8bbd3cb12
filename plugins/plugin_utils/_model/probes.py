"""What a step's worker has learnt by asking its host. It travels back with the step's result."""

from __future__ import annotations

import json
from typing import NamedTuple

from .effects import Unit

SERVICE_ROLE = "belfry.handlers.service"


class Death(NamedTuple):
    """A unit that has failed or is in a crash loop."""

    unit: str
    state: str
    # The `journalctl` line that shows why.
    log: str


class Route(NamedTuple):
    """How a step reached its unit, as rendered. Steps with equal routes can share a later probe."""

    delegate_to: str | None = None
    become: bool = False
    become_user: str | None = None
    # A digest of its connection and its `environment`.
    rest: str = ""


class Probe(NamedTuple):
    """For a step, or for one item of its loop."""

    # The units that it restarted or reloaded, and that may be looked at again. `context` is "user" or empty.
    units: tuple[Unit, ...] = ()
    route: Route = Route()
    # They were watched right after the restart, and stayed up.
    is_verified: bool = False
    death: Death | None = None
    # The restart was left out, because the units had started since their files changed.
    was_loaded: bool = False
    # Nor did the rest of the step change anything, whatever its result says.
    changed_nothing: bool = False
    # For each doubt that was asked about: whether the step's file has changed since. None if that is not clear.
    has_changed: tuple[bool | None, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Probe:
        units, route, is_verified, death, was_loaded, changed_nothing, has_changed = json.loads(text)
        units, death = tuple(Unit(*each) for each in units), death and Death(*death)
        return cls(units, Route(*route), is_verified, death, was_loaded, changed_nothing, tuple(has_changed))
