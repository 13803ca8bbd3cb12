"""Reads from one of core's tasks what a delivery must know of it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from ..._model.declarations import read_boolean
from ..._model.delivery import DeliveryFacts, Route
from ..._model.inputs import Reads, merged
from ..._model.templates import squeeze, strings_in
from ..._templates.scanner import is_pure, reads_in, reads_in_expression
from ..compat import plain, text
from . import parents
from .inputs import module_defaults_of
from .places import place_of

_NEEDED = "belfry_needed"


def facts_of(task: Any, render: Callable[[object], object]) -> DeliveryFacts:
    needed, args = _needed(task, render), plain(task.args)
    subject = next((args[key] for key in ("path", "dest", "name") if isinstance(args.get(key), str)), "")
    return DeliveryFacts(
        route=route_of(task),
        needed=needed,
        reads=reads_of(task),
        is_delegated=bool(task.delegate_to),
        runs_once=bool(task.run_once),
        subject=squeeze(subject),
        arguments=" ".join(map(squeeze, strings_in(args))) if needed is True else "",
    )


def route_of(task: Any) -> Route:
    *inner, outermost = [task, *filter(parents.is_dynamic, parents.parents_of(task))]
    return (text(outermost._uuid), *(str(place_of(each)) for each in reversed(inner)))


def reads_of(task: Any) -> Reads:
    """All that core renders in order to run the task."""
    args = task.args
    templates = [args, task.loop, task.delegate_to, task.environment, module_defaults_of(task)]
    expressions = [task.when, task.failed_when, task.changed_when, task.until, args.get("that"), args.get("var")]
    # A role's argument check renders each variable that its specification names.
    options = args.get("argument_spec")
    checked = frozenset((text(name),) for name in options) if isinstance(options, Mapping) else frozenset()
    looping = [text(task.loop_with)] if task.loop_with and not is_pure(text(task.loop_with)) else []
    implied = Reads(checked, frozenset(looping))
    return merged([reads_in(plain(templates)), reads_in_expression(plain(expressions)), implied])


def _needed(task: Any, render: Callable[[object], object]) -> bool | Literal["unclear"] | None:
    for scope in _scopes_outwards(task):
        if _NEEDED in scope:
            try:
                return read_boolean(render(scope[_NEEDED]))
            except ValueError:
                return "unclear"
    return None


def _scopes_outwards(task: Any) -> Iterator[Mapping[str, Any]]:
    owners = [task, *parents.parents_of(task)]
    play = next(filter(None, (getattr(owner, "_play", None) for owner in owners)), None)
    for role in reversed(parents.roles_of(task)):
        while owners and owners[0]._role is role:
            yield owners.pop(0).vars
        yield from (role._role_params, role.vars, role._role_vars, role._default_vars)
    yield from (owner.vars for owner in owners)
    if play:
        yield play.vars
