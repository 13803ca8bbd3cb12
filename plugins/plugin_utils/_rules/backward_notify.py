"""The `backward-notify` rule."""

from collections.abc import Iterator

from .._model.findings import Finding, mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("backward-notify", "warning", "A handler notifies itself or an earlier handler")


def check(view: PlayView) -> Iterator[Finding]:
    rank = view.table.rank
    for sender in view.senders:
        source = sender.within
        if source is None or sender.step.effects.never_changes:
            continue
        for target in sender.handlers():
            itself = target.definition == source.definition
            if itself or (view.order == "defined" and rank[target] < rank[source]):
                whom = "itself" if itself else f"`{target.title}`, which is defined above it"
                yield RULE.finding(
                    f"`{source.title}` notifies {whom}; that waits for the next flush, and is lost at the last",
                    mention("notifies", sender.step),
                    *([] if itself else [mention("notified", target)]),
                    help="remove the `notify`"
                    if itself
                    else f"define `{target.title}` below it, or set `order = sorted`",
                    subject=target.source_name,
                )
