"""The `unpinned-notifier` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.records import Step
from ..._templates.scanner import variables_in_expression
from ..rule import Rule
from ..view import PlayView, acts_of

RULE = Rule("unpinned-notifier", "note", "A task with state latest notifies a restart")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.task_senders:
        for handler in sender.chain() if _upgrades_unasked(sender.step) else ():
            if any(act.verb == "restart" for act in acts_of(handler)):
                yield RULE.finding(
                    f"`{sender.step.title}` installs the latest version, "
                    f"so any upstream release fires `{handler.title}`",
                    mention("installs", sender.step),
                    mention("restarts", handler),
                    help="pin the version, or use `state: present`",
                )


def _upgrades_unasked(step: Step) -> bool:
    """A `when` on anything but facts may be how the user asks for the upgrade."""
    packages = [each for each in step.traits.supplies if each.kind in ("package", "upgrade", "library")]
    if not packages or not all(each.is_unpinned for each in packages):
        return False
    return all(name.startswith("ansible_") for name in variables_in_expression(list(step.gates)))
