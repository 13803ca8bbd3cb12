"""Formats that several listings use: ISO times, and lines as uncoloured text."""

from collections.abc import Iterable
from datetime import datetime, timezone

from .._model.text import Line, printable


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")


def as_text(lines: Iterable[Line]) -> str:
    return "".join(f"{printable(line.text)}\n" for line in lines)
