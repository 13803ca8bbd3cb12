"""Renders a handler's `belfry_serial` for one host, without running a lookup."""

from typing import Any

from ..._model.declarations import Declarations, read_declarations
from ..._model.errors import BelfryError
from ..._model.records import Handler
from ..._model.templates import is_template
from ..._templates.scanner import variables_in
from ..compat import plain
from ..reading.block_declarations import handed_down
from ..reading.isolation import Renderer, isolated
from .core_play import CorePlay


class SizeRenderer:
    def __init__(self, play: CorePlay) -> None:
        self._play = play
        self._rendered: dict[object, Declarations] = {}

    def render(self, handler: Handler, host: str) -> Declarations:
        """Rendering takes a child process, so the answer is cached where the template reads only plain values."""
        task = self._play.core_handler(handler)
        written = {**handed_down(task, handler.role), **task.vars}["belfry_serial"]
        key = self._plain_inputs(written, handler, host)
        if key is None or key not in self._rendered:
            renderer = Renderer(self._play.core, self._play.core_host(host))
            value = isolated(lambda: renderer.render(written, task)[1])
            self._rendered[key] = read_declarations({"belfry_serial": value}, "handler")
        return self._rendered[key]

    def _plain_inputs(self, written: Any, handler: Handler, host: str) -> object:
        try:
            variables = self._play.variables(handler, host)
        except BelfryError:
            return None
        values = [variables.get(name) for name in sorted(variables_in(written))]
        is_plain = all(isinstance(each, (str, int)) and not is_template(each) for each in values)
        return repr(plain([written, values])) if is_plain else None
