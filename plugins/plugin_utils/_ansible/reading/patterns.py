"""Finds the hosts that `belfry_notify` names."""

from typing import Any

from ansible.errors import AnsibleError

from ..._model.records import Outline
from ..compat import name_of


def hosts_matching(inventory: Any, pattern: str) -> list[str]:
    try:
        return [name_of(host) for host in inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True)]
    except AnsibleError:
        return []


def patterns_in(outline: Outline, inventory: Any) -> dict[str, frozenset[str] | None]:
    """The hosts of each `belfry_notify` pattern, or None for an unknown name. Empty without an inventory."""
    found: dict[str, frozenset[str] | None] = {}
    for pattern in (
        {address.hosts for address in outline.addresses if address.is_rendered} if inventory and inventory.hosts else ()
    ):
        hosts = frozenset(hosts_matching(inventory, pattern))
        found[pattern] = hosts if hosts or pattern in inventory.groups else None
    return found
