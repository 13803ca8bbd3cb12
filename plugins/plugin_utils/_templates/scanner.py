"""Finds out what Jinja text reads, without rendering it. All parsing of templates goes through here."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from jinja2 import Environment, TemplateSyntaxError, nodes

from .._model.inputs import ENVIRONMENT, IS_DEFINED, Path, Reads, merged
from .._model.templates import is_template, strings_in

# Through these two a template can read any other variable.
WILDCARDS = frozenset(("vars", "hostvars"))
LOOKUP_FUNCTIONS = ("lookup", "query", "q")
_PARSER = Environment()
# The key that each Jinja test reads: `result is changed` reads `result.changed`.
_KEY_OF_TEST = {
    **dict.fromkeys(("changed", "change"), "changed"),
    **dict.fromkeys(("failed", "failure", "success", "succeeded", "successful"), "failed"),
    **dict.fromkeys(("skipped", "skip"), "skipped"),
    **dict.fromkeys(("defined", "undefined"), IS_DEFINED),
}
_PURE_LOOKUPS = re.compile("items|list|dict|nested|together|subelements|sequence|flattened|indexed_items|cartesian")
# These only read. `template` is not among them, since a template can call any other.
_READING_LOOKUPS = frozenset(
    ("config", "csvfile", "env", "file", "fileglob", "first_found", "ini", "inventory_hostnames", "unvault")
) | {"random_choice", "varnames", "vars"}
_T = TypeVar("_T")


@lru_cache(maxsize=4096)
def parsed(template: str) -> nodes.Template | None:
    """The template's syntax tree, or None if it has a syntax error."""
    try:
        return _PARSER.parse(template)
    except TemplateSyntaxError:
        return None


def expression_in(tag: str) -> nodes.Node | None:
    """The syntax tree of the expression in one `{{ ... }}`, or None if it has a syntax error."""
    tree = parsed(tag)
    return next(tree.body[0].iter_child_nodes(), None) if tree and tree.body else None


def as_templates(expressions: object) -> list[str]:
    """Puts braces around bare expressions, such as those of `when`."""
    return [text if is_template(text) else "{{ " + text + " }}" for text in strings_in(expressions)]


def variables_in(value: object) -> set[str]:
    """Every name in the templates of a nested value. Unlike `reads_in`, it counts functions and local names too."""
    return {name for text in strings_in(value) if is_template(text) for name in _variables(text)}


def variables_in_expression(value: object) -> set[str]:
    return variables_in(as_templates(value))


def reads_in(value: object) -> Reads:
    """The variables, down to the key, and the lookups that the templates of a nested value use."""
    return merged(_reads(text) for text in strings_in(value) if is_template(text))


def reads_in_expression(value: object) -> Reads:
    return reads_in(as_templates(value))


def guarded_variables(templates: Iterable[str]) -> set[str]:
    """The variables that may be undefined, because the templates apply `default` or `is defined` to them."""
    trees = filter(None, map(parsed, filter(is_template, templates)))
    guards = (node for tree in trees for node in tree.find_all((nodes.Filter, nodes.Test)))
    names = ("default", "d", "defined", "undefined")
    return {name for guard in guards if guard.name in names and guard.node for name in _names_in(guard.node)}


def is_pure(lookup: str) -> bool:
    """Whether the lookup only rearranges its arguments."""
    return bool(_PURE_LOOKUPS.fullmatch(lookup.rpartition(".")[2]))


def only_reads(lookup: str) -> bool:
    """Whether the lookup reads from the controller, and changes nothing."""
    return lookup.removeprefix("ansible.builtin.") in _READING_LOOKUPS


def names_behind(names: Iterable[str], *scopes: Mapping[str, Any]) -> set[str]:
    """These names, and all that the values of their variables refer to in turn. The first scope with a name wins."""
    variables: Mapping[str, Any] = ChainMap(*scopes)  # type: ignore[arg-type]
    return _closure(names, lambda name: variables_in(variables.get(name)))


def paths_behind(paths: Iterable[Path], variables: Mapping[str, object]) -> set[Path]:
    """These paths, and all that the values of their variables read in turn."""
    return _closure(paths, lambda path: () if path[0] in WILDCARDS else reads_in(variables.get(path[0])).paths)


def reads_behind(reads: Reads, variables: Mapping[str, object], others: Sequence[Mapping[str, object]] = ()) -> Reads:
    """Like `paths_behind`, with lookups and reads through `hostvars`. `others` are the variables of other hosts."""

    def in_values(names: set[str]) -> Reads:
        return reads_in([scope.get(name) for scope in (variables, *others) for name in names - WILDCARDS])

    reads = merged([reads, in_values(_closure(reads.names, lambda name: in_values({name}).names))])
    if "vars" in reads.lookups | reads.names:
        anything = reads_in([value for name, value in variables.items() if name not in WILDCARDS])
        reads = reads._replace(lookups=reads.lookups | anything.lookups)
    return reads


def _closure(start: Iterable[_T], next_of: Callable[[_T], Iterable[_T]]) -> set[_T]:
    found = set(start)
    waiting = list(found)
    while waiting:
        fresh = set(next_of(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


@lru_cache(maxsize=4096)
def _variables(template: str) -> frozenset[str]:
    tree = parsed(template)
    # In a template that cannot be parsed, any word may be a variable.
    return frozenset(_names_in(tree) if tree else re.findall(r"[A-Za-z_]\w*", template))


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
    """Yields paths, and the names of lookups. `below` holds the keys that are taken from this node's value."""
    match node:
        case nodes.Name():
            yield below if node.name == "vars" and below and below[0][0] != "{" else (node.name, *below)
        case nodes.Getattr():
            yield from _walk(node.node, (node.attr, *below))
        case nodes.Getitem():
            yield from _walk(node.node, (_key(node.arg), *below))
            yield from _walk(node.arg)
        case nodes.Test() if key := _KEY_OF_TEST.get(node.name.rpartition(".")[2]):
            yield from _walk(node.node, (key,))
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
    elif isinstance(node.node, nodes.Name) and node.node.name in LOOKUP_FUNCTIONS:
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
