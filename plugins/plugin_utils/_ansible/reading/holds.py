"""Finds every value of `belfry_hold`. Core lets one value of a variable replace another, but holds add up."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv
from ansible.template import Templar
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from ..._model.hold_variable import hold_names
from ..._model.records import HoldSetting, Outline
from ..._model.templates import holds_template
from ..compat import as_list, load_tasks_file, plain, text
from ..environment import argument
from .isolation import Renderer


def settings_in(origin: Literal["extra", "play", "inventory"], layers: Iterable[object]) -> list[HoldSetting]:
    """The values are core's own objects, not yet rendered."""
    return [
        HoldSetting(origin, layer[name], text(name), holds_template(layer[name]), text(layer.get("_raw_params", "")))
        for layer in layers
        if isinstance(layer, Mapping)
        for name in hold_names(layer)
    ]


def _load(loader: Any, path: str) -> Any:
    """Core's cache of files stays as it was."""
    ours = copy.copy(loader)
    ours._FILE_CACHE = dict(loader._FILE_CACHE)
    return load_tasks_file(ours, path)


@cache
def from_extra_vars(loader: Any) -> list[HoldSetting]:
    given = filter(None, argument("extra_vars") or ())
    layers = (_load(loader, e[1:]) if e[0] == "@" else loader.load(e) if e[0] in "[{" else parse_kv(e) for e in given)
    return settings_in("extra", layers)


@cache
def _from_files_of(manager: Any, entity: Any, folder: str) -> list[HoldSetting]:
    loader, sources = manager._loader, manager._inventory._sources
    # Core reports a file that it needs and cannot read.
    with suppress(AnsibleError):
        beside_inventory = get_vars_from_inventory_sources(loader, sources, [entity], "task")
        return settings_in("inventory", [beside_inventory, get_vars_from_path(loader, folder, [entity], "task")])
    return []


def from_inventory(manager: Any, host: Any) -> list[HoldSetting]:
    """Those of the host itself, and of each of its groups."""
    entities, folder = {manager._inventory.groups["all"], *host.get_groups(), host}, manager._loader.get_basedir()
    in_files = [setting for entity in entities for setting in _from_files_of(manager, entity, folder)]
    return settings_in("inventory", (entity.vars for entity in entities)) + in_files


def _vars_files(play: Any, variables: Mapping[str, Any]) -> Iterator[object]:
    loader = play.get_loader()
    for choices in play.get_vars_files():
        for name in as_list(choices):
            with suppress(AnsibleError):
                name = Templar(loader=loader, variables=dict(variables)).template(name)
                yield from as_list(_load(loader, loader.path_dwim_relative_stack(play.get_search_path(), "vars", name)))
                break


def from_play(play: Any, variables: Mapping[str, Any]) -> list[HoldSetting]:
    roles = [role for role in play.roles if getattr(role, "public", True)]
    of_roles = [each for role in roles for each in (role.get_default_vars(), role.get_vars(include_params=False))]
    return settings_in("play", [play.vars, *_vars_files(play, variables), *of_roles])


def holds_in(play: Any, outline: Outline, variables: dict[str, Any]) -> list[HoldSetting]:
    """For use in the isolated child. `variables` are the play's. A value that cannot be rendered yet is None."""
    manager, found = play.get_variable_manager(), []
    shared = [*from_extra_vars(play.get_loader()), *from_play(play, variables)]
    hostless = Renderer(play)
    for host in [manager._inventory.get_host(name) for name in sorted(outline.hosts)] or [None]:
        renderer = Renderer(play, host)
        for setting in (*shared, *(from_inventory(manager, host) if host else ())):
            naming, value = (renderer if setting.may_change else hostless).render(setting.value)
            value = plain(value) if naming == "rendered" or not setting.may_change else None
            if (known := replace(setting, value=value)) not in found:
                found.append(known)
    return found
