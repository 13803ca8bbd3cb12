"""For `belfry stale`: the file that a notifying task writes on a host, and the units that its handlers act on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ansible.playbook.block import Block

from ..._features.host_evidence.services import Access, Change, Reach, Use
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Step
from ..._steps.effects import literal_boolean, operations_of, written_path
from ..._steps.modules import module_of, short_module_name
from ..compat import C, text
from ..environment import argument
from ..reading.includes import load_include
from ..reading.isolation import Renderer
from ..reading.parents import own
from ..reading.shadowed_modules import is_namesake
from .core_play import CorePlay
from .host_view import HostView, UnknownValueError

_OF_A_SERVICE = ("name", "service", "unit", "state", "scope", "arguments", "args")
_OF_A_COMMAND = ("_raw_params", "cmd", "argv", "creates", "removes")


def changes_of(step: Step, view: HostView) -> Iterator[Change]:
    for item in view.items():
        try:
            notifications = item.notifications()
        except UnknownValueError:
            yield Change(step, (), problem=reason("notify_not_rendered"))
            continue
        if notifications:
            found = _path(step, item)
            yield Change(step, notifications, *((None, found) if isinstance(found, Reason) else (found, None)))
        elif step.declared.notify:
            yield Change(step, (), problem=reason("acts_elsewhere"))


def _path(step: Step, view: HostView) -> str | Reason:
    row, module = module_of(step.action), short_module_name(step.action)
    if not (row.family == "file" or row.names_its_path) or "opaque" in step.effects.kinds:
        return reason("names_no_file", module=module)
    try:
        if _is_elsewhere(view):
            return reason("acts_elsewhere")
        args = view.arguments("dest", "path", "destfile", "name", "state")
        path = str(next(filter(None, map(args.get, ("dest", "path", "destfile", "name"))), ""))
        if args.get("state") == "directory":
            return reason("only_a_folder")
        # Only these two put a file of the source's name into a folder.
        if module in ("copy", "template") and written_path({"dest": path, "src": "any"}) != path:
            path = written_path({"dest": path, **view.arguments("src")})
    except UnknownValueError:
        return reason("path_not_rendered")
    return path.rstrip("/") or reason("path_not_rendered")


def _is_elsewhere(view: HostView) -> bool:
    delegate = view.render(view.task.delegate_to)
    return bool(delegate and delegate != view.variables["inventory_hostname"]) or "local" in own(
        view.task, "connection"
    )


class HandlerReader:
    """Follows notifications as one flush on one host would. `search` makes core render the handlers' names."""

    def __init__(self, play: CorePlay, host: str, unknown: set[str], search: Callable[[str], object]) -> None:
        self._play, self._host, self._search = play, host, search
        set_by_handlers = {name for handler in play.table.handlers for part in handler.parts for name in part.sets}
        self._unknown = unknown | set_by_handlers | {"belfry_batch", "belfry_payloads"}
        self._read: dict[Handler, tuple[list[tuple[str, str, Access]], list[str]]] = {}
        # For each way of reaching a unit, a step that uses it.
        self.views: dict[Access, HostView] = {}

    def resolve(self, change: Change) -> None:
        reached = [(name, handler) for name in change.notifications for handler in self._find(name)]
        # A stop and a start make a restart, also where they are two handlers.
        acts = {act for _name, first in reached for _handler, act in self._acts(first)}
        cycled = {(unit, access) for verb, unit, access in acts if verb == "stop" and ("start", unit, access) in acts}
        change.reaches = tuple(Reach(name, handler, self._uses(handler, cycled)) for name, handler in reached)
        if change.notifications and not change.uses:
            change.problem = reason("reaches_no_unit" if change.reaches else "reaches_no_handler")

    def _find(self, name: str) -> list[Handler]:
        if self._play.core_matches(name) is None:
            self._search(name)
            self._play.settle_names()
        return [match.handler for match in self._play.table.resolve(name)]

    def _uses(self, first: Handler, cycled: set[tuple[str, Access]]) -> tuple[Use, ...]:
        return tuple(
            Use(unit, access, handler, verb == "reload")
            for handler, (verb, unit, access) in self._acts(first)
            if verb in ("restart", "reload") or (unit, access) in cycled
        )

    def _acts(self, first: Handler) -> Iterator[tuple[Handler, tuple[str, str, Access]]]:
        chain = [first]
        for handler in chain:
            if handler not in self._read:
                self._read[handler] = [], []
                self._read_task(self._play.core_handler(handler), *self._read[handler])
            acts, notifications = self._read[handler]
            yield from ((handler, act) for act in acts)
            chain += {each: None for name in notifications for each in self._find(name) if each not in chain}

    def _read_task(self, task: Any, acts: list[tuple[str, str, Access]], notifications: list[str]) -> None:
        if isinstance(task, Block):
            for each in task.block:
                self._read_task(each, acts, notifications)
            return
        host = self._play.core_host(self._host)
        for view in HostView(task, self._play.task_variables(task, host), self._unknown).items():
            with suppress(UnknownValueError):
                notifications += view.notifications()
            with suppress(UnknownValueError):
                acts += self._acts_of(view)
            if short_module_name(text(task.action)) == "include_tasks":
                for block in (load_include(task, Renderer(self._play.core, host)) or [[]])[0]:
                    self._read_task(block, acts, notifications)

    def _acts_of(self, view: HostView) -> Iterator[tuple[str, str, Access]]:
        task, action = view.task, text(view.task.action)
        names = {"service": _OF_A_SERVICE, "command": _OF_A_COMMAND}.get(module_of(action).family)
        if not names or is_namesake(task) or _is_elsewhere(view) or own(task, "check_mode") == [True]:
            return
        for operation in operations_of(short_module_name(action), view.arguments(*names)):
            if operation.subject and operation.verb in ("restart", "reload", "stop", "start"):
                access = Access("user" if operation.user_scope else "system", _become_user(view))
                self.views.setdefault(access, view)
                yield operation.verb, operation.subject.removesuffix(".service"), access


def _become_user(view: HostView) -> str | None:
    """Only tells two handlers' rights apart. Core works out the real ones."""
    becomes = view.render(view.task.become)
    if not literal_boolean(argument("become") if becomes is None else becomes):
        return None
    return text(view.render(view.task.become_user) or C.DEFAULT_BECOME_USER)
