"""Reuses the description of a handler for its identical copies. One DebOps play loads thousands of them."""

import copy
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler

from ...._model.records import Handler, Role
from ...._model.templates import is_template
from ...._steps.modules import short_module_name
from ...._templates.scanner import names_behind, variables_in, variables_in_expression
from ...compat import as_list, plain, text
from .. import parents
from ..describe import Describer
from ..scopes import Scopes

# The inherited keywords that affect a handler's description.
_INHERITED = """
    become become_user remote_user connection delegate_to run_once any_errors_fatal ignore_errors ignore_unreachable
    no_log check_mode environment module_defaults notify async_val loop vars_prompt
""".split()  # noqa: SIM905
_EXPRESSIONS = ("when", "changed_when", "failed_when", "until")
_ABOUT_THE_USER = ("ansible_become", "ansible_user", "ansible_ssh_user")
_ABSENT = object()

# By the id of a handler's source, which is held here: the variables that it uses, or None if it is never repeated.
_sources: dict[int, tuple[object, frozenset[str] | None]] = {}
_contexts: dict[object, int] = {}
_described: dict[object, Handler] = {}


class HandlerCache:
    """Describes the handlers of one play. The descriptions are shared between plays."""

    def __init__(self, play: Any, describer: Describer, scopes: Scopes) -> None:
        self._play, self._describer, self._scopes = play, describer, scopes
        # Both are keyed by an object's id, and keep that object so that the id is not reused.
        self._around: dict[int, tuple[int, frozenset[str], object]] = {}
        self._uses: dict[int, tuple[object, Role | None, Any, Any, object]] = {}

    def handler(self, task: Any) -> Handler:
        names = _names_in(task)
        if names is None or task._role is None or any(each.vars for each in _among_handlers(task)):
            return self._describer.handler(task)
        context, inherited, _owner = self._context(task._parent)
        use, role, scope, parameters, _role = self._use(task)
        values = []
        for name in sorted(names_behind(names | inherited, scope)) if names or inherited else ():
            if (value := scope.get(name, _ABSENT)) is not _ABSENT:
                values.append((name, repr(plain(value)), name in parameters))
        key = (id(task._ds), context, use, *values)
        if key not in _described:
            handler = self._describer.handler(task)
            if handler.traits.unscoped:
                return handler
            _described[key] = handler
        handler = copy.copy(_described[key])
        handler.uid, handler.role = self._describer.uid_prefix + task._uuid, role
        return handler

    def _context(self, owner: Any) -> tuple[int, frozenset[str], object]:
        """A number that is equal for equal chains of parents, and the variables that their keywords read."""
        if id(owner) not in self._around:
            parent = getattr(owner, "_parent", None)
            outer, names, _parent = self._context(parent) if parent is not None else (0, frozenset(), None)
            own, more = _keywords_of(owner)
            number = _contexts.setdefault((outer, own), len(_contexts) + 1) if own else outer
            self._around[id(owner)] = number, names | more, owner
        return self._around[id(owner)]

    def _use(self, task: Any) -> tuple[object, Role | None, Any, Any, object]:
        """What all the handlers of one use of a role have in common."""
        if id(task._role) not in self._uses:
            scope, owners = self._scopes.of(task), (*parents.roles_of(task), self._play)
            keywords = tuple(own for own, _names in map(_keywords_of, owners) if own)
            user = repr(plain([scope.get(name) for name in _ABOUT_THE_USER]))
            parameters = parents.parameters_of(task)
            use = (task._role._role_path, self._play.get_loader().get_basedir(), keywords, user, bool(parameters))
            number = _contexts.setdefault(use, len(_contexts) + 1)
            self._uses[id(task._role)] = number, parents.describe_role(task), scope, parameters, task._role
        return self._uses[id(task._role)]


def _among_handlers(task: Any) -> Iterator[Any]:
    return takewhile(_is_among_handlers, parents.parents_of(task))


def _is_among_handlers(owner: Any) -> bool:
    return isinstance(owner, CoreHandler) or bool(getattr(owner, "_use_handlers", False))


def _keywords_of(owner: Any) -> tuple[tuple[object, ...], frozenset[str]]:
    """The keywords that the owner passes on, and the variables in them. A `when` or a name counts by its place."""
    given = vars(owner)
    values = [(key, value) for key in _INHERITED if (value := as_list(given.get(f"_{key}")))]
    is_among_handlers = _is_among_handlers(owner)
    values += [each for each in owner.vars.items() if each[0].startswith("belfry_")]
    written = [*as_list(given.get("_when")), *filter(None, as_list(is_among_handlers and given.get("_name")))]
    has_sections = bool(as_list(given.get("_rescue")) or as_list(given.get("_always"))) and is_among_handlers
    own = (*map(repr, plain(values)), *map(id, written), *([owner._uuid] if has_sections else []))
    deciding = variables_in_expression(as_list(given.get("_when"))) if is_among_handlers else set()
    return own, frozenset(variables_in([value for _key, value in values]) | deciding)


def _names_in(task: Any) -> frozenset[str] | None:
    source = task._ds
    if id(source) not in _sources:
        # Such a handler depends on files or on all the play's variables, so its description is not reused.
        is_special = is_template(task.name) or short_module_name(text(task.action)).endswith("template")
        is_special |= bool(task.vars) or hasattr(task, "statically_loaded")
        names = variables_in(source) | variables_in_expression([source[key] for key in _EXPRESSIONS if key in source])
        _sources[id(source)] = source, None if is_special else frozenset(names)
    return _sources[id(source)][1]
