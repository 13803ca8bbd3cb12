"""Works out the value of a template from the variables as they are written, without rendering it or running a lookup.

`possible_values` gives every value that a template can have. `filled` gives one, and leaves unknown parts as written.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any

from jinja2 import nodes

from .._model.templates import is_template
from .scanner import LOOKUP_FUNCTIONS, expression_in, parsed

# In a result of `possible_values`, this stands for a value, or a part of a text, that only a run knows.
ANYTHING = "{{ … }}"
# The value to give a variable that is defined, but that only a run knows, such as a loop's item.
UNKNOWN: Any = object()
_MOST_VALUES, _MOST_STEPS, _MOST_DEPTH, _MOST_ITEMS = 200, 20_000, 8, 50
_OUTPUT = re.compile(r"\{\{(?:(?!\}\}).)*\}\}", re.DOTALL)
_BARE_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
_KEEP_THE_ITEMS = ("list", "unique", "sort", "string", "mandatory", "reverse", "flatten")
_CASES = ("lower", "upper", "capitalize", "title")

# Gives the values that a variable may hold, as written, or None if nothing defines it.
ValuesOf = Callable[[str], Sequence[Any] | None]


class _TooMuchError(Exception):
    pass


def possible_values(value: object, values_of: ValuesOf) -> list[Any]:
    """A `first_found` lookup gives all its files, and `omit` gives None. Lists and mappings are not entered."""
    return _within_limits(_Evaluator(values_of).value, value, ANYTHING)


def possible_items(value: object, values_of: ValuesOf) -> list[Any]:
    """As `possible_values`, with each list replaced by its items."""
    return _within_limits(_Evaluator(values_of).items, value, ANYTHING)


def first_found_files(terms: object, values_of: ValuesOf) -> list[Any]:
    """Every file that `with_first_found` may pick."""
    return _within_limits(_Evaluator(values_of).first_found, terms, ANYTHING)


def filled(value: Any, values: Mapping[str, Any], exact: bool = False) -> Any:
    """The likely value. Lists and mappings are not entered. With `exact`, a tag is filled only if it is certain."""
    return _within_limits(_Filler(values, exact).value, value, value)[0] if is_template(value) else value


def substitute(text: str, values: Mapping[str, object]) -> str:
    """Replaces only each plain `{{ name }}` whose value is a literal. Stored fingerprints depend on the result."""

    def fill(tag: re.Match[str]) -> str:
        value = values.get(tag.group(1))
        return str(value) if isinstance(value, (str, int)) and not is_template(value) else tag.group()

    return _BARE_VARIABLE.sub(fill, text)


def loop_items(loop: object, lookup: str | None, values: Mapping[str, Any]) -> list[Any]:
    """The likely items of `loop` or `with_<lookup>`, or else the one item `UNKNOWN`."""
    items = filled(loop, values)
    if lookup == "dict" and isinstance(items, Mapping):
        return pairs_of(items)[:_MOST_ITEMS] or [UNKNOWN]
    if lookup not in (None, "items", "list") or not isinstance(items, list):
        return [UNKNOWN]
    items = [filled(item, values) for item in items[:_MOST_ITEMS]]
    flat = [each for item in items for each in (item if lookup == "items" and isinstance(item, list) else [item])]
    return flat[:_MOST_ITEMS] or [UNKNOWN]


def _within_limits(evaluate: Callable[[Any], list[Any]], value: object, otherwise: object) -> list[Any]:
    try:
        return evaluate(value)
    except (_TooMuchError, RecursionError):
        return [otherwise]


def _is_partly_unknown(value: object) -> bool:
    return isinstance(value, str) and ANYTHING in value


def _joined(parts: Iterable[list[Any]]) -> list[Any]:
    found = list(islice(product(*parts), _MOST_VALUES + 1))
    if len(found) > _MOST_VALUES:
        raise _TooMuchError
    return ["".join(str(part) if isinstance(part, (str, int)) else ANYTHING for part in each) for each in found]


class _Evaluator:
    """Each method returns the list of values that its argument can have."""

    def __init__(self, values_of: ValuesOf) -> None:
        self._values_of = values_of
        self._steps = 0

    def value(self, value: Any) -> list[Any]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooMuchError
        return self._evaluate(value)

    def _evaluate(self, value: Any) -> list[Any]:
        if not (value is None or isinstance(value, (str, int, float, list, Mapping))):
            # It may be a vaulted value, which even a comparison would decrypt.
            return [ANYTHING]
        if not (isinstance(value, str) and is_template(value)) or _is_partly_unknown(value):
            return [value]
        tree = parsed(value.strip() if value.lstrip().startswith(("{{", "{%")) else value)
        return self._body(tree.body) if tree else [ANYTHING]

    def items(self, value: Any) -> list[Any]:
        found = []
        for each in self.value(value):
            found += [item for part in each for item in self.items(part)] if isinstance(each, list) else [each]
        return found

    def first_found(self, terms: Any) -> list[Any]:
        found = []
        for term in self.items(terms):
            if isinstance(term, Mapping):
                files = self.items(term.get("files", []))
                found += _joined([paths, ["/"], files]) if (paths := self.items(term.get("paths", []))) else files
            else:
                found.append(term)
        return found

    def _body(self, body: Sequence[nodes.Node]) -> list[Any]:
        parts = [part for each in body for part in (each.nodes if isinstance(each, nodes.Output) else [each])]
        return self._node(parts[0]) if len(parts) == 1 else _joined(map(self._node, parts))

    def _node(self, node: Any) -> list[Any]:
        match node:
            case nodes.TemplateData():
                return [node.data]
            case nodes.Const():
                return [node.value]
            case nodes.Name(name="omit"):
                return [None]
            case nodes.Name():
                values = self._values_of(node.name)
                return [ANYTHING] if values is None else [each for value in values for each in self.value(value)]
            case nodes.List() | nodes.Tuple():
                return [[each for item in node.items for each in self._node(item)]]
            case nodes.Dict() if all(isinstance(pair.key, nodes.Const) for pair in node.items):
                return [{pair.key.as_const(): self._one(pair.value) for pair in node.items}]
            case nodes.CondExpr():
                return self._node(node.expr1) + (self._node(node.expr2) if node.expr2 else [None])
            case nodes.If():
                branches = [node.body, *(each.body for each in node.elif_), node.else_]
                return [value for branch in branches for value in self._body(branch)]
            case nodes.Concat():
                return _joined(map(self._node, node.nodes))
            case nodes.Add():
                return self._sum(self._node(node.left), self._node(node.right))
            case nodes.Getattr():
                return self._members(self._node(node.node), [node.attr])
            case nodes.Getitem():
                return self._members(self._node(node.node), self._node(node.arg))
            case nodes.Filter():
                return self._filtered(node)
            case nodes.Call(node=nodes.Name(name=name), args=[nodes.Const(value=str(plugin)), *terms]):
                if name in LOOKUP_FUNCTIONS and plugin.rpartition(".")[2] == "first_found":
                    given = {each.key: self._node(each.value) for each in node.kwargs}
                    files = self.first_found([each for term in terms for each in self._node(term)])
                    return self.first_found({**given, "files": [files, given.get("files", [])]})
        return [ANYTHING]

    def _one(self, node: Any) -> Any:
        values = self._node(node)
        return values[0] if len(values) == 1 else ANYTHING

    def _sum(self, left: list[Any], right: list[Any]) -> list[Any]:
        return [left + right] if any(isinstance(each, list) for each in left + right) else _joined([left, right])

    def _members(self, owners: list[Any], keys: list[Any]) -> list[Any]:
        """The values of `owner[key]`. A missing key gives none, since the run would fail there or take a default."""
        found: list[Any] = []
        for owner, key in product(owners, keys):
            if not isinstance(owner, (Mapping, list)) or not isinstance(key, (str, int)):
                found.append(ANYTHING)
            elif isinstance(owner, list):
                found += owner
            elif _is_partly_unknown(key):
                found += owner.values()
            elif key in owner:
                found.append(owner[key])
        return [each for value in found for each in self.value(value)]

    def _filtered(self, node: Any) -> list[Any]:
        name, arguments = node.name.rpartition(".")[2], node.args
        if name == "ternary":
            return [value for each in arguments for value in self._node(each)]
        values = self._node(node.node)
        if name in ("default", "d"):
            is_defined = isinstance(node.node, nodes.Name) and all(values) and ANYTHING not in values and values
            return values if is_defined else values + (self._node(arguments[0]) if arguments else [""])
        if name in _KEEP_THE_ITEMS:
            return values
        if name == "dict2items" and not (arguments or node.kwargs):
            return [pairs_of(each) for each in values]
        if name in _CASES:
            return [getattr(each, name)() if isinstance(each, str) else ANYTHING for each in values]
        return [ANYTHING]


class _Filler(_Evaluator):
    """The evaluator, less every construct that can give more than one value."""

    def __init__(self, values: Mapping[str, Any], exact: bool) -> None:
        super().__init__(lambda name: [values.get(name, UNKNOWN)])
        self._exact, self._depth = exact, 0

    def _evaluate(self, value: Any) -> list[Any]:
        if not is_template(value) or self._depth > _MOST_DEPTH or "{%" in value:
            return [value]
        if _OUTPUT.fullmatch(value.strip()):
            return [value if (whole := self._tag(value.strip())) is UNKNOWN else whole]
        return [_OUTPUT.sub(lambda tag: str(v) if isinstance(v := self._tag(tag[0]), (str, int)) else tag[0], value)]

    def _tag(self, tag: str) -> Any:
        self._depth += 1
        found = self._one(expression_in(str.__str__(tag)))
        self._depth -= 1
        return UNKNOWN if _is_partly_unknown(found) else found

    def _node(self, node: Any) -> list[Any]:
        match node:
            case nodes.Filter() if self._exact and (len(node.args) > 1 or node.kwargs or node.name in ("list", "trim")):
                pass
            case nodes.Filter(name="default" | "d", node=nodes.Call(), args=[fallback, _]):
                # In `lookup('env', 'X') | default(y, true)`, the usual value is `y`.
                return self._node(fallback)
            case nodes.Filter(name="default" | "d" | "string" | "list" | "trim" | "mandatory"):
                return self._node(node.node)
            case nodes.Concat() | nodes.Add():
                parts = [self._one(part) for part in node.iter_child_nodes()]
                return ["".join(parts) if all(isinstance(part, str) for part in parts) else ANYTHING]
            case nodes.Const() | nodes.Name() | nodes.Getattr() | nodes.Getitem() if (
                getattr(node, "name", "") != "omit"
            ):
                return super()._node(node)
        return [ANYTHING]

    def _members(self, owners: list[Any], keys: list[Any]) -> list[Any]:
        names = [key for key in keys if isinstance(key, str) and not _is_partly_unknown(key)]
        return super()._members([owner for owner in owners if isinstance(owner, Mapping)], names)


def pairs_of(value: object) -> Any:
    """A mapping's items, as `dict2items` and `with_dict` give them."""
    return [{"key": key, "value": item} for key, item in value.items()] if isinstance(value, Mapping) else ANYTHING
