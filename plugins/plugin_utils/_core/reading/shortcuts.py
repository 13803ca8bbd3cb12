"""Spares core's loader work whose result it does not use. For the isolated child, which never runs a task."""

import copy
from collections import ChainMap, UserList
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.playbook.role import Role
from ansible.vars.manager import VariableManager

from ..._model.templates import holds_template


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """From now on a call goes to `wrapper`, with the original before its arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def take_shortcuts() -> None:
    wrap(DataLoader, "load_from_file", _load_without_deep_copy)
    if hasattr(Role, "_load_role_yaml"):
        wrap(Role, "_load_role_yaml", _share_variables)
    wrap(VariableManager, "get_vars", _variables_on_demand)


_shared: list[bool] = []


def _load_without_deep_copy(load: Any, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs.pop("unsafe", False):
        return load(loader, file_name, *args, **kwargs, **({} if args else {"unsafe": True}))
    data = load(loader, file_name, unsafe=True, **kwargs)
    return data if _shared else _copy_containers(data, {})


def _share_variables(load: Any, role: Any, subdir: str, *args: Any, **kwargs: Any) -> Any:
    """Core changes the tasks that it loads, but never a role's variables."""
    _shared[:] = [True] if subdir in ("vars", "defaults") else []
    try:
        return load(role, subdir, *args, **kwargs)
    finally:
        _shared.clear()


def _copy_containers(value: Any, copies: dict[int, Any]) -> Any:
    """Strings cannot change, and copying their tags is most of the cost of a deep copy."""
    if not isinstance(value, (dict, list)):
        return value
    if id(value) not in copies:
        copies[id(value)] = new = copy.copy(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, (dict, list)):
                new[key] = _copy_containers(item, copies)
    return copies[id(value)]


class _Later(UserList[dict[str, Any]]):
    def __init__(self, compute: Callable[[], dict[str, Any]]) -> None:
        self._compute = compute

    @cached_property
    def data(self) -> list[dict[str, Any]]:  # type: ignore[override]
        return [self._compute()]


def _variables_on_demand(get_vars: Any, manager: Any, *args: Any, **kwargs: Any) -> Any:
    """Core gathers every variable for each role and include, to render a name that is rarely a template."""
    play = kwargs.get("play")
    # Only the loader asks without naming a host. Rendering `vars_files` can show that a lookup is needed.
    if args or "host" in kwargs or play is None or holds_template(play.vars_files):
        return get_vars(manager, *args, **kwargs)
    # Core's templating takes a dict or a ChainMap, and no class of ours.
    variables: Any = ChainMap()
    variables.maps = _Later(lambda: get_vars(manager, **kwargs))
    return variables
