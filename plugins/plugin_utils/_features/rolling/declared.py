"""Tells whether a play uses `belfry_serial`. A run that does not imports nothing else from this folder."""

from ..._model.records import Handler, Outline, Place


def wants_to_roll(handler: Handler) -> bool:
    """It has a size, or a mistake where a size was meant."""
    return bool(
        handler.declared.serial or any(p.declared.problems and p.declared.rolling_problems for p in handler.parts)
    )


def may_roll(handler: Handler) -> bool:
    return handler.declared.has_size_template or wants_to_roll(handler)


def mentions_rolling(outline: Outline) -> bool:
    """Also true where a size is misspelt, or written in a place where it does nothing."""
    return (
        any(map(may_roll, outline.handlers))
        or any(variable == "belfry_serial" for variable, _place in outline.strays)
        or any(task.declared.problems and task.declared.rolling_problems for task in outline.tasks)
    )


def sequence_of_block(place: Place, parameters: str) -> str:
    """The name of the sequence that a block with `belfry_serial` is, where it has none of its own."""
    return f"@{place} {parameters}"
