"""The `filtered-notify` rule."""

from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._templates.scanner import variables_in_expression
from ..rule import Rule
from ..view import PlayView

RULE = Rule("filtered-notify", "warning", "A handler's when asks for other tasks' changes, and not its notifier's")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.changing_senders:
        step, handlers = sender.step, sender.handlers(certain=True)
        if step.notify_inherited_from:
            continue
        skipped = [(handler, awaited) for handler in handlers if (awaited := _awaited(view, handler, step))]
        # The listeners of a topic may each have their own reason to run, as long as one of them answers this task.
        if len(skipped) < len(handlers):
            named = {match.handler for _text, match in sender.matches() if match.by != "listen"}
            skipped = [(handler, awaited) for handler, awaited in skipped if handler in named]
        # A looping task may notify several handlers on purpose, and let their conditions pick one.
        is_chosen = any(step.registers & names for handler in handlers for names in handler.traits.awaited)
        for handler, awaited in () if is_chosen and step.loops else skipped:
            finding = RULE.finding(
                f"`{handler.title}` is skipped when only `{step.title}` changes, as its `when` asks for others",
                mention("notifies", step),
                mention("skipped", handler),
                mention("is asked for", awaited),
                help="remove that `when`, since a handler runs only when notified; "
                "if it must know what changed, use `belfry_payload`",
                subject=handler.source_name,
            )
            if awaited in (each.step for each in view.triggers[handler.definition]):
                yield finding
            elif len(handlers) == 1 and step.traits.writes:
                # The author may mean the handler to wait for that other task.
                yield replace(finding, severity="note")


def _awaited(view: PlayView, handler: Handler, step: Step) -> Step | None:
    """Another task, if the handler's `when` waits for that task's change and not for `step`'s. Notifiers come first."""
    own = step.registers | variables_in_expression(list(step.gates))
    # A fact by the name of a result may stand for any change.
    own |= {name for each in view.outline.tasks for name in each.facts} if handler.traits.awaited else set()
    others = [sender.step for sender in view.triggers.get(handler.definition, [])] if handler.traits.awaited else []
    others += [each for each in view.outline.tasks if each.effects.kinds == {"state"}] if others else []
    asked = (
        other for names in handler.traits.awaited if not names & own for other in others if other.registers & names
    )
    return next(asked, None)
