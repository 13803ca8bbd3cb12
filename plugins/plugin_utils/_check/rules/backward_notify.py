"""The `backward-notify` rule."""

from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, mention
from ..._model.records import SECTIONS, Handler, Step
from ..fixes.fix import Fix, handler_in
from ..fixes.reordering import move_down
from ..rule import Rule
from ..view import PlayView

RULE = Rule("backward-notify", "warning", "A handler notifies itself or an earlier handler", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    rank = view.table.rank
    for sender in view.senders:
        source = sender.within
        if source is None or sender.step.effects.never_changes:
            continue
        for target in sender.handlers():
            itself = target.definition == source.definition
            if not itself and (view.order != "defined" or rank[target] > rank[source]):
                continue
            whom = "itself" if itself else f"`{target.title}`, which is defined above it"
            has_later_flush = not itself and _has_later_flush(view, source, target)
            finding = RULE.finding(
                f"`{source.title}` notifies {whom}; that waits for the next flush"
                + ("" if has_later_flush else ", and is lost at the last"),
                mention("notifies", sender.step),
                *([] if itself else [mention("notified", target)]),
                help="remove the `notify`" if itself else f"define `{target.title}` below it, or set `order = sorted`",
                subject=target.source_name,
            )
            yield replace(finding, severity="note") if has_later_flush else finding


def _has_later_flush(view: PlayView, source: Handler, target: Handler) -> bool:
    """Whether enough flushes follow every task that may set the source off."""
    whole = next((each for each in view.others if each.uid == view.outline.uid), None)
    tasks = whole.tasks if whole and view.outline.partial else view.outline.tasks
    if any(each.definition == source.definition for each in view.table.with_chains([target])):
        return False
    # A task that we cannot read may notify `source` too, and then needs two flushes after it.
    needs = [(step, 2) for step in tasks if step.opaque or not all(entry.names for entry in step.notify)]
    for sender in view.triggers.get(source.definition, []):
        waits = [wait for handler, wait in sender.flush_delays().items() if handler.definition == source.definition]
        needs += [(sender.step, max(waits) + 2)] if waits else []
    return all(_flushes_after(view, step, tasks) >= needed for step, needed in needs if step.runs)


def _flushes_after(view: PlayView, step: Step, tasks: list[Step]) -> int:
    """The number of flushes that are certain to follow. Core adds one after each section, even an empty one."""
    later = tasks[tasks.index(step) + 1 :] if step in tasks else []
    flushes = (each for each in later if each.meta == "flush_handlers" and each.declared.only is None and each.runs)
    sure = (each for each in flushes if each.gates <= step.gates and each.traits.branches <= step.traits.branches)
    explicit = sum(each.unreached != "rescue" for each in sure)
    return explicit + (len(SECTIONS) - SECTIONS.index(step.section) if view.outline.implicit_flushes else 0)


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    source, target = handler_in(finding, "notifies"), handler_in(finding, "notified")
    if source is None or target is None or source not in view.table.rank:
        return
    # Where a later flush runs the target, it follows all that runs with the source, and that may be the intent.
    others = (each for sender in view.triggers.get(source.definition, []) for each in sender.flush_delays())
    if finding.severity != "note" or all(view.table.rank[each] <= view.table.rank[source] for each in others):
        yield from move_down(view, target, source)
