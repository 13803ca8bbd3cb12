"""What a step does, judged by its module and arguments and never by its name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from posixpath import basename, join
from typing import Any, cast

from .._model.declarations import read_boolean
from .._model.effects import Act, Arguments, Effects, Kind, Unit
from .._model.templates import is_template, squeeze, strings_in
from .._templates.evaluator import filled, substitute
from .._templates.scanner import variables_in
from .commands import Operation, is_parsed_whole, operations_in
from .modules import module_of, short_module_name

_MANAGERS = re.compile(r"daemon-re|systemctl|service |init\.d/|supervisorctl")
_STATES = {"started": "start", "running": "start", "stopped": "stop", "restarted": "restart", "reloaded": "reload"}
_UNIT_FILE = re.compile(r"(?:^|/)([^/]+\.(?:service|socket|timer|mount|path|target))(?:\.d(?:/[^/]*)?)?$")
_OPAQUE: frozenset[Kind] = frozenset(["opaque"])
# Core keeps arguments that are one template, such as `service: "{{ arguments }}"`, under these keys.
_HIDDEN_ARGUMENTS = frozenset(("_variable_params", "_raw_params"))
# A file module has its path under one of these.
PATH_ARGUMENTS = ("dest", "path", "destfile", "name")
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")


def bears_on_handlers(action: str, args: Mapping[str, object]) -> bool:
    """Whether a task may act on a service, so that its full effects are needed even if it notifies nothing."""
    family = module_of(action).family
    return family == "service" or (family == "command" and bool(_MANAGERS.search(command_line(args))))


def kinds_of(action: str, args: Mapping[str, object]) -> frozenset[Kind]:
    """The kinds of thing that a step does, assuming that the project has no module of its own by that name."""
    module, row = short_module_name(action), module_of(action)
    if module == "uri":
        only_asks = str(args.get("method", "GET")).upper() in ("GET", "HEAD") and _changes_nothing(module, args)
        return frozenset(["wait"]) if only_asks else _OPAQUE
    if row.family not in ("service", "command"):
        return frozenset([row.kind])
    verbs = {operation.verb for operation in operations_of(module, args)}
    if row.family == "command":
        has_shell = not module.endswith("command") and basename(str(args.get("executable") or "sh")) in _SHELLS
        is_known = "_variable_params" not in args and is_parsed_whole(command_line(args), has_shell)
        is_known &= has_shell or not args.get("executable")
    elif args.get("state") is None:
        is_known = True
        sets_something = module == "win_service" or any(args.get(key) is not None for key in ("enabled", "masked"))
        verbs |= {"state"} if sets_something else set() if verbs else {"look-up"}
    else:
        is_known = bool(verbs - {"daemon-reload"})
    if row.family == "service":
        is_known &= args.keys().isdisjoint(_HIDDEN_ARGUMENTS)
    kinds = cast(frozenset[Kind], frozenset(verbs - {"unknown"}))
    return kinds if is_known and kinds and "unknown" not in verbs else kinds | _OPAQUE


def acts_of(action: str, rendered_args: Mapping[str, object]) -> tuple[Act, ...]:
    """What a task has done to services, from the arguments that its result was rendered with."""
    return effects_of(action, rendered_args, []).acts


def arguments_of(args: Mapping[str, object], variables: Mapping[str, Any]) -> Arguments:
    """Collects the texts in the arguments. An argument that is true, such as `reboot: true`, adds its own name."""
    switched_on = [key for key, value in args.items() if literal_boolean(value)]
    texts = strings_in({**args, "argv": command_line(args)} if isinstance(args.get("argv"), list) else args)
    return Arguments((*texts, *switched_on), variables)


class UnrenderedVariables(Mapping[str, Any]):
    """A host's unrendered variables, less those that core would render as soon as they are read."""

    def __init__(self, variables: Mapping[str, Any], hidden: Iterable[str] = ()) -> None:
        self._variables, self._hidden = variables, {"hostvars", "vars", *hidden}

    def __getitem__(self, name: str) -> Any:
        if name in self._hidden:
            raise KeyError(name)
        return self._variables[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._variables if name not in self._hidden)

    def __len__(self) -> int:
        return sum(1 for _name in self)


def unit_on_host(unit: Unit, variables: Mapping[str, Any]) -> Unit:
    """Fills a templated name from a host's unrendered variables. What is not certain stays a template."""
    name = filled(unit.name, UnrenderedVariables(variables), exact=True)
    return unit._replace(name=squeeze(str(name)).removesuffix(".service")) if isinstance(name, str) and name else unit


def effects_of(
    action: str,
    args: Mapping[str, object],
    changed_when: list[object],
    loop: object = None,
    bind: Callable[[str], Unit] = Unit,
    *,
    loop_var: str = "item",
    user: str = "",
    is_namesake: bool = False,
) -> Effects:
    """`bind` makes a `Unit` of a name, with the values of its variables as context. `user` is the `become_user`.

    `is_namesake` means that the project has its own module of this name. The step is then opaque, but keeps its acts.
    """
    module, row = short_module_name(action), module_of(action)
    verdicts = [literal_boolean(expression) for expression in changed_when]
    silent = "changed_when" if False in verdicts else None
    if not verdicts and not is_namesake:
        silent = "module" if row.never_changes else "arguments" if _changes_nothing(module, args) else None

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
        if operation.verb != "state"
        for unit in units(operation.subject, operation.user_scope)
    )
    unit_files = tuple(
        unit
        for path in (named(written_path(args)) if row.family == "file" else ())
        if (file := unit_of_file(path.name))
        for unit in units(file, "systemd/user" in path.name)
    )
    kinds = _OPAQUE if is_namesake else kinds_of(action, args)
    return Effects(acts, unit_files, silent, bool(verdicts) and all(verdicts), kinds)


def _changes_nothing(module: str, args: Mapping[str, object]) -> bool:
    """Whether these arguments keep a module from ever reporting a change, although it can with others."""
    if args.keys() & _HIDDEN_ARGUMENTS:
        return False
    if module in ("systemd", "systemd_service"):
        return all(args.get(key) is None for key in ("state", "enabled", "masked"))
    return module == "uri" and args.get("dest") is None


def unit_of_file(path: str) -> str | None:
    """The unit whose file or drop-in this is."""
    match = _UNIT_FILE.search(path)
    return match.group(1) if match else None


def written_path(args: Mapping[str, object]) -> str:
    path = str(args.get("dest") or args.get("path") or args.get("destfile") or "")
    is_folder = path.endswith(("/", "/systemd/system", "/systemd/user"))
    return join(path, basename(str(args.get("src") or ""))) if is_folder else path


def file_written(args: Mapping[str, object], result: Mapping[str, object]) -> str | None:
    """The path that a file module has acted on. The result comes first, since it names the file within a folder."""
    named = (result.get("dest"), result.get("path"), *map(args.get, PATH_ARGUMENTS))
    path = str(next(filter(None, named), "")).rstrip("/")
    return path if path.startswith("/") and not is_template(path) else None


def command_line(args: Mapping[str, object]) -> str:
    argv = args.get("argv")
    if isinstance(argv, list):
        return " ".join(f'"{word}"' for word in argv)
    return str(args.get("_raw_params") or args.get("cmd") or "")


def operations_of(module: str, args: Mapping[str, object]) -> Iterator[Operation]:
    name, state = str(args.get("name") or args.get("service") or args.get("unit") or ""), str(args.get("state"))
    family = module_of(module).family
    if family == "command":
        for operation in operations_in(command_line(args)):
            # `creates` and `removes` make a command conditional.
            is_conditional = operation.verb != "state" and args.keys() & {"creates", "removes"}
            yield Operation("unknown", operation.subject) if is_conditional else operation
    elif family == "service":
        user_scope = args.get("scope") == "user"
        reloads = (args.get(key, False) for key in ("daemon_reload", "daemon-reload", "daemon_reexec", "daemon-reexec"))
        if any(literal_boolean(value) is not False for value in reloads):
            yield Operation("daemon-reload", user_scope=user_scope)
        if name and state in _STATES:
            instance = args.get("arguments") or args.get("args")
            yield Operation(_STATES[state], f"{name} {instance}" if instance else name, user_scope, state != "stopped")
        elif is_template(state) or args.keys() & _HIDDEN_ARGUMENTS:
            yield Operation("unknown", name)
    elif family in ("script", "reboot"):
        yield Operation("unknown")
    elif name and state in ("started", "restarted"):
        # A module that we do not know, such as `supervisorctl`, may start the same service.
        yield Operation("unknown", name)


def literal_boolean(value: object) -> bool | None:
    try:
        return read_boolean(value)
    except ValueError:
        return None
