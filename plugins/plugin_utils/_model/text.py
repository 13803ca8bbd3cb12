"""Small helpers for terminal lines."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A longer name does not widen its column, since every other row would then wrap too.
_WIDEST_NAME = 120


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


def wrapped(text: str, most: int) -> list[str]:
    """The whole text, in lines of at most so many cells. A word too long for one breaks after punctuation if it can."""
    lines = [""]
    for word in re.findall(r"[^ ]+ *", printable(text)):
        for part in [word] if _width(word.rstrip()) <= most else re.split(r"(?<=[./_-])", word):
            for piece in [part] if _width(part.rstrip()) <= most else part:
                if piece.strip() and _width(lines[-1] + piece.rstrip()) > most:
                    lines.append("")
                lines[-1] += piece
    return [line.rstrip() for line in lines]


def _column_width(cells: Sequence[str], widest: int) -> int:
    sizes = ((_width(cell), ", " in cell and cell.count(" : ") != 1) for cell in cells)
    return max((size for size, is_list in sizes if size <= (widest if is_list else _WIDEST_NAME)), default=0)


def columns(rows: Sequence[Sequence[str]], widest: int = 36) -> list[str]:
    """Align the rows. A long name widens its column, but a list of more than `widest` cells does not."""
    widths = [_column_width(column, widest) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def with_role(role: str | None, name: str) -> str:
    """A task's or a handler's name as Ansible shows it."""
    return f"{role} : {name}" if role else name
