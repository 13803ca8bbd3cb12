"""Fills templates with the values that are written beside them, without rendering anything.

An inventory may override any of them, so the result is only what is likely.
"""

import re
from collections.abc import Mapping
from typing import Any

from jinja2 import nodes

from .._model.templates import is_template
from .scanner import parsed

_OUTPUT = re.compile(r"\{\{(?:(?!\}\}).)*\}\}", re.DOTALL)
_MAX_DEPTH = 8
_MAX_ITEMS = 50
_UNCHANGING_FILTERS = ("default", "d", "string", "list", "trim", "mandatory")
UNKNOWN: Any = object()


def filled(value: Any, values: Mapping[str, Any], depth: int = 0, exact: bool = False) -> Any:
    """A tag whose value is not known stays as it is. Lists and mappings are not entered. `exact` assumes nothing."""
    if not is_template(value) or depth > _MAX_DEPTH or "{%" in value:
        return value
    if _OUTPUT.fullmatch(value.strip()):
        whole = _value_of_tag(value.strip(), values, depth, exact)
        return value if whole is UNKNOWN else whole

    def fill(tag: re.Match[str]) -> str:
        found = _value_of_tag(tag.group(), values, depth, exact)
        return str(found) if isinstance(found, (str, int)) else tag.group()

    return _OUTPUT.sub(fill, value)


def _value_of_tag(tag: str, values: Mapping[str, Any], depth: int, exact: bool) -> Any:
    tree = parsed(str.__str__(tag))
    expression = next(next(tree.iter_child_nodes()).iter_child_nodes(), None) if tree and tree.body else None
    return _value_of(expression, values, depth, exact)


def _value_of(node: nodes.Node | None, values: Mapping[str, Any], depth: int, exact: bool) -> Any:
    found = UNKNOWN
    match node:
        case nodes.Const():
            return node.value
        case nodes.Name():
            found = values.get(node.name, UNKNOWN)
        case nodes.Getattr() | nodes.Getitem():
            owner = _value_of(node.node, values, depth, exact)
            key = node.attr if isinstance(node, nodes.Getattr) else _value_of(node.arg, values, depth, exact)
            found = owner.get(key, UNKNOWN) if isinstance(owner, Mapping) and isinstance(key, str) else UNKNOWN
        case nodes.Filter() if exact and (len(node.args) > 1 or node.kwargs or node.name in ("list", "trim")):
            return UNKNOWN
        case nodes.Filter(name="default" | "d", node=nodes.Call(), args=[fallback, _]):
            # An environment variable, as a rule, that stands in for the usual value.
            return _value_of(fallback, values, depth, exact)
        case nodes.Filter() if node.name in _UNCHANGING_FILTERS:
            return _value_of(node.node, values, depth, exact)
        case nodes.Concat() | nodes.Add():
            parts = [_value_of(part, values, depth, exact) for part in node.iter_child_nodes()]
            return "".join(parts) if all(isinstance(part, str) for part in parts) else UNKNOWN
    return filled(found, values, depth + 1, exact)


def loop_items(loop: object, lookup: str | None, values: Mapping[str, Any]) -> list[Any]:
    """The items of `loop` or `with_<lookup>`, or one unknown item."""
    items = filled(loop, values)
    if lookup == "dict" and isinstance(items, Mapping):
        return [{"key": key, "value": value} for key, value in items.items()][:_MAX_ITEMS] or [UNKNOWN]
    if lookup not in (None, "items", "list") or not isinstance(items, list):
        return [UNKNOWN]
    items = [filled(item, values) for item in items[:_MAX_ITEMS]]
    flat = [each for item in items for each in (item if lookup == "items" and isinstance(item, list) else [item])]
    return flat[:_MAX_ITEMS] or [UNKNOWN]


_BARE_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")


def substitute(text: str, values: Mapping[str, object]) -> str:
    """Fill in each plain `{{ name }}` whose value is known and literal."""

    def fill(tag: re.Match[str]) -> str:
        value = values.get(tag.group(1))
        return str(value) if isinstance(value, (str, int)) and not is_template(value) else tag.group()

    return _BARE_VARIABLE.sub(fill, text)
