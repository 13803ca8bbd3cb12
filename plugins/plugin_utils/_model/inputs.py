"""Records of which variables and lookups a step reads. `_templates.scanner` fills them in."""

from collections.abc import Iterable
from typing import NamedTuple

# A variable's name and the keys below it. A key that is computed is `{name}` if it is a variable, or else `{}`.
Path = tuple[str, ...]
# The last key of a path that is only tested with `is defined`.
IS_DEFINED = "(is defined)"
# A path that starts with this names an environment variable of the controller, as `lookup('env', ...)` reads it.
ENVIRONMENT = "(env)"


class Reads(NamedTuple):
    paths: frozenset[Path] = frozenset()
    lookups: frozenset[str] = frozenset()

    @property
    def names(self) -> set[str]:
        """The variables, with those that are read through `hostvars`."""
        return {path[2] if path[0] == "hostvars" and len(path) > 2 else path[0] for path in self.paths}


class Loop(NamedTuple):
    """As it is written. `items` is JSON, and `lookup` is that of a `with_`."""

    items: str = "null"
    lookup: str | None = None
    variable: str = ""


class Inputs(NamedTuple):
    """What one handler, or one step of it, depends on."""

    # `acting` is what its arguments and keywords read. `deciding` is what its `when` reads.
    acting: Reads = Reads()
    deciding: Reads = Reads()
    # The part of `acting` that reaches only a password argument.
    secret: Reads = Reads()
    # Keywords that it has from its play or its role's caller, as JSON.
    inherited: tuple[tuple[str, str], ...] = ()
    # A digest of its module, arguments and loop. The ledger stores only a salted form.
    code: str = ""
    # If it may read more than is listed here, the code of the reason.
    unknown: str = ""
    # These keywords as they are written, on it or around it. `-c` gives the connection where nothing else does.
    connection: str = ""
    port: str = ""
    delegate: str = ""
    # It has `vars`, on itself or on a block around it.
    has_variables: bool = False
    # For an included step: the `vars` on it and around it, as JSON. Its handler does not see them.
    local: str = "{}"
    # For an included step with a `delegate_to`: its loop, whose items are JSON.
    loop: Loop = Loop()

    @property
    def secret_names(self) -> frozenset[str]:
        """The variables and keys that reach only a password argument."""
        return frozenset(next((key for key in path[::-1] if key[0] not in "{("), "") for path in self.secret.paths)


def merged(parts: Iterable[Reads]) -> Reads:
    parts = list(parts)
    return Reads(frozenset().union(*(p.paths for p in parts)), frozenset().union(*(p.lookups for p in parts)))
