"""Questions about the expression of a `when`."""

from functools import lru_cache

from jinja2 import nodes
from jinja2.filters import FILTERS
from jinja2.tests import TESTS

from .scanner import expression_in, parsed

# These look only at the values that they are given. Any other filter or test may look at a file or the clock.
_REPEATABLE = frozenset(
    (
        *(FILTERS.keys() - {"random"}),
        *TESTS,
        *("changed", "change", "failed", "failure", "succeeded", "success", "successful", "skipped", "skip"),
        *("bool", "truthy", "falsy", "version", "match", "search", "regex", "regex_search", "regex_replace"),
        *("ternary", "subset", "superset", "contains", "intersect", "difference", "flatten", "dict2items"),
        *("mandatory", "union", "symmetric_difference", "split", "extract", "combine", "items2dict", "regex_findall"),
    )
)


@lru_cache(maxsize=4096)
def terms_of(expression: str) -> frozenset[str]:
    """The parts of a condition that `and` joins, in a form that ignores spaces, quotes, brackets and `| bool`."""
    whole = expression_in("{{ " + expression + " }}")
    if whole is None:
        return frozenset([expression])
    waiting, terms = [whole], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, nodes.And) or (isinstance(node, nodes.Filter) and node.name == "bool"):
            waiting.extend(node.iter_child_nodes())
        else:
            terms.add(repr(node))
    return frozenset(terms)


def awaited_results(condition: str) -> set[str]:
    """The registered results of which one must have changed for the condition to be true, if it needs any."""
    return _awaited(expression_in("{{ " + condition + " }}")) if "change" in condition else set()


def excluded_texts(condition: str) -> list[str] | None:
    """The texts in `name != 'text'` or `name not in ['text', ...]`. None for any other condition."""
    match expression_in("{{ " + condition + " }}"):
        case nodes.Compare(expr=nodes.Name() | nodes.Getattr(), ops=[nodes.Operand(op="ne" | "notin", expr=other)]):
            items = other.items if isinstance(other, (nodes.List, nodes.Tuple)) else [other]
            texts = [str(each.value) for each in items if isinstance(each, nodes.Const)]
            return texts if len(texts) == len(items) else None
    return None


def is_repeatable(template: str) -> bool:
    """Whether its filters, tests and functions give the same result for the same variables. Lookups are not judged."""
    tree = parsed(template)
    if tree is None or any(getattr(call.node, "name", "") == "now" for call in tree.find_all(nodes.Call)):
        return False
    used = (node.name for node in tree.find_all((nodes.Filter, nodes.Test)))
    return all(name.removeprefix("ansible.builtin.") in _REPEATABLE for name in used)


def _awaited(node: nodes.Node | None) -> set[str]:
    match node:
        case nodes.Or():
            left, right = _awaited(node.left), _awaited(node.right)
            return left | right if left and right else set()
        case nodes.And():
            return _awaited(node.left) or _awaited(node.right)
        case nodes.Filter(name="bool", node=nodes.Node() as subject):
            return _awaited(subject)
        case (
            nodes.Getattr(attr="changed", node=nodes.Name() as result)
            | nodes.Test(name="changed" | "change", node=nodes.Name() as result)
            | nodes.Filter(name="changed", node=nodes.Name() as result)
        ):
            return {result.name}
    return set()
