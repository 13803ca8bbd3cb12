"""What a task does to services, judged by its module and arguments and never by its name.

These records stay in memory. No finding quotes them, because they come from module arguments.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .commands import Operation, operations_in
from .declarations import read_boolean
from .templates import is_template, squeeze, substitute

_SERVICE_MODULES = frozenset(("service", "systemd", "systemd_service", "sysvinit", "win_service"))
_COMMAND_MODULES = frozenset(("command", "shell", "raw"))
_FILE_MODULES = frozenset(
    ("template", "copy", "file", "lineinfile", "blockinfile", "replace", "ini_file", "get_url", "assemble")
)
_PACKAGE_MODULES = frozenset(
    (
        *("package", "apt", "yum", "dnf", "dnf5", "pip", "apk", "zypper", "pacman", "homebrew", "npm", "gem"),
        *("pkgng", "openbsd_pkg", "portage", "win_chocolatey"),
    )
)
_NEVER_CHANGE = frozenset(
    (
        *("debug", "set_fact", "set_stats", "assert", "fail", "include_vars", "pause", "meta", "ping", "stat"),
        *("slurp", "find", "getent", "setup", "gather_facts", "package_facts", "service_facts", "mount_facts"),
        *("wait_for", "wait_for_connection", "validate_argument_spec"),
    )
)
_KNOWN_COLLECTIONS = ("ansible.builtin.", "ansible.legacy.", "ansible.windows.", "community.general.", "chocolatey.")
_STATES = {"started": "start", "running": "start", "stopped": "stop", "restarted": "restart", "reloaded": "reload"}
_UNIT_FILE = re.compile(r"(?:^|/)([^/]+\.(?:service|socket|timer|mount|path|target))(?:\.d(?:/[^/]*)?)?$")


class Unit(NamedTuple):
    """Two units are the same service only if `context` (scope, delegate, variables in the name) agrees too."""

    name: str
    context: str = ""


class Act(NamedTuple):
    verb: str
    unit: Unit
    # The service modules start a stopped service on `reloaded`; a reload command does not.
    starts: bool = False


@dataclass(frozen=True)
class Effects:
    acts: tuple[Act, ...] = ()
    unit_files: tuple[Unit, ...] = ()
    installs_latest: bool = False
    # `changed_when` or `module`: why the task can never report a change.
    never_changes: str | None = None
    always_changes: bool = False

    def does(self, verb: str) -> bool:
        return any(act.verb == verb for act in self.acts)


NO_EFFECTS = Effects()


def short_module_name(action: str) -> str:
    return action.rpartition(".")[2] if action.startswith(_KNOWN_COLLECTIONS) else action


def effects_of(
    action: str,
    args: Mapping[str, object],
    changed_when: list[object],
    loop: object = None,
    bind: Callable[[str], Unit] = Unit,
) -> Effects:
    """`bind` ties a unit's name to the variables that it is written with."""
    module = short_module_name(action)
    verdicts = [_literal_boolean(expression) for expression in changed_when]
    silent = "changed_when" if False in verdicts else "module" if module in _NEVER_CHANGE and not verdicts else None

    def units(text: str, user_scope: bool = False) -> Iterator[Unit]:
        for item in loop if isinstance(loop, list) and "item" in text else [None]:
            unit = bind(substitute(text, {"item": item}))
            name = squeeze(unit.name).removesuffix(".service")
            looped = repr(loop) if loop and "item" in name and is_template(name) else ""
            yield Unit(name, unit.context + looped + ("user" if user_scope else ""))

    acts = tuple(
        Act(verb, unit, verb in ("start", "restart") or (verb == "reload" and module in _SERVICE_MODULES))
        for verb, subject, user_scope in _operations(module, args)
        for unit in units(subject, user_scope)
    )
    paths = units(str(args.get("dest") or args.get("path") or "")) if module in _FILE_MODULES else ()
    unit_files = tuple(
        unit
        for path in paths
        if (match := _UNIT_FILE.search(path.name))
        for unit in units(match.group(1), "systemd/user" in path.name)
    )
    latest = module in _PACKAGE_MODULES and args.get("state") == "latest"
    return Effects(acts, unit_files, latest, silent, bool(verdicts) and all(verdicts))


def _operations(module: str, args: Mapping[str, object]) -> Iterator[Operation]:
    if module in _COMMAND_MODULES:
        argv = args.get("argv")
        line = " ".join(map(str, argv)) if isinstance(argv, list) else args.get("_raw_params") or args.get("cmd")
        yield from operations_in(str(line or ""))
    elif module in _SERVICE_MODULES:
        user_scope = args.get("scope") == "user"
        reloads = (args.get(key, False) for key in ("daemon_reload", "daemon-reload", "daemon_reexec", "daemon-reexec"))
        if any(_literal_boolean(value) is not False for value in reloads):
            yield Operation("daemon-reload", user_scope=user_scope)
        name, state = args.get("name") or args.get("service") or args.get("unit"), str(args.get("state"))
        if name and state in _STATES:
            yield Operation(_STATES[state], str(name), user_scope)
        elif is_template(state) or "_variable_params" in args or "_raw_params" in args:
            yield Operation("unknown")
    elif module in ("script", "reboot", "win_reboot"):
        yield Operation("unknown")


def _literal_boolean(value: object) -> bool | None:
    try:
        return read_boolean(value)
    except ValueError:
        return None
