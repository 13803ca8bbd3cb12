"""The `never-fires` rule."""

from collections.abc import Iterator

from .._model.findings import Finding, mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("never-fires", "warning", "A task can never report a change, so its notify never fires")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.senders:
        step = sender.step
        if step.effects.never_changes and not step.notify_inherited_from:
            if step.effects.never_changes == "changed_when":
                cause, advice = "it has `changed_when: false`", "say in `changed_when` when it changes"
            else:
                cause, advice = f"`{step.action}` never reports a change", "add a `changed_when`"
            yield RULE.finding(
                f"`{step.title}` never notifies, because {cause}",
                mention("notifies", step),
                help=f"{advice}, or remove the `notify`",
            )
