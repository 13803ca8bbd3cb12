"""The `fires-every-run` rule."""

from collections.abc import Iterator

from ..._model.events import Recurred
from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule(
    "fires-every-run",
    "warning",
    "One task has fired the same handler on a host in three runs in a row",
    breaks_handlers=True,
)
OBSERVES = Recurred


def observe(event: Recurred, view: PlayView) -> Iterator[Finding]:
    onward = [handler for handler in view.table.with_chains([event.handler]) if handler is not event.handler]
    yield RULE.finding(
        f"`{event.step.title}` has fired `{event.handler.title}` in three runs in a row",
        mention("notifies", event.step),
        mention("fired", event.handler),
        *(mention("sets off", h) for h in onward[:5]),
        help="give it a `changed_when` or `creates`, or steady its content; `changed_when: true` marks it as meant",
        subject=event.handler.source_name,
    )
