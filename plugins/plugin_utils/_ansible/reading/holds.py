"""Finds every value of `belfry_hold`. Core lets one value of a variable replace another, but holds add up."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from ansible.errors import AnsibleError
from ansible.inventory.host import Host
from ansible.parsing.splitter import parse_kv
from ansible.template import Templar
from ansible.vars.plugins import get_vars_from_path

from ..._model.hold_variable import hold_names
from ..._model.records import HoldSetting, Outline
from ..._model.templates import holds_template
from ..compat import as_list, load_tasks_file, plain, text
from ..environment import argument
from .inventory_files import assignments_by_name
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
    """Loads a file and leaves core's cache of files as it was."""
    ours = copy.copy(loader)
    ours._FILE_CACHE = dict(loader._FILE_CACHE)
    return load_tasks_file(ours, path)


@cache
def from_extra_vars(loader: Any) -> list[HoldSetting]:
    given = filter(None, argument("extra_vars") or ())
    layers = (_load(loader, e[1:]) if e[0] == "@" else loader.load(e) if e[0] in "[{" else parse_kv(e) for e in given)
    return settings_in("extra", layers)


def _files_of(loader: Any, entity: Any, folder: str) -> list[object]:
    """The entity's variables from `group_vars` or `host_vars` in the folder: as core merges them, and file by file."""
    merged = get_vars_from_path(loader, folder, [entity], "task")
    inner = os.path.join(folder, "host_vars" if isinstance(entity, Host) else "group_vars")
    paths = loader.find_vars_files(inner, entity.name) if hold_names(merged) else []
    return [merged, *(_load(loader, path) for path in paths if len(paths) > 1)]


@cache
def _from_files_of(manager: Any, entity: Any, playbook_folder: str) -> list[HoldSetting]:
    # A source that is no path is a list of hosts.
    sources = (each for each in manager._inventory._sources if each and ("," not in each or os.path.exists(each)))
    folders = [*(each if os.path.isdir(each) else os.path.dirname(each) for each in sources), playbook_folder]
    found = []
    for folder in dict.fromkeys(folders):
        # Core reports a file that it needs and cannot read.
        with suppress(AnsibleError):
            found += settings_in("inventory", _files_of(manager._loader, entity, folder))
    return found


def _written_for(manager: Any, entity: Any) -> list[HoldSetting]:
    """In the inventory's own files. Where core has a hold, it may have replaced one that an earlier line gave."""
    kept = settings_in("inventory", [entity.vars])
    # `meta: refresh_inventory` replaces this inner object, so the files are then read again.
    written = assignments_by_name(manager._inventory._inventory, manager._loader).get(entity.name, ()) if kept else ()
    known = [plain(each.value) for each in kept]
    return kept + [each for each in settings_in("inventory", written) if plain(each.value) not in known]


def from_inventory(manager: Any, host: Any) -> list[HoldSetting]:
    """Those of the host itself, and of each of its groups."""
    entities, folder = {manager._inventory.groups["all"], *host.get_groups(), host}, manager._loader.get_basedir()
    in_files = [setting for entity in entities for setting in _from_files_of(manager, entity, folder)]
    return [setting for entity in entities for setting in _written_for(manager, entity)] + in_files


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
