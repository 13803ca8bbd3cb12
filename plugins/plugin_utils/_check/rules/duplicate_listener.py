"""The `duplicate-listener` rule."""

from collections import defaultdict
from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("duplicate-listener", "warning", "An unnamed listener is loaded twice and runs twice", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.senders:
        copies = defaultdict(list)
        for handler in sender.handlers():
            if not handler.name and handler.runs:
                copies[handler.definition].append(handler)
        for loaded in copies.values():
            sure = [handler for handler in loaded if handler.unreached in (None, view.outline.unreached)]
            if len(loaded) > 1 and (sure or view.outline.partial):
                yield RULE.finding(
                    f"the unnamed listener `{loaded[0].label}` is loaded more than once, and every copy runs",
                    mention("listener", loaded[0]),
                    mention("notified", sender.step),
                    help="give it a name; listeners of one name run once",
                )
