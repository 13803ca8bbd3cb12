"""The `inherited-condition` rule."""

from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, Mention, mention
from ..._templates.conditions import terms_of
from ..rule import Rule
from ..view import PlayView, Sender, home_of

RULE = Rule(
    "inherited-condition", "warning", "A handler inherits a when that its notifier does not have", breaks_handlers=True
)
# Core runs these whatever their `when` says.
_UNCONDITIONAL = ("noop", "refresh_inventory", "reset_connection")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.senders:
        step = sender.step
        for handler in sender.handlers() if step.runs and not step.effects.never_changes else ():
            if handler.meta in _UNCONDITIONAL:
                continue
            # The condition skips the include that loads the handler too, unless one run has hosts of both kinds.
            for condition in () if view.may_not_load(handler) else handler.conditions:
                if condition.inherited and not condition.for_handlers and not _has(view, sender, condition.expression):
                    finding = RULE.finding(
                        f"`{handler.label}` inherits `when: {condition.expression}`, "
                        "and is skipped where that is false",
                        mention("handler", handler),
                        Mention("condition", condition.place, condition.expression),
                        mention("notified without it", step),
                        help="load the role once without the condition and last, or put the condition on its tasks",
                        subject=condition.expression,
                    )
                    # Where the play turns off a role's only use, another role's notify may have nothing to restart.
                    is_only_use = sum(each.place == handler.place for each in view.outline.handlers) == 1
                    is_from_another = step.role and home_of(step) != home_of(handler)
                    yield replace(finding, severity="note") if is_only_use and is_from_another else finding


def _has(view: PlayView, sender: Sender, expression: str) -> bool:
    """Whether the sender notifies only where the condition holds. A handler does if all its notifiers do."""
    if terms_of(expression) <= {term for gate in sender.step.gates for term in terms_of(gate)}:
        return True
    triggers = view.triggers.get(sender.within.definition) if sender.within else None
    return bool(triggers) and all(_has(view, trigger, expression) for trigger in triggers or ())
