"""Guesses which packages, releases and images a step provides, and what it does to containers."""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname, join, normpath
from typing import Any

from .._model.templates import is_template, squeeze, strings_in
from .._model.traits import ContainerAct, Supply
from .._templates.evaluator import filled
from .contents import plain_path
from .effects import command_line, literal_boolean
from .modules import module_of

_MODULES = re.compile(
    r"git|unarchive|synchronize|win_(unzip|service|nssm)|(docker|podman)_(compose\w*|container|image|image_pull)"
)
_COMPOSE = re.compile(r"(?:sudo )?\S*(?:docker|podman)[ -]compose((?: -\S+ \S+| -\S+=\S+)*) ([a-z]+)(?: .*)?")
_CONTAINER_COMMAND = re.compile(r"(docker|podman)([ -]compose\b|.* (pull|run) )")
_UPDATES_INDEX = re.compile(r"\bapt(-get|itude)? (-\S+ )*update\b")
_VERSION = re.compile(r"(?:[=<>~@]|-(?=\d|\{\{)).*")
_OF_A_DEFINITION = ("path", "username", "application", "arguments", "app_parameters", "app_environment")


def has_supplies(action: str) -> bool:
    """Whether the module provides packages, releases or containers. A command may do so too."""
    return module_of(action).family == "package" or bool(_MODULES.fullmatch(action.rpartition(".")[2]))


def supplies_of(action: str, args: Mapping[str, Any], scope: Mapping[str, Any]) -> Iterator[Supply | ContainerAct]:
    module, family = action.rpartition(".")[2], module_of(action).family
    line = command_line(args) if family == "command" else ""
    if _UPDATES_INDEX.search(line):
        yield Supply("index", "")
    if has_supplies(action) or _CONTAINER_COMMAND.search(line):
        given = {key: readable(value, scope) for key, value in args.items()}
        if line:
            yield from _container_commands(given)
        elif family == "package":
            yield from _packages(module, given)
        else:
            yield from (_containers if module.startswith(("docker", "podman")) else _releases)(module, given)


def never_saves(action: str, args: Mapping[str, Any]) -> bool:
    """With `save_when: changed`, a network device's config module saves only a change that it has made itself."""
    is_bare = args.keys() <= {"save_when", "provider", "backup", "backup_options"}
    return action.endswith("_config") and is_bare and readable(args.get("save_when"), {}) == "changed"


def readable(value: Any, scope: Mapping[str, Any]) -> Any:
    """The likely value, without core's tags. A value of another type may be vaulted, so a placeholder replaces it."""
    value = filled(value, scope)
    if isinstance(value, list):
        return [str.__str__(each) for text in strings_in(value) for each in strings_in(filled(text, scope))]
    if isinstance(value, str):
        return str.__str__(value)
    return value if value is None or isinstance(value, (bool, int, float)) else "{{ unknown }}"


def _packages(module: str, args: Mapping[str, Any]) -> Iterator[Supply]:
    state, names = args.get("state"), args.get("name") or args.get("pkg") or args.get("package") or args.get("deb")
    refreshes = (args.get(key, False) for key in ("update_cache", "update-cache", "cache_valid_time"))
    if module in ("apt", "package") and any(literal_boolean(each) is not False for each in refreshes):
        yield Supply("index", "")
    if state in ("absent", "removed"):
        return
    if args.get("virtualenv") and (args.get("requirements") or args.get("version") or state == "latest"):
        yield Supply("folder", plain_path(str(args["virtualenv"])).rstrip("/"))
    if not names:
        return
    for name in map(squeeze, names if isinstance(names, list) else squeeze(str(names)).split(",")):
        name = re.sub(r"_.*", "", basename(name)) if name.endswith(".deb") else basename(name.strip())
        bare = _VERSION.sub("", name)
        is_library = module in ("pip", "npm", "gem")
        # For apt, `postgresql-15` is only a name.
        has_version = "=" in name if module == "apt" and not args.get("deb") else bare != name
        has_version |= bool(args.get("version"))
        # The distribution's own packages restart their service when they are upgraded.
        upgrades = has_version or (state == "latest" and is_library)
        kind: Any = "package" if not upgrades else "library" if is_library else "upgrade"
        is_unpinned = state == "latest" and not has_version and not is_template(name)
        yield Supply(kind, bare, module in ("apt", "package"), is_unpinned)


def _releases(module: str, args: Mapping[str, Any]) -> Iterator[Supply]:
    if module in ("win_service", "win_nssm"):
        if args.keys() & _OF_A_DEFINITION and args.get("state") not in ("restarted", "stopped", "absent"):
            yield Supply("definition", squeeze(str(args.get("name"))))
    elif not args.get("creates") and literal_boolean(args.get("update")) is not False and args.get("dest"):
        yield Supply("folder", plain_path(str(args["dest"])).rstrip("/"))


def _containers(module: str, args: Mapping[str, Any]) -> Iterator[Supply | ContainerAct]:
    project, state = plain_path(str(args.get("project_src") or "")).rstrip("/"), args.get("state")
    if state in ("absent", "stopped"):
        return
    if module.endswith("compose_v2_pull"):
        yield from [Supply("project", project)] if project and args.get("policy") != "missing" else []
    elif module.endswith(("compose", "compose_v2")):
        yield ContainerAct("restart" if state == "restarted" else "up", project)
    elif module.endswith("container"):
        yield ContainerAct("up", image=image_name(str(args.get("image") or "")))
    elif "image" in module:
        name = image_name(str(args.get("name")) + (f":{args['tag']}" if args.get("tag") else ""))
        is_forced = literal_boolean(args.get("force_source") or args.get("force"))
        pulls_again = is_forced or (module.endswith("pull") and args.get("pull") != "not_present")
        yield from _pulled(name) if pulls_again else []


def _pulled(image: str) -> list[Supply]:
    # Where the tag is a version, a new one also changes the file that names the image.
    return [] if re.search(r":(v?\d|\{\{)[^/]*$", image) else [Supply("image", image)]


def image_name(image: str) -> str:
    return squeeze(image).removeprefix("docker.io/").removeprefix("library/").removesuffix(":latest")


def _container_commands(args: Mapping[str, Any]) -> Iterator[Supply | ContainerAct]:
    folder = str(args.get("chdir") or "")
    line = squeeze(command_line(args)).replace('"', "").replace("\\\n", " ")
    for command in filter(None, (" ".join(each.split()) for each in re.split(r"&&|[;\n]", line))):
        if command.startswith("cd "):
            folder = command[3:]
        elif match := re.fullmatch(r"(?:sudo )?(?:docker|podman)(?: image)? pull (\S+)", command):
            yield from _pulled(image_name(match[1]))
        elif (match := _COMPOSE.fullmatch(command)) and match[2] in ("pull", "restart", "up"):
            file = re.search(r"(?:-f|--file)[ =](\S+)", match[1])
            path = dirname(file[1]) if file else ""
            project = plain_path(path if is_template(path) else join(folder, path))
            project = normpath(project) if project else ""
            if match[2] != "pull":
                yield ContainerAct("up" if match[2] == "up" else "restart", project)
            elif project:
                yield Supply("project", project)
        else:
            # We do not know this command, so it may bring up any project.
            yield ContainerAct("up")
