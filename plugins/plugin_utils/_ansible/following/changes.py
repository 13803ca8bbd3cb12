"""For `belfry stale`: the file that a notifying task writes on a host, and the units that its handlers act on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from ansible.parsing.plugin_docs import read_docstring
from ansible.playbook.block import Block
from ansible.plugins.loader import module_loader

from ..._features.host_evidence.services import Access, Change, Reach, Use
from ..._features.host_evidence.verdicts import MANAGER
from ..._model.reasons import reason
from ..._model.records import Handler, Step
from ..._steps.effects import PATH_ARGUMENTS, literal_boolean, operations_of, written_path
from ..._steps.modules import module_of, short_module_name
from ..compat import C, as_list, text
from ..environment import argument
from ..reading.includes import load_include
from ..reading.isolation import Renderer
from ..reading.parents import own
from ..reading.shadowed_modules import is_namesake
from .core_play import CorePlay
from .host_view import HostView, UnknownValueError

_OF_A_SERVICE = ("name", "service", "unit", "state", "scope", "arguments", "args", "daemon_reload", "daemon-reload")
_OF_A_COMMAND = ("_raw_params", "cmd", "argv", "creates", "removes")


class _Act(NamedTuple):
    verb: str
    unit: str
    access: Access


def changes_of(step: Step, view: HostView) -> Iterator[Change]:
    for item in view.items():
        try:
            notifications = item.notifications()
        except UnknownValueError:
            yield Change(step, (), problem=reason("notify_not_rendered"))
            continue
        if notifications:
            yield from _changes_of_item(Change(step, notifications), item)
        elif step.declared.notify:
            yield Change(step, (), problem=reason("acts_elsewhere"))


def _changes_of_item(change: Change, view: HostView) -> list[Change]:
    task, module = view.task, short_module_name(change.step.action)
    installs = module_of(change.step.action).names_system_packages and not is_namesake(task)
    problem = reason("names_no_file", module=module)
    try:
        if (installs or path_arguments(task)) and _is_elsewhere(view):
            problem = reason("acts_elsewhere")
        elif installs and (packages := _packages(view)):
            return [replace(change, package=each) for each in packages]
        elif path_arguments(task) and view.arguments("state").get("state") == "directory":
            problem = reason("only_a_folder")
        elif path := _path(view, module):
            return [replace(change, path=path)]
    except UnknownValueError:
        problem = reason("path_not_rendered")
    return [replace(change, problem=problem)]


def _packages(view: HostView) -> list[str]:
    given = next(iter(view.arguments("name", "pkg", "package").values()), "")
    return [name.strip() for each in as_list(given) for name in str(each).split(",") if name.strip()]


def _path(view: HostView, module: str) -> str:
    path = str(next(filter(None, view.arguments(*path_arguments(view.task)).values()), ""))
    if not path and module_of(text(view.task.action)).family == "file":
        # It must have one, so its arguments are a template as a whole.
        raise UnknownValueError
    # Only these two put a file of the source's name into a folder.
    if module in ("copy", "template") and written_path({"dest": path, "src": "any"}) != path:
        path = written_path({"dest": path, **view.arguments("src")})
    return path.rstrip("/")


def path_arguments(task: Any) -> tuple[str, ...]:
    """The arguments that may name the one file or folder that the task changes."""
    action, row = text(task.action), module_of(text(task.action))
    if (row.family == "file" or row.names_its_path) and not is_namesake(task):
        return PATH_ARGUMENTS
    return ("dest", "path") if _takes_file_options(action, tuple(map(text, as_list(task.collections)))) else ()


@cache
def _takes_file_options(action: str, collections: tuple[str, ...]) -> bool:
    """Whether the module documents core's `mode`, `owner` and so on, which are for the file in its `dest` or `path`."""
    with suppress(Exception):
        found = module_loader.find_plugin_with_context(
            action, ignore_deprecated=True, collection_list=[*collections] or None
        )
        # This parses the source, and runs none of it.
        fragments = read_docstring(found.plugin_resolved_path, verbose=False)["doc"]["extends_documentation_fragment"]
        return not {"files", "ansible.builtin.files"}.isdisjoint(as_list(fragments))
    return False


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
        self._read: dict[Handler, tuple[list[_Act], list[str]]] = {}
        # For each way of reaching a unit, a step that uses it.
        self.views: dict[Access, HostView] = {}

    def resolve(self, change: Change) -> None:
        chains = [(name, first, self._chain(first)) for name in change.notifications for first in self._find(name)]
        loading = _loading({act for _name, _first, chain in chains for _handler, act in chain})
        change.reaches = tuple(
            Reach(
                name,
                first,
                tuple(Use(a.unit, a.access, h, a.verb.endswith("reload")) for h, a in chain if a in loading),
            )
            for name, first, chain in chains
        )
        if change.notifications and not change.uses:
            change.problem = reason("reaches_no_unit" if change.reaches else "reaches_no_handler")

    def _find(self, name: str) -> list[Handler]:
        if self._play.core_matches(name) is None:
            self._search(name)
            self._play.settle_names()
        return [match.handler for match in self._play.table.resolve(name)]

    def _chain(self, first: Handler) -> list[tuple[Handler, _Act]]:
        """The acts of the handler, and of all that it notifies in turn."""
        handlers, found = [first], []
        for handler in handlers:
            if handler not in self._read:
                self._read[handler] = [], []
                self._read_task(self._play.core_handler(handler), *self._read[handler])
            acts, notifications = self._read[handler]
            found += [(handler, act) for act in acts]
            handlers += {each: None for name in notifications for each in self._find(name) if each not in handlers}
        return found

    def _read_task(self, task: Any, acts: list[_Act], notifications: list[str]) -> None:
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

    def _acts_of(self, view: HostView) -> Iterator[_Act]:
        task, action = view.task, text(view.task.action)
        names = {"service": _OF_A_SERVICE, "command": _OF_A_COMMAND}.get(module_of(action).family)
        if not names or is_namesake(task) or _is_elsewhere(view) or own(task, "check_mode") == [True]:
            return
        for operation in operations_of(short_module_name(action), view.arguments(*names)):
            unit = MANAGER if operation.verb == "daemon-reload" else operation.subject.removesuffix(".service")
            if unit and operation.verb in ("restart", "reload", "stop", "start", "daemon-reload"):
                access = Access("user" if operation.user_scope else "system", _become_user(view))
                self.views.setdefault(access, view)
                yield _Act(operation.verb, unit, access)


def _loading(acts: set[_Act]) -> set[_Act]:
    """Those of one task's handlers that make a unit load its files. A stop and a start make a restart."""
    cycled = {act for act in acts if {act._replace(verb="stop"), act._replace(verb="start")} <= acts}
    of_services = cycled | {act for act in acts if act.verb in ("restart", "reload")}
    # The verdict on a service covers its daemon-reload, so systemd itself is judged only where there is no service.
    return of_services or {act for act in acts if act.verb == "daemon-reload"}


def _become_user(view: HostView) -> str | None:
    """Only tells two handlers' rights apart. Core works out the real ones."""
    becomes = view.render(view.task.become)
    if not literal_boolean(argument("become") if becomes is None else becomes):
        return None
    return text(view.render(view.task.become_user) or C.DEFAULT_BECOME_USER)
