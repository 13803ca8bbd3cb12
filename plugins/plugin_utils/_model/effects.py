"""What a task does to services, judged by its module and arguments and never by its name.

These records stay in memory. No finding quotes them, because they come from module arguments.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from posixpath import basename, join
from typing import Any, Literal, NamedTuple

from .commands import Operation, only_tests, operations_in, reboots
from .declarations import read_boolean
from .switches import switches_in
from .templates import could_render_as, is_template, squeeze, strings_in, substitute, variables_in

SERVICE_MODULES = frozenset(("service", "systemd", "systemd_service", "sysvinit", "win_service"))
COMMAND_MODULES = frozenset(("command", "shell", "raw", "win_command", "win_shell"))
FILE_MODULES = frozenset(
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
_MESSENGERS = frozenset(("slack", "mail", "mattermost", "telegram", "irc", "rocketchat", "discord", "syslogger"))
_MANAGERS = re.compile(r"daemon-re|systemctl|service |init\.d/|supervisorctl")
_REFRESH = re.compile(r"(?<![a-z])(restart|reload|reexec)(ed)?(?![a-z])", re.IGNORECASE)
_KNOWN_COLLECTIONS = ("ansible.builtin.", "ansible.legacy.", "ansible.windows.", "community.general.", "chocolatey.")
_STATES = {"started": "start", "running": "start", "stopped": "stop", "restarted": "restart", "reloaded": "reload"}
_UNIT_FILE = re.compile(r"(?:^|/)([^/]+\.(?:service|socket|timer|mount|path|target))(?:\.d(?:/[^/]*)?)?$")


class Unit(NamedTuple):
    """Two units are the same service only if `context` (scope, delegate, variables in the name) agrees too."""

    name: str
    context: str = ""

    def may_be(self, other: Unit) -> bool:
        """False only when no values of the variables could make them the same service."""
        if is_template(self.name) and is_template(other.name):
            return True
        return could_render_as(self.name, other.name) or could_render_as(other.name, self.name)

    def defines(self, unit: Unit) -> bool:
        """Whether the unit file of this name is that of `unit`. That of `app@` serves every `app@...`."""
        return self == unit or (self.name.endswith("@") and unit.name.startswith(self.name))


class Act(NamedTuple):
    """The verb `unknown` may do anything to its unit, or to any unit if that has no name."""

    verb: str
    unit: Unit
    # The service modules start a stopped service on `reloaded`; a reload command does not.
    starts: bool = False

    def completes(self, earlier: Act) -> bool:
        """Whether this belongs behind that stop or daemon-reload."""
        follows = earlier.verb == "daemon-reload" or (earlier.verb == "stop" and earlier.unit == self.unit)
        return follows and self.verb in ("start", "restart")


# What a step is known to do. `state` puts a file, package or account in a stated state. `flow` is an include or `meta`.
Kind = Literal[
    "restart",
    "reload",
    "start",
    "stop",
    "daemon-reload",
    "test",
    "look-up",
    "variable",
    "print",
    "guard",
    "flow",
    "state",
    "opaque",
]


@dataclass(frozen=True)
class Effects:
    acts: tuple[Act, ...] = ()
    unit_files: tuple[Unit, ...] = ()
    installs_latest: bool = False
    # `changed_when`, `module` or `arguments`: why the task can never report a change.
    never_changes: str | None = None
    always_changes: bool = False
    # `reads` changes nothing; `tests` only tests a config; `refreshes` only restarts or reloads; `tells` sends word.
    nature: Literal["reads", "tests", "refreshes", "tells", "reboots", "other"] = "other"
    # Those words of its arguments that say on or off, such as `drain` or `enabled`.
    switches: frozenset[str] = frozenset()
    # All that the step does. It holds `opaque` unless every part of the step is known.
    kinds: frozenset[Kind] = frozenset(["opaque"])

    def does(self, verb: str) -> bool:
        return any(act.verb == verb for act in self.acts)


NO_EFFECTS = Effects()


def short_module_name(action: str) -> str:
    return action.rpartition(".")[2] if action.startswith(_KNOWN_COLLECTIONS) else action


def bears_on_handlers(action: str, args: Mapping[str, object]) -> bool:
    """Whether a task that notifies nothing can matter to a rule. Most cannot, and are not examined."""
    module = short_module_name(action)
    return module in SERVICE_MODULES or (module in COMMAND_MODULES and bool(_MANAGERS.search(command_line(args))))


def gives_facts(action: str) -> bool:
    """Whether it may give any variable a new value."""
    module = short_module_name(action)
    return module in ("setup", "include_vars", "add_host", "group_by", "getent") or module.endswith("_facts")


def installs_packages(action: str) -> bool:
    return short_module_name(action) in _PACKAGE_MODULES


def is_inert(action: str) -> bool:
    """Whether the module does nothing to a service, whatever its arguments."""
    return short_module_name(action) in _NEVER_CHANGE


def effects_of(
    action: str,
    args: Mapping[str, object],
    changed_when: list[object],
    loop: object = None,
    bind: Callable[[str], Unit] = Unit,
    *,
    loop_var: str = "item",
    user: str = "",
) -> Effects:
    """`bind` ties a unit's name to the variables that it is written with. `user` is whom the task becomes."""
    module = short_module_name(action)
    verdicts = [literal_boolean(expression) for expression in changed_when]
    silent = "changed_when" if False in verdicts else "module" if module in _NEVER_CHANGE and not verdicts else None
    if not verdicts and _changes_nothing(module, args):
        silent = "arguments"

    def named(text: str) -> Iterator[Unit]:
        for item in loop if isinstance(loop, list) and loop_var in variables_in(text) else [None]:
            yield bind(substitute(text, {loop_var: item}))

    def units(text: str, user_scope: bool) -> Iterator[Unit]:
        for unit in named(text):
            name = squeeze(unit.name).removesuffix(".service")
            looped = repr(loop) if loop and loop_var in variables_in(unit.name) else ""
            folded = name.lower() if module == "win_service" and not is_template(name) else name
            yield Unit(folded, unit.context + looped + (f"user {user}" if user_scope else ""))

    acts = tuple(
        Act(operation.verb, unit, operation.starts)
        for operation in operations_of(module, args)
        for unit in units(operation.subject, operation.user_scope)
    )
    unit_files = tuple(
        unit
        for path in (named(written_path(args)) if module in FILE_MODULES else ())
        if (file := unit_of_file(path.name))
        for unit in units(file, "systemd/user" in path.name)
    )
    latest = module in _PACKAGE_MODULES and args.get("state") == "latest"
    switches = switches_in(" ".join(strings_in(args)))
    nature = _nature(module, args, switches)
    return Effects(acts, unit_files, latest, silent, bool(verdicts) and all(verdicts), nature, switches)


def _nature(module: str, args: Mapping[str, object], switches: frozenset[str]) -> Any:
    if module in _NEVER_CHANGE:
        return "reads"
    if module.rpartition(".")[2] in _MESSENGERS:
        return "tells"
    line = command_line(args) if module in (*COMMAND_MODULES, "script") else ""
    if module.rpartition(".")[2] in ("reboot", "win_reboot", "shutdown") or reboots(line):
        return "reboots"
    if module != "script" and only_tests(line):
        return "tests"
    only_reloads_units = module in SERVICE_MODULES and not args.get("state")
    refreshes = args.get("state") in ("restarted", "reloaded") or args.get("restart") is True or only_reloads_units
    return "refreshes" if refreshes or (_REFRESH.search(line) and not switches) else "other"


def _changes_nothing(module: str, args: Mapping[str, object]) -> bool:
    """With these arguments, a module that can report a change does not."""
    if args.keys() & {"_variable_params", "_raw_params"}:
        return False
    if module in ("systemd", "systemd_service"):
        return all(args.get(key) is None for key in ("state", "enabled", "masked"))
    return module == "uri" and args.get("dest") is None


def unit_of_file(path: str) -> str | None:
    """The unit whose file or drop-in this is."""
    match = _UNIT_FILE.search(path)
    return match.group(1) if match else None


def written_path(args: Mapping[str, object]) -> str:
    path = str(args.get("dest") or args.get("path") or "")
    is_folder = path.endswith(("/", "/systemd/system", "/systemd/user"))
    return join(path, basename(str(args.get("src") or ""))) if is_folder else path


def command_line(args: Mapping[str, object]) -> str:
    argv = args.get("argv")
    if isinstance(argv, list):
        return " ".join(f'"{word}"' for word in argv)
    return str(args.get("_raw_params") or args.get("cmd") or "")


def operations_of(module: str, args: Mapping[str, object]) -> Iterator[Operation]:
    name, state = str(args.get("name") or args.get("service") or args.get("unit") or ""), str(args.get("state"))
    if module in COMMAND_MODULES:
        for operation in operations_in(command_line(args)):
            # `creates` and `removes` make a command conditional.
            yield Operation("unknown", operation.subject) if args.keys() & {"creates", "removes"} else operation
    elif module in SERVICE_MODULES:
        user_scope = args.get("scope") == "user"
        reloads = (args.get(key, False) for key in ("daemon_reload", "daemon-reload", "daemon_reexec", "daemon-reexec"))
        if any(literal_boolean(value) is not False for value in reloads):
            yield Operation("daemon-reload", user_scope=user_scope)
        if name and state in _STATES:
            instance = args.get("arguments") or args.get("args")
            yield Operation(_STATES[state], f"{name} {instance}" if instance else name, user_scope, state != "stopped")
        elif is_template(state) or "_variable_params" in args or "_raw_params" in args:
            yield Operation("unknown", name)
    elif module in ("script", "reboot", "win_reboot"):
        yield Operation("unknown")
    elif name and state in ("started", "restarted"):
        # Another supervisor may manage the same service.
        yield Operation("unknown", name)


def literal_boolean(value: object) -> bool | None:
    try:
        return read_boolean(value)
    except ValueError:
        return None
