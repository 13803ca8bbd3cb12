"""Reads a task's traits for the rules: what it probably does, as which user, and with which variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task_include import TaskInclude

from ..._model.inputs import merged
from ..._model.near_misses import meant_by
from ..._model.records import Handler, Step
from ..._model.templates import holds_template, is_template, squeeze, strings_in
from ..._model.traits import NO_TRAITS, Become, Traits, UnscopedVariable
from ..._steps.effects import literal_boolean
from ..._steps.modules import module_of, short_module_name
from ..._steps.traits import has_traits, traits_of
from ..._templates.conditions import awaited_results
from ..._templates.evaluator import UNKNOWN, filled, loop_items
from ..._templates.scanner import (
    as_templates,
    guarded_variables,
    names_behind,
    reads_in,
    reads_in_expression,
    variables_in,
    variables_in_expression,
)
from ..compat import C, plain, text
from . import grep_variables, parents
from .inputs import module_defaults_of
from .isolation import Renderer
from .misplaced_notify import misplaced_notify
from .places import place_of
from .scopes import Scopes, loop_variable

_GIVEN_BY_CORE = re.compile(
    r"(ansible|belfry|inventory|playbook|role|facter|ohai|discovered_interpreter|getent|molecule|awx|tower)_.*"
    r"|hostvars|groups|group_names|play_hosts|vars|environment|omit|services|packages"
    r"|range|dict|lipsum|cycler|joiner|namespace|now|undef|lookup|query|q|loop"
)
_OF_A_RESULT = ("changed", "failed", "skipped", "rc", "stdout", "stdout_lines", "stderr", "stderr_lines", "results")
_EXPRESSIONS = ("when", "changed_when", "failed_when", "until")
# Keywords that decide what a handler does, beside its module and arguments.
_ACTING_KEYWORDS = (
    *("loop", "loop_with", "notify", "register", "become", "become_user", "remote_user", "connection", "delegate_to"),
    *("run_once", "environment", "ignore_errors", "check_mode", "async_val", "changed_when", "failed_when", "until"),
)


class TraitReader:
    """Reads the traits of one play's steps. Those that need files or plugins are read only in the child."""

    def __init__(self, play: Any, renderer: Renderer | None) -> None:
        self._play, self._is_in_child = play, renderer is not None
        self._scopes = Scopes(play, renderer)

    def read(self, task: Any, step: Step) -> Traits:
        traits, scope = NO_TRAITS, self._scopes.of(task)
        if (step.in_handlers or has_traits(step.action, task.args)) and parents.own(task, "check_mode") != [True]:
            name = loop_variable(task)
            items = loop_items(task.loop, task.loop_with, scope) if name else [UNKNOWN]
            args = {**module_defaults_of(task), **task.args} if step.in_handlers or step.notify else task.args
            delegate = task.delegate_to
            traits = traits_of(step.action, args, scope, items, name, squeeze(text(delegate)) if delegate else "")
        more: dict[str, Any] = {}
        if misplaced := misplaced_notify(task, self._is_in_child):
            more["misplaced"] = misplaced
        if self._is_in_child and (step.notify or traits.needs_root):
            more["become"] = self._become(task, scope, traits.needs_root)
        if (traits.writes or step.registers) and False in map(literal_boolean, parents.own(task, "changed_when")):
            more["is_silenced"] = True
        includes = filter(parents.is_dynamic, parents.parents_of(task) if step.registers else ())
        if include := next(includes, None):
            more["include_gates"] = parents.gates_of(include)
        if (step.notify or step.registers or step.meta or traits.acts) and (branches := _branches(task)):
            more["branches"] = branches
        if step.notify:
            more["own_variables"], more["awaited"] = _own_variables(task), _awaited(task)
        if isinstance(step, Handler):
            more["behaviour"] = _behaviour(task, step, scope)
            more["awaited"] = _awaited(task)
            more["unscoped"] = self._unscoped(task, step, scope) if self._is_in_child else ()
        return replace(traits, **more) if more else traits

    def _become(self, task: Any, scope: Mapping[str, Any], needs_root: bool) -> Become:
        if literal_boolean(task.become):
            return "root" if task.become_user in (None, "root") else "other"
        if not needs_root or C.DEFAULT_BECOME or task.delegate_to or parents.own(task, "connection"):
            return "other"
        owners = (task, *parents.parents_of(task), *parents.roles_of(task))
        chosen = task.become or any(parents.own(owner, "become") for owner in owners) or "ansible_become" in scope
        users = (task.remote_user, C.DEFAULT_REMOTE_USER, scope.get("ansible_user"), scope.get("ansible_ssh_user"))
        is_root = any(isinstance(user, str) and filled(user, scope) == "root" for user in users)
        return "other" if chosen or is_root or self._inventory.gives_root else "unset"

    @property
    def _folder(self) -> str:
        return os.path.abspath(text(self._play.get_loader().get_basedir()))

    @property
    def _inventory(self) -> grep_variables.InventoryVariables:
        return grep_variables.from_inventory(self._play.get_variable_manager()._inventory, self._folder)

    def _unscoped(self, task: Any, handler: Handler, scope: Mapping[str, Any]) -> tuple[UnscopedVariable, ...]:
        conditions = [*plain(task.when), *(each for key in _EXPRESSIONS[1:] for each in parents.own(task, key))]
        conditions = [text(each) for each in conditions if isinstance(each, str)]
        templates = [text(each) for each in strings_in([task.args, task.loop, task.delegate_to]) if is_template(each)]
        if not conditions and not templates:
            return ()
        own = {text(each) for each in parents.own(task, "when")}
        inherited = {each.expression for each in handler.conditions if each.inherited}
        read = [each for each in conditions if each in own or parents.expression_text(each) not in inherited]
        # Of its own variables, only those that it uses are ever rendered.
        used = names_behind(variables_in(templates) | variables_in_expression(read), task.vars)
        templates += [text(each) for name in used for each in strings_in(task.vars.get(name))]
        paths = merged([reads_in(templates), reads_in_expression(read)]).paths
        names = {path[0] for path in paths if not _GIVEN_BY_CORE.fullmatch(path[0]) and path[0] not in scope}
        names -= {*handler.registers, getattr(task.loop_control, "index_var", None)}
        if names:
            names -= guarded_variables([*templates, *as_templates(conditions)])
            names -= {
                text(prompt.get("name")) for prompt in self._play.vars_prompt or () if isinstance(prompt, Mapping)
            }
        if names:
            names -= self._inventory.names
            for home in (self._folder, *(text(role._role_path) for role in parents.roles_of(task))):
                names -= grep_variables.from_vars_folder(home)
        words = grep_variables.words_of_role(handler.role.path) if names and handler.role else frozenset()
        results = {path[0] for path in paths if path[1:2] and path[1] in _OF_A_RESULT}
        judging = set() if task.register else variables_in_expression(plain(parents.own(task, "until")))
        slips = {name: meant_by(name, (*scope, "omit")) for name in names - words}
        return tuple(
            UnscopedVariable(name, name in results, name in judging, name in words, slips.get(name))
            for name in sorted(names)
        )


def _branches(task: Any) -> frozenset[tuple[str, str]]:
    branches, below = set(), task
    for parent in parents.parents_of(task):
        if isinstance(parent, TaskInclude):
            picks_one = parent.loop is None or parent.loop_with == "first_found"
            # As written, since the arguments of a followed include hold the file that was picked.
            target = [value for key, value in (getattr(parent, "_ds", None) or {}).items() if "include" in key]
            if picks_one and holds_template(target):
                branches.add((str(place_of(parent)), place_of(below).file))
            below = parent
    return frozenset(branches)


def _awaited(task: Any) -> tuple[frozenset[str], ...]:
    conditions = (text(each) for each in parents.own(task, "when") if isinstance(each, str))
    found = filter(None, map(awaited_results, conditions))
    return tuple(frozenset(names_behind(names, task.vars)) for names in found)


def _own_variables(task: Any) -> frozenset[str]:
    owners = (task, *parents.parents_of(task))
    names = [name for owner in owners for name in (*owner.vars, loop_variable(owner))]
    names += [name for role in parents.roles_of(task) for name in role._role_params]
    return frozenset(map(text, filter(None, names)))


def _behaviour(task: Any, handler: Handler, scope: Mapping[str, Any]) -> str:
    """A digest that is equal for handlers that do the same. For an include it does not cover the included steps."""
    module = short_module_name(handler.action).replace("systemd_service", "systemd")
    if handler.inputs.unknown:
        return ""
    args = {} if handler.includes else {**module_defaults_of(task), **task.args}
    written = {key: _normalised(filled(value, scope)) for key, value in args.items()}
    keywords = {key: plain(value) for key in _ACTING_KEYWORDS if (value := getattr(task, key, None))}
    keywords["when"] = sorted(c.expression for c in handler.conditions if not c.inherited or c.for_handlers)
    names = variables_in([written, keywords]) | variables_in_expression([keywords.get(key) for key in _EXPRESSIONS])
    if module == "template":
        names |= handler.inputs.acting.names
    names = names_behind(names, scope) if names else names
    values = {name: scope[name] for name in names if scope.get(name, UNKNOWN) is not UNKNOWN}
    looks_in_role = (
        module_of(module).reads_role_files or handler.inputs.acting.lookups or names & {"role_path", "role_name"}
    )
    home = handler.role.path if handler.role and looks_in_role else ""
    if module in ("service", "systemd") and written.keys() <= {"name", "state", "enabled"}:
        module, written["name"] = "service", str(written.get("name")).removesuffix(".service")
    if any(each in scope and _is_item_of_an_include(task, each) for each in names):
        return ""
    return parents.digest([module, written, keywords, values, home])


def _is_item_of_an_include(task: Any, name: str) -> bool:
    includes = (parent for parent in parents.parents_of(task) if not isinstance(parent, CoreHandler))
    return name != loop_variable(task) and any(loop_variable(each) == name for each in includes)


def _normalised(value: Any) -> Any:
    """Normalises a value, so that `key=value` text compares equal to the same value in YAML."""
    value = plain(value)
    if isinstance(value, str) and holds_template(value):
        return squeeze(value)
    truth = literal_boolean(value) if isinstance(value, (str, bool)) and not str(value).isdigit() else None
    return truth if truth is not None else str(value) if isinstance(value, int) else value
