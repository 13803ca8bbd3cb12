"""The `inherited-condition` rule."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.findings import Finding, Mention, mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("inherited-condition", "warning", "A handler inherits a when that its notifier does not have")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.senders:
        step = sender.step
        for handler in sender.handlers() if step.runs and not step.effects.never_changes else ():
            for condition in handler.conditions:
                if condition.inherited and condition.expression not in step.gates and not condition.for_handlers:
                    yield RULE.finding(
                        f"`{handler.label}` inherits `when: {condition.expression}`, and is skipped where that is false",
                        mention("handler", handler),
                        Mention("condition", condition.place, condition.expression),
                        mention("notified without it", step),
                        help="load the role once without the condition and last, or put the condition on its tasks",
                        subject=condition.expression,
                    )
