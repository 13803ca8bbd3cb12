"""Renders a `delegate_to` as core will, but with no lookup."""

from typing import Any

from ansible import template

from ..._model.errors import BelfryError
from ..compat import text
from ..reading.isolation import Renderer, isolated
from ..reading.scopes import loop_variable


def rendered_delegates(play: Any, task: Any, host: Any, written: str) -> list[str] | None:
    """The host for each item of the task's loop. None where that cannot be told."""

    def render() -> list[str] | None:
        renderer = Renderer(play, host)
        if (items := _items(renderer, task)) is None:
            return None
        names, trusted = [], getattr(template, "trust_as_template", str)(written)
        for item in items:
            if task.loop is not None:
                renderer.variables(task)[loop_variable(task)] = item
            naming, rendered = renderer.render({"name": trusted}, task)
            if naming != "rendered":
                return None
            # `omit` takes the key away or, before 2.19, leaves a placeholder. The task is then not delegated.
            name = rendered.get("name")
            names.append(text(host.name if name in (None, renderer.variables(task).get("omit")) else name))
        return names

    try:
        return isolated(render)
    except BelfryError:
        return None


def _items(renderer: Renderer, task: Any) -> list[Any] | None:
    if task.loop is None:
        return [None]
    naming, items = renderer.render(task.loop, task)
    match naming, task.loop_with, items:
        case "rendered", None | "list", list():
            return items
        case "rendered", "items", list():
            return [each for item in items for each in (item if isinstance(item, list) else [item])]
        case "rendered", "dict", dict():
            return [{"key": key, "value": value} for key, value in items.items()]
    return None
