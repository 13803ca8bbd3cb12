"""The `dead-rescue` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, Mention, mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("dead-rescue", "warning", "A rescue or always inside a handler never runs", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    for handler in view.table.handlers:
        reported = set()
        for part in handler.parts:
            if part.dead_section and part.dead_section not in reported:
                reported.add(part.dead_section)
                yield RULE.finding(
                    "Ansible never runs `rescue` or `always` inside a handler",
                    Mention("never runs", part.dead_section, "rescue or always", part),
                    mention("handler", handler),
                    help="use `register`, `ignore_errors` and `when` on separate steps, or move the block to the tasks",
                )
