"""The `overwritten-result` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.records import Step
from ..rule import Rule
from ..view import PlayView

RULE = Rule("overwritten-result", "warning", "A handler reads a registered result that a later task replaces")


def check(view: PlayView) -> Iterator[Finding]:
    for sender in view.changing_senders:
        notifier = sender.step
        if not notifier.registers:
            continue
        segment = view.segments[sender.segment]
        handlers = sender.chain()
        renewed = {name for handler in handlers for part in handler.parts for name in part.sets}
        for part in (part for handler in handlers for part in handler.parts):
            read = notifier.registers & (part.inputs.acting.names | part.inputs.deciding.names)
            for name in sorted(read - renewed):
                if later := _replacer(segment[segment.index(notifier) + 1 :], notifier, name):
                    again = "it runs again" if later.place == notifier.place else f"`{later.title}` replaces it"
                    yield RULE.finding(
                        f"`{part.title}` reads `{name}` of `{notifier.title}`, but {again} before the flush",
                        mention("registers", notifier),
                        mention("replaces it", later),
                        mention("reads it", part),
                        help="hand each change over with `belfry_payload`, and read `belfry_payloads`; "
                        "or register under another name",
                        subject=name,
                    )


def _replacer(later: list[Step], notifier: Step, name: str) -> Step | None:
    """The task that registers `name` again before the flush. A skipped task does so too, unless its include is."""
    for step in later:
        if step.traits.excludes(notifier.traits):
            continue
        if step.meta == "flush_handlers" or step.opaque or notifier.declared.timing:
            return None
        is_sure = step.runs and step.unreached not in ("repeat", "rescue")
        if name in step.registers and is_sure and step.traits.include_gates <= notifier.gates:
            return step
    return None
