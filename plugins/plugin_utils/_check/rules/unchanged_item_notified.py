"""The `unchanged-item-notified` rule."""

from collections.abc import Iterator

from ..._model.events import StepFinished
from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("unchanged-item-notified", "note", "An unchanged loop item fired a handler that no changed item asked for")
OBSERVES = StepFinished


def observe(event: StepFinished, view: PlayView) -> Iterator[Finding]:
    if event.idle:
        wanted = view.table.reached_by(each.name for each in event.fired if each.name not in event.idle)
        needless = [handler for handler in view.table.reached_by(event.idle) if handler not in wanted]
        if needless:
            yield RULE.finding(
                f"an unchanged item of `{event.step.title}` fired a handler, because another item changed",
                mention("loops", event.step),
                *(mention("fired", handler) for handler in needless[:3]),
                help="declare `belfry_changed_items_only: true` on the task, or use one handler and `belfry_payload`",
            )
