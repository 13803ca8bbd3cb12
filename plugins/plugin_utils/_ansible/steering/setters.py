"""Notes which steps have set each variable, for telling later what a payload is made from."""

from collections import defaultdict
from typing import Any, NamedTuple

from ..._model.records import Step
from ..._model.templates import is_template
from ..._steps.modules import gives_facts
from ..compat import text
from ..following.core_play import CorePlay


class Setter(NamedTuple):
    """A fact outlives its play, and other hosts read it, so its template needs the variables that it had then."""

    play: CorePlay
    step: Step
    host: str


class Setters:
    def __init__(self) -> None:
        # By variable, step and host.
        self._known: dict[str, dict[str, dict[str, Setter]]] = defaultdict(lambda: defaultdict(dict))
        # By host and variable, the values that a later `include_vars` has replaced.
        self._replaced: dict[tuple[str, str], list[object]] = defaultdict(list)
        # What the host had before a step whose text does not show which variables it sets.
        self._before: dict[Setter, list[dict[str, Any]]] = {}

    def of(self, name: str, host: str) -> list[Setter]:
        """With `run_once` or `add_host`, a step sets it on a host that it has not run on."""
        return [hosts.get(host) or next(iter(hosts.values())) for hosts in self._known.get(name, {}).values()]

    def replaced_values(self, setter: Setter, name: str) -> list[object]:
        """The values that the variable had before tasks set it. Call it in a worker, which has its own variables."""
        layers: list[Any] = [layer for layer in setter.play.set_by_tasks(setter.host) if name in layer]
        found, now = [*self._replaced.get((setter.host, name), ())], [layer[name] for layer in layers]
        try:
            for layer in reversed(layers):
                del layer[name]
                found.append(setter.play.variables(setter.step, setter.host).get(name))
        finally:
            for layer, value in zip(layers, now, strict=True):
                layer[name] = value
        return found

    def started(self, setter: Setter) -> None:
        step, task = setter.step, setter.play.core_task(setter.step)
        for name in map(text, task.args) if step.action.endswith("add_host") else step.sets:
            self._known[name][step.uid][setter.host] = setter
        is_computed = any(is_template(key) or key in ("_raw_params", "_variable_params") for key in task.args)
        is_hidden = task.no_log and gives_facts(step.action)
        if (step.action.endswith("set_fact") and is_computed) or is_hidden or step.action.endswith("include_vars"):
            self._before[setter] = [dict(layer) for layer in setter.play.set_by_tasks(setter.host)]

    def finished(self, setter: Setter) -> None:
        if setter not in self._before:
            return
        # What `include_vars` loads keeps its templates and its marks of a vault, so it needs no setter.
        is_as_written = setter.step.action.endswith("include_vars") and not setter.play.core_task(setter.step).no_log
        for old, new in zip(self._before.pop(setter), setter.play.set_by_tasks(setter.host), strict=True):
            for name in (name for name in new if old.get(name) is not new[name]):
                if not is_as_written:
                    self._known[name][setter.step.uid][setter.host] = setter
                elif name in old:
                    self._replaced[setter.host, name].append(old[name])
