"""Tells whether a step that a replay skipped would have been skipped in the run that lost it."""

from jinja2 import nodes
from jinja2.filters import FILTERS
from jinja2.tests import TESTS

from .._model.errors import BelfryError
from .._model.play import RunningPlay
from .._model.records import Handler, Step
from .._model.templates import is_template, strings_in
from .._templates.scanner import parsed, paths_behind, reads_in_expression

# These look only at the values that they are given. Any other filter or test may look at a file or the clock.
_PURE = frozenset(
    (
        *(FILTERS.keys() - {"random"}),
        *TESTS,
        *("changed", "change", "failed", "failure", "succeeded", "success", "successful", "skipped", "skip"),
        *("bool", "truthy", "falsy", "version", "match", "search", "regex", "regex_search", "regex_replace"),
        *("ternary", "subset", "superset", "contains", "intersect", "difference", "flatten", "dict2items"),
    )
)


def is_decided_by_variables(step: Step, handler: Handler, play: RunningPlay, host: str) -> bool:
    """Whether its `when` and its loop rest only on variables, which the fingerprint has shown to be the same."""
    if not (step.conditions or step.loops):
        return False
    conditions = [each.expression for each in step.conditions]
    try:
        variables = play.variables(handler, host)
    except BelfryError:
        return False
    names = {path[0] for path in paths_behind(reads_in_expression(conditions).paths, variables)} - {"hostvars", "vars"}
    behind = filter(is_template, strings_in([variables.get(name) for name in names]))
    written = (text if is_template(text) else "{{ " + text + " }}" for text in conditions)
    return all(map(_is_pure, (*written, *step.loop_templates, *behind)))


def _is_pure(template: str) -> bool:
    tree = parsed(template)
    if tree is None or any(
        isinstance(call.node, nodes.Name) and call.node.name == "now" for call in tree.find_all(nodes.Call)
    ):
        return False
    used = (node.name for node in tree.find_all((nodes.Filter, nodes.Test)))
    return all(name.removeprefix("ansible.builtin.") in _PURE for name in used)
