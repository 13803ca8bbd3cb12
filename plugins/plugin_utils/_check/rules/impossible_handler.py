"""The `impossible-handler` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.text import listed
from ..rule import Rule
from ..view import PlayView

RULE = Rule("impossible-handler", "warning", "A handler must fail whenever it fires")


def check(view: PlayView) -> Iterator[Finding]:
    for handler in view.table.handlers:
        for part in handler.parts:
            if part.meta == "flush_handlers":
                message = "flushes the handlers, which Ansible does not allow in a handler"
                advice = "the run ends there, and later handlers are lost; make the flush a task"
            elif rejected := part.traits.rejected:
                message = f"fails whenever it fires, because `{part.action}` rejects its `{rejected.option}`"
                choices = listed([f"`{each}`" for each in rejected.choices], 8) if rejected.choices else ""
                advice = f"the choices are {choices}" if choices else "the module has no such option"
                advice += f"; did you mean `{rejected.meant}`?" if rejected.meant else ""
            else:
                continue
            notifiers = [mention("notifies", each.step) for each in view.triggers.get(handler.definition, [])[:1]]
            yield RULE.finding(f"`{part.title}` {message}", mention("fails", part), *notifiers, help=advice)
