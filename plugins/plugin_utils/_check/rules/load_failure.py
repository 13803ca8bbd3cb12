"""The `load-failure` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, Mention
from ..rule import Rule
from ..view import PlayView

RULE = Rule("load-failure", "error", "A playbook or role cannot be parsed", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    for gap in view.outline.gaps:
        if gap.is_broken:
            yield RULE.finding(
                f"cannot load {gap.place.file}: {gap.why}",
                Mention("here", gap.place, "cannot be loaded"),
                help="Ansible stops here too; mend the file",
            )
