"""What a step probably does, if its variables keep the values that are written beside it.

Only the rules read this, and nothing in it can stop a run. As with effects, no finding quotes a path or a unit.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .effects import (
    COMMAND_MODULES,
    FILE_MODULES,
    SERVICE_MODULES,
    Act,
    Unit,
    command_line,
    installs_packages,
    literal_boolean,
    operations_of,
    short_module_name,
    unit_of_file,
    written_path,
)
from .templates import is_template, squeeze, variables_in
from .values import UNKNOWN, filled

_TELLING_ARGUMENTS = frozenset(
    (
        *("dest", "path", "src", "name", "service", "unit", "state", "scope", "enabled", "masked", "force", "mode"),
        *("daemon_reload", "daemon-reload", "daemon_reexec", "daemon-reexec", "arguments", "args"),
        *("_raw_params", "_variable_params", "cmd", "argv", "creates", "removes"),
    )
)
_WRITERS = FILE_MODULES | {"merge_configs", "merge_yaml", "win_template", "win_copy", "win_lineinfile"}
# These write a file of their own choosing into a fixed folder.
_FOLDERS = {"yum_repository": "/etc/yum.repos.d", "apt_repository": "/etc/apt/sources.list.d"}
_SYSTEM_PACKAGES = frozenset(("package", "apt", "yum", "dnf", "dnf5", "apk", "zypper", "pacman"))
_ROOT_COMMANDS = re.compile(
    r"(^|[;&|]\s*)(/\S*/)?(update-(grub2?|initramfs|ca-certificates|ca-trust)|grub2?-mkconfig|dracut|newaliases"
    r"|locale-gen|augenrules|exportfs|netplan\s+apply|sysctl\s+(-p|-w|--system)|udevadm\s+(control|trigger)|reboot)(\s|$)"
)
_OTHER_STATE = re.compile(r"""['"](started|restarted|reloaded)['"]""")
Become = Literal["root", "unset", "other"]


class Write(NamedTuple):
    """`kind` is `file` for new content, `link` for a link, and `removal`."""

    path: str
    kind: Literal["file", "link", "removal"] = "file"
    # The systemd unit whose file or drop-in this is.
    unit: Unit | None = None
    is_executable: bool = False


class Misplaced(NamedTuple):
    """A `notify` that core does not take for one. `how` says what it is taken for."""

    how: Literal["rejected", "argument", "text", "meta"]
    names: tuple[str, ...]


class Stranger(NamedTuple):
    """A variable that a handler reads, and that neither its scope nor the inventory has."""

    name: str
    is_read_as_result: bool = False
    # It stands in the `until` of a handler that registers nothing, so the result is meant to be the handler's own.
    is_own_result: bool = False
    # Its role has this word outside its handlers.
    is_mentioned: bool = False
    # The variable in scope that it looks like a slip for.
    meant: str | None = None


@dataclass(frozen=True)
class Traits:
    acts: tuple[Act, ...] = ()
    writes: tuple[Write, ...] = ()
    # The variables that choose a service's `state`, and the services that they may stop.
    state_variables: frozenset[str] = frozenset()
    may_stop: tuple[Unit, ...] = ()
    # It also disables or masks its service.
    disables: bool = False
    needs_root: bool = False
    # Its `delegate_to`, as written.
    delegate: str = ""
    # It has `changed_when: false`.
    is_silenced: bool = False
    # `other` is any other choice, or one that a template or the connection may make.
    become: Become = "other"
    # Variables that last only as long as the task, its block or its include.
    own_variables: frozenset[str] = frozenset()
    # For a task that registers: the conditions without which it is not even loaded.
    include_gates: frozenset[str] = frozenset()
    # For each include above it that picks one of several files: that include, and the file.
    branches: frozenset[tuple[str, str]] = frozenset()
    # Sets of results, of each of which one must have changed for its `when` to hold.
    awaited: tuple[frozenset[str], ...] = ()
    strangers: tuple[Stranger, ...] = ()
    misplaced: Misplaced | None = None
    # A digest that is equal for handlers that do the same, or empty where that cannot be told.
    behaviour: str = ""

    def does(self, verb: str) -> bool:
        return any(act.verb == verb for act in self.acts)

    def excludes(self, other: Traits) -> bool:
        """Whether one include would have to pick two files for both steps to run."""
        ours = dict(self.branches)
        return any(ours.get(include, file) != file for include, file in other.branches)


NO_TRAITS = Traits()


def has_traits(action: str, args: Mapping[str, Any]) -> bool:
    """Whether a task is worth a closer look. Most are not."""
    module = short_module_name(action)
    if module in COMMAND_MODULES:
        return bool(re.search(r"start|stop|reload|reexec|--now", command_line(args)))
    return module in _WRITERS or module in _FOLDERS or module in SERVICE_MODULES


def traits_of(
    action: str,
    args: Mapping[str, Any],
    values: Mapping[str, Any],
    items: Sequence[Any] = (UNKNOWN,),
    loop_var: str = "item",
    delegate: str = "",
) -> Traits:
    """What the module and its arguments tell, over all the items of a loop."""
    module = short_module_name(action)
    acts: list[Act] = []
    writes: list[Write] = []
    may_stop: list[Unit] = []
    disables = False
    place = delegate + (" windows" if module.startswith("win_") else "")
    needs_root = module == "reboot" or (installs_packages(action) and module in _SYSTEM_PACKAGES)
    state = args.get("state") if module in SERVICE_MODULES else None
    choosers = frozenset(variables_in(state) - {loop_var})
    for item in items:
        scope: Mapping[str, Any] = ChainMap({loop_var: item}, values)  # type: ignore[arg-type]
        given = {key: _plain(filled(value, scope)) for key, value in args.items() if key in _TELLING_ARGUMENTS}
        if module in _FOLDERS:
            writes.append(Write(f"{_FOLDERS[module]}/{module}"))
            continue
        if module in _WRITERS:
            writes += _writes(module, given, delegate)
            continue
        for each in operations_of(module, given):
            acts.append(Act(each.verb, _unit(each.subject, each.user_scope, place), each.starts))
        if choosers and given.get("name") and _may_be_stopped(state, given["state"]):
            may_stop.append(_unit(str(given["name"]), given.get("scope") == "user", place))
        disables |= literal_boolean(given.get("enabled")) is False or literal_boolean(given.get("masked")) is True
        needs_root |= _controls_the_system(module, given)
    needs_root |= any(write.path.startswith(("/etc/", "/boot/", "/lib/", "/usr/lib/")) for write in writes)
    found = (tuple(dict.fromkeys(acts)), tuple(dict.fromkeys(writes)), choosers, tuple(may_stop), disables, needs_root)
    return Traits(*found, delegate) if any(found) else NO_TRAITS


def _plain(value: object) -> object:
    """Without core's tags. A value of any other type may be vaulted, and is not looked at."""
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, str):
        return str.__str__(value)
    return value if value is None or isinstance(value, (bool, int)) else "{{ unknown }}"


def _unit(name: str, user_scope: bool, delegate: str) -> Unit:
    return Unit(squeeze(name).removesuffix(".service"), delegate + (" user" if user_scope else ""))


def _writes(module: str, args: Mapping[str, Any], delegate: str) -> list[Write]:
    path, state = squeeze(written_path(args) or str(args.get("name") or "")), args.get("state")
    if not path or (module == "file" and state not in ("link", "absent")):
        return []
    if module in ("copy", "template") and literal_boolean(args.get("force")) is False:
        return []
    # avahi and others have `.service` files too.
    name = unit_of_file(path) if "systemd" in path or path.startswith("{{") else None
    unit = _unit(name, "systemd/user" in path, delegate) if name and ".wants/" not in path else None
    mode = args.get("mode")
    is_executable = bool(mode & 0o100 if isinstance(mode, int) else re.fullmatch(r"0?[57]\d\d|.*x.*", str(mode)))
    kind: Any = "file" if module != "file" else "link" if state == "link" else "removal"
    return [Write(path, kind, unit, is_executable and not is_template(mode))]


def _may_be_stopped(written: object, likely: object) -> bool:
    """A choice between named states, such as `restarted` if it has changed and else `started`, shows them all."""
    texts = [str(written), str(likely)]
    chooses = any(_OTHER_STATE.search(each) and re.search(r"\bif\b|ternary", each) for each in texts)
    return any("stopped" in each for each in texts) or not (chooses or likely in ("restarted", "reloaded"))


def _controls_the_system(module: str, args: Mapping[str, Any]) -> bool:
    if module in SERVICE_MODULES:
        return module != "win_service" and args.get("scope") in (None, "system")
    line = command_line(args) if module in ("command", "shell", "raw") else ""
    if re.search(r"\b(sudo|doas|pkexec|su)\b", line) or is_template(line.partition(" ")[0]):
        return False
    changing = (each for each in operations_of(module, args) if each.verb not in ("test", "unknown"))
    return bool(line) and (bool(_ROOT_COMMANDS.search(line)) or any(not each.user_scope for each in changing))
