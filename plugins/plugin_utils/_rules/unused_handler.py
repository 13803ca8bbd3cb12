"""The `unused-handler` rule."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.findings import Finding, mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("unused-handler", "note", "Nothing can notify one of the play's own handlers")


def check(view: PlayView) -> Iterator[Finding]:
    if view.has_blind_spots:
        return
    used = {each.place for sender in view.senders for _text, m in sender.matches() for each in (m.handler, *m.hides)}
    for handler in view.table.handlers:
        if handler.role is None and handler.place not in used and handler.naming != "unknown":
            yield RULE.finding(
                f"nothing in this play notifies `{handler.title}`",
                mention("handler", handler),
                help="notify it, or remove it",
            )
