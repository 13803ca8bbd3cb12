"""Evidence in a play that a running service uses what a task provides, with the handler that would apply it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, dirname
from typing import Literal, NamedTuple

from .._model.effects import Unit
from .._model.records import Handler, Step
from .._model.traits import Reference, Supply, Write
from .._steps.modules import module_of
from .._steps.supplies import image_name
from .view import PlayView, likely_acts_of

# Folders whose files have nothing to do with each other.
_SHARED = re.compile(
    r"|/|~|\.|/(etc|opt|srv|root|home|mnt|boot|run|var|usr|usr/local)|(/var)?/tmp(/.*)?|/home/[^/]+|.*/(s?bin|lib|lib64)"
    r"|(/usr)?(/local)?/(etc|share|src|libexec)|/var/(log|run|cache|spool|www|backups)|.*/systemd(/system|/user)?"
    r"|/etc/(default|sysconfig|conf\.d|init|init\.d|rc\.d|cron\.\w+|logrotate\.d|sudoers\.d|profile\.d|pam\.d|security)"
    r"|/etc/(ssl|pki|pki/tls)(/certs|/private)?|\{\{[^/]*(home|HOME|tmp|temp|bin)[^/]*\}\}"
    r"|[a-z]:(/(windows(/.*)?|te?mp(/.*)?|programdata|program files[^/]*|users(/[^/]+)?))?"
)
_NOT_READ = re.compile(
    r"(readme[^/]*|makefile|/\.git\w*|\.(md|bak|backup|orig|old|example|sample|dist|log|lock|pid|sh|ps1|bat|html?"
    r"|zip|msi|t?gz|deb|rpm)|passw(or)?d|bindpw|\.(allow|deny))$",
    re.IGNORECASE,
)
# Subfolders that hold more of the config in the folder above them.
_MORE_CONFIG = re.compile(r"/([^/]+[._]d|\w+-(enabled|available)|vhosts?|snippets|ssl|tls|certs|pki|keys)$")
_CERTIFICATE = re.compile(r"\.(crt|cer|cert|pem|key|jks|p12|pfx|keytab)$|\{\{[^/]*(cert|key|crt)[^/]*\}\}$")
_CONFIG = re.compile(r"\.(conf|cfg|cnf|ini|ya?ml|toml|json|hcl|properties|xml)$")
# Paths that by convention belong to the service which the group names.
_OWN_PATH = re.compile(
    r"(?:/usr/local)?/etc/(?:(?:default|sysconfig)/([^/]+)|([^/]+)\.(?:conf|cfg|ini|ya?ml|toml)"
    r"|([^/]+)/(?:[^/]+/)*(?:\3d?|main|config|daemon)(?:_config|\.(?:conf|cfg|cf|ini|ya?ml|toml|json))"
    r"|([^/]+)/(?:conf\.d|\w+-enabled)/[^/]+)"
)
COMPOSE_FILE = re.compile(r"(docker-|podman-)?compose([.-].+)?\.ya?ml")
# A new release changes such a path, and with it the file that names the path.
_VERSIONED = re.compile(r"\d\.\d|version|release")

Kind = Literal[
    "certificate", "environment", "include", "program", "argument", "image", "unit", "definition", "upgrade",
    "sibling", "convention",
]  # fmt: skip


class Evidence(NamedTuple):
    kind: Kind
    handler: Handler
    # The task whose file names the thing, or lies beside it.
    witness: Step | None = None
    # There is little doubt that the service reads the thing only as it starts or reloads.
    is_strong: bool = False


def applies_changes(handler: Handler) -> bool:
    acts = (act for act in likely_acts_of(handler) if act.verb in ("restart", "reload"))
    guesses = (part.traits.refreshes and not part.traits.acts or part.traits.containers for part in handler.parts)
    return any(acts) or (any(guesses) and handler.effects.kinds != {"daemon-reload"})


def is_applied_by_a_task(view: PlayView, step: Step, handlers: Iterable[Handler]) -> bool:
    """Whether tasks may do what the handlers are there for: restart the service after `step`, or stop it before."""
    parts = [part for handler in handlers for part in handler.parts]
    units = {act.unit for part in parts for act in part.traits.acts if act.unit.name}
    has_containers = any(part.traits.containers for part in parts)
    has_containers |= any(each.kind in ("image", "project") for each in step.traits.supplies)
    is_later = False
    for task in view.outline.tasks:
        verbs = ("stop", "restart", "reload", "unknown") if is_later else ("stop",)
        is_own = _home(task) == _home(step)
        if any(act.verb in verbs and act.unit in units and (is_own or not task.gates) for act in task.traits.acts):
            return True
        if is_later and has_containers and any(act.verb == "up" for act in task.traits.containers):
            return True
        if is_later and is_own and module_of(task.action).family == "reboot" and not task.gates:
            return True
        is_later |= task is step
    return False


def is_package_of(package: str, unit: Unit) -> bool:
    names = {package, re.sub(r"-(server|daemon|service|ce|ee)$", "", package).removeprefix("open")}
    return not names.isdisjoint((unit.name, unit.name.removesuffix("d")))


def _home(step: Step) -> object:
    return step.role.path if step.role else None


def _may_be_config(write: Write) -> bool:
    is_script = write.is_executable and not write.unit and not re.search(r"\.\w+$", write.path)
    is_switch = dirname(write.path).endswith("-enabled")
    return (write.kind == "file" or is_switch) and not is_script and not _NOT_READ.search(write.path)


class Readers:
    def __init__(self, view: PlayView) -> None:
        self._view = view
        self._writers = [step for step in view.outline.tasks if step.traits.writes]
        self._sources = {write.made_from for step in self._writers for write in step.traits.writes} - {""}
        self._notified = {
            sender.step: sender.table.with_chains(sender.handlers())
            for sender in view.task_senders
            if sender.step.traits.writes and not sender.step.effects.never_changes
        }

    def of(self, step: Step) -> Iterator[Evidence]:
        """The evidence for all that the task provides. What the files say comes before guesses from a folder."""
        # A fragment is applied by the task that puts the fragments together.
        writes = [each for each in step.traits.writes if self._sources.isdisjoint((each.path, dirname(each.path)))]
        for write in writes:
            yield from self._of_unit(step, write) if write.unit else self._named(step, write)
        for supply in step.traits.supplies:
            yield from self._of_supply(step, supply)
        for write in filter(_may_be_config, writes):
            yield from (each for key in _locations(step, write) for each in self._siblings.get(key, ()))
            yield from (Evidence("convention", handler) for handler in self._owners_of(step, write.path))

    def _owners_of(self, step: Step, path: str) -> Iterator[Handler]:
        """The handlers of the service that a path belongs to, going by the path alone."""
        if COMPOSE_FILE.fullmatch(basename(path)):
            yield from self._bringing_up(dirname(path))
        elif (match := _OWN_PATH.fullmatch(path)) and not path.endswith("/ssh_config"):
            name = match[match.lastindex or 0]
            for unit in (name, f"{name}d", f"{name}-server"):
                yield from self.handlers_of(step, Unit(unit, step.traits.delegate), "restart", "reload")

    def _bringing_up(self, name: str) -> Iterator[Handler]:
        """The handlers that make the containers of this project or image anew."""
        for handler in self._view.table.handlers if name else ():
            acts = (act for part in handler.parts for act in part.traits.containers if act.verb == "up")
            if any(name in (act.project, act.image) for act in acts):
                yield handler

    def handlers_of(self, step: Step, unit: Unit, *verbs: str) -> list[Handler]:
        """The handlers that do one of the verbs to the unit. Those of the task's own role come first."""
        found = [handler for verb in verbs for handler in self._by_act.get((verb, unit), ())]
        return sorted(found, key=lambda handler: _home(handler) != _home(step))

    @cached_property
    def _by_act(self) -> dict[tuple[str, Unit], list[Handler]]:
        by_act = defaultdict(list)
        for handler in self._view.table.by_precedence:
            for act in likely_acts_of(handler):
                by_act[act.verb, act.unit].append(handler)
        return by_act

    @cached_property
    def oneshots(self) -> set[Unit | None]:
        writes = (write for step in self._writers for write in step.traits.writes)
        return {write.unit for write in writes if write.content and write.content.is_oneshot}

    @cached_property
    def references(self) -> list[tuple[Reference, Step, Write]]:
        return [
            (reference, step, write)
            for step in self._writers
            for write in step.traits.writes
            if write.content and not (write.unit and write.unit in self.oneshots)
            for reference in write.content.references
            if "{{item" not in reference.name
        ]

    @cached_property
    def _siblings(self) -> dict[object, list[Evidence]]:
        siblings: dict[object, list[Evidence]] = defaultdict(list)
        for step, handlers in self._notified.items():
            applying = list(filter(applies_changes, handlers))
            for write in step.traits.writes if handlers else ():
                for key in _locations(step, write):
                    if applying or (key[0] != "tree" and write.kind == "file"):
                        siblings[key].append(Evidence("sibling", (applying or handlers)[0], step))
        return siblings

    def _through(self, step: Step, found: Iterable[tuple[Kind, Step, Write]]) -> Iterator[Evidence]:
        """Gives each file that names the thing the handler that applies that file."""
        for kind, witness, write in found:
            if witness is not step and witness.traits.delegate == step.traits.delegate:
                handlers = self.handlers_of(step, write.unit, "restart") if write.unit else []
                handlers += filter(applies_changes, reversed(self._notified.get(witness, ())))
                is_strong = kind in ("certificate", "environment", "include") and _home(witness) == _home(step)
                yield from (Evidence(kind, handler, witness, is_strong) for handler in handlers[:1])

    def _named(self, step: Step, write: Write) -> Iterator[Evidence]:
        found = ((_kind_of_use(reference, write), witness, its) for reference, witness, its in self.references)
        return self._through(step, ((kind, witness, its) for kind, witness, its in found if kind))

    def _of_unit(self, step: Step, write: Write) -> Iterator[Evidence]:
        unit, content = write.unit, write.content
        if unit and write.kind == "file" and unit not in self.oneshots and (not content or content.needs_restart):
            for handler in self.handlers_of(step, unit, "restart"):
                triggers = self._view.triggers.get(handler.definition, ())
                is_used = any(_home(each.step) == _home(step) for each in triggers)
                yield Evidence("unit", handler, is_strong=bool(content) and is_used)

    def _of_supply(self, step: Step, supply: Supply) -> Iterator[Evidence]:
        kind, name = supply.kind, supply.name
        if kind in ("upgrade", "definition"):
            for verb, unit in self._by_act:
                is_here = verb == "restart" and unit.context.removesuffix(" windows") == step.traits.delegate
                if is_here and is_package_of(name.lower(), Unit(unit.name.lower())):
                    yield Evidence(kind, self.handlers_of(step, unit, verb)[0], is_strong=kind == "definition")
        elif kind == "folder" and not _SHARED.fullmatch(name) and not _VERSIONED.search(name):
            runs = (each for each in self.references if each[0].kind in ("program", "folder"))
            inside = (each for each in runs if f"{each[0].name}/".startswith(f"{name}/"))
            inside = (each for each in inside if not _VERSIONED.search(each[0].name))
            yield from self._through(step, (("program", by, its) for _to, by, its in inside))
        elif kind in ("image", "project"):
            yield from (Evidence("image", handler) for handler in self._bringing_up(name))
            runs = (each for each in self.references if each[0].kind in ("image", "argument"))
            yield from self._through(step, (("image", by, its) for to, by, its in runs if image_name(to.name) == name))


def _kind_of_use(reference: Reference, write: Write) -> Kind | None:
    """What a service takes the written file for, if the reference leads to it."""
    kind, name, path = reference.kind, reference.name, write.path
    if kind == "include":
        is_pattern = dirname(name) == dirname(path) and fnmatchcase(basename(path), basename(name))
        return "include" if (is_pattern or name.rstrip("/") == dirname(path)) and _may_be_config(write) else None
    if write.kind == "link" and kind in ("program", "folder"):
        return "program" if f"{name}/".startswith(f"{path}/") and not _VERSIONED.search(name) else None
    if kind == "certificate" and name == f"{dirname(path)}/" and not _SHARED.fullmatch(dirname(path)):
        name = path
    if name != path or write.kind != "file":
        return None
    if kind in ("certificate", "argument") and _CERTIFICATE.search(path):
        return "certificate"
    if kind == "argument" and _CONFIG.search(path):
        return "argument"
    if kind == "program" or (kind == "argument" and path.endswith((".jar", ".py", ".js"))):
        return None if _VERSIONED.search(path) else "program"
    return "environment" if kind == "environment" else None


def _locations(step: Step, write: Write) -> Iterator[tuple[object, ...]]:
    """Keys that two tasks of one role share if they write one file or unit, or into one folder or tree of configs."""
    home, folder = (_home(step), step.traits.delegate), dirname(write.path)
    if "{{item" not in write.path and write.kind == "file":
        yield "file", home, write.path
    if write.unit:
        yield "unit", home, write.unit
    if not _SHARED.fullmatch(folder) and (write.kind == "file" or folder.endswith("-enabled")):
        yield "folder", home, folder
        if not _SHARED.fullmatch(tree := _MORE_CONFIG.sub("", folder)):
            yield "tree", home, tree
