"""Reads a task's traits for the rules: what it probably does, as which user, and with which variables."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from ansible.playbook.task_include import TaskInclude

from ..._model.inputs import merged
from ..._model.near_misses import meant_by
from ..._model.records import Handler, Step
from ..._model.templates import holds_template, is_template, squeeze, strings_in
from ..._model.traits import NO_TRAITS, Become, Traits, UnscopedVariable
from ..._steps.effects import literal_boolean
from ..._steps.supplies import never_saves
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
from .behaviour import behaviour_of, logs_in_as_root
from .inputs import module_defaults_of
from .isolation import Renderer
from .misplaced_notify import misplaced_notify
from .module_choices import rejected_value
from .places import place_of
from .scopes import Scopes, loop_variable

_GIVEN_BY_CORE = re.compile(
    r"(ansible|belfry|inventory|playbook|role|facter|ohai|discovered_interpreter|getent|molecule|awx|tower)_.*"
    r"|hostvars|groups|group_names|play_hosts|vars|environment|omit|services|packages"
    r"|range|dict|lipsum|cycler|joiner|namespace|now|undef|lookup|query|q|loop"
)
_BECOME_ROUTE = ("become_method", "become_flags", "become_exe", "remote_user", "delegate_to")
_OF_A_RESULT = ("changed", "failed", "skipped", "rc", "stdout", "stdout_lines", "stderr", "stderr_lines", "results")
_JUDGING = ("changed_when", "failed_when", "until")


class TraitReader:
    """Reads the traits of one play's steps. Those that need files or plugins are read only in the child."""

    def __init__(self, play: Any, renderer: Renderer | None) -> None:
        self._play, self._is_in_child = play, renderer is not None
        self._scopes = Scopes(play, renderer)

    def read(self, task: Any, step: Step) -> Traits:
        traits, scope = NO_TRAITS, self._scopes.of(task)
        more: dict[str, Any] = {}
        if (step.in_handlers or has_traits(step.action, task.args)) and parents.own(task, "check_mode") != [True]:
            name = loop_variable(task)
            items = loop_items(task.loop, task.loop_with, scope) if name else [UNKNOWN]
            args = {**module_defaults_of(task), **task.args} if step.in_handlers or step.notify else task.args
            delegate = squeeze(text(task.delegate_to)) if task.delegate_to else ""
            read = partial(self._source, task)
            traits = traits_of(step.action, args, scope, items, name, delegate, read, bool(step.notify))
        if traits.needs_port and (
            task.ignore_errors or False in map(literal_boolean, parents.own(task, "failed_when"))
        ):
            # It only asks whether the service is there.
            more["needs_port"] = ""
        if misplaced := misplaced_notify(task, self._is_in_child):
            more["misplaced"] = misplaced
        if self._is_in_child and (step.notify or traits.needs_root):
            more["become"] = self._become(task, scope, traits.needs_root)
            route = [
                is_template(task.become),
                task.become_user or "root",
                *(getattr(task, key) for key in _BECOME_ROUTE),
            ]
            more["become_route"] = parents.digest(plain(route))
        if traits.state_variables and _own_variables(task) & names_behind(traits.state_variables, scope):
            more["has_local_state"] = True
        verdicts = parents.own(task, "changed_when") if traits.writes or traits.supplies or step.registers else ()
        if False in map(literal_boolean, verdicts):
            more["is_silenced"] = True
        includes = filter(parents.is_dynamic, parents.parents_of(task) if step.registers else ())
        if include := next(includes, None):
            more["include_gates"] = parents.gates_of(include)
        if (step.notify or step.registers or step.meta or traits is not NO_TRAITS) and (branches := _branches(task)):
            more["branches"] = branches
        if step.notify:
            more["own_variables"], more["awaited"] = _own_variables(task), _awaited(task)
        if isinstance(step, Handler):
            more["behaviour"], more["extras"] = behaviour_of(task, step, self._scopes, traits.needs_root)
            more["awaited"] = _awaited(task)
            more["never_saves"] = never_saves(step.action, {**module_defaults_of(task), **task.args})
            more["rejected"] = rejected_value(task) if self._is_in_child and not step.includes else None
            more["unscoped"] = self._unscoped(task, step, scope) if self._is_in_child else ()
        return replace(traits, **more) if more else traits

    def _source(self, task: Any, source: str) -> str:
        part = "templates" if text(task.action).endswith("template") else "files"
        folders = (*map(text, task.get_search_path()), self._scopes.folder)
        return _source_in(folders, part, source) if self._is_in_child else ""

    def _become(self, task: Any, scope: Mapping[str, Any], needs_root: bool) -> Become:
        if literal_boolean(filled(task.become, scope)):
            return "root" if filled(task.become_user, scope) in (None, "root") else "other"
        if not needs_root or C.DEFAULT_BECOME or task.delegate_to or parents.own(task, "connection"):
            return "other"
        owners = (task, *parents.parents_of(task), *parents.roles_of(task))
        chosen = task.become or any(parents.own(owner, "become") for owner in owners) or "ansible_become" in scope
        return "other" if chosen or logs_in_as_root(task, scope) or self._scopes.inventory.gives_root else "unset"

    def _unscoped(self, task: Any, handler: Handler, scope: Mapping[str, Any]) -> tuple[UnscopedVariable, ...]:
        conditions = [*plain(task.when), *(each for key in _JUDGING for each in parents.own(task, key))]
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
            names -= self._scopes.inventory.names
            for home in (self._scopes.folder, *(text(role._role_path) for role in parents.roles_of(task))):
                names -= grep_variables.from_vars_folder(home)
        words = grep_variables.words_of_role(handler.role.path) if names and handler.role else frozenset()
        results = {path[0] for path in paths if path[1:2] and path[1] in _OF_A_RESULT}
        judging = set() if task.register else variables_in_expression(plain(parents.own(task, "until")))
        slips = {name: meant_by(name, (*scope, "omit")) for name in names - words}
        return tuple(
            UnscopedVariable(name, name in results, name in judging, name in words, slips.get(name))
            for name in sorted(names)
        )


@lru_cache(maxsize=1024)
def _source_in(folders: tuple[str, ...], part: str, source: str) -> str:
    paths = (os.path.join(folder, below, source) for folder in folders for below in (part, ""))
    content = next(filter(None, map(grep_variables.text_of, paths)), "")
    return "" if "\0" in content or content.startswith("$ANSIBLE_VAULT") else content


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
