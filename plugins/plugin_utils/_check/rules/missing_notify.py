"""The `missing-notify` rule."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..readers import Evidence, Readers, is_applied_by_a_task
from ..rule import Rule
from ..view import PlayView, Sender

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
    if view.outline.partial or not view.outline.handler_blocks:
        return
    readers, senders = Readers(view), {sender.step: sender for sender in view.task_senders}
    for step in view.outline.tasks:
        if not (step.traits.writes or step.traits.supplies) or not _applies_nothing(step, senders.get(step)):
            continue
        found = [each for each in readers.of(step) if each.witness is not step]
        # A task that reloads systemd has done all that its neighbours are known to need.
        found = [each for each in found if not (step.notify and each.kind == "sibling")]
        evidence = max(found, key=lambda each: each.is_strong, default=None)
        if evidence and not _is_left_out_on_purpose(view, step) and not _is_applied(view, step, evidence.handler):
            yield _report(view, step, evidence)


def _applies_nothing(step: Step, sender: Sender | None) -> bool:
    """Whether the task notifies no handler, or only a daemon-reload."""
    if not step.runs or step.traits.misplaced or step.declared.notify:
        return False
    if sender is None:
        return True
    is_known = all(entry.literal and sender.table.resolve(entry.text) for entry in step.notify)
    handlers = sender.table.with_chains(sender.handlers())
    return is_known and all(handler.effects.kinds == {"daemon-reload"} for handler in handlers)


def _is_left_out_on_purpose(view: PlayView, step: Step) -> bool:
    if step.traits.is_silenced or step.in_rescue or any(map(_ONLY_IF_ABSENT.search, step.gates)):
        return True
    if not step.registers or step.traits.writes:
        return bool(step.registers)
    # An install often registers its result only for its own `until`.
    others = (each for each in view.outline.steps if each is not step)
    texts = (text for each in others for text in (*each.gates, *each.fact_templates, *each.traits.state_variables))
    return any(name in text for text in texts for name in step.registers)


def _is_applied(view: PlayView, step: Step, handler: Handler) -> bool:
    """Whether another task restarts the service, or notifies the handler in every run."""
    notifiers = (sender.step for sender in view.triggers.get(handler.definition, ()))
    return any(each.effects.always_changes for each in notifiers) or is_applied_by_a_task(view, step, [handler])


def _name_to_notify(view: PlayView, evidence: Evidence) -> str:
    """The name or topic by which other tasks reach the handler, since that may set off a test or a chain too."""
    handler, table = evidence.handler, view.table
    others = [evidence.witness, *(sender.step for sender in view.triggers.get(handler.definition, [])[:1])]
    texts = (entry.text for step in others if step for entry in step.notify if entry.literal)
    return next((text for text in texts if handler in table.with_chains(table.reached_by([text]))), handler.title)


def _report(view: PlayView, step: Step, evidence: Evidence) -> Finding:
    kind, handler, witness, is_strong = evidence
    does = _DOES[kind].format(witness.title if witness else "")
    advice = "the running service does not get this change; notify the handler here too"
    finding = RULE.finding(
        f"`{step.title}` {does}, but does not notify `{_name_to_notify(view, evidence)}`",
        mention("no notify", step),
        *([mention("notifies" if kind == "sibling" else "names it", witness)] if witness else []),
        mention("handler", handler),
        help=f"{_UNLESS[kind]}, notify the handler here too" if kind in _UNLESS else advice,
    )
    return finding if is_strong else replace(finding, severity="note")
