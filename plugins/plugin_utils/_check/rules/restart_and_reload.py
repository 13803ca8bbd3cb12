"""The `restart-and-reload` rule."""

from collections.abc import Iterator

from ..._model.events import FlushStarted
from ..._model.findings import Finding, mention
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..rule import Rule
from ..view import PlayView, acts_of, is_conditional

RULE = Rule("restart-and-reload", "note", "One service is restarted and reloaded in one flush")
OBSERVES = FlushStarted


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.task_senders:
        yield from _pairs(view, sender.table, sender.handlers())


def observe(event: FlushStarted, view: PlayView) -> Iterator[Finding]:
    return _pairs(view, view.table, event.handlers)


def _pairs(view: PlayView, table: HandlerTable, handlers: list[Handler]) -> Iterator[Finding]:
    acts = [(act, handler) for handler in handlers if not is_conditional(handler) for act in acts_of(handler)]
    restarts = {act.unit: handler for act, handler in acts if act.verb == "restart"}
    for act, reload in acts:
        restart = restarts.get(act.unit)
        if act.verb != "reload" or restart is None or restart is reload:
            continue
        if not (view.outline.has_our_strategy and reload in table.reached_by(restart.declared.absorbs)):
            yield RULE.finding(
                f"`{reload.title}` is needless in a flush with `{restart.title}`",
                mention("reloads", reload),
                mention("restarts", restart),
                help=f"declare `belfry_absorbs: {reload.title}` on the restart",
                subject=restart.source_name,
            )
