"""Loads what a dynamic include will load, where its target is certain. For use in the isolated child."""

import os
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task_include import TaskInclude

from ..._model.records import Handler
from ..._model.templates import holds_template, is_template, variables_in
from ..compat import load_tasks_file
from . import surroundings
from .describe import Describer
from .isolation import Renderer, lookups_refused
from .places import place_of

_MAX_DEPTH = 20


def load_include(include: Any, renderer: Renderer) -> tuple[list[Any], list[Any]] | None:
    """The include's task blocks and handler blocks, or None when they cannot be known."""
    enclosing = [place_of(parent) for parent in surroundings.parents_of(include) if surroundings.is_dynamic(parent)]
    if place_of(include) in enclosing or len(enclosing) > _MAX_DEPTH:
        return None
    refused, known = lookups_refused(), len(renderer.play.handlers)
    try:
        # Core takes `apply` out of the arguments as it loads.
        copy = include.copy(exclude_parent=True)
        copy._parent = include._parent
        blocks = _load_role(copy, renderer) if isinstance(include, IncludeRole) else _load_file(copy, renderer)
    except Exception:
        # An earlier task may create or fetch it. If not, core reports it when the run gets there.
        return None
    # Core adds a role's handlers to the play as it loads, also those of an `import_role` inside the include.
    loaded = blocks, renderer.play.handlers[known:]
    return loaded if lookups_refused() == refused and not _varies_by_item(include, loaded) else None


def _varies_by_item(include: Any, loaded: tuple[list[Any], list[Any]]) -> bool:
    """In a loop, each pass may give a role's handlers other names."""
    if all(getattr(each, "loop", None) is None for each in (include, *surroundings.parents_of(include))):
        return False
    return any(is_template(handler.name) for block in loaded[1] for handler in block.block)


def _certain(value: Any, include: Any, renderer: Renderer) -> Any:
    """A literal, or a template of values that no host can override."""
    if not is_template(value):
        return value
    extra = renderer.play.get_variable_manager().extra_vars
    fixed = {"role_path", "playbook_dir", *(name for name in extra if not holds_template(extra[name]))}
    naming, rendered = renderer.render(value, include) if variables_in(value) <= fixed else ("unknown", None)
    if naming != "rendered":
        raise LookupError(value)
    return rendered


def _load_role(include: Any, renderer: Renderer) -> list[Any]:
    play = renderer.play
    include._role_name = _certain(include._role_name, include, renderer)
    include._from_files = {kind: _certain(name, include, renderer) for kind, name in include._from_files.items()}
    blocks: list[Any] = include.get_block_list(play, play.get_variable_manager(), play.get_loader())[0]
    return blocks


def _load_file(include: Any, renderer: Renderer) -> list[Any]:
    play, loader = renderer.play, renderer.play.get_loader()
    target = _certain(include.args["_raw_params"], include, renderer)
    for_handlers = isinstance(include, CoreHandler)
    candidates = [loader.path_dwim(target)]
    if any(isinstance(parent, TaskInclude) for parent in surroundings.parents_of(include)):
        candidates.insert(0, os.path.join(os.path.dirname(os.path.abspath(place_of(include).file)), target))
    if include._role:
        folder = "handlers" if for_handlers else "tasks"
        candidates.insert(0, loader.path_dwim_relative(include._role._role_path, folder, target, is_role=True))
    blocks: list[Any] = load_list_of_blocks(
        load_tasks_file(loader, next(path for path in candidates if os.path.isfile(path))),
        play=play,
        parent_block=include.build_parent_block(),
        role=include._role,
        use_handlers=for_handlers,
        loader=loader,
        variable_manager=play.get_variable_manager(),
    )
    return blocks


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
