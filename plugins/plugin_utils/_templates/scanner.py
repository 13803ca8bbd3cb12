"""Finds out what Jinja text reads, without rendering it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes

from .._model.inputs import ENVIRONMENT, IS_DEFINED, Path, Reads, merged
from .._model.templates import is_template, strings_in

_PARSER = Environment()


_ASKED_BY_TEST = {
    **dict.fromkeys(("changed", "change"), "changed"),
    **dict.fromkeys(("failed", "failure", "success", "succeeded", "successful"), "failed"),
    **dict.fromkeys(("skipped", "skip"), "skipped"),
    **dict.fromkeys(("defined", "undefined"), IS_DEFINED),
}


# These lookups only rearrange their arguments.
_PURE_LOOKUPS = re.compile("items|list|dict|nested|together|subelements|sequence|flattened|indexed_items|cartesian")


@lru_cache(maxsize=4096)
def parsed(template: str) -> nodes.Template | None:
    try:
        return _PARSER.parse(template)
    except TemplateSyntaxError:
        return None


@lru_cache(maxsize=4096)
def _variables(template: str) -> frozenset[str]:
    if tree := parsed(template):
        return frozenset(node.name for node in tree.find_all(nodes.Name))
    return frozenset(re.findall(r"[A-Za-z_]\w*", template))


def variables_in(value: object) -> set[str]:
    """The names that the templates in a nested value refer to."""
    return {name for text in strings_in(value) if is_template(text) for name in _variables(text)}


def variables_in_expression(value: object) -> set[str]:
    """The names in bare expressions, such as those of `when`."""
    return variables_in([text if is_template(text) else "{{ " + text + " }}" for text in strings_in(value)])


def guarded_variables(templates: Iterable[str]) -> set[str]:
    """The variables that may be undefined, since a `default` or an `is defined` stands behind them."""
    trees = filter(None, (parsed(each) for each in strings_in(list(templates)) if is_template(each)))
    guards = (node for tree in trees for node in tree.find_all((nodes.Filter, nodes.Test)))
    names = ("default", "d", "defined", "undefined")
    return {name for guard in guards if guard.name in names and guard.node for name in _names_in(guard.node)}


def is_pure(lookup: str) -> bool:
    return bool(_PURE_LOOKUPS.fullmatch(lookup.rpartition(".")[2]))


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
    local -= {name for each in tree.find_all(nodes.Assign) for name in _names_in(each.node)}
    found = list(_walk(tree))
    paths = (each for each in found if isinstance(each, tuple) and each[0] not in local)
    return Reads(frozenset(paths), frozenset(each for each in found if isinstance(each, str)))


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


def _names_in(node: nodes.Node) -> Iterator[str]:
    return (each.name for each in (node, *node.find_all(nodes.Name)) if isinstance(each, nodes.Name))
