"""Moves a handler within its list, together with its comments."""

import re

from yaml import Node

from ..._model.records import Step
from .source import CannotFixError, Source, Splice

_DASH = re.compile(r"( *)-\s")
_BLANK_LINES = r"(?:\r?\n[ \t]*(?=\r?\n))*\r?\n"
# Comments that are about the whole file, even where no blank line parts them from its first handler.
_FILE_HEADER = re.compile(
    r"\bhandlers\b|copyright|\(c\)|licen[sc]e|spdx|yamllint|yaml-language-server|vim?:|-\*-|^#!", re.IGNORECASE
)


def move(source: Source, moved: Step, past: Step) -> Splice:
    """Puts `moved` right on the other side of `past`."""
    node, other = source.step(moved), source.step(past)
    handlers = source.list_around(node)
    if handlers is not source.list_around(other) or handlers.flow_style:
        raise CannotFixError("the two handlers are not lines of one list")
    items, text = list(handlers.value), source.text
    old, new = items.index(node), items.index(other)
    start, end = _extent(source, items, old)
    if new < old:
        first, last = _extent(source, items, new)[0], end
        # The blank lines above the handler go with it. A comment that stands alone stays where it is.
        gap = re.compile(_BLANK_LINES + r"\Z").search(text, first, start)
        parts = (text[start:end], gap.group(), text[first : gap.start()]) if gap else ()
    else:
        first, last = start, _extent(source, items, new)[1]
        gap = re.compile(_BLANK_LINES).match(text, end, last)
        parts = (text[gap.end() : last], gap.group(), text[start:end]) if gap else ()
    items.insert(new, items.pop(old))
    return source.splice(first, last, "".join(parts), handlers, items)


def _extent(source: Source, items: list[Node], index: int) -> tuple[int, int]:
    """From the start of the comments right above the item to the end of its last line, without the line ending."""
    text = source.text
    dash_line, column = _dash(source, items[index])
    floor = source.last_line_end(items[index - 1], column) if index else 0
    start = dash_line
    while start > floor and (above := source.line_start(start - 1)) >= floor:
        if not text[above:start].lstrip(" \t").startswith("#"):
            break
        start = above
    opens_file = not re.sub(r"(?m)^(---|%|[ \t]*#).*", "", text[:start]).strip()
    if opens_file and _FILE_HEADER.search(text[start:dash_line]):
        start = dash_line
    return start, source.last_line_end(items[index], column)


def _dash(source: Source, item: Node) -> tuple[int, int]:
    """The start of the line with the item's `-`, and the column of that."""
    start = source.line_start(item.start_mark.index)
    while not (dash := _DASH.match(source.text, start)):
        if not start:
            raise CannotFixError("the handler does not begin a line")
        start = source.line_start(start - 1)
    return start, len(dash.group(1))
