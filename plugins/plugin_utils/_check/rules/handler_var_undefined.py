"""The `handler-var-undefined` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.near_misses import meant_by
from ..._model.records import Handler
from ..._model.traits import UnscopedVariable
from ..rule import Rule
from ..view import PlayView

RULE = Rule(
    "handler-var-undefined", "warning", "A handler reads a misspelt variable, or a result that no task registers"
)


def check(view: PlayView) -> Iterator[Finding]:
    handlers = () if view.outline.partial else {each.definition: each for each in view.table.handlers}.values()
    for handler, part in ((each, part) for each in handlers for part in each.parts):
        for variable in part.traits.unscoped:
            name = variable.name
            if variable.is_own_result and variable.is_read_as_result:
                yield RULE.finding(
                    f"`{part.title}` retries until `{name}` is right, but does not register it",
                    mention("reads it", part),
                    help=f"add `register: {name}` to the handler",
                    subject=name,
                )
            elif not variable.is_mentioned and name not in view.variables_set:
                yield from _undefined(view, handler, part, variable)


def _undefined(view: PlayView, handler: Handler, part: Handler, variable: UnscopedVariable) -> Iterator[Finding]:
    name, triggers = variable.name, view.triggers.get(handler.definition, [])
    if any(name in sender.step.traits.own_variables for sender in triggers):
        return
    meant = variable.meant or meant_by(name, view.variables_set)
    # Unless this play notifies the handler and is fully read, the variable may be registered elsewhere.
    is_in_view = triggers and not any(step.opaque for step in view.outline.tasks)
    if meant or (variable.is_read_as_result and is_in_view):
        yield RULE.finding(
            f"`{part.title}` reads `{name}`, which nothing defines",
            mention("reads it", part),
            help=f"did you mean `{meant}`?" if meant else f"add `register: {name}` to the task that it is about",
            subject=name,
        )
