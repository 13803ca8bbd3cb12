"""The `unchecked` rule."""

from collections.abc import Iterator

from .._model.findings import Finding, Mention
from ._rule import Rule
from ._view import PlayView

RULE = Rule("unchecked", "note", "Something that could hold handlers or notifiers could not be read")
_NOUNS = {"vault": "vault file", "play": "play at"}
_ADVICE = {
    "role": "install the role, or add its folder to `roles_path`",
    "vault": "give its password, as with --vault-password-file",
    "play": "split the play",
}
_COST = {
    "handlers": "a notify that it may answer is not judged",
    "tasks": "its tasks are not judged, and a later notify that nothing known answers is only a warning",
    "variables": "a name that depends on a variable is not judged",
    "plays": "its plays are not judged",
}


def check(view: PlayView) -> Iterator[Finding]:
    for gap in view.outline.gaps:
        if not gap.is_broken:
            advice = _ADVICE.get(gap.kind, "if a variable names it, give that with -e")
            if "missing" in gap.why or "only a run" not in gap.why and gap.kind not in _ADVICE:
                advice = "make it readable here"
            yield RULE.finding(
                f"the {_NOUNS.get(gap.kind, gap.kind)} `{gap.name}` was not checked: {gap.why}",
                Mention("not read", gap.place, gap.name, gap.step),
                help=f"{advice}; until then {_COST[gap.hides]}",
                subject=gap.name,
            )
