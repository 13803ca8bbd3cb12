"""The `failed-before-handler` rule."""

from collections.abc import Iterator

from ..._model.events import FailedAgain
from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("failed-before-handler", "warning", "The same task has failed again before the same handler could run")
OBSERVES = FailedAgain


def observe(event: FailedAgain, view: PlayView) -> Iterator[Finding]:
    yield RULE.finding(
        f"`{event.step.title}` has failed again, and `{event.handler.label}` has still not run",
        mention("fails", event.step),
        mention("pending", event.handler),
        help="if the task needs what the handler does, put `meta: flush_handlers` before the task",
        subject=event.handler.label,
    )
