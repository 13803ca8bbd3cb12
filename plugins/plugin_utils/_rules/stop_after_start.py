"""The `stop-after-start` rule."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.events import FlushStarted
from .._model.findings import Finding, mention
from .._model.ordering import Edge
from .._model.records import Handler, Step
from .._model.resolver import HandlerTable
from ._rule import Rule
from ._view import PlayView, acts_of, is_conditional

RULE = Rule("stop-after-start", "error", "A service is stopped after its last start")
OBSERVES = FlushStarted


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.task_senders if view.order == "defined" else ():
        sure = sender.handlers(certain=True)
        for start, stop in left_stopped(sender.table, sender.handlers()):
            if not is_conditional(start) and not is_conditional(stop):
                certain = start in sure and stop in sure and not sender.step.effects.never_changes
                timings = {
                    sender.step.declared.timing_of(text) for text, m in sender.matches() if m.handler in (start, stop)
                }
                if len(timings) == 1 or not view.outline.has_our_strategy:
                    yield _report(start, stop, sender.step, certain)


def observe(event: FlushStarted, view: PlayView) -> Iterator[Finding]:
    for start, stop in left_stopped(view.table, event.handlers):
        if view.order == "defined" and not is_conditional(start) and not is_conditional(stop):
            yield _report(start, stop, None, False)


def left_stopped(table: HandlerTable, handlers: list[Handler]) -> Iterator[tuple[Handler, Handler]]:
    """Each start that a later stop undoes, with nothing after it that might start the service again."""
    for index, stop in enumerate(handlers):
        acts = acts_of(stop)
        for position, act in enumerate(acts):
            if act.verb != "stop":
                continue
            starts = [
                h
                for h in handlers[:index]
                if any(a.starts and a.verb != "reload" and a.unit == act.unit for a in acts_of(h))
            ]
            # What a handler notifies runs later, in this flush or the next.
            chained = table.with_chains(h for each in handlers for h in table.notified_by(each))
            later = {*handlers[index + 1 :], *table.with_chains(table.notified_by(stop))}
            later |= {handler for handler in chained if table.rank[handler] > table.rank[stop]}
            afterwards = acts[position + 1 :] + [each for handler in later for each in acts_of(handler)]
            revived = any(each.verb == "unknown" or (each.starts and each.unit == act.unit) for each in afterwards)
            if starts and not revived and not any(handler.opaque for handler in (stop, *later)):
                yield starts[-1], stop


def repairs(view: PlayView) -> Iterator[Edge]:
    """The start goes behind the stop, and behind all that the task lists before it."""
    for sender in view.task_senders:
        listed = [match.handler for _text, match in sender.matches()]
        for start, stop in left_stopped(sender.table, sender.handlers()):
            if not is_conditional(start) and not is_conditional(stop):
                between = listed[listed.index(stop) : listed.index(start)]
                yield from (Edge(first, start, start, RULE.id) for first in dict.fromkeys([stop, *between]))


def _report(start: Handler, stop: Handler, notifier: Step | None, certain: bool) -> Finding:
    return RULE.finding(
        f"`{stop.title}` stops the service after `{start.title}` has started it, so it stays down",
        mention("stops", stop),
        mention("starts", start),
        *([mention("notifies both", notifier)] if notifier else []),
        help=f"handlers run in the order of their definitions; define `{start.title}` last, or set `order = sorted`",
        certain=certain,
        subject=start.source_name,
        unreached=notifier and notifier.unreached,
        misordered=(start, stop),
    )
