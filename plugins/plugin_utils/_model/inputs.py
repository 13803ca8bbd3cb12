"""Which variables a step reads, down to the attribute, as far as its Jinja text tells."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from jinja2 import nodes

from .templates import is_template, parsed, strings_in

# A variable's name and the keys below it. A key that is computed is `{name}` if it is a variable, or else `{}`.
Path = tuple[str, ...]
IS_DEFINED = "(is defined)"
# In the place of a variable's name: the controller's environment, which can be read without running the `env` lookup.
ENVIRONMENT = "(env)"
_ASKED_BY_TEST = {
    **dict.fromkeys(("changed", "change"), "changed"),
    **dict.fromkeys(("failed", "failure", "success", "succeeded", "successful"), "failed"),
    **dict.fromkeys(("skipped", "skip"), "skipped"),
    **dict.fromkeys(("defined", "undefined"), IS_DEFINED),
}
# These lookups only rearrange their arguments.
_PURE_LOOKUPS = re.compile("items|list|dict|nested|together|subelements|sequence|flattened|indexed_items|cartesian")
_SECRET = re.compile(
    r"(.*[_-])?(\w*pass(word|wd|phrase)|pass|pwd?|secret|token|credentials?|(api|private|access|secret|auth)_?key)s?"
    r"(_hash)?",
    re.IGNORECASE,
)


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


def is_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name))


def is_pure(lookup: str) -> bool:
    return bool(_PURE_LOOKUPS.fullmatch(lookup.rpartition(".")[2]))


def without_secrets(value: object, hidden: frozenset[str] = frozenset()) -> object:
    if isinstance(value, Mapping):
        kept = (key for key in value if key not in hidden and not is_secret(str(key)))
        return {key: without_secrets(value[key], hidden) for key in kept}
    return [without_secrets(item, hidden) for item in value] if isinstance(value, list) else value


def split_reads(value: object, hidden: frozenset[str] = frozenset(), secret: bool = False) -> tuple[Reads, Reads]:
    """All that the value reads, and the part of that which only its secrets are made from."""
    everything = reads_in(value)
    if not (everything.paths or everything.lookups):
        return everything, everything
    rest = Reads() if secret else reads_in(without_secrets(value, hidden))
    # In `passwords[stage]`, the stage chooses a secret and is none itself.
    keys = {(key[1:-1],) for path in everything.paths for key in path if key[0] == "{"}
    return everything, Reads(everything.paths - rest.paths - keys, everything.lookups - rest.lookups)


def merged(parts: Iterable[Reads]) -> Reads:
    parts = list(parts)
    return Reads(frozenset().union(*(p.paths for p in parts)), frozenset().union(*(p.lookups for p in parts)))


def reads_in(value: object) -> Reads:
    return merged(_reads(text) for text in strings_in(value) if is_template(text))


def reads_in_expression(value: object) -> Reads:
    return reads_in([text if is_template(text) else "{{ " + text + " }}" for text in strings_in(value)])


def paths_behind(paths: Iterable[Path], variables: Mapping[str, object]) -> set[Path]:
    """These paths, and those that the values of their variables refer to."""
    found, waiting = set(paths), list(paths)
    while waiting:
        name = waiting.pop()[0]
        fresh = set() if name in ("hostvars", "vars") else reads_in(variables.get(name)).paths - found
        found |= fresh
        waiting += fresh
    return found


@lru_cache(maxsize=4096)
def _reads(template: str) -> Reads:
    tree = parsed(template)
    if tree is None:
        return Reads()
    local = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    # `{% set x = x %}` reads the variable before it hides it.
    local -= {name.name for each in tree.find_all(nodes.Assign) for name in _names_in(each.node)}
    found = list(_walk(tree))
    paths = (each for each in found if isinstance(each, tuple) and each[0] not in local)
    return Reads(frozenset(paths), frozenset(each for each in found if isinstance(each, str)))


def _names_in(node: nodes.Node) -> Iterable[nodes.Name]:
    return [node] if isinstance(node, nodes.Name) else node.find_all(nodes.Name)


def _walk(node: nodes.Node, below: Path = ()) -> Iterator[Path | str]:
    """Yields paths, and the names of lookups. `below` is what the enclosing nodes take from this one."""
    match node:
        case nodes.Name():
            yield below if node.name == "vars" and below and below[0][0] != "{" else (node.name, *below)
        case nodes.Getattr():
            yield from _walk(node.node, (node.attr, *below))
        case nodes.Getitem():
            yield from _walk(node.node, (_key(node.arg), *below))
            yield from _walk(node.arg)
        case nodes.Test() if asked := _ASKED_BY_TEST.get(node.name.rpartition(".")[2]):
            yield from _walk(node.node, (asked,))
        case nodes.Filter(name="default" | "d", node=nodes.Node() as subject):
            for each in (subject, *node.args):
                yield from _walk(each, below)
        case nodes.Call():
            yield from _call(node, below)
        case _:
            for child in node.iter_child_nodes():
                yield from _walk(child)


def _call(node: nodes.Call, below: Path) -> Iterator[Path | str]:
    keys = [_key(argument) for argument in node.args]
    if isinstance(node.node, nodes.Getattr):
        yield from _walk(node.node.node, (keys[0], *below) if node.node.attr == "get" and keys else ())
    elif isinstance(node.node, nodes.Name) and node.node.name in ("lookup", "query", "q"):
        lookup = keys[0].rpartition(".")[2] if keys and keys[0][0] != "{" else "computed"
        if lookup == "vars" and all(key[0] != "{" for key in keys):
            yield from ((key,) for key in keys[1:])
        elif lookup == "env" and all(key[0] != "{" for key in keys):
            yield from ((ENVIRONMENT, key) for key in keys[1:])
        elif not is_pure(lookup):
            yield lookup
    for child in node.iter_child_nodes(exclude=("node",)):
        yield from _walk(child)


def _key(node: nodes.Node) -> str:
    if isinstance(node, nodes.Const) and str(node.value):
        return str(node.value)
    return "{" + (node.name if isinstance(node, nodes.Name) else "") + "}"
