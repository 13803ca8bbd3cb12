"""The `lost-handler` rule."""

from collections.abc import Iterator

from ..._model.causes import reason_of
from ..._model.events import Outcome
from ..._model.findings import Finding, mention
from ..._model.text import host_list
from ..._trace.unread_facts import FlagUnread
from ..rule import Rule
from ..view import PlayView

RULE = Rule("lost-handler", "warning", "A handler was lost although its host did not fail", breaks_handlers=True)
OBSERVES = (Outcome, FlagUnread)


def observe(event: Outcome | FlagUnread, view: PlayView) -> Iterator[Finding]:
    if isinstance(event, FlagUnread) and event.is_change:
        hosts, task, source = host_list(event.hosts, False), event.step.title, event.source.title
        if event.is_skipped_now:
            message = (
                f"`{task}` was skipped on {hosts}, because `{source}` changed in the failed run and not in this one"
            )
        else:
            message = f"the task `{task}` was not done on {hosts}: `{source}` changed, and the host stopped before it"
        yield RULE.finding(
            message,
            mention("not done", event.step),
            mention("changed", event.source),
            help=f"no rerun will do it, so do it by hand on {hosts}; make it a handler, and the ledger will keep it",
            subject=f"change of {event.source.source_name or event.source.action}",
        )
    elif isinstance(event, FlagUnread):
        hosts = host_list(event.hosts, False)
        yield RULE.finding(
            f"`{event.source.label}` only set a fact, and the run stopped before `{event.step.title}` acted on it",
            mention("handler", event.source),
            mention("not done", event.step),
            help=f"a rerun will not set the fact again, so do the task's work by hand on {hosts};"
            " `belfry_notify`, `belfry_payload` or `belfry_serial` can replace such a flag",
            subject=f"fact for {event.step.source_name or event.step.action}",
        )
    elif event.status == "lost" and not event.host_failed and event.reason != "interrupted":
        verb = "would be" if event.is_hypothetical else "was"
        cause = event.cause.step if event.cause else None
        yield RULE.finding(
            f"`{event.handler.label}` {verb} lost on a host that did not fail",
            mention("handler", event.handler),
            *(mention("notified", notification.step) for notification in event.notifications[:1]),
            *([mention("cause", cause)] if cause else []),
            help="",
            why=reason_of(event),
            subject=str(event.reason),
            in_recap=True,
        )
