"""Finds the hosts that `belfry_notify` names."""

from collections.abc import Sequence
from typing import Any

from ansible.errors import AnsibleError

from ..._model.records import Outline
from ..._model.templates import holds_template
from ..compat import as_list, name_of, plain


def hosts_matching(inventory: Any, pattern: str) -> list[str]:
    try:
        return [name_of(host) for host in inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True)]
    except AnsibleError:
        return []


def note_patterns(plays: Sequence[Any], outlines: Sequence[Outline]) -> None:
    """Only in a playbook that has the declaration, and only with an inventory."""
    steps = (step for each in outlines for step in (*each.tasks, *(part for h in each.handlers for part in h.parts)))
    named = {address.hosts for step in steps for address in step.declared.notify}
    if not named or not (inventory := plays[0].get_variable_manager()._inventory) or not inventory.hosts:
        return
    found: dict[str, frozenset[str] | None] = {}
    for play, outline in zip(plays, outlines, strict=False):
        outline.pattern = "" if holds_template(play.hosts) else ",".join(map(str, plain(as_list(play.hosts))))
        outline.patterns = found
    for pattern in {*named, *(each.pattern for each in outlines if each.pattern)}:
        hosts = frozenset(hosts_matching(inventory, pattern))
        found[pattern] = hosts if hosts or pattern in inventory.groups else None
