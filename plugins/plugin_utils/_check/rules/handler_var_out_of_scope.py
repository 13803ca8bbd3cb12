"""The `handler-var-out-of-scope` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("handler-var-out-of-scope", "warning", "A handler reads a variable that only its notifier has")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.changing_senders:
        notifier = sender.step
        if not notifier.traits.own_variables:
            continue
        for part in (part for handler in sender.chain() for part in handler.parts):
            for name in (variable.name for variable in part.traits.unscoped):
                if name in notifier.traits.own_variables and name not in view.variables_set:
                    yield RULE.finding(
                        f"`{part.title}` reads `{name}`, which its notifier has and it does not",
                        mention("reads it", part),
                        mention("has it", notifier),
                        help="hand the value over with `belfry_payload` on the task, and read `belfry_payloads`; "
                        "or define it for the whole play or role",
                        subject=name,
                    )
