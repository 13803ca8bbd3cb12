"""The `cosmetic-change` rule."""

from collections.abc import Iterator

from ..._model.events import StepFinished
from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule(
    "cosmetic-change", "warning", "A change of only whitespace or line endings fired a handler", breaks_handlers=True
)
OBSERVES = StepFinished


def observe(event: StepFinished, view: PlayView) -> Iterator[Finding]:
    handlers = view.table.reached_by(notification.name for notification in event.fired) if event.result.cosmetic else []
    if handlers:
        yield RULE.finding(
            f"`{event.step.title}` changed only {' and '.join(event.result.cosmetic)}, yet fired `{handlers[0].title}`",
            mention("notifies", event.step),
            *(mention("fired", handler) for handler in handlers[:3]),
            help="make the source match the file on the host, or find what rewrites that file between runs",
        )
