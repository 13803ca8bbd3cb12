"""Works out the files and roles that a templated include may load, and the names that a templated notify may give."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.task_include import TaskInclude

from ...._model.records import Choice, Step
from ...._model.templates import could_render_as, has_fixed_text, holds_template, is_template
from ...._steps.modules import short_module_name
from ...._templates.conditions import excluded_texts
from ...._templates.evaluator import ANYTHING, first_found_files, pairs_of, possible_items, possible_values
from ...._templates.scanner import paths_behind, reads_in, reads_in_expression
from ...compat import text
from .. import parents
from ..includes import paths_for
from ..isolation import Renderer
from ..places import place_of, position_of
from ..scopes import Scopes, loop_variable
from .discovery import YAML_ENDINGS, Contents, holds_plays, read_text, read_yaml

_MOST_SETTERS = 20
_NAMED_FILE = re.compile(r"(?:_tasks|\bfile|tasks_from)[\"']?:\s*[\"']?([\w./-]+)[\"']?[ \t]*(?:$|[#,}])", re.M)


class Candidate(NamedTuple):
    path: str
    # The file's name is all template, so it was matched only by its folder.
    is_guessed: bool = False


class Variables:
    """What a play's variables may hold at a task, as far as the files tell."""

    def __init__(self, renderer: Renderer, scopes: Scopes) -> None:
        self._renderer, self._scopes = renderer, scopes
        # The tasks that have set each variable so far.
        self._setters: dict[str, list[Any]] = defaultdict(list)
        self._has_loaded_more = holds_template(renderer.play.vars_files)

    def note(self, task: Any, step: Step) -> None:
        for name in step.sets:
            self._setters[name].append(task)
        self._has_loaded_more |= short_module_name(step.action) == "include_vars"

    def at(self, task: Any, may_be_overridden: bool = False) -> Callable[[str], Sequence[Any] | None]:
        """Gives a name's possible values. With `may_be_overridden`, one that the inventory can set may be anything."""
        return partial(self._values_of, task, may_be_overridden)

    def _values_of(self, task: Any, may_be_overridden: bool, name: str) -> Sequence[Any] | None:
        owners = (task, *parents.parents_of(task))
        if looping := next((each for each in owners if loop_variable(each) == name), None):
            return _items_of(looping, self.at(looping, may_be_overridden), name)
        if name == "role_path" and task._role:
            return [text(task._role._role_path)]
        if name == "playbook_dir":
            return [os.path.abspath(self._renderer.play.get_loader().get_basedir())]
        variables = self._scopes.of(task)
        values = [variables[name]] if name in variables else []
        if self._is_fixed(name, task):
            return values or None
        if name in self._setters:
            may_stay = may_be_overridden and all(map(parents.gates_of, self._setters[name]))
            return ([*values, ANYTHING] if may_stay else []) + self._facts(name, may_be_overridden)
        is_open = may_be_overridden and not any(name in each.vars for each in owners)
        return [*values, *([ANYTHING] if is_open else [])] if values else None

    @property
    def are_incomplete(self) -> bool:
        """Whether a file of variables that we have not read may have changed some of them."""
        return self._has_loaded_more or self._renderer.lacks_variables

    def may_differ(self, template: str, task: Any, value: str) -> bool:
        """Whether the task may never see this value: the inventory replaces a default, or a `when` rules it out."""
        scope = self._scopes.of(task)
        paths = paths_behind(reads_in(template).paths, scope)
        if self._scopes.left_to_inventory(task, {path[0] for path in paths}):
            return True
        gates = (gate for gate in parents.gates_of(task) if paths & reads_in_expression(gate).paths)
        return any(texts is None or any(each in value for each in texts) for texts in map(excluded_texts, gates))

    def _facts(self, name: str, may_be_overridden: bool) -> list[Any]:
        """Evaluates each `set_fact` with the variables of its own task. A fact that reads itself may be anything."""
        setters, self._setters[name] = self._setters[name], []
        try:
            given = ((task.args.get(name, ANYTHING), self.at(task, may_be_overridden)) for task in setters)
            is_open = not setters or len(setters) > _MOST_SETTERS
            return [ANYTHING] if is_open else [value for each in given for value in possible_values(*each)]
        finally:
            self._setters[name] = setters

    def _is_fixed(self, name: str, task: Any) -> bool:
        scopes = [parent.vars for parent in parents.parents_of(task) if parents.is_dynamic(parent)]
        scopes += [role._role_params for role in parents.roles_of(task)]
        scopes += [task.vars] if isinstance(task, TaskInclude) else []
        extra = self._renderer.play.get_variable_manager().extra_vars
        return any(name in scope for scope in (extra, *scopes))


def _items_of(task: Any, values_of: Any, own: str) -> list[Any]:
    def outside(name: str) -> Any:
        return None if name == own else values_of(name)

    kind = text(task.loop_with or "list").rpartition(".")[2]
    if kind == "first_found":
        return first_found_files(task.loop, outside)
    if kind == "dict":
        return possible_items([pairs_of(each) for each in possible_items(task.loop, outside)], outside)
    return possible_items(task.loop, outside) if kind in ("list", "items", "flattened") else [ANYTHING]


def choices_of(notify: str, task: Any, variables: Variables) -> tuple[Choice, ...]:
    names = [each for each in possible_items(notify, variables.at(task)) if each not in (None, "")]
    is_sure = not (variables.are_incomplete and any(ANYTHING in each for each in shapes_of(notify, task, variables)))
    found = (
        Choice(text(name), position_of(name), is_sure and not variables.may_differ(notify, task, name))
        if isinstance(name, str)
        else Choice(ANYTHING)
        for name in names
    )
    return tuple({choice.name: choice for choice in found}.values())


def shapes_of(name: Any, include: Any, variables: Variables) -> list[str]:
    values = possible_items(name, variables.at(include, may_be_overridden=True))
    return list(dict.fromkeys(text(each) if isinstance(each, str) else ANYTHING for each in values if each))


def is_left_empty(name: Any, include: Any, variables: Variables) -> bool:
    return not variables.are_incomplete and not any(possible_items(name, variables.at(include)))


def files_of(include: Any, play: Any, variables: Variables) -> tuple[list[Candidate], bool]:
    """The files that an `include_tasks` may load, and whether it can load no other."""
    shapes = shapes_of(include.args.get("_raw_params"), include, variables)
    found: dict[str, Candidate] = {}
    is_whole = True
    for shape in shapes:
        if ANYTHING in shape:
            matches = list(_matching(shape, _folders_of(include, play)))
        else:
            paths = [*paths_for(include, play, shape), *(os.path.join(f, shape) for f in _folders_of(include, play))]
            matches = [Candidate(path) for path in filter(os.path.isfile, paths)][:1]
        is_whole &= not _can_lead_anywhere(shape) or any(not match.is_guessed for match in matches)
        for match in matches:
            found.setdefault(os.path.realpath(match.path), match)
    if is_template(include.args.get("_raw_params")):
        for parent in (include, *parents.parents_of(include)):
            found.pop(os.path.realpath(place_of(parent).file), None)
    is_optional = not shapes or (_searches(include) and not any(ANYTHING in shape for shape in shapes))
    return list(found.values()), is_whole and bool(found or is_optional)


def _searches(include: Any) -> bool:
    return "first_found" in f"{include.loop_with} {include.loop} {include.args.get('_raw_params')}"


def _can_lead_anywhere(shape: str) -> bool:
    return shape == ANYTHING or shape.startswith(f"{ANYTHING}/")


def _folders_of(include: Any, play: Any) -> list[str]:
    folders = [os.path.dirname(os.path.abspath(place_of(include).file)), play.get_loader().get_basedir()]
    if role := include._role:
        part = "handlers" if isinstance(include, CoreHandler) else "tasks"
        folders[:0] = [os.path.join(role._role_path, part)]
        folders[2:2] = [os.path.join(role._role_path, "tasks"), role._role_path]
    outer = (parent for parent in parents.parents_of(include) if isinstance(parent, TaskInclude))
    folders += [os.path.dirname(os.path.abspath(place_of(parent).file)) for parent in outer]
    return list(dict.fromkeys(map(text, folders)))


def _matching(shape: str, folders: list[str]) -> Iterator[Candidate]:
    """The task files that match the name, in which ANYTHING is a wildcard, from the first folder that has any."""
    if shape == ANYTHING:
        return
    pattern = re.sub(r"\*+", "*", "*".join(map(glob.escape, shape.split(ANYTHING))))
    is_guessed = not has_fixed_text(os.path.splitext(os.path.basename(shape))[0])
    for folder in folders:
        paths = sorted(filter(_is_task_file, glob.glob(os.path.join(glob.escape(folder), pattern))))
        # A file that another file in its folder includes by name is read from that include, so do not guess it.
        paths = [path for path in paths if not (is_guessed and _stem(path) in _named_in(os.path.dirname(path)))]
        if paths:
            yield from (Candidate(os.path.normpath(path), is_guessed) for path in paths)
            return


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


@cache
def _named_in(folder: str) -> frozenset[str]:
    files = (each.path for each in os.scandir(folder) if each.name.endswith(YAML_ENDINGS))
    return frozenset(["main", *(_stem(name) for file in files for name in _NAMED_FILE.findall(read_text(file)))])


@cache
def _is_task_file(path: str) -> bool:
    """A broken or encrypted file counts as a task file, so that loading it reports the problem."""
    if not (path.endswith(YAML_ENDINGS) and os.path.isfile(path)):
        return False
    data = read_yaml(path)
    is_other = isinstance(data, Mapping) or holds_plays(data) or _stem(path) == "requirements"
    return not is_other and (not isinstance(data, list) or all(isinstance(each, Mapping) for each in data))


def task_files_in(role: str) -> list[str]:
    """The role's task files, starting with the entry points: those that no other file includes by name."""
    top = os.path.join(role, "tasks")
    paths = [os.path.join(folder, name) for folder, _below, names in os.walk(top) for name in names]
    named = {name for folder in set(map(os.path.dirname, paths)) for name in _named_in(folder)}
    return sorted(filter(_is_task_file, paths), key=lambda path: (_stem(path) in named, path))


def roles_of(
    include: Any, variables: Variables, roles: Callable[[], Contents]
) -> tuple[list[tuple[str, dict[str, str]]], bool]:
    """The roles and files that an `include_role` may load, and whether it can load no other."""
    names, is_whole = [], True
    here, entry = os.path.abspath(place_of(include).file), include._from_files.get("tasks", "main")
    for shape in shapes_of(include._role_name, include, variables):
        if ANYTHING not in shape:
            names.append(include._role_name if shape == include._role_name else shape)
        elif has_fixed_text(shape) and (
            matches := [name for name in roles().role_names if could_render_as(shape, name)]
        ):
            names += [name for name in matches if _has_entry(roles().role_named(name, here), entry)]
        else:
            is_whole = False
    options = [shapes_of(name, include, variables) or [ANYTHING] for name in include._from_files.values()]
    options = [
        [was] if each == [was] else each for was, each in zip(include._from_files.values(), options, strict=True)
    ]
    files = [dict(zip(include._from_files, each, strict=True)) for each in product(*options)]
    return list(product(dict.fromkeys(names), files)), is_whole and bool(names)


def _has_entry(role: str | None, entry: str) -> bool:
    paths = (os.path.join(role or "", "tasks", entry + ending) for ending in ("", *YAML_ENDINGS))
    return role is not None and (is_template(entry) or any(map(os.path.isfile, paths)))


def role_files_like(shape: str, role: str) -> list[Candidate]:
    shape = shape if shape.endswith(YAML_ENDINGS) else f"{shape}.y{ANYTHING}"
    return list(_matching(shape, [os.path.join(role, "tasks")]))
