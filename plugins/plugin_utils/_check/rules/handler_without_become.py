"""The `handler-without-become` rule."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, mention
from ..._model.records import Step
from ..fixes.edits import add_keyword
from ..fixes.fix import Fix, handler_in, step_in
from ..rule import Rule
from ..view import PlayView, home_of

RULE = Rule("handler-without-become", "warning", "A handler needs the become that only its notifier has")


def check(view: PlayView) -> Iterator[Finding]:
    judged = set()
    privileged = [step for step in view.outline.tasks if step.traits.needs_root]
    # Such a task fails before any handler does, unless root comes from the login or from `-b`.
    may_be_root = any(step.traits.become == "unset" for step in privileged)
    # Where most of them have no `become`, it surely does.
    if _mostly_lack_become(privileged):
        return
    for sender in view.changing_senders:
        for handler in sender.chain():
            affected = [part for part in handler.parts if part.traits.become == "unset" and part.traits.needs_root]
            if affected and handler not in judged and (task := _task_with_become(privileged, sender.step)):
                judged.add(handler)
                source = "the task that notifies it" if task is sender.step else "the tasks"
                finding = RULE.finding(
                    f"`{affected[0].title}` needs root, and does not get the `become` of {source}",
                    mention("no become", affected[0]),
                    mention("has become", task),
                    help="add `become: true` to the handler",
                )
                yield replace(finding, severity="note") if may_be_root else finding


def _mostly_lack_become(steps: list[Step]) -> bool:
    count = Counter(step.traits.become for step in steps)
    return count["unset"] > max(count["root"], 1)


def _task_with_become(privileged: list[Step], notifier: Step) -> Step | None:
    """A task that shows that root has to be asked for: the notifier, or else one of its role if they all ask."""
    peers = [step for step in privileged if home_of(step) == home_of(notifier)]
    if _mostly_lack_become(peers):
        return None
    if notifier.traits.become == "root":
        return notifier
    asking = [step for step in peers if step.traits.become == "root"]
    return asking[0] if len(asking) > 1 and all(step.traits.become != "unset" for step in peers) else None


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    handler, notifier = handler_in(finding, "no become"), step_in(finding, "has become")
    # A step that a handler includes is in a file which tasks may include too.
    if handler is None or notifier is None or handler not in view.table.rank:
        return
    has_own_way = any(name.startswith("ansible_") for name in notifier.traits.own_variables)
    if handler.traits.become_route == notifier.traits.become_route and not has_own_way:
        yield Fix(
            f"add `become: true` to `{handler.title}`",
            handler,
            lambda source_of: add_keyword(source_of(handler), handler, "become", "true"),
            suits=lambda play: all(each.traits.become == "root" for each in play.copies_of(handler)),
        )
