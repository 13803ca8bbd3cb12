"""What a step's `notify` asks for, and how to show that without a secret."""

from .records import Step
from .resolver import HandlerTable
from .templates import could_render_as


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
