"""The `misspelt-service` rule."""

from collections import defaultdict
from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.near_misses import meant_by
from ..._model.records import Step
from ..._model.templates import is_template
from ..rule import Rule
from ..view import PlayView, home_of

RULE = Rule("misspelt-service", "warning", "A handler's service is nearly the one that a task manages")


def check(view: PlayView) -> Iterator[Finding]:
    managed: dict[object, dict[str, Step]] = defaultdict(dict)
    for step in () if view.outline.partial else view.outline.tasks:
        units = (*(act.unit for act in step.traits.acts), *(write.unit for write in step.traits.writes if write.unit))
        for unit in units:
            managed[home_of(step)].setdefault(unit.name, step)
    known = {name for names in managed.values() for name in names}
    for sender in view.task_senders if known else ():
        own = managed[home_of(sender.step)]
        for part in (part for handler in sender.chain() for part in handler.parts):
            # A handler with its own `when` may use the name that the service has on another platform.
            is_conditional = any(not each.inherited for each in part.conditions)
            for name in () if is_conditional else {act.unit.name for act in part.traits.acts} - known:
                if meant := meant_by(name, (each for each in own if _could_be_meant(name, each))):
                    yield RULE.finding(
                        f"the service of `{part.title}` is spelt almost as that of `{own[meant].title}`",
                        mention("handler", part),
                        mention("manages", own[meant]),
                        help="if they are one service, spell it alike in both",
                    )


def _could_be_meant(name: str, other: str) -> bool:
    """False for similar names that are no typo: `ssh` for `sshd`, `smbd` beside `nmbd`, or a template unit."""
    is_one_letter_replaced = len(name) == len(other) and sorted(name.replace("_", "-")) != sorted(
        other.replace("_", "-")
    )
    return not (is_template(name + other) or is_one_letter_replaced or name.rstrip("d@") == other.rstrip("d@"))
