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
from . import paths
from .units import is_reloaded_later
from .view import PlayView, asked_only_by, home_of, likely_acts_of

Kind = Literal[
    "certificate", "environment", "include", "program", "argument", "image", "unit", "definition", "upgrade",
    "sibling", "convention",
]  # fmt: skip


class Evidence(NamedTuple):
    kind: Kind
    # If the play has no handler for the service, this is the task that starts it.
    handler: Step
    # The task whose file names the thing, or lies beside it.
    witness: Step | None = None
    # There is little doubt that the service reads the thing only as it starts or reloads.
    is_strong: bool = False


def applies_changes(handler: Handler) -> bool:
    units = (act.unit for act in likely_acts_of(handler) if act.verb in ("restart", "reload"))
    guesses = (part.traits.refreshes and not part.traits.acts or part.traits.containers for part in handler.parts)
    return any(not unit.name.endswith(".timer") for unit in units) or (
        any(guesses) and handler.effects.kinds != {"daemon-reload"}
    )


def is_applied_by_a_task(view: PlayView, step: Step, handlers: Iterable[Step]) -> bool:
    """Whether tasks may do what the handlers are there for: restart the service after `step`, or stop it before."""
    parts = [part for handler in handlers for part in (handler.parts if isinstance(handler, Handler) else [handler])]
    units = {act.unit for part in parts for act in part.traits.acts if act.unit.name}
    has_containers = any(part.traits.containers for part in parts)
    has_containers |= any(each.kind in ("image", "project") for each in step.traits.supplies)
    is_later = False
    for task in view.outline.tasks:
        verbs = ("stop", "restart", "reload", "unknown") if is_later else ("stop",)
        is_own = home_of(task) == home_of(step)
        if any(act.verb in verbs and act.unit in units and (is_own or not task.gates) for act in task.traits.acts):
            return True
        if is_later and has_containers and any(act.verb == "up" for act in task.traits.containers):
            return True
        if is_later and is_own and (task.opaque or _may_restart_anything(task)):
            return True
        is_later |= task is step
    return False


def _may_restart_anything(task: Step) -> bool:
    """An unconditional reboot, or a restart or reload by a tool that we do not know."""
    family = module_of(task.action).family
    if family == "reboot":
        return not task.gates
    return task.traits.refreshes and family != "service" and all(act.verb == "unknown" for act in task.traits.acts)


def is_package_of(package: str, unit: Unit) -> bool:
    names = {package, re.sub(r"-(server|daemon|service|ce|ee)$", "", package).removeprefix("open")}
    return not names.isdisjoint((unit.name, unit.name.removesuffix("d")))


class Readers:
    def __init__(self, view: PlayView) -> None:
        self._view = view
        self._writers = [step for step in view.outline.tasks if step.traits.writes]
        self._sources = {write.made_from for step in self._writers for write in step.traits.writes} - {""}
        self._by_path = defaultdict(list)
        for step in self._writers:
            for write in step.traits.writes:
                self._by_path[write.path, write.kind].append(step)
        self._notified = {
            sender.step: sender.chain()
            for sender in view.task_senders
            if sender.step.traits.writes and not sender.step.effects.never_changes
        }

    def of(self, step: Step) -> Iterator[Evidence]:
        """The evidence for all that the task provides. What the files say comes before guesses from a folder."""
        # A fragment is applied by the task that puts the fragments together.
        writes = [each for each in step.traits.writes if self._sources.isdisjoint((each.path, dirname(each.path)))]
        writes = [each for each in writes if each.kind != "removal" and not self._is_removed_again(step, each)]
        for write in writes:
            found = self._of_unit(step, write) if write.unit else self._named(step, write)
            # Whatever changes the original on the host, such as a certificate's renewal, may apply it too.
            is_copy = write.made_from and not write.unit and (write.made_from, "file") not in self._by_path
            yield from (each._replace(is_strong=False) if is_copy else each for each in found)
        for supply in step.traits.supplies:
            yield from self._of_supply(step, supply)
        for write in filter(self._may_be_config, writes):
            yield from self._beside(step, write)
            yield from self._owners_of(step, write.path)
            yield from self._of_role(step, write.path) if step.role and not write.unit else ()

    def _is_removed_again(self, step: Step, write: Write) -> bool:
        removers = self._by_path.get((write.path, "removal"), ())
        return any(each.gates <= step.gates and each in self._view.after(step) for each in removers)

    def _may_be_config(self, write: Write) -> bool:
        # A link to a file that the play writes is made once, with that file. The file's task has to notify.
        target = re.sub(r"-enabled(?=/[^/]+$)", "-available", write.path)
        return paths.may_be_read(write) and (write.kind == "file" or (target, "file") not in self._by_path)

    def _beside(self, step: Step, write: Write) -> Iterator[Evidence]:
        for key in _locations(step, write):
            for evidence, its in self._siblings.get(key, ()):
                if key[0] in ("file", "unit") or paths.has_the_same_reader(write.path, its.path):
                    yield evidence

    def _owners_of(self, step: Step, path: str) -> Iterator[Evidence]:
        """The handlers of the service that a path belongs to, going by the path alone."""
        if paths.COMPOSE_FILE.fullmatch(basename(path)):
            yield from (Evidence("convention", handler) for handler in self._bringing_up(dirname(path)))
        for name in paths.services_of(path):
            unit = Unit(name, step.traits.delegate)
            owners = self.handlers_of(step, unit, "restart", "reload") or self._start_without_handler(step, unit)
            yield from (Evidence("convention", each) for each in owners)

    def _of_role(self, step: Step, path: str) -> Iterator[Evidence]:
        """A config in a folder that has the name of one of the role's services."""
        own = {
            unit: handler
            for (verb, unit), handlers in sorted(self._by_act.items(), reverse=True)
            if verb in ("restart", "reload") and unit.context == step.traits.delegate
            for handler in handlers
            if home_of(handler) == home_of(step)
        }
        return (Evidence("convention", each) for unit, each in own.items() if paths.is_config_of(path, unit.name))

    def _start_without_handler(self, step: Step, unit: Unit) -> list[Step]:
        """The task of this role that starts the service, if nothing that could restart it is in sight."""
        own = [each for each in self._view.outline.steps if step.role and home_of(each) == home_of(step)]
        starts = [each for each in own if any(act[:2] == ("start", unit) for act in each.traits.acts)]
        acts = (act for each in (*own, *self._view.table.handlers) for act in each.traits.acts) if starts else ()
        if any(act.verb in ("restart", "reload", "stop", "unknown") and act.unit.may_be(unit) for act in acts):
            return []
        is_unclear = any(each.opaque or _may_restart_anything(each) or each.traits.containers for each in own)
        return [] if is_unclear or self._view.outline.is_fragment else [each for each in starts if not each.in_handlers]

    def _bringing_up(self, name: str) -> Iterator[Handler]:
        """The handlers that make the containers of this project or image anew."""
        for handler in self._view.table.handlers if name else ():
            acts = (act for part in handler.parts for act in part.traits.containers if act.verb == "up")
            if any(name in (act.project, act.image) for act in acts):
                yield handler

    def handlers_of(self, step: Step, unit: Unit, *verbs: str) -> list[Handler]:
        """The handlers that do one of the verbs to the unit. Those of the task's own role come first."""
        found = [handler for verb in verbs for handler in self._by_act.get((verb, unit), ())]
        return sorted(found, key=lambda handler: home_of(handler) != home_of(step))

    @cached_property
    def _by_act(self) -> dict[tuple[str, Unit], list[Handler]]:
        by_act = defaultdict(list)
        for handler in self._view.table.by_precedence:
            for act in likely_acts_of(handler):
                by_act[act.verb, act.unit].append(handler)
        return by_act

    @cached_property
    def oneshots(self) -> set[Unit | None]:
        """The units that keep no process: timers, the services that those start, and services of `Type=oneshot`."""
        writes = [write for step in self._writers for write in step.traits.writes if write.unit]
        units = [act.unit for step in self._view.outline.steps for act in step.traits.acts]
        timers = {each for each in (*units, *(write.unit for write in writes)) if each and each.name.endswith(".timer")}
        timed = {timer._replace(name=timer.name.removesuffix(".timer")) for timer in timers}
        return {*timers, *timed, *(write.unit for write in writes if write.content and write.content.is_oneshot)}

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
    def _siblings(self) -> dict[object, list[tuple[Evidence, Write]]]:
        siblings: dict[object, list[tuple[Evidence, Write]]] = defaultdict(list)
        for step, handlers in self._notified.items():
            applying = list(filter(applies_changes, handlers))
            for write in step.traits.writes if handlers else ():
                # Any other handler may be about that one file, unless the folder is one of parts.
                is_of_parts = write.kind == "file" and paths.MORE_CONFIG.search(dirname(write.path))
                for key in _locations(step, write):
                    if applying or key[0] == "file" or (key[0] == "folder" and is_of_parts):
                        siblings[key].append((Evidence("sibling", (applying or handlers)[0], step), write))
        return siblings

    def _through(self, step: Step, found: Iterable[tuple[Kind, Step, Write]]) -> Iterator[Evidence]:
        """Gives each file that names the thing the handler that applies that file."""
        for kind, witness, write in found:
            if kind == "certificate" and paths.WATCHES_CERTIFICATES.search(write.path):
                continue
            if witness is not step and witness.traits.delegate == step.traits.delegate:
                handlers = self.handlers_of(step, write.unit, "restart") if write.unit else []
                handlers += filter(applies_changes, reversed(self._notified.get(witness, ())))
                is_strong = kind in ("certificate", "environment", "include") and home_of(witness) == home_of(step)
                # If each has a condition of its own, no host may get both files.
                is_strong &= not (asked_only_by(step, witness) and asked_only_by(witness, step))
                yield from (Evidence(kind, handler, witness, is_strong) for handler in handlers[:1])
                if write.unit and not handlers and kind != "program":
                    yield from (Evidence(kind, each, witness) for each in self._start_without_handler(step, write.unit))

    def _named(self, step: Step, write: Write) -> Iterator[Evidence]:
        found = ((_kind_of_use(reference, write), witness, its) for reference, witness, its in self.references)
        return self._through(step, ((kind, witness, its) for kind, witness, its in found if kind))

    def _of_unit(self, step: Step, write: Write) -> Iterator[Evidence]:
        unit, content = write.unit, write.content
        if unit and write.kind == "file" and unit not in self.oneshots and (not content or content.needs_restart):
            for handler in self.handlers_of(step, unit, "restart"):
                triggers = self._view.triggers.get(handler.definition, ())
                is_used = any(home_of(each.step) == home_of(step) for each in triggers)
                yield Evidence("unit", handler, is_strong=bool(content) and is_used)
            # Without a daemon-reload, `missing-daemon-reload` reports the task.
            starts = self._start_without_handler(step, unit) if content else []
            yield from (Evidence("unit", each) for each in starts[:1] if is_reloaded_later(self._view, step))

    def _of_supply(self, step: Step, supply: Supply) -> Iterator[Evidence]:
        kind, name = supply.kind, supply.name
        if kind == "library":
            # It is the service only if the play also brings its unit. Otherwise it is a client of the same name.
            units = (
                write.unit for each in self._writers for write in each.traits.writes if write.path.endswith(".service")
            )
            kind = "upgrade" if any(unit and is_package_of(name.lower(), unit) for unit in units) else kind
        if kind in ("upgrade", "definition"):
            for verb, unit in self._by_act:
                is_here = verb == "restart" and unit.context.removesuffix(" windows") == step.traits.delegate
                if is_here and is_package_of(name.lower(), Unit(unit.name.lower())):
                    yield Evidence(kind, self.handlers_of(step, unit, verb)[0], is_strong=kind == "definition")
        elif kind == "folder" and not paths.SHARED.fullmatch(name) and not paths.VERSIONED.search(name):
            runs = (each for each in self.references if each[0].kind in ("program", "folder"))
            inside = (each for each in runs if f"{each[0].name}/".startswith(f"{name}/"))
            inside = (each for each in inside if not paths.VERSIONED.search(each[0].name))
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
        return "include" if (is_pattern or name.rstrip("/") == dirname(path)) and paths.may_be_read(write) else None
    if write.kind == "link" and kind in ("program", "folder"):
        return "program" if f"{name}/".startswith(f"{path}/") and not paths.VERSIONED.search(name) else None
    if kind == "certificate" and name == f"{dirname(path)}/" and not paths.SHARED.fullmatch(dirname(path)):
        name = path
    if name != path or write.kind != "file":
        return None
    if kind in ("certificate", "argument") and paths.CERTIFICATE.search(path):
        return "certificate"
    if kind == "argument" and paths.CONFIG.search(path):
        return "argument"
    if kind == "program" or (kind == "argument" and path.endswith((".jar", ".py", ".js"))):
        return None if paths.VERSIONED.search(path) else "program"
    return "environment" if kind == "environment" else None


def _locations(step: Step, write: Write) -> Iterator[tuple[object, ...]]:
    """Keys that two tasks of one role share if they write one file or unit, or into one folder or tree of configs."""
    home, folder = (home_of(step), step.traits.delegate), dirname(write.path)
    if "{{item" not in write.path and write.kind == "file":
        yield "file", home, write.path
    if write.unit:
        yield "unit", home, write.unit
    if not paths.SHARED.fullmatch(folder) and (write.kind == "file" or folder.endswith("-enabled")):
        yield "folder", home, folder
        if not paths.SHARED.fullmatch(tree := paths.MORE_CONFIG.sub("", folder)):
            yield "tree", home, tree
