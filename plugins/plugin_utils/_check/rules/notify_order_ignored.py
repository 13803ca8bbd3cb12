"""The `notify-order-ignored` rule."""

from collections.abc import Iterator
from itertools import pairwise

from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._model.templates import is_template
from ..._steps import looks_like_reboot
from ..._steps.modules import module_of
from ..rule import Rule
from ..units import reloads_systemd, writes_only_timers
from ..view import PlayView, likely_acts_of
from . import restart_before_daemon_reload, stop_after_start, validate_after_apply

RULE = Rule(
    "notify-order-ignored", "note", "A notify list is in another order than the handlers run, and that can matter"
)
# A pair of handlers that one of these reports needs no note.
_ON_ORDER = (restart_before_daemon_reload, stop_after_start, validate_after_apply)


def check(view: PlayView) -> Iterator[Finding]:
    reported: set[frozenset[Handler]] | None = None
    moved: set[Handler] = set()
    for sender in view.senders if view.order == "defined" else ():
        if view.outline.has_our_strategy and sender.step.declared.timing:
            continue
        reached = [sender.table.reached_by([entry.text]) for entry in sender.step.notify if entry.literal]
        for listed_first, listed_next in pairwise(filter(None, reached)):
            early, late = listed_next[-1], listed_first[0]
            if sender.table.rank[early] >= sender.table.rank[late] or not _may_matter(view, sender.step, early, late):
                continue
            if reported is None:
                pairs = [each.misordered for rule in _ON_ORDER for each in rule.check(view)]
                reported, moved = set(map(frozenset, pairs)), {pair[-1] for pair in pairs}
            # Another finding already asks to move `late` up, or `late` makes `early` run again.
            if late in moved or early in sender.table.with_chains([late]):
                continue
            if (pair := frozenset((early, late))) not in reported:
                reported.add(pair)
                yield RULE.finding(
                    f"the notify lists `{late.title}` first, but `{early.title}` runs before it",
                    mention("notifies", sender.step),
                    mention("runs first", early),
                    mention("runs later", late),
                    help="handlers run in the order of their definitions; if the order matters, declare `belfry_after`",
                )
                break


def _may_matter(view: PlayView, notifier: Step, early: Handler, late: Handler) -> bool:
    """Whether it can matter that `early` runs before `late`, although the `notify` lists `late` first."""
    first, then = ({act.verb for act in likely_acts_of(each)} for each in (early, late))
    steps = [[part for part in each.parts if not part.includes] for each in (early, late)]
    if any({module_of(step.action).family for step in each} == {"message"} for each in steps):
        return False
    if looks_like_reboot(late, {}):
        return False
    if first and first <= {"daemon-reload", "test", "stop"}:
        return False
    if then == {"daemon-reload"}:
        writes = notifier.traits.writes
        may_change_a_unit = not writes or any(each.unit or is_template(each.path) for each in writes)
        later = () if notifier.in_handlers else view.until_flush(notifier)
        is_reloaded = reloads_systemd(early) or any(task.traits.does("daemon-reload") for task in later)
        return may_change_a_unit and not is_reloaded and not writes_only_timers(notifier)
    if then & {"test", "stop"}:
        return True
    refresh = [{step.traits.refreshes for step in each} == {True} for each in steps]
    return not all(refreshes or verbs == {"start"} for refreshes, verbs in zip(refresh, (first, then), strict=True))
