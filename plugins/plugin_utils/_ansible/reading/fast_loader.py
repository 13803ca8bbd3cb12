"""Speeds up core's loader by skipping work that only running a task needs. For use in the child."""

import copy
from collections import ChainMap, UserList
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.utils import vars as variables
from ansible.vars.manager import VariableManager

from ..._model.nested import is_larger_than
from ..._model.templates import holds_template
from ..patches import wrap
from .limits import MOST_VALUES_IN_A_FILE
from .places import position_of

_STRUCTURE = frozenset(
    ("block", "rescue", "always", "pre_tasks", "tasks", "post_tasks", "handlers", "roles", "dependencies")
) | {"collections", "tags"}
_FEATURE = "reading ahead"
_compiling: list[object] = []
_counts = {"gathered": 0}


def speed_up_loading() -> None:
    wrap(DataLoader, "load_from_file", _load_without_deep_copy, _FEATURE)
    wrap(VariableManager, "get_vars", _variables_on_demand, _FEATURE)
    wrap(variables, "merge_hash", _merge_what_differs, _FEATURE)
    wrap(Block, "copy", _copy_unless_compiling, _FEATURE)
    for kind in (Task, Handler):
        wrap(kind, "load", partial(_load_once, {}), _FEATURE)
    for method in ("compile", "get_handler_blocks"):
        wrap(Role, method, _compile_in_place, _FEATURE)


def _load_without_deep_copy(load: Any, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs.get("unsafe"):
        return load(loader, file_name, *args, **kwargs)
    data = load(loader, file_name, **{**kwargs, "unsafe": True})
    if isinstance(data, list) and is_larger_than(data, MOST_VALUES_IN_A_FILE):
        raise AnsibleError(
            f"{file_name} holds more than {MOST_VALUES_IN_A_FILE:,} values, with its aliases written out"
        )
    # A mapping is a file of variables, which core never changes, or a role's `meta`.
    return data if isinstance(data, dict) and _STRUCTURE.isdisjoint(data) else _copy_structure(data)


def _copy_structure(value: Any) -> Any:
    """Core changes plays, tasks and a few of their keywords as it loads them, but no arguments or variables."""
    if not isinstance(value, (dict, list)):
        return value
    new: Any = copy.copy(value)
    for key in range(len(value)) if isinstance(value, list) else _STRUCTURE.intersection(value):
        new[key] = _copy_structure(new[key])
    return new


def _load_once(
    loaded: dict[object, Any], load: Any, data: Any, block: Any = None, role: Any = None, **context: Any
) -> Any:
    """Parses a task once. Later uses of its role or file get a shallow copy with their own parent."""
    if not position_of(data):
        return load(data, block=block, role=role, **context)
    # The loader's cache keeps these objects alive, so their ids are stable.
    key = tuple((id(name), repr(value) if name in _STRUCTURE else id(value)) for name, value in data.items())
    if key not in loaded:
        first = load(data, block=block, role=role, **context)
        loaded[key] = _shallow_copy(first, None, None)
        return first
    return _shallow_copy(loaded[key], context.get("task_include") or block, role)


def _shallow_copy(task: Any, parent: Any, role: Any) -> Any:
    duplicate = object.__new__(type(task))
    vars(duplicate).update(vars(task), _parent=parent, _role=role, _uuid=variables.get_unique_id())
    return duplicate


def copy_blocks(blocks: list[Any], role: Any, play: Any) -> list[Any]:
    """Shallow copies of a role's blocks and tasks, for another use of that role."""
    copies: dict[int, Any] = {}

    def copy_of(node: Any) -> Any:
        if node is not None and id(node) not in copies:
            duplicate = copies[id(node)] = _shallow_copy(node, None, role)
            duplicate._parent = copy_of(node._parent)
            if isinstance(node, Block):
                duplicate._play = play
                for section in ("_block", "_rescue", "_always"):
                    if isinstance(tasks := vars(node).get(section), list):
                        setattr(duplicate, section, list(map(copy_of, tasks)))
        return copies.get(id(node))

    return list(map(copy_of, blocks))


def _merge_what_differs(merge: Any, low: Any, high: Any, *args: Any, **kwargs: Any) -> Any:
    """Under `hash_behaviour = merge`, core merges a role's defaults with themselves for each use of the role."""
    if args or kwargs or not (isinstance(low, dict) and isinstance(high, dict)):
        return merge(low, high, *args, **kwargs)
    merged = {**low, **high}
    for name in low.keys() & high.keys():
        if (old := low[name]) is not (new := high[name]) and isinstance(old, dict) and isinstance(new, dict):
            merged[name] = merge(old, new)
    return merged


def _compile_in_place(compile: Any, role: Any, *args: Any, **kwargs: Any) -> Any:
    """Turns off `Block.copy` during the call. Each use of a role has its own blocks, so they may be changed."""
    _compiling.append(role)
    try:
        return compile(role, *args, **kwargs)
    finally:
        _compiling.pop()


def _copy_unless_compiling(make_copy: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
    return block if _compiling else make_copy(block, *args, **kwargs)


class _LazyList(UserList[dict[str, Any]]):
    def __init__(self, compute: Callable[[], dict[str, Any]]) -> None:
        self._compute = compute

    def __getitem__(self, index: Any) -> Any:
        return self.data[index]

    @cached_property
    def data(self) -> list[dict[str, Any]]:  # type: ignore[override]
        return [self._compute()]


def variables_gathered() -> int:
    """How often variables have been gathered. If loading leaves it unchanged, the result depends on no variable."""
    return _counts["gathered"]


def _variables_on_demand(get_vars: Any, manager: Any, *args: Any, **kwargs: Any) -> Any:
    """Core gathers every variable for each role and include, to render a name that is rarely a template."""

    def gather() -> Any:
        _counts["gathered"] += 1
        return get_vars(manager, *args, **kwargs)

    play = kwargs.get("play")
    # Only the loader asks without naming a host. Rendering `vars_files` can show that a lookup is needed.
    if args or "host" in kwargs or play is None or holds_template(play.vars_files):
        return gather()
    # Core's templating takes a dict or a ChainMap, and no class of ours.
    chain: Any = ChainMap()
    chain.maps = _LazyList(gather)
    return chain
