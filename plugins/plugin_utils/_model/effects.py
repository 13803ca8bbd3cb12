"""Records of what a step does. `_steps` fills them in.

They stay in memory. No finding quotes them, because they come from module arguments.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .templates import could_render_as, is_template


class Unit(NamedTuple):
    """A service. Two are the same only if `context` (scope, delegate, variables in the name) agrees too."""

    name: str
    context: str = ""

    @property
    def is_of_login_user(self) -> bool:
        """A user's own systemd unit, where no `become_user` follows the word in `context`."""
        return self.context.endswith("user ")

    def may_be(self, other: Unit) -> bool:
        """False only when no values of the variables could make them the same service."""
        if is_template(self.name) and is_template(other.name):
            return True
        return could_render_as(self.name, other.name) or could_render_as(other.name, self.name)

    def defines(self, unit: Unit) -> bool:
        """Whether the unit file with this name defines `unit`. The file for `app@` defines every `app@...`."""
        return self == unit or (self.name.endswith("@") and unit.name.startswith(self.name))


class Act(NamedTuple):
    """One operation on a service. The verb `unknown` may do anything to its unit or, if that has no name, to any."""

    verb: str
    unit: Unit
    # The service modules start a stopped service on `reloaded`; a reload command does not.
    starts: bool = False

    def completes(self, earlier: Act) -> bool:
        """Whether this is a start or restart that has to come after the given stop or daemon-reload."""
        follows = earlier.verb == "daemon-reload" or (earlier.verb == "stop" and earlier.unit == self.unit)
        return follows and self.verb in ("start", "restart")


# What a step is known to do. `state` puts a file, package or account in a stated state. `flow` is an include or `meta`.
# `wait` changes nothing, but may be a gate or a health check.
Kind = Literal[
    "restart",
    "reload",
    "start",
    "stop",
    "daemon-reload",
    "test",
    "look-up",
    "variable",
    "print",
    "guard",
    "flow",
    "state",
    "wait",
    "opaque",
]
CHANGING_KINDS: frozenset[Kind] = frozenset(("restart", "reload", "start", "stop", "daemon-reload", "state"))


@dataclass(frozen=True, repr=False)
class Arguments:
    """The unrendered arguments of an opaque handler or an include. They may hold secrets."""

    texts: tuple[str, ...] = ()
    # The variables that are set on the step itself or around it, and its loop variable.
    variables: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Effects:
    acts: tuple[Act, ...] = ()
    unit_files: tuple[Unit, ...] = ()
    # `changed_when`, `module` or `arguments`: why the task can never report a change.
    never_changes: str | None = None
    always_changes: bool = False
    # All that the step does. It holds `opaque` unless every part of the step is known.
    kinds: frozenset[Kind] = frozenset(["opaque"])
    arguments: Arguments = field(default=Arguments(), compare=False)

    def does(self, verb: str) -> bool:
        return any(act.verb == verb for act in self.acts)


NO_EFFECTS = Effects()
