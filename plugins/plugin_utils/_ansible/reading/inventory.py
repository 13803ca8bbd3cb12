"""What the inventory adds to a play's variables. For use in the isolated child."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from ansible.errors import AnsibleError

from ..._model.templates import holds_template
from ..._templates.scanner import names_behind, variables_in
from ..compat import plain
from .isolation import Renderer


@cache
def _shared(names: frozenset[str]) -> frozenset[str]:
    return names


@cache
def variables_of(manager: Any, host: Any) -> frozenset[str]:
    with suppress(AnsibleError):
        return _shared(frozenset(manager.get_vars(host=host, include_hostvars=False)))
    return frozenset()


def is_set_for(hosts: Iterable[Any], manager: Any, names: set[str]) -> bool:
    return any(not names.isdisjoint(variables_of(manager, host)) for host in hosts)


def rendered_for_all_hosts(value: object, task: Any, renderer: Renderer) -> Any:
    """A `default` must not hide the inventory's value. Where the hosts disagree, the value stays as it is written."""
    play = renderer.play
    hosts: list[Any] = []
    manager, pattern = play.get_variable_manager(), renderer.render(play.hosts)[1]
    with suppress(AnsibleError):
        hosts = [] if holds_template(pattern) else manager._inventory.get_hosts(pattern, ignore_restrictions=True)
    if not is_set_for(hosts, manager, names_behind(variables_in(value), renderer.variables(task))):
        return renderer.render(value, task)[1]
    first, *others = (Renderer(play, host).render(value, task)[1] for host in hosts)
    return first if all(each == first for each in others) else plain(value)
