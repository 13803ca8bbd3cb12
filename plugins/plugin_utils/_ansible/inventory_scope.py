"""Finds the `belfry_scope` that an inventory gives.

A run and `belfry owed` must find the same scope, so this depends on no playbook, limit, vault password or vars plugin.
A value that only those would reveal is refused when the run starts.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from .._model.errors import BelfryError
from .._model.scope import VARIABLE
from .._model.templates import holds_template
from .compat import name_of, text


def scope_name(value: object, where: str) -> str:
    """The value as a scope's name, or empty if it is not set. `where` is for the error message."""
    if value is not None and (holds_template(value) or not isinstance(value, (str, int, float))):
        raise BelfryError(f"`{VARIABLE}` {where} takes a plain name, not a template, a secret, a list or a mapping")
    return "" if value is None else text(value).strip()


def _values(entity: Any, folders: list[str], loader: Any) -> Iterator[object]:
    yield entity.vars.get(VARIABLE)
    for path in (path for folder in folders for path in loader.find_vars_files(folder, name_of(entity))):
        # Skip an unreadable file. Core reports it if the run needs it.
        with suppress(AnsibleError, OSError):
            if VARIABLE.encode() in Path(path).read_bytes() and isinstance(data := loader.load_from_file(path), dict):
                yield data.get(VARIABLE)


@cache
def scope_in(inventory: Any) -> str:
    """The scope that the inventory sets, or empty. It is cached, since hosts that a run adds must not change it."""
    # A loader of our own leaves core's cache of files as it was.
    loader, sources = DataLoader(), [source for source in inventory._sources if os.path.exists(source)]
    bases = [source if os.path.isdir(source) else os.path.dirname(source) for source in sources]
    hosts_by_scope: dict[str, set[str]] = {}
    for kind, entities in (("group", inventory.groups), ("host", inventory.hosts)):
        folders = [*filter(os.path.isdir, (os.path.abspath(os.path.join(base, f"{kind}_vars")) for base in bases))]
        for entity in entities.values():
            # A chroot is named by its path, and has no files of variables.
            for value in _values(entity, [] if name_of(entity).startswith(os.sep) else folders, loader):
                if name := scope_name(value, f"of the {kind} {name_of(entity)}"):
                    for host in entity.get_hosts() if kind == "group" else [entity]:
                        hosts_by_scope.setdefault(name, set()).add(name_of(host))
    if not hosts_by_scope:
        return ""
    name, *others = sorted(hosts_by_scope)
    without = set(map(name_of, inventory.hosts.values())) - hosts_by_scope[name]
    if others or without:
        other = f"`{others[0]}` for {min(hosts_by_scope[others[0]])}" if others else f"not set for {min(without)}"
        raise BelfryError(
            f"`{VARIABLE}` in the inventory is `{name}` for {min(hosts_by_scope[name])} but {other}, and a run has one"
            " scope. Set it once, for the group `all`"
        )
    return name
