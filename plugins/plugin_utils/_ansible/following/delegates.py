"""Renders a `delegate_to` as core will, but with no lookup."""

import json
from typing import Any

from ..._model.errors import BelfryError
from ..._model.records import Handler
from ..compat import text, trusted
from ..reading.isolation import Renderer, isolated
from ..reading.scopes import loop_variable


def rendered_delegates(play: Any, task: Any, host: Any, handler: Handler, part: Handler) -> list[str] | None:
    """For each item of the loop, where the handler's `part` acts. `task` is the handler. None if it cannot be told."""
    looping = [each for each in handler.parts if each.loops and (each is part or each.includes)]
    if looping not in ([], [handler], [part]):
        return None

    def render() -> list[str] | None:
        renderer = Renderer(play, host)
        variables = renderer.variables(task)
        _set_batch(variables, play)
        loop, lookup, variable = task.loop, task.loop_with, loop_variable(task)
        if part is not handler and part.loops:
            as_json, lookup, variable = part.inputs.loop
            loop = trusted(json.loads(as_json))
        if (items := _items(renderer, task, loop, lookup) if looping else [None]) is None:
            return None
        names = []
        for item in items:
            if looping:
                variables[variable] = item
            naming, rendered = renderer.render(trusted({"name": part.inputs.delegate}), task)
            if naming != "rendered":
                return None
            # `omit` takes the key away or, before 2.19, leaves a placeholder. The task is then not delegated.
            name = rendered.get("name")
            names.append(text(host.name if name in (None, variables.get("omit")) else name))
        return names

    try:
        return isolated(render)
    except BelfryError:
        return None


def _set_batch(variables: dict[str, Any], play: Any) -> None:
    """Only a strategy gives core the batch in the play's own `order`. A shuffled one cannot be foreseen."""
    hosts = play.get_variable_manager()._inventory.get_hosts(play.hosts, order=play.order)
    for name in variables.keys() & {"ansible_play_batch", "play_hosts"}:
        variables[name] = [host.name for host in hosts if host.name not in play._removed_hosts]
        if play.order == "shuffle":
            del variables[name]


def _items(renderer: Renderer, task: Any, loop: object, lookup: str | None) -> list[Any] | None:
    naming, items = renderer.render(loop, task)
    match naming, lookup, items:
        case "rendered", None | "list", list():
            return items
        case "rendered", "items", list():
            return [each for item in items for each in (item if isinstance(item, list) else [item])]
        case "rendered", "dict", dict():
            return [{"key": key, "value": value} for key, value in items.items()]
    return None
