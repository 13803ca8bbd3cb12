"""Tells which keys of a value are secrets, and which variables are read only to make them."""

import re
from collections.abc import Mapping

from .._model.inputs import Reads
from .._model.nested import written_out
from .scanner import is_pure, reads_in

_SECRET = re.compile(
    r"(.*[_-])?(\w*pass(word|wd|phrase)|pass|pwd?|secret|token|credentials?|(api|private|access|secret|auth)_?key)s?"
    r"(_hash)?",
    re.IGNORECASE,
)
# These give the names of files, hosts or variables. Any other lookup may read a vault or a password store.
_NAMING_LOOKUPS = ("fileglob", "filetree", "first_found", "inventory_hostnames", "varnames")


def may_give_a_secret(lookup: str) -> bool:
    return not is_pure(lookup) and lookup.rpartition(".")[2] not in _NAMING_LOOKUPS


def is_secret(name: str) -> bool:
    # That fact holds the lines of /etc/passwd, which anyone may read.
    return bool(_SECRET.fullmatch(name)) and not name.endswith("getent_passwd")


def without_secrets(value: object, hidden: frozenset[str] = frozenset()) -> object:
    if isinstance(value, Mapping):
        kept = (key for key in value if key not in hidden and not is_secret(str(key)))
        return {key: without_secrets(value[key], hidden) for key in kept}
    return [without_secrets(item, hidden) for item in value] if isinstance(value, list) else value


def split_reads(value: object, hidden: frozenset[str] = frozenset(), secret: bool = False) -> tuple[Reads, Reads]:
    """Returns all that the value reads, and the part that only its secret keys read. `hidden` names more such keys."""
    everything = reads_in(value)
    if not (everything.paths or everything.lookups):
        return everything, everything
    rest = Reads() if secret else reads_in(without_secrets(written_out(value), hidden))
    # In `passwords[stage]`, `stage` picks a secret but is not secret itself.
    keys = {(key[1:-1],) for path in everything.paths for key in path if key[0] == "{"}
    return everything, Reads(everything.paths - rest.paths - keys, everything.lookups - rest.lookups)
