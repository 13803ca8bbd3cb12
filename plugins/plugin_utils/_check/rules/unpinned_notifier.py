"""The `unpinned-notifier` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..rule import Rule
from ..view import PlayView, acts_of

RULE = Rule("unpinned-notifier", "note", "A task with state latest notifies a restart")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.task_senders:
        for handler in sender.table.with_chains(sender.handlers()) if sender.step.effects.installs_latest else ():
            if any(act.verb == "restart" for act in acts_of(handler)):
                yield RULE.finding(
                    f"`{sender.step.title}` installs the latest version, "
                    f"so any upstream release fires `{handler.title}`",
                    mention("installs", sender.step),
                    mention("restarts", handler),
                    help="pin the version, or use `state: present`",
                )
