"""What a step's `notify` asks for, and how to show that without a secret."""

from .hosts import Attempt
from .records import Step
from .resolver import HandlerTable
from .templates import could_render_as, has_fixed_text


def source_text(step: Step, name: str) -> str:
    """The entry of the step's `notify` that was rendered as this name."""
    texts = [entry.text for entry in step.notify]
    templates = [entry.text for entry in step.notify if not entry.literal]
    if name in texts:
        return name
    return next((text for text in templates if could_render_as(text, name)), templates[0] if templates else "")


def shown_text(step: Step, name: str, table: HandlerTable) -> str:
    """The name, or its source where the step, or a handler of that name, has `no_log`."""
    if handler := table.secret_owner(name):
        source = source_text(step, name)
        return source if source not in ("", name) else handler.title
    return source_text(step, name) if step.no_log else name


def at_stake(attempt: Attempt, table: HandlerTable) -> list[str]:
    """The names that a step which never reported may have notified."""
    step = attempt.step
    if step is None or step.effects.never_changes:
        return []
    if attempt.rendered is not None:
        return list(attempt.rendered)
    names = [name for entry in step.notify for name in entry.names]
    # A template that is all variable would put every handler in doubt.
    shapes = [entry.text for entry in step.notify if not entry.names and has_fixed_text(entry.text)]
    return names + [name for shape in shapes for name in table.names if could_render_as(shape, name)]
