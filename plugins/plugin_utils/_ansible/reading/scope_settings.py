"""Finds the values that `belfry_scope` has in a play ahead of its run. For use in the isolated child."""

from functools import cache
from typing import Any

from ..._model.records import Outline
from ..._model.scope import VARIABLE
from ..compat import text
from .inventory import variables_of


@cache
def _value_for(manager: Any, host: Any) -> object:
    return manager.get_vars(host=host, include_hostvars=False)[VARIABLE]


def note_scope(outline: Outline, value: object, where: str) -> None:
    # Anything but a plain name may be an encrypted value, which is not to be shown.
    name = "" if value is None else text(value).strip() if isinstance(value, (str, int, float)) else "..."
    if name:
        outline.scopes.setdefault(name, where)


def note_scopes(play: Any, outline: Outline, variables: dict[str, Any]) -> None:
    """`variables` are the play's, without a host."""
    manager = play.get_variable_manager()
    note_scope(outline, variables.get(VARIABLE), f"in the play at {outline.place}")
    for name in () if VARIABLE in manager.extra_vars else sorted(outline.hosts):
        if VARIABLE in variables_of(manager, host := manager._inventory.get_host(name)):
            note_scope(outline, _value_for(manager, host), f"for {name}")
