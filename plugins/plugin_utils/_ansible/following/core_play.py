"""A running play: keeps our records in step with core's objects."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from ansible.inventory.host import Host

from ..._model.declarations import Address, read_declarations
from ..._model.delivery import Preview, Route
from ..._model.errors import BelfryError
from ..._model.play import Controller
from ..._model.records import Handler, Notify, Outline, Step
from ..._model.resolver import HandlerTable
from ..._model.steering import SteerablePlay
from ..._model.templates import holds_template, is_template
from ..._templates.scanner import names_behind, variables_in
from .. import operator
from ..compat import name_of, plain, text
from ..reading.ahead import StepReader
from ..reading.describe import notification_names
from ..reading.isolation import Renderer, isolated
from ..reading.parents import parents_of
from ..reading.patterns import hosts_matching
from ..reading.scopes import loop_variable
from ..vaults import vaults_of
from .delegates import rendered_delegates
from .results import runs_once
from .variables import Variables

if TYPE_CHECKING:
    from .preview import Previewer

# In a delivery, by their uids: the dropped tasks as they were written. None stands for the end of a section.
DROPPED: dict[str, Any] = {}


class CorePlay(SteerablePlay):
    def __init__(self, play: Any, outline: Outline, batch: int) -> None:
        self.core = play
        self._hosts = {name_of(host): host for host in self._inventory.get_hosts(play.hosts)}
        lockstep = not text(play.strategy).endswith(("free", "host_pinned"))
        about = (text(play.get_name()), batch, list(self._hosts), play._removed_hosts)
        super().__init__(outline, *about, lockstep, bool(play.check_mode))
        self._reader = StepReader(play, has_hold=bool(outline.holds))
        self._steps: dict[str, Step] = {step.uid: step for step in (*outline.tasks, *outline.handlers)}
        self._core_blocks: list[Any] = []
        self._core_handlers: dict[Handler, Any] = {}
        self._core_tasks: dict[Step, Any] = {}
        self._variables = Variables(play, self._hosts)
        # Handlers whose templated name core has yet to render.
        self.unsettled: list[Handler] = []
        # For each `meta` handler, the hosts that it is armed on. Core reports no result for one, but disarms it.
        self.armed_metas: dict[Step, dict[str, None]] = {}
        self.load_handlers()

    @property
    def _inventory(self) -> Any:
        return self.core.get_variable_manager()._inventory

    def core_handler(self, handler: Handler) -> Any:
        return self._core_handlers[handler]

    def core_task(self, step: Step) -> Any:
        """For a handler of the play, or a step that has started."""
        return self._core_tasks.get(step) or self._core_handlers[cast(Handler, step)]

    def variables(self, step: Step | None, host: str) -> Mapping[str, Any]:
        # Core gives a delegate that is not in the inventory its `host_vars` too.
        core_host = self.core_host(host) or (step and Host(host))
        variables: Mapping[str, Any] = self._variables.of(step and self.core_task(step), core_host)
        return variables

    def delegates(self, handler: Handler, host: str, part: Handler) -> list[str] | None:
        return rendered_delegates(self.core, self.core_task(handler), self.core_host(host), handler, part)

    def is_under(self, step: Step, variable: str) -> bool:
        """Whether the step, or a block or include around it, has this in its `vars`."""
        return variable in self.core_task(step).get_vars()

    def role_sets(self, step: Step, variable: str) -> bool:
        role = self.core_task(step)._role
        return role is not None and (variable in role._default_vars or variable in role._role_vars)

    def controller(self) -> Controller:
        return operator.controller()

    def project_marks(self) -> Mapping[str, str]:
        return operator.project_marks(os.path.dirname(self.outline.place.file))

    def ciphertext_of(self, value: object) -> str | None:
        return vaults_of(self.core.get_loader()).ciphertext_of(value)

    def may_run_once(self, handler: Handler) -> bool:
        return runs_once(self._core_handlers[handler])

    def runs_once_on(self, step: Step, host: str) -> bool:
        task = self.core_task(step)
        if is_template(task.run_once):
            return self._variables.is_true(task.run_once, task, self.core_host(host))
        return runs_once(task)

    def variable_names(self, host: str) -> set[str]:
        return self._variables.names(self.core_host(host))

    def all_variables(self, step: Step | None, host: str) -> dict[str, Any]:
        """Unlike `variables`, this lets core run the lookups in the names of `vars_files`."""
        return dict(self._variables.with_lookups(step and self.core_task(step), self.core_host(host)))

    def task_variables(self, task: Any, host: Any) -> Any:
        """For core's own task and host, as core would give them to a worker."""
        return self._variables.with_lookups(task, host)

    def set_by_tasks(self, host: str) -> list[Mapping[str, Any]]:
        manager = self.core.get_variable_manager()
        return [manager._vars_cache.get(host, {}), manager._nonpersistent_fact_cache.get(host, {})]

    def loops_around(self, step: Step) -> list[tuple[object, str]]:
        task = self.core_task(step)
        return [(each.loop, text(each.loop_with or "")) for each in (task, *parents_of(task)) if loop_variable(each)]

    def written_around(self, step: Step) -> list[Mapping[str, Any]]:
        """The `vars` of the step and of its parents, and the variables of a role that keeps them to itself."""
        task = self.core_task(step)
        is_private = task._role is not None and not task._role.public
        return [task.get_vars(), *([task._role._default_vars, task._role._role_vars] if is_private else [])]

    def preview(self, steps: Sequence[Step], host: str, reached: Step | None) -> Mapping[Route, Preview]:
        routes = [step.delivery.route for step in steps if step.delivery]
        at = {reached.delivery.route: self.core_task(reached)} if reached and reached.delivery else {}
        return self._previewer.preview(routes, at, self.core_host(host))

    @cached_property
    def _previewer(self) -> "Previewer":
        from .preview import Previewer

        return Previewer(self.core, DROPPED)

    def requests_of(self, step: Step, host: str) -> tuple[Address, ...]:
        task = self.core_task(step)
        if not holds_template(written := task.vars["belfry_notify"]):
            return step.declared.notify
        renderer = Renderer(self.core, self.core_host(host))

        def render() -> object:
            used = names_behind(variables_in(written), renderer.variables(task))
            return plain(written) if loop_variable(task) in used else renderer.render(written, task)[1]

        return read_declarations({"belfry_notify": isolated(render)}, "task").notify

    def hosts_matching(self, pattern: str) -> list[str]:
        return hosts_matching(self._inventory, pattern)

    def core_host(self, name: str) -> Any:
        """`meta: refresh_inventory` replaces every host."""
        return self._inventory.get_host(name) or self._hosts.get(name)

    def core_matches(self, notification: str) -> list[Any] | None:
        """The handlers that core would find for a notification. None where core would first have to render a name."""
        matches = self.table.resolve(notification)
        if self.unsettled:
            if not matches or matches[0].by == "listen":
                return None
            order = self.table.precedence
            reach = order[matches[0].handler]
            if any(order[handler] <= reach or notification in handler.listen for handler in self.unsettled):
                return None
        return [self._core_handlers[match.handler] for match in matches]

    def armed_on(self, host: str) -> list[Handler]:
        core_host = self.core_host(host)
        return [handler for handler, task in self._core_handlers.items() if task.is_host_notified(core_host)]

    def is_armed(self, handler: Handler, host: str) -> bool:
        return bool(self._core_handlers[handler].is_host_notified(self.core_host(host)))

    def arm(self, handler: Handler, host: str) -> None:
        self._core_handlers[handler].notify_host(self.core_host(host))
        self.note_armed(handler, host)

    def note_armed(self, handler: Step, host: str) -> None:
        if handler.meta:
            self.armed_metas.setdefault(handler, {})[host] = None

    def disarm(self, handler: Handler, host: str) -> None:
        self.armed_metas.get(handler, {}).pop(host, None)
        if self.is_armed(handler, host):
            self._core_handlers[handler].remove_host(self.core_host(host))

    def load_handlers(self) -> list[Handler]:
        """Take in the handlers that an `include_role` has added."""
        blocks: list[Any] = self.core.handlers
        if blocks is self._core_blocks and len(blocks) == len(self.blocks):
            return []
        fresh = blocks[len(self.blocks) :]
        self._core_blocks = blocks
        unknown = [task for block in fresh for task in block.block if task._uuid not in self._steps]
        self._steps |= {step.uid: step for step in self._reader.steps(unknown, as_handlers=True)}
        for block in fresh:
            self.blocks.append([])
            for task in block.block:
                handler = cast(Handler, self._steps[task._uuid])
                self.blocks[-1].append(handler)
                self._core_handlers[handler] = task
                if handler.naming != "literal":
                    self.unsettled.append(handler)
        if fresh:
            self.table = HandlerTable(self.blocks)
        return [handler for block in self.blocks[len(blocks) - len(fresh) :] for handler in block]

    def settle_names(self) -> None:
        """Once core has rendered a handler's templated name, use that in place of our forecast."""
        settled = [handler for handler in self.unsettled if self._core_handlers[handler].cached_name]
        for handler in settled:
            self.unsettled.remove(handler)
            name = text(self._core_handlers[handler].name)
            if (handler.name, handler.naming) != (name, "rendered"):
                handler.forecast, handler.name, handler.naming = handler.name, name, "rendered"
                self.table = HandlerTable(self.blocks)

    def knows(self, task: Any) -> bool:
        return task._uuid in self._steps

    def step(self, task: Any) -> Step:
        if task._uuid not in self._steps:
            (self._steps[task._uuid],) = self._reader.steps([task], as_handlers=False)
        return self._steps[task._uuid]

    def start(self, task: Any) -> Step:
        step = self.step(task)
        self._core_tasks[step] = task
        return step

    def announce(self, task: Any) -> Step:
        """The record of a task that is starting, under the name that Ansible shows for it."""
        step = self.start(task)
        if is_template(step.source_name) and step not in self._core_handlers:
            step.name = text(task.name or "")
        return step

    def reveal(self, blocks: list[Any]) -> Outline:
        """The outline of what an include has loaded, among the play's present handlers."""
        outline = self._reader.include(blocks, len(self.blocks))
        self._steps |= {step.uid: step for step in outline.tasks}
        return self.excerpt(outline.tasks, outline.strays)

    def guess_notify(self, step: Step, host: str) -> None:
        """Render the `notify` of a task that never reported, as its host would have."""
        task, renderer = self.core_task(step), Renderer(self.core, self.core_host(host))
        try:
            naming, rendered = isolated(lambda: renderer.render(task.notify, task))
        except BelfryError:
            return
        if naming == "rendered":
            names = notification_names(rendered)
            step.notify = tuple(entry if entry.literal else Notify(entry.text, names) for entry in step.notify)
