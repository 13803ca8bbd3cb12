"""Tells whether a step that a replay skipped would have been skipped in the run that lost it."""

from .._model.errors import BelfryError
from .._model.play import RunningPlay
from .._model.records import Handler, Step
from .._model.templates import is_template, strings_in
from .._templates.conditions import is_repeatable
from .._templates.scanner import WILDCARDS, as_templates, paths_behind, reads_in_expression


def is_decided_by_variables(step: Step, handler: Handler, play: RunningPlay, host: str) -> bool:
    """Whether its `when` and its loop rest only on variables, which the fingerprint has shown to be the same."""
    if not (step.conditions or step.loops):
        return False
    conditions = [each.expression for each in step.conditions]
    try:
        variables = play.variables(handler, host)
    except BelfryError:
        return False
    names = {path[0] for path in paths_behind(reads_in_expression(conditions).paths, variables)} - WILDCARDS
    behind = filter(is_template, strings_in([variables.get(name) for name in names]))
    return all(map(is_repeatable, (*as_templates(conditions), *step.loop_templates, *behind)))
