"""The `unused-handler` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView
from . import unknown_handler

RULE = Rule("unused-handler", "note", "Nothing can notify one of the play's own handlers")


def check(view: PlayView) -> Iterator[Finding]:
    if view.has_unread_notifiers:
        return
    used = {each.place for sender in view.senders for _text, m in sender.matches() for each in (m.handler, *m.hides)}
    # `misplaced-notify` already reports a handler whose `notify` is indented wrongly.
    misplaced = (name for step in view.outline.tasks if step.traits.misplaced for name in step.traits.misplaced.names)
    used |= {handler.place for handler in view.table.reached_by(misplaced)}
    asked = (address.handler for play in view.others or [view.outline] for address in play.addresses)
    used |= {handler.place for handler in view.table.reached_by(asked)}
    # Other plays may use the handlers of a role, or of a file that this play imports.
    own = (each for each in view.table.handlers if each.role is None and each.place.file == view.outline.place.file)
    unused = [each for each in own if each.place not in used and each.naming != "unknown"]
    # `unknown-handler` already reports a handler whose name a `notify` misspells.
    missed = (
        {each.place for finding in unknown_handler.check(view) for each in finding.mentions[1:]} if unused else set()
    )
    for handler in unused:
        if missed.isdisjoint([handler.place, *(wrapper.place for wrapper in handler.wrappers)]):
            yield RULE.finding(
                f"nothing in this play notifies `{handler.title}`",
                mention("handler", handler),
                help="notify it, or remove it",
            )
