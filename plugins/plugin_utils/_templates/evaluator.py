"""Works out every value that a template can have, from literal variables and without rendering it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any

from jinja2 import nodes

from .._model.templates import is_template
from .scanner import parsed

# Stands for a value, or a part of a text, that only a run knows.
ANYTHING = "{{ … }}"
_MOST = 200
_MOST_STEPS = 20_000
_SAME = frozenset(("list", "unique", "sort", "string", "mandatory", "reverse"))
_CASES = ("lower", "upper", "capitalize", "title")
_LOOKUPS = ("lookup", "query", "q")


class _TooMuchError(Exception):
    pass


def possible_values(value: object, values_of: Callable[[str], Sequence[Any] | None]) -> list[Any]:
    """`values_of` gives what a variable may hold, as written, or None if nothing defines it. A `first_found` lookup
    gives all its files, and `omit` gives None. What is inside a list or mapping is left as written."""
    try:
        return _Evaluator(values_of).value(value)
    except (_TooMuchError, RecursionError):
        return [ANYTHING]


def possible_items(value: object, values_of: Callable[[str], Sequence[Any] | None]) -> list[Any]:
    """As `possible_values`, with each list replaced by its items."""
    try:
        return _Evaluator(values_of).items(value)
    except (_TooMuchError, RecursionError):
        return [ANYTHING]


def first_found_files(terms: object, values_of: Callable[[str], Sequence[Any] | None]) -> list[Any]:
    try:
        return _Evaluator(values_of).first_found(terms)
    except (_TooMuchError, RecursionError):
        return [ANYTHING]


def _is_open(value: object) -> bool:
    return isinstance(value, str) and ANYTHING in value


def _joined(parts: Iterable[list[Any]]) -> list[Any]:
    found = list(islice(product(*parts), _MOST + 1))
    if len(found) > _MOST:
        raise _TooMuchError
    return ["".join(str(part) if isinstance(part, (str, int)) else ANYTHING for part in each) for each in found]


class _Evaluator:
    def __init__(self, values_of: Callable[[str], Sequence[Any] | None]) -> None:
        self._values_of = values_of
        self._steps = 0

    def value(self, value: Any) -> list[Any]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooMuchError
        if not (value is None or isinstance(value, (str, int, float, list, Mapping))):
            # Such as a vaulted value, which must not even be compared.
            return [ANYTHING]
        if not (isinstance(value, str) and is_template(value)) or _is_open(value):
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
                if name in _LOOKUPS and plugin.rpartition(".")[2] == "first_found":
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
        """A mapping that lacks the key gives nothing, since the run would fail there or take a default."""
        found: list[Any] = []
        for owner, key in product(owners, keys):
            if not isinstance(owner, (Mapping, list)) or not isinstance(key, (str, int)):
                found.append(ANYTHING)
            elif isinstance(owner, list):
                found += owner
            elif _is_open(key):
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
        if name in _SAME or name == "flatten":
            return values
        if name == "dict2items" and not (arguments or node.kwargs):
            return [pairs_of(each) for each in values]
        if name in _CASES:
            return [getattr(each, name)() if isinstance(each, str) else ANYTHING for each in values]
        return [ANYTHING]


def pairs_of(value: object) -> Any:
    """As `dict2items` and `with_dict` give them."""
    return [{"key": key, "value": item} for key, item in value.items()] if isinstance(value, Mapping) else ANYTHING
