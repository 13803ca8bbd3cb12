"""Works out a step's `Traits`: what it probably does. Only the rules of `check` read them."""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._model.effects import Act, Unit
from .._model.templates import is_template, squeeze
from .._model.traits import NO_TRAITS, ContainerAct, Supply, Traits, Write
from .._templates.evaluator import UNKNOWN, filled
from .._templates.scanner import variables_in
from .commands import Operation
from .contents import content_of, files_used_by, plain_path, port_needed_by
from .effects import command_line, literal_boolean, operations_of, unit_of_file, written_path
from .modules import module_of, short_module_name
from .supplies import has_supplies, readable, supplies_of

_RELEVANT_ARGUMENTS = frozenset(
    (
        *("dest", "path", "destfile", "src", "force", "mode", "remote_src"),
        *("name", "service", "unit", "state", "scope", "enabled", "masked"),
        *("daemon_reload", "daemon-reload", "daemon_reexec", "daemon-reexec", "arguments", "args"),
        *("_raw_params", "_variable_params", "cmd", "argv", "creates", "removes"),
        *("host", "port", "url"),
    )
)
_ROOT_COMMANDS = re.compile(
    r"(^|[;&|]\s*)(/\S*/)?(update-(grub2?|initramfs|ca-certificates|ca-trust)|grub2?-mkconfig|dracut|newaliases"
    r"|locale-gen|augenrules|exportfs|netplan\s+apply|sysctl\s+(-p|-w|--system)|udevadm\s+(control|trigger)|reboot"
    r"|apt(-get)?\s+update|a2(en|dis)\w+|ip6?tables(-restore)?|nft|ufw|ldconfig|modprobe|apparmor_parser|if(up|down)"
    r"|(apache2?ctl|nginx|postfix|monit)(\s+-[sk])?\s+(reload|restart|graceful))(\s|$)"
)
_REFRESH = re.compile(r"(?<![a-z])(restart|reload|reexec)(ed)?(?![a-z])", re.IGNORECASE)
_OTHER_WORK = re.compile(r"\b(start|stop|enable|disable|drain|up|down|on|off|touch|rm)\b", re.IGNORECASE)
_OTHER_STATE = re.compile(r"""['"](started|restarted|reloaded)['"]""")


def has_traits(action: str, args: Mapping[str, Any]) -> bool:
    """A quick test of whether `traits_of` can find anything, which saves calling it for most tasks."""
    row = module_of(_short_name(action))
    is_probe = row.kind == "wait" and not args.keys().isdisjoint(("port", "url"))
    writes = row.family == "file" or row.writes_file or bool(row.folder)
    return row.family in ("service", "command") or writes or is_probe or has_supplies(action)


def _short_name(action: str) -> str:
    return short_module_name(action).removeprefix("community.windows.")


def traits_of(
    action: str,
    args: Mapping[str, Any],
    values: Mapping[str, Any],
    items: Sequence[Any] = (UNKNOWN,),
    loop_var: str = "item",
    delegate: str = "",
    read_source: Callable[[str], str] = lambda _source: "",
    notifies: bool = False,
) -> Traits:
    """The traits that follow from the module and its arguments, for all the items of its loop together.

    `read_source` gives the text of the file that a `src` names, or nothing.
    """
    module = _short_name(action)
    row = module_of(module)
    acts: list[Act] = []
    writes: list[Write] = []
    may_stop: list[Unit] = []
    provided: list[Supply | ContainerAct] = []
    uses: set[str] = set()
    disables, port = False, ""
    place = delegate + (" windows" if module.startswith("win_") else "")
    needs_root = row.needs_root
    state = args.get("state") if row.family == "service" else None
    choosers = frozenset(variables_in(state) - {loop_var})
    for item in items:
        scope: Mapping[str, Any] = ChainMap({loop_var: item}, values)  # type: ignore[arg-type]
        given = {key: readable(value, scope) for key, value in args.items() if key in _RELEVANT_ARGUMENTS}
        if row.folder:
            writes.append(Write(f"{row.folder}/{module}", "removal" if given.get("state") == "absent" else "file"))
            continue
        if row.family == "file" or row.writes_file:
            for write in _writes(module, given, delegate):
                is_read = write.kind == "file" and (notifies or write.unit)
                text = _text_of(args, given.get("src"), scope, read_source) if is_read else ""
                writes.append(write._replace(content=content_of(text, write.path, scope)) if text else write)
            continue
        provided += supplies_of(action, args, scope)
        port = port or port_needed_by(module, given, bool(delegate))
        operations = [each for each in operations_of(module, given) if each.verb != "state"]
        acts += [Act(each.verb, _unit(each.subject, each.user_scope, place), each.starts) for each in operations]
        if row.family == "command" and all(each.verb != "test" for each in operations):
            uses |= files_used_by(command_line(given))
        if choosers and given.get("name") and _may_be_stopped(state, given["state"]):
            may_stop.append(_unit(str(given["name"]), given.get("scope") == "user", place))
        disables |= literal_boolean(given.get("enabled")) is False or literal_boolean(given.get("masked")) is True
        needs_root |= _controls_the_system(module, given, operations)
    needs_root |= any(write.path.startswith(("/etc/", "/boot/", "/lib/", "/usr/lib/")) for write in writes)
    traits = Traits(
        *(tuple(dict.fromkeys(acts)), tuple(dict.fromkeys(writes)), choosers, tuple(may_stop), disables, needs_root),
        refreshes=_seems_to_refresh(module, args),
        supplies=tuple(each for each in dict.fromkeys(provided) if isinstance(each, Supply)),
        containers=tuple(each for each in dict.fromkeys(provided) if isinstance(each, ContainerAct)),
        uses=frozenset(uses),
        needs_port=port,
    )
    return NO_TRAITS if traits == NO_TRAITS else replace(traits, delegate=delegate)


def _text_of(args: Mapping[str, Any], source: object, scope: Mapping[str, Any], read: Callable[[str], str]) -> str:
    """The text that a task writes, with its templates as they are."""
    if isinstance(source, str):
        return "" if is_template(source) or args.get("remote_src") is True else read(source)
    parts = (filled(args.get(key), scope) for key in ("content", "block", "line", "option", "value"))
    return "=".join(str.__str__(part) for part in parts if isinstance(part, str))


def _seems_to_refresh(module: str, args: Mapping[str, Any]) -> bool:
    family, state = module_of(module).family, readable(args.get("state"), {})
    if family in ("command", "script"):
        line = re.sub(r"\{\{.*?\}\}|>+\s*\S+", " ", command_line(args))
        return bool(_REFRESH.search(command_line(args))) and not _OTHER_WORK.search(line)
    return state in ("restarted", "reloaded") or args.get("restart") is True or (family == "service" and not state)


def _unit(name: str, user_scope: bool, delegate: str) -> Unit:
    return Unit(squeeze(name).removesuffix(".service"), delegate + (" user" if user_scope else ""))


def _writes(module: str, args: Mapping[str, Any], delegate: str) -> list[Write]:
    if module.startswith("win_"):
        args = {key: plain_path(each).lower() if isinstance(each, str) else each for key, each in args.items()}
    if module == "copy" and str(args.get("dest")).endswith(("/bin", "/sbin")):
        args = {**args, "dest": f"{args['dest']}/"}
    path, state = squeeze(written_path(args) or str(args.get("name") or "")), args.get("state")
    if not path or (module == "file" and state not in ("link", "absent")):
        return []
    if module.endswith(("copy", "template")) and literal_boolean(args.get("force")) is False:
        return []
    # avahi and others have `.service` files too.
    name = unit_of_file(path) if "systemd" in path or path.startswith("{{") else None
    unit = _unit(name, "systemd/user" in path, delegate) if name and ".wants/" not in path else None
    mode = args.get("mode")
    is_executable = bool(mode & 0o100 if isinstance(mode, int) else re.fullmatch(r"0?[57]\d\d|.*x.*", str(mode)))
    kind: Any = "file" if module != "file" else "link" if state == "link" else "removal"
    is_from_host = module == "assemble" or literal_boolean(args.get("remote_src"))
    source = squeeze(str(args.get("src") or "")).rstrip("/") if is_from_host else ""
    return [Write(path, kind, unit, is_executable and not is_template(mode), made_from=source)]


def _may_be_stopped(written: object, likely: object) -> bool:
    """Whether a templated `state` can be `stopped`. An `if` that chooses among other literal states cannot."""
    texts = [str(written), str(likely)]
    chooses = any(_OTHER_STATE.search(each) and re.search(r"\bif\b|ternary", each) for each in texts)
    return any("stopped" in each for each in texts) or not (chooses or likely in ("restarted", "reloaded"))


def _controls_the_system(module: str, args: Mapping[str, Any], operations: list[Operation]) -> bool:
    if module_of(module).family == "service":
        return module != "win_service" and args.get("scope") in (None, "system")
    line = command_line(args) if module in ("command", "shell", "raw") else ""
    if re.search(r"\b(sudo|doas|pkexec|su)\b", line) or is_template(line.partition(" ")[0]):
        return False
    changing = (each for each in operations if each.verb not in ("test", "unknown"))
    return bool(line) and (bool(_ROOT_COMMANDS.search(line)) or any(not each.user_scope for each in changing))
