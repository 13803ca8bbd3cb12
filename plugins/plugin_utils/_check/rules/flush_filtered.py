"""The `flush-filtered` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, Mention, mention
from ..._model.records import Step
from ..rule import Rule
from ..view import PlayView

RULE = Rule("flush-filtered", "warning", "Tags remove a flush that a selected task needs", breaks_handlers=True)


def check(view: PlayView) -> Iterator[Finding]:
    for segment in view.segments:
        waiting: list[Step] = []
        removed: dict[Step, Step] = {}
        for step in segment:
            if step.meta == "flush_handlers" and step.unreached == "tags":
                # A flush inside a role matters only to that role's own notifications.
                affected = [each for each in waiting if step.role is None or each.role == step.role]
                if affected and not step.opted_out:
                    removed[step] = affected[-1]
            elif step.runs and not step.meta:
                for flush, notifier in removed.items():
                    yield RULE.finding(
                        f"the selected tags leave out a flush, so `{step.title}` runs before the handlers",
                        mention("left out", flush),
                        mention("notifies", notifier),
                        help="tag the flush `always`",
                    )
                removed = {}
                if step.notify and not step.effects.never_changes:
                    waiting.append(step)
    if not view.outline.implicit_flushes and not view.outline.partial:
        yield from _never_flushed(view)


def _never_flushed(view: PlayView) -> Iterator[Finding]:
    for step in reversed(view.outline.tasks):
        if step.runs and step.meta == "flush_handlers":
            return
        if step.runs and step.notify and not step.effects.never_changes:
            yield RULE.finding(
                "--skip-tags removes the play's implicit flushes, so its handlers never run",
                Mention("play", view.outline.place, view.outline.name),
                mention("notifies", step),
                help="do not skip the `always` tag, or end the play with a `meta: flush_handlers` that is selected",
            )
            return
