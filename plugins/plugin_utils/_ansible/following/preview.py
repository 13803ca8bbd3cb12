"""Works out whether a host would skip a task, and what the task would read. It runs no lookup."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ansible.playbook import conditional
from ansible.playbook.block import Block
from ansible.template import Templar

from ..._model.delivery import Preview, Route
from ..._model.inputs import merged
from ..._templates.scanner import reads_behind, reads_in, reads_in_expression
from ..compat import plain, text
from ..reading.delivery import reads_of, route_of
from ..reading.includes import load_include
from ..reading.isolation import Renderer, isolated, lookups_refused
from ..reading.parents import parents_of
from ..reading.scopes import loop_variable


class Previewer:
    """`dropped` has, by uid, the tasks that a delivery has replaced, as they were written."""

    def __init__(self, play: Any, dropped: Mapping[str, Any]) -> None:
        self._play, self._dropped = play, dropped

    def preview(self, routes: Sequence[Route], reached: Mapping[Route, Any], host: Any) -> dict[Route, Preview]:
        """`reached` has core's own task for a route that the run is at. Routes that cannot be found are left out."""
        roots = self._roots
        # Where the play has a task twice, core's uid does not tell which of the two the host is at.
        reached = {route: task for route, task in reached.items() if len(route) > 1 or route[0] not in roots}

        def work() -> dict[Route, Preview]:
            found: dict[Route, list[Preview]] = defaultdict(list)
            ahead = {route for route in routes if route not in reached}
            tasks = [task for uid in {route[0] for route in ahead} for task in roots.get(uid, ())]
            for task in (*reached.values(), *self._find(tasks, ahead)):
                found[route_of(task)].append(_preview(task, Renderer(self._play, host)))
            return {route: _agreed(previews) for route, previews in found.items()}

        return isolated(work)

    @cached_property
    def _roots(self) -> dict[str, list[Any]]:
        """The tasks outside any include, by uid. A role that two others depend on has each of its tasks twice."""
        roots = defaultdict(list)
        for task in _tasks_in(self._play.compile()):
            roots[text(task._uuid)].append(task.implicit and self._dropped.get(task._uuid) or task)
        return roots

    def _find(self, tasks: list[Any], routes: set[Route]) -> Iterator[Any]:
        for task in tasks:
            route = route_of(task)
            if route in routes:
                yield task
            inside = {each for each in routes if each != route and each[: len(route)] == route}
            if inside and (loaded := load_include(task, Renderer(self._play))):
                yield from self._find(list(_tasks_in(loaded[0])), inside)


def _tasks_in(items: list[Any]) -> Iterator[Any]:
    for item in items:
        yield from _tasks_in([*item.block, *item.rescue, *item.always]) if isinstance(item, Block) else [item]


def _agreed(previews: list[Preview]) -> Preview:
    """Several uses of one task count as skipped only if each of them is."""
    if len(previews) == 1:
        return previews[0]
    names = frozenset(name for each in previews for names in each.skips for name in names)
    return Preview(merged(each.reads for each in previews), (names,) if all(each.skips for each in previews) else ())


def _preview(task: Any, renderer: Renderer) -> Preview:
    refused = lookups_refused()
    variables, loader = renderer.variables(task), renderer.play.get_loader()
    reads = reads_behind(reads_of(task), variables)
    if not variables or lookups_refused() > refused:
        return Preview(reads)
    items, skips = _items(task, renderer), []
    through_loop = reads_behind(reads_in(plain(task.loop)), variables).names
    # These get their values only as a loop runs, and a `default` would hide that they have none yet.
    unset = {name for each in parents_of(task) for name in _set_by_loop(each) if name not in variables}
    unset |= _set_by_loop(task) - ({loop_variable(task)} if items is not None else set())
    if items == [] and not through_loop & unset:
        skips.append(frozenset(through_loop))
    for condition in task.when:
        names, scopes = reads_behind(reads_in_expression(plain(condition)), variables).names, [variables]
        if items is not None and loop_variable(task) in names:
            names, scopes = names | through_loop, [{**variables, loop_variable(task): item} for item in items]
        if not names & unset and all(is_false(condition, scope, loader) for scope in scopes):
            skips.append(frozenset(names))
    return Preview(reads, tuple(skips))


def _set_by_loop(owner: Any) -> set[str]:
    if not loop_variable(owner):
        return set()
    index = getattr(owner.loop_control, "index_var", None)
    return {loop_variable(owner), "ansible_loop", "ansible_loop_var", *([text(index)] if index else ())}


def _items(task: Any, renderer: Renderer) -> list[Any] | None:
    """None if the task has no loop, or its items cannot be told."""
    if task.loop is None or task.loop_with not in (None, "list", "items"):
        return None
    naming, items = renderer.render(task.loop, task)
    if naming != "rendered" or not isinstance(items, list):
        return None
    is_flattened = task.loop_with == "items"
    return [each for item in items for each in (item if is_flattened and isinstance(item, list) else [item])]


def is_false(condition: object, variables: Mapping[str, Any], loader: Any) -> bool:
    refused = lookups_refused()
    templar: Any = Templar(loader=loader, variables=dict(variables))
    # A condition that cannot be evaluated is not known to be false, whatever the error.
    with suppress(Exception):
        if hasattr(templar, "evaluate_conditional"):
            holds = templar.evaluate_conditional(condition)
        else:
            # Before 2.19.
            core: Any = conditional
            holder = core.Conditional(loader=loader)
            holder.when = [condition]
            holds = holder.evaluate_conditional(templar, variables)
        return not holds and lookups_refused() == refused
    return False
