"""The `missing-notify` rule."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._templates.conditions import awaited_results
from ..readers import Evidence, Readers, is_applied_by_a_task
from ..rule import Rule
from ..view import PlayView, Sender, home_of, may_exclude

RULE = Rule(
    "missing-notify", "warning", "A task changes what a running service uses, and notifies nothing that applies it"
)

_DOES = {
    "certificate": "writes a certificate or key that `{}` names",
    "environment": "writes an environment file that `{}` names",
    "include": "changes a file that `{}` includes",
    "argument": "writes a config that `{}` names",
    "program": "replaces a program that `{}` runs",
    "image": "pulls an image that a container runs",
    "unit": "writes the unit of a service",
    "definition": "sets how a service is started",
    "upgrade": "can upgrade the package of a service",
    "sibling": "writes beside `{}`",
    "convention": "writes a config of a service",
}
_UNLESS = {
    "upgrade": "unless the package restarts its service itself",
    "sibling": "if the service reads this file",
    "convention": "if the service reads this file",
}
_ONLY_IF_ABSENT = re.compile(r"\bnot \(?[\w.]+\.(stat\.exists|installed)|\.stat\.exists *(==|is) *(?i:false)")


def check(view: PlayView) -> Iterator[Finding]:
    if view.outline.partial:
        return
    readers, senders = Readers(view), {sender.step: sender for sender in view.task_senders}
    noted: set[object] = set()
    for step in view.outline.tasks:
        if not (step.traits.writes or step.traits.supplies) or not _applies_nothing(step, senders.get(step)):
            continue
        found = [each for each in readers.of(step) if each.witness is not step and _shares_hosts(step, each)]
        # A task that reloads systemd has done all that its neighbours are known to need.
        found = [each for each in found if not (step.notify and each.kind == "sibling")]
        evidence = max(found, key=lambda each: (each.is_strong, each.handler.in_handlers), default=None)
        if not evidence or _is_left_out_on_purpose(view, step, evidence) or _is_applied(view, step, evidence):
            continue
        # One note is enough for all the edits of a file, and for a service that has no handler.
        files = tuple(each.path for each in step.traits.writes)
        cause = (home_of(step), files or step) if evidence.handler.in_handlers else evidence.handler
        if evidence.is_strong or cause not in noted:
            noted.add(cause)
            yield _report(view, step, evidence)


def _shares_hosts(step: Step, evidence: Evidence) -> bool:
    return not any(may_exclude(step, each) for each in (evidence.witness, evidence.handler) if each)


def _applies_nothing(step: Step, sender: Sender | None) -> bool:
    """Whether the task notifies no handler, or only a daemon-reload."""
    if not step.runs or step.traits.misplaced or step.declared.notify:
        return False
    if sender is None:
        return True
    is_known = all(entry.literal and sender.table.resolve(entry.text) for entry in step.notify)
    handlers = sender.chain()
    return is_known and all(handler.effects.kinds == {"daemon-reload"} for handler in handlers)


def _is_left_out_on_purpose(view: PlayView, step: Step, evidence: Evidence) -> bool:
    if step.traits.is_silenced or step.in_rescue or any(map(_ONLY_IF_ABSENT.search, step.gates)):
        return True
    # It follows another task's change, such as a first install, and that task may do the notifying.
    if not evidence.is_strong and any(map(awaited_results, step.gates)):
        return True
    others = (each for each in view.outline.steps if each is not step) if step.registers else ()
    readers = [each for each in others if _reads(each, step.registers)]
    # An install often registers its result only for its own `until`. A file's result may be read where we do not look.
    if not readers:
        return bool(step.registers and step.traits.writes)
    return any(each.effects.kinds != {"daemon-reload"} for each in readers)


def _reads(step: Step, names: frozenset[str]) -> bool:
    return any(
        name in text for text in (*step.gates, *step.fact_templates, *step.traits.state_variables) for name in names
    )


def _is_applied(view: PlayView, step: Step, evidence: Evidence) -> bool:
    """Whether another task restarts the service, notifies the handler in every run, or is what reads the file."""
    handler, witness = evidence.handler, evidence.witness
    is_always_notified = any(each.step.effects.always_changes for each in _triggers(view, handler))
    if is_always_notified or is_applied_by_a_task(view, step, [handler]):
        return True
    read = witness.traits.writes if witness and evidence.kind == "include" else ()
    names = {basename(each.path) for each in (*read, *(step.traits.writes if evidence.kind in _UNLESS else ()))}
    commands = (each for each in view.after(step) if each.traits.uses and home_of(each) == home_of(step))
    return any(names & each.traits.uses and not each.notify for each in commands)


def _triggers(view: PlayView, handler: Step) -> list[Sender]:
    return view.triggers.get(handler.definition, []) if isinstance(handler, Handler) else []


def _name_to_notify(view: PlayView, evidence: Evidence) -> str:
    """The name or topic by which other tasks reach the handler, since that may set off a test or a chain too."""
    handler, table = evidence.handler, view.table
    others = [evidence.witness, *(sender.step for sender in _triggers(view, handler)[:1])]
    texts = (entry.text for step in others if step for entry in step.notify if entry.literal)
    return next((text for text in texts if handler in table.with_chains(table.reached_by([text]))), handler.title)


def _report(view: PlayView, step: Step, evidence: Evidence) -> Finding:
    kind, handler, witness, is_strong = evidence
    does = _DOES[kind].format(witness.title if witness else "")
    if not handler.in_handlers:
        finding = RULE.finding(
            f"`{step.title}` {does}, but nothing restarts or reloads the service",
            mention("no notify", step),
            *([mention("names it", witness)] if witness else []),
            mention("starts it", handler),
            help="a service that is already running does not get this change; add a handler, and notify it here",
        )
        return replace(finding, severity="note")
    advice = "the running service does not get this change; notify the handler here too"
    finding = RULE.finding(
        f"`{step.title}` {does}, but does not notify `{_name_to_notify(view, evidence)}`",
        mention("no notify", step),
        *([mention("notifies" if kind == "sibling" else "names it", witness)] if witness else []),
        mention("handler", handler),
        help=f"{_UNLESS[kind]}, notify the handler here too" if kind in _UNLESS else advice,
    )
    return finding if is_strong else replace(finding, severity="note")
