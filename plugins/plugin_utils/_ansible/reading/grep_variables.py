"""Searches the files around a playbook for the names of variables. It reads them as text, and decrypts nothing."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from glob import escape, glob
from typing import Any, NamedTuple

from ..compat import plain, text

_KEY = re.compile(r"""(?:^|[\s{,"'])([A-Za-z_]\w*)["']?\s*[:=]""", re.MULTILINE)
_LOGS_IN_AS_ROOT = re.compile(
    r"""ansible_(?:(?:ssh_)?user["']?\s*[:=]\s*["']?root\b|become["']?\s*[:=]\s*["']?(?:true|yes|on|1|\{\{))""",
    re.IGNORECASE,
)
_INVENTORY_FOLDERS = ("", "inventor*", "inventor*/*", "environments/*")
_LARGEST = 1 << 20


class InventoryVariables(NamedTuple):
    names: frozenset[str]
    # Some host has root without the `become` keyword.
    gives_root: bool


@cache
def from_inventory(inventory: Any, playbook_folder: str) -> InventoryVariables:
    """The variables of the loaded inventory, and of any `group_vars` or `host_vars` in the usual folders."""
    homes = {playbook_folder, os.path.dirname(playbook_folder)}
    folders = {
        found for home in homes for each in _INVENTORY_FOLDERS for found in glob(os.path.join(escape(home), each))
    }
    for source in filter(os.path.exists, map(text, inventory._sources)):
        folders.add(source if os.path.isdir(source) else os.path.dirname(source))
    content = "\n".join(_texts(os.path.join(each, kind) for each in folders for kind in ("group_vars", "host_vars")))
    names = set(_KEY.findall(content))
    for owner in (*inventory.groups.values(), *inventory.hosts.values()):
        names.update(map(text, owner.vars))
        for name in owner.vars.keys() & {"ansible_user", "ansible_ssh_user", "ansible_become"}:
            content += f"\n{name}={plain(owner.vars[name])}"
    return InventoryVariables(frozenset(names), bool(_LOGS_IN_AS_ROOT.search(content)))


@cache
def from_vars_folder(home: str) -> frozenset[str]:
    """What an `include_vars` may load from the `vars` or `defaults` of this role or playbook."""
    content = "\n".join(_texts(os.path.join(home, each) for each in ("vars", "defaults")))
    return frozenset(_KEY.findall(content))


@cache
def words_of_role(path: str) -> frozenset[str]:
    """Every word that the role has outside its handlers."""
    parts = (os.path.join(path, each) for each in ("tasks", "vars", "defaults", "meta", "templates", "README.md"))
    return frozenset(re.findall(r"\w+", "\n".join(_texts(parts))))


def _texts(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        below = (os.path.join(folder, name) for folder, _folders, names in os.walk(path) for name in names)
        yield from map(text_of, (path, *below))


def text_of(path: str) -> str:
    """The start of a regular file. Empty for anything else, and for what cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_LARGEST)
    return ""
