"""The `stop-after-start` rule."""

from collections.abc import Iterator

from ..._model.effects import Unit
from ..._model.events import FlushStarted
from ..._model.findings import Finding, mention
from ..._model.ordering import Edge
from ..._model.records import Handler, Step
from ..._model.resolver import HandlerTable
from ..rule import Rule
from ..view import PlayView, acts_of, is_conditional

RULE = Rule("stop-after-start", "error", "A service is stopped after its last start", breaks_handlers=True)
OBSERVES = FlushStarted


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.task_senders if view.order == "defined" else ():
        for start, stop, stays_down in left_stopped(sender.table, sender.handlers()):
            sure = sender.handlers(certain=True)
            certain = stays_down and start in sure and stop in sure and not sender.step.effects.never_changes
            if not view.may_run_in_order(sender, stop, start):
                yield _report(start, stop, sender.step, certain)


def observe(event: FlushStarted, view: PlayView) -> Iterator[Finding]:
    # Under any other `order`, the strategy calls `in_flush` after it has sorted the handlers.
    yield from in_flush(view.table, event.handlers) if view.order == "defined" else ()


def in_flush(table: HandlerTable, in_run_order: list[Handler]) -> Iterator[Finding]:
    return (_report(start, stop, None, False) for start, stop, _stays_down in left_stopped(table, in_run_order))


def left_stopped(table: HandlerTable, handlers: list[Handler]) -> Iterator[tuple[Handler, Handler, bool]]:
    """Each start, the later stop that undoes it, and whether no templated start may bring the service back."""
    for index, stop in enumerate(handlers):
        acts = [] if is_conditional(stop) else acts_of(stop)
        for position, act in enumerate(acts):
            starts = [each for each in handlers[:index] if _starts(each, act.unit)] if act.verb == "stop" else []
            if not starts or is_conditional(starts[-1]):
                continue
            # What a handler notifies runs later, in this flush or the next.
            chained = table.with_chains(h for each in handlers for h in table.notified_by(each))
            later = {*handlers[index + 1 :], *table.with_chains(table.notified_by(stop))}
            later |= {handler for handler in chained if table.rank[handler] > table.rank[stop]}
            afterwards = acts[position + 1 :] + [each for handler in later for each in acts_of(handler)]
            started = [each.unit for each in afterwards if each.starts or each.verb == "unknown"]
            if not any(_revives(unit, act.unit) for unit in started) and not any(h.opaque for h in (stop, *later)):
                yield starts[-1], stop, not any(unit.may_be(act.unit) for unit in started)


def _starts(handler: Handler, unit: Unit) -> bool:
    return any(act.starts and act.verb != "reload" and act.unit == unit for act in acts_of(handler))


def _revives(started: Unit, stopped: Unit) -> bool:
    """Whether starting one unit may start the stopped one: a target may, and so may its socket, timer or path."""
    stem, _dot, kind = started.name.rpartition(".")
    on_demand = stem == stopped.name and kind in ("socket", "timer", "path")
    return started == stopped or not started.name or kind == "target" or on_demand


def repairs(view: PlayView) -> Iterator[Edge]:
    """Orders the start after the stop, and keeps it between the handlers that the `notify` lists around it."""
    for sender in view.task_senders:
        listed = [match.handler for _text, match in sender.matches()]
        for start, stop, _stays_down in left_stopped(sender.table, sender.handlers()):
            between = listed[listed.index(stop) : listed.index(start)]
            yield from (Edge(first, start, start, RULE.id) for first in dict.fromkeys([stop, *between]))
            rank = sender.table.rank
            following = (h for h in listed[listed.index(start) + 1 :] if rank[start] < rank[h] and between)
            yield from (Edge(start, then, then, RULE.id) for then in following)


def _report(start: Handler, stop: Handler, notifier: Step | None, certain: bool) -> Finding:
    result = "stays down" if certain else "may stay down"
    fix = "set `order = sorted`" if notifier else "give it `belfry_after` and set `order = sorted`"
    return RULE.finding(
        f"`{stop.title}` stops the service after `{start.title}` has started it, so it {result}",
        mention("stops", stop),
        mention("starts", start),
        *([mention("notifies both", notifier)] if notifier else []),
        help=f"handlers run in the order of their definitions; define `{start.title}` last, or {fix}",
        certain=certain,
        subject=start.source_name,
        unreached=notifier.unreached if notifier else None,
        misordered=(start, stop),
    )
