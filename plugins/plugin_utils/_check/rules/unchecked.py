"""The `unchecked` rule."""

import os
from collections.abc import Iterator

from ..._model.findings import Finding, Mention
from ..._model.templates import is_template
from ..rule import Rule
from ..view import PlayView

RULE = Rule("unchecked", "note", "Something that could hold handlers or notifiers could not be read")
_NOUNS = {"vault": "vault file", "play": "play at"}
_COST = {
    "handlers": "a notify that it may answer is not judged",
    "tasks": "its tasks are not judged, and a later notify that nothing known answers is only a warning",
    "variables": "a handler's name that uses a variable is not judged",
    "plays": "nothing in it is judged",
}
_REMEDIES = {"role": "install it or name it in `roles_path`", "vault": "give its password"}


def check(view: PlayView) -> Iterator[Finding]:
    for gap in view.outline.gaps:
        if not gap.is_broken:
            remedy = "give a variable in its name with -e" if is_template(gap.name) else _REMEDIES.get(gap.kind)
            yield RULE.finding(
                f"the {_NOUNS.get(gap.kind, gap.kind)} `{gap.name}` was not checked: {gap.why}",
                Mention(gap.kind, gap.place, gap.name, gap.step),
                help=_COST[gap.hides] + (f"; to have it read, {remedy}" if remedy else ""),
                subject=gap.name,
            )


def cause_of(finding: Finding) -> object:
    """A key for the thing that could not be read, however many places ask for it."""
    asker = finding.mentions[0]
    if asker.part == "role" and not is_template(finding.subject):
        return finding.message
    role = asker.step.role if asker.step else None
    folder = os.path.join(role.path, "tasks") if role else os.path.dirname(asker.place.file)
    return asker.part, os.path.normpath(os.path.join(os.path.realpath(folder), finding.subject))
