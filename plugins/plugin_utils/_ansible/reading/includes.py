"""Loads what a dynamic include will load, where its target is certain. For use in the isolated child."""

import os
from collections import Counter, defaultdict
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task_include import TaskInclude

from ..._model.records import Handler, Place
from ..._model.templates import holds_template, is_template
from ..._templates.scanner import variables_in
from ..compat import load_tasks_file
from . import parents
from .describe import Describer
from .isolation import Renderer, lookups_refused
from .limits import MOST_INCLUDES_DEEP, MOST_REPEATED_INCLUDES
from .places import place_of

# An include's task blocks, and the handler blocks that it adds to the play.
Loaded = tuple[list[Any], list[Any]]
# By the uuid of a play: how often each include has been followed.
_followed: dict[str, Counter[Place]] = defaultdict(Counter)


def load_include(include: Any, renderer: Renderer) -> Loaded | None:
    """None if only the run can tell what it loads, or if following it would go past a limit."""
    if is_recursive(include) or limit_reached(include, renderer.play):
        return None
    refused, play = lookups_refused(), renderer.play
    try:
        if isinstance(include, IncludeRole):
            files = {kind: _host_independent(name, include, renderer) for kind, name in include._from_files.items()}
            loaded = load_role(include, play, _host_independent(include._role_name, include, renderer), files)
        else:
            paths = paths_for(include, play, _host_independent(include.args["_raw_params"], include, renderer))
            loaded = load_file(include, play, next(filter(os.path.isfile, paths)))
    except Exception:
        # An earlier task may create or fetch it. If not, core reports it when the run gets there.
        return None
    return loaded if lookups_refused() == refused and not varies_by_item(include, loaded) else None


def _enclosing_includes(include: Any) -> list[Place]:
    return [place_of(parent) for parent in parents.parents_of(include) if parents.is_dynamic(parent)]


def is_recursive(include: Any) -> bool:
    """Whether the file that holds this include was itself reached through an include in that file."""
    return place_of(include).file in {place.file for place in _enclosing_includes(include)}


def limit_reached(include: Any, play: Any) -> str:
    """Counts one more use of the include, and says why it is not to be followed. Empty if it may be."""
    if len(_enclosing_includes(include)) > MOST_INCLUDES_DEEP:
        return f"it lies more than {MOST_INCLUDES_DEEP} includes deep"
    counts, place = _followed[play._uuid], place_of(include)
    counts[place] += 1
    if counts[place] > 1 and counts.total() - len(counts) > MOST_REPEATED_INCLUDES:
        return f"its play repeats includes more than {MOST_REPEATED_INCLUDES:,} times"
    return ""


def varies_by_item(include: Any, loaded: Loaded) -> bool:
    """Whether the include is in a loop and loads handlers with templated names, which each item may change."""
    if all(getattr(each, "loop", None) is None for each in (include, *parents.parents_of(include))):
        return False
    return any(is_template(handler.name) for block in loaded[1] for handler in block.block)


def _host_independent(value: Any, include: Any, renderer: Renderer) -> Any:
    """Renders a name that is the same for every host. Raises LookupError for any other."""
    if not is_template(value):
        return value
    extra = renderer.play.get_variable_manager().extra_vars
    fixed = {"role_path", "playbook_dir", *(name for name in extra if not holds_template(extra[name]))}
    naming, rendered = renderer.render(value, include) if variables_in(value) <= fixed else ("unknown", None)
    if naming != "rendered":
        raise LookupError(value)
    return rendered


def _copy_of(include: Any) -> Any:
    """Loading removes `apply` from an include's arguments, so we load from a copy."""
    copy = include.copy(exclude_parent=True)
    copy._parent = include._parent
    return copy


def load_role(include: Any, play: Any, name: str, files: dict[str, str]) -> Loaded:
    copy, known = _copy_of(include), len(play.handlers)
    copy._role_name, copy._from_files = name, files
    blocks = copy.get_block_list(play, play.get_variable_manager(), play.get_loader())[0]
    return blocks, play.handlers[known:]


def paths_for(include: Any, play: Any, target: str) -> list[str]:
    """Where core looks for the file, in its order."""
    loader = play.get_loader()
    paths = [loader.path_dwim(target)]
    if any(isinstance(parent, TaskInclude) for parent in parents.parents_of(include)):
        paths.insert(0, os.path.join(os.path.dirname(os.path.abspath(place_of(include).file)), target))
    if include._role:
        folder = "handlers" if isinstance(include, CoreHandler) else "tasks"
        paths.insert(0, loader.path_dwim_relative(include._role._role_path, folder, target, is_role=True))
    return paths


def load_file(include: Any, play: Any, path: str) -> Loaded:
    copy, known = _copy_of(include), len(play.handlers)
    if is_template(copy.args.get("_raw_params")):
        # Core renders it again to find what the file imports.
        copy.args = {**copy.args, "_raw_params": path}
    blocks = load_list_of_blocks(
        load_tasks_file(play.get_loader(), path),
        play=play,
        parent_block=copy.build_parent_block(),
        role=include._role,
        use_handlers=isinstance(include, CoreHandler),
        loader=play.get_loader(),
        variable_manager=play.get_variable_manager(),
    )
    # Core adds a role's handlers to the play as it loads, also those of an `import_role` inside the include.
    return blocks, play.handlers[known:]


def handler_with_steps(task: Any, describer: Describer, nested: bool = False) -> Handler:
    handler = describer.handler(task, nested)
    if handler.includes and describer.renderer:
        loaded = load_include(task, describer.renderer)
        steps = [handler_with_steps(step, describer, True) for block in (loaded or [[]])[0] for step in block.block]
        handler.steps = tuple(part for step in steps for part in step.parts)
        handler.opaque = loaded is None or any(step.opaque for step in steps)
        if not handler.opaque:
            describer.narrow_settings(task, handler)
    return handler
