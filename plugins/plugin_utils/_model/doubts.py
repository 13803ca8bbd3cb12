"""Which handlers are in doubt because a notifying step was cut off."""

from collections.abc import Iterable, Iterator

from .events import InDoubt
from .hosts import Attempt, HostLog
from .records import Step
from .resolver import HandlerTable
from .templates import could_render_as, has_fixed_text


def possibly_notified(attempt: Attempt, table: HandlerTable) -> list[str]:
    """The names that a step which never reported may have notified."""
    if attempt.rendered is not None:
        return list(attempt.rendered)
    entries = attempt.step.notify if attempt.step else ()
    names = [name for entry in entries for name in entry.names]
    # A template with no fixed text would match every handler, so it is left out.
    shapes = [entry.text for entry in entries if not entry.names and has_fixed_text(entry.text)]
    return names + [name for shape in shapes for name in table.names if could_render_as(shape, name)]


def note_doubt(host: HostLog, step: Step, names: Iterable[str], table: HandlerTable) -> None:
    if not step.effects.never_changes:
        host.doubts.setdefault(step, {}).update({each.definition: each for each in table.reached_by(names)})


def doubts_at_close(host: HostLog) -> Iterator[InDoubt]:
    """The doubts left at the end of the play. A handler that is also pending is reported as lost instead."""
    pending = {handler.definition for handler in host.due}
    for step, handlers in host.doubts.items():
        if doubted := [handler for definition, handler in handlers.items() if definition not in pending]:
            yield InDoubt(host.name, step, doubted)
