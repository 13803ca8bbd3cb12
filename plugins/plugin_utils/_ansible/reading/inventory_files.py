"""Reads static inventory files again, for the values of a variable that a later line or file has replaced."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.plugins.loader import inventory_loader

from ..compat import trusted

# These only read a file. A script or a cloud's plugin is never asked a second time.
_STATIC_FORMATS = ("ansible.builtin.yaml", "ansible.builtin.ini", "ansible.builtin.toml")


class _Recorder(InventoryData):
    def __init__(self, groups: Iterable[str]) -> None:
        super().__init__()
        self.assignments: list[tuple[str, dict[str, object]]] = []
        # An INI file may give variables to a group that another source defines.
        for name in groups:
            self.add_group(name)

    def set_variable(self, entity: str, varname: str, value: object) -> None:
        self.assignments.append((entity, {varname: value}))


def _assignments_in(path: str, inventory: Any, loader: Any) -> list[tuple[str, dict[str, object]]]:
    content = Path(path).read_bytes()
    if content.startswith(b"#!") or not (b"belfry" in content or content.startswith(b"$ANSIBLE_VAULT")):
        return []
    for plugin in map(inventory_loader.get, _STATIC_FORMATS):
        with suppress(AnsibleError):
            if plugin.verify_file(path):
                recorder = _Recorder(inventory.groups)
                plugin.parse(recorder, loader, path)
                # Such a plugin leaves it to core to mark its templates.
                mark = trusted if getattr(plugin, "trusted_by_default", False) else dict
                return [(name, mark(assignment)) for name, assignment in recorder.assignments]
    return []


@cache
def assignments_by_name(inventory: Any, loader: Any) -> dict[str, list[dict[str, object]]]:
    """By the name of a host or group: each variable that an inventory file gives it, as a mapping of its own."""
    found = defaultdict(list)
    # Core lists a folder as None, after the files in it.
    sources = dict.fromkeys(filter(None, inventory.processed_sources))
    for path in filter(os.path.isfile, sources):
        for name, assignment in _assignments_in(path, inventory, loader):
            found[name].append(assignment)
    return found
