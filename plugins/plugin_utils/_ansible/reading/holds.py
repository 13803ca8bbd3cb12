"""Finds the values of `belfry_hold` in a play ahead of its run. For use in the isolated child."""

from typing import Any, Literal

from ..._model.records import HoldSetting, Outline
from ..._model.templates import holds_template
from ..compat import text
from .inventory import variables_of
from .isolation import Renderer

_NAME = "belfry_hold"


def _is_in_inventory(manager: Any, hosts: list[Any]) -> bool:
    """Core mixes the extra variables into a host's, so ours steps aside for a moment."""
    extra = manager.extra_vars
    given = {_NAME: extra.pop(_NAME)} if _NAME in extra else {}
    try:
        return any(_NAME in variables_of.__wrapped__(manager, host) for host in hosts)
    finally:
        extra.update(given)


def holds_in(play: Any, outline: Outline, variables: dict[str, Any]) -> list[HoldSetting]:
    """`variables` are the play's, without a host. A value that cannot be rendered yet is None."""
    manager = play.get_variable_manager()
    origin: Literal["extra", "play", "inventory"]
    origin = "extra" if _NAME in manager.extra_vars else "play" if _NAME in variables else "inventory"
    hosts = [manager._inventory.get_host(name) for name in sorted(outline.hosts or ())]
    hides = origin != "inventory" and _is_in_inventory(manager, hosts)
    if origin == "inventory":
        hosts = [host for host in hosts if _NAME in variables_of(manager, host)]
    elif not hosts or not holds_template(variables.get(_NAME)):
        hosts = [None]
    loose_words = text(manager.extra_vars.get("_raw_params", "")) if origin == "extra" else ""
    found = []
    for renderer in (Renderer(play, host) for host in hosts):
        naming, value = renderer.render(renderer.variables().get(_NAME))
        is_known = naming == "rendered" or not holds_template(value)
        if (setting := HoldSetting(origin, value if is_known else None, loose_words, hides)) not in found:
            found.append(setting)
    return found
