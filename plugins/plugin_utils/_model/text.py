"""Small helpers for terminal lines."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Line(NamedTuple):
    text: str
    style: str | None = None
    # It holds none of the user's text.
    trusted: bool = False


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int | None = 3) -> str:
    if most is None or len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def host_list(hosts: Sequence[str], in_full: bool) -> str:
    names = sorted(set(hosts), key=lambda name: [part.zfill(12) for part in re.split(r"(\d+)", name)])
    return ", ".join(names) if in_full or len(names) <= 3 else f"{len(names)} hosts ({names[0]}, {names[1]}, ...)"


def _width(text: str) -> int:
    """The cells that a terminal gives the text, once it is printable."""
    visible = (char for char in printable(text) if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def columns(rows: Sequence[Sequence[str]], widest: int = 36) -> list[str]:
    """Align the rows. One long cell does not widen its column for the others."""
    widths = [max((w for w in map(_width, column) if w <= widest), default=0) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
