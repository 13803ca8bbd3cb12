"""The `misplaced-notify` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("misplaced-notify", "error", "A notify is indented as an argument of its module")


def check(view: PlayView) -> Iterator[Finding]:
    for step in (*view.outline.tasks, *(part for handler in view.table.handlers for part in handler.parts)):
        misplaced = step.traits.misplaced
        if misplaced is None or misplaced.how == "meta":
            continue
        handlers = view.table.reached_by(misplaced.names)
        is_certain = misplaced.how == "rejected"
        # An unknown module may really have a `notify` option, so report it only if the value names a handler.
        if is_certain or handlers:
            where = "part of the command" if misplaced.how == "text" else f"an argument of `{step.action}`"
            yield RULE.finding(
                f"`notify` is indented as {where}, " + ("which rejects it" if is_certain else "so it notifies nothing"),
                mention("task", step),
                *(mention("not notified", handler) for handler in handlers[:3]),
                help=f"indent `notify` as far as `{step.action}`",
                certain=is_certain,
                unreached=step.unreached,
            )
