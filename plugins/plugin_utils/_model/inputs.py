"""Which variables a step reads, down to the attribute, as far as its Jinja text tells."""

from collections.abc import Iterable
from typing import NamedTuple

# A variable's name and the keys below it. A key that is computed is `{name}` if it is a variable, or else `{}`.
Path = tuple[str, ...]
IS_DEFINED = "(is defined)"
# In the place of a variable's name: the controller's environment, which can be read without running the `env` lookup.
ENVIRONMENT = "(env)"


class Reads(NamedTuple):
    paths: frozenset[Path] = frozenset()
    lookups: frozenset[str] = frozenset()

    @property
    def names(self) -> set[str]:
        """The variables, with those that are read through `hostvars`."""
        return {path[2] if path[0] == "hostvars" and len(path) > 2 else path[0] for path in self.paths}


class Inputs(NamedTuple):
    """What one handler, or one step of it, depends on."""

    # What it does, and whether it does it.
    acting: Reads = Reads()
    deciding: Reads = Reads()
    # The part of `acting` that reaches only a password argument.
    secret: Reads = Reads()
    # Keywords that it has from its play or its role's caller, as JSON.
    inherited: tuple[tuple[str, str], ...] = ()
    # A digest of its own text. It stays in memory; the ledger salts it.
    code: str = ""
    # The code of the reason why there may be more to it.
    unknown: str = ""
    # These keywords as they are written, on it or around it. `-c` gives the connection where nothing else does.
    connection: str = ""
    port: str = ""
    delegate: str = ""

    @property
    def secret_names(self) -> frozenset[str]:
        """The variables and keys that reach only a password argument."""
        return frozenset(next((key for key in path[::-1] if key[0] not in "{("), "") for path in self.secret.paths)


def merged(parts: Iterable[Reads]) -> Reads:
    parts = list(parts)
    return Reads(frozenset().union(*(p.paths for p in parts)), frozenset().union(*(p.lookups for p in parts)))
