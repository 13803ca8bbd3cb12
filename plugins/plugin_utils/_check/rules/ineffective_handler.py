"""The `ineffective-handler` rule."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename, dirname

from ..._model.effects import Unit
from ..._model.findings import Finding, Severity, mention
from ..._model.records import Handler
from ..._model.traits import Write
from ..paths import COMPOSE_FILE
from ..readers import Readers, is_applied_by_a_task
from ..rule import Rule
from ..view import PlayView, Sender, likely_acts_of, may_exclude

RULE = Rule("ineffective-handler", "warning", "A handler cannot apply the change that notifies it")

# The handler, what is wrong with it, the advice, and the severity.
_Fault = tuple[Handler, str, str, Severity]


def check(view: PlayView) -> Iterator[Finding]:
    readers = Readers(view)
    for sender in view.changing_senders:
        step, handlers = sender.step, _work_of(sender)
        if not handlers:
            continue
        faults = [*_idle_saves(handlers)]
        for write in (each for each in step.traits.writes if each.kind == "file"):
            faults += [*_compose_restarts(write, handlers, readers), *_starts_and_reloads(write, handlers, readers)]
        for handler, fault, advice, severity in faults[:1]:
            if not may_exclude(step, handler) and not _is_applied_otherwise(view, sender, handlers):
                finding = RULE.finding(
                    f"`{handler.title}` cannot apply the change of `{step.title}`: {fault}",
                    mention("handler", handler),
                    mention("notifies", step),
                    help=advice,
                )
                yield replace(finding, severity=severity)


def _work_of(sender: Sender) -> list[Handler]:
    """The handlers that a task sets off, less daemon-reloads and config tests. Empty unless all are known."""
    handlers = sender.chain()
    entries = [entry for each in (sender.step, *handlers) for entry in each.notify]
    if sender.step.declared.notify or not all(each.literal and sender.table.resolve(each.text) for each in entries):
        return []
    return [handler for handler in handlers if not handler.effects.kinds <= {"daemon-reload", "test", "print"}]


def _is_applied_otherwise(view: PlayView, sender: Sender, handlers: list[Handler]) -> bool:
    step = sender.step
    is_read = any(name in gate for name in step.registers for each in view.outline.steps for gate in each.gates)
    return is_read or is_applied_by_a_task(view, step, handlers)


def _idle_saves(handlers: list[Handler]) -> Iterator[_Fault]:
    for handler in (each for each in handlers if each.traits.never_saves):
        fault = "`save_when: changed` saves only what the handler itself has changed"
        yield handler, fault, "the startup config stays old; use `save_when: modified`", "warning"


def _is_environment(write: Write, readers: Readers, unit: Unit | None) -> bool:
    """Whether this unit, or with None a compose file, takes its environment from the file."""
    return any(to == ("environment", write.path) and its.unit == unit for to, _step, its in readers.references)


def _compose_restarts(write: Write, handlers: list[Handler], readers: Readers) -> Iterator[_Fault]:
    if all({act.verb for act in each.traits.containers} == {"restart"} for each in handlers):
        projects = {act.project for each in handlers for act in each.traits.containers}
        is_compose_file = dirname(write.path) in projects and COMPOSE_FILE.fullmatch(basename(write.path))
        if is_compose_file or _is_environment(write, readers, None):
            fault = "a compose restart keeps the containers' old image, ports and environment"
            yield handlers[0], fault, "use `state: present` or `docker compose up -d`, which makes them anew", "warning"


def _starts_and_reloads(write: Write, handlers: list[Handler], readers: Readers) -> Iterator[_Fault]:
    kinds = {kind for handler in handlers for kind in handler.effects.kinds}
    if not kinds <= {"start", "reload", "daemon-reload", "state", "test"}:
        return
    for handler in handlers:
        for verb, unit, _starts in likely_acts_of(handler):
            # A start runs a oneshot unit again, and a timer or a socket has no process.
            if verb not in ("start", "reload") or "." in unit.name or unit in readers.oneshots:
                continue
            is_its_unit = write.unit == unit and write.content and write.content.needs_restart
            needs_restart = is_its_unit or _is_environment(write, readers, unit)
            if verb == "reload" and needs_restart:
                fault = "a reload keeps the process, with its old command line and environment"
                yield handler, fault, "notify a handler that restarts the service", "warning"
            is_its_config = write.path.startswith((f"/etc/{unit.name}/", f"/etc/{unit.name}."))
            is_misnamed = re.search(r"\bre(start|load)", handler.title, re.IGNORECASE) and "daemon-reload" not in kinds
            if "reload" not in kinds and (needs_restart or is_its_config or is_misnamed):
                # An edit of a config may be there only to let a service start that had failed to.
                severity: Severity = "warning" if needs_restart or is_misnamed else "note"
                yield handler, "a start does nothing to a service that is running", "use `state: restarted`", severity
