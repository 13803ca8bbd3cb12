"""The `lost-handler` rule."""

from collections.abc import Iterator

from .._model import explanations
from .._model.events import Outcome
from .._model.findings import Finding, mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("lost-handler", "warning", "A handler was lost although its host did not fail")
OBSERVES = Outcome


def observe(event: Outcome, view: PlayView) -> Iterator[Finding]:
    if event.status == "lost" and not event.host_failed and event.reason != "interrupted":
        cause = event.cause.step if event.cause else None
        yield RULE.finding(
            f"`{event.handler.label}` was lost on a host that did not fail",
            mention("handler", event.handler),
            *(mention("notified", notification.step) for notification in event.notifications[:1]),
            *([mention("cause", cause)] if cause else []),
            help=explanations.why(event),
            subject=str(event.reason),
        )
