"""Reads what a task gets from its parents and roles: conditions, variables and parameters."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.task_include import TaskInclude

from ..._model.options import read_words
from ..._model.records import Condition, Place, Role, Wrapper
from ..._templates.precedence import by_precedence
from ..compat import as_list, plain, text
from .places import NOWHERE, place_of, place_of_keyword

# Core puts variables of its own among a role's parameters.
CORE_PREFIXES = ("_ansible", "ansible_")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:16] if value else ""


def parents_of(task: Any) -> Iterator[Any]:
    parent = task._parent
    while parent is not None:
        yield parent
        parent = parent._parent


def roles_of(task: Any) -> list[Any]:
    """The roles that led to the task, outermost first and its own last."""
    if task._role is None:
        return []
    return [*(role for role in task.get_dep_chain() or () if role is not task._role), task._role]


def is_dynamic(owner: Any) -> bool:
    return isinstance(owner, TaskInclude) and not owner.statically_loaded


def own(owner: Any, keyword: str) -> list[Any]:
    """A list keyword as written on this object, without what it inherits."""
    return as_list(getattr(owner, f"_{keyword}", None))


def own_conditions(owner: Any) -> list[Any]:
    return [when for when in own(owner, "when") if when is not True]


def gates_of(task: Any) -> frozenset[str]:
    owners = (task, *parents_of(task), *roles_of(task))
    return frozenset(expression_text(when) for owner in owners for when in own_conditions(owner))


def conditions_of(task: Any) -> tuple[Condition, ...]:
    """The task's `when`, with where each part was written."""
    conditions: dict[str, Condition] = {}
    for owner in (task, *parents_of(task), *reversed(roles_of(task))):
        for when in reversed(own_conditions(owner)):
            expression = expression_text(when)
            if not is_dynamic(owner) or owner is task:
                place = place_of_keyword(owner, "when", when)
                place = place_of(task) if place == NOWHERE else place
                for_handlers = isinstance(owner, Handler) or getattr(owner, "_use_handlers", False)
                conditions.setdefault(expression, Condition(expression, place, owner is not task, for_handlers))
    return tuple(reversed(conditions.values()))


def expression_text(when: object) -> str:
    return str(when).lower() if isinstance(when, bool) else " ".join(text(when).split())


def scopes_around(task: Any) -> list[Mapping[str, Any]]:
    scopes = [parent.vars for parent in parents_of(task)]
    return scopes + [variables for role in roles_of(task) for variables in (role.vars, role._role_params)]


def is_set_around(task: Any, variable: str) -> bool:
    return any(variable in scope for scope in scopes_around(task))


def ignored_around(task: Any) -> tuple[str, ...]:
    """`belfry_ignore` on a block, an include or a role covers all that is inside."""
    scopes = scopes_around(task)
    return tuple(
        rule for each in scopes if "belfry_ignore" in each for rule in read_words(plain(each["belfry_ignore"]))
    )


def handler_wrappers(handler: Any) -> tuple[tuple[Wrapper, ...], Place | None]:
    """The named blocks and imports around a handler, and any `rescue` or `always` among them."""
    wrappers, dead_section = [], None
    for parent in parents_of(handler):
        if is_dynamic(parent) or (isinstance(parent, Block) and not parent._use_handlers):
            break
        if parent.name:
            wrappers.append(
                Wrapper(text(parent.name), "block" if isinstance(parent, Block) else "import", place_of(parent))
            )
        for section in ("rescue", "always"):
            if isinstance(parent, Block) and own(parent, section):
                dead_section = dead_section or place_of_keyword(parent, section)
    return tuple(wrappers), dead_section


def blocks_around(handler: Any) -> Iterator[Any]:
    """The blocks and imports among the handlers that hold this one, innermost first."""
    for parent in parents_of(handler):
        if is_dynamic(parent) or not (isinstance(parent, Handler) or getattr(parent, "_use_handlers", False)):
            return
        yield parent


def parameters_of(task: Any) -> Mapping[str, Any]:
    """What this use of the role was given, by its caller or by the roles that depend on it."""
    roles = roles_of(task)
    if not roles:
        return {}
    nearest_first = roles[::-1]
    own_defaults = roles[-1]._default_vars
    return by_precedence(
        role_parameters=[role._role_params for role in nearest_first],
        tasks=[parent.vars for parent in parents_of(task) if isinstance(parent, TaskInclude)],
        role_vars=[*(role.vars for role in nearest_first), *(role._role_vars for role in nearest_first[1:])],
        role_defaults=[
            {k: v for k, v in role._default_vars.items() if k not in own_defaults} for role in nearest_first[1:]
        ],
    )


def locals_of(task: Any) -> Mapping[str, Any]:
    """The variables that the task and its role define for themselves."""
    role = task._role
    if role is None:
        return by_precedence(tasks=[task.vars])
    return by_precedence(tasks=[task.vars], role_vars=[role._role_vars], role_defaults=[role._default_vars])


def describe_role(task: Any) -> Role:
    *dependents, role = roles_of(task)
    given = {
        name: value
        for each in (*dependents, role)
        for name, value in (*each.vars.items(), *each._role_params.items())
        if not name.startswith(CORE_PREFIXES)
    }
    return Role(
        uid=id(role),
        name=text(role.get_name(include_role_fqcn=False)),
        fqcn=text(role.get_name()),
        path=text(role._role_path),
        dependents=tuple(id(dependent) for dependent in dependents),
        parameters=digest(given),
    )
