"""Questions about the expression of a `when`."""

from functools import lru_cache

from jinja2 import TemplateSyntaxError, nodes

from .scanner import _PARSER, parsed


@lru_cache(maxsize=4096)
def terms_of(expression: str) -> frozenset[str]:
    """The parts of a condition that `and` joins, in a form that ignores spaces, quotes, brackets and `| bool`."""
    try:
        waiting = list(next(_PARSER.parse("{{ " + expression + " }}").iter_child_nodes()).iter_child_nodes())
    except TemplateSyntaxError:
        return frozenset([expression])
    terms = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, nodes.And) or (isinstance(node, nodes.Filter) and node.name == "bool"):
            waiting.extend(node.iter_child_nodes())
        else:
            terms.add(repr(node))
    return frozenset(terms)


def awaited_results(condition: str) -> set[str]:
    """The results of which one must have changed for the condition to hold. Empty if it can hold otherwise."""
    tree = parsed("{{ " + condition + " }}") if "change" in condition else None
    return _awaited(next(next(tree.iter_child_nodes()).iter_child_nodes())) if tree else set()


def _awaited(node: nodes.Node) -> set[str]:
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
