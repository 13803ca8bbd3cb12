"""Lays a play's graph out in three columns, for the HTML page. A box grows to hold its whole text."""

from itertools import pairwise
from typing import NamedTuple

from .._model.text import wrapped
from .._trace.graph import STATUSES, Graph, Node

MARKS = dict(zip(STATUSES, "✖!†‖↷▷✔–", strict=True))
# With more links the page is slow and unreadable.
_MOST_LINKS = 300
_COLUMNS, _WIDTH, _TOP, _GAP = (2, 400, 798), 300, 24, 10
_LINE, _PADDING = 16, 6
# The style sheet gives boxes a monospaced font, so we can tell here how many characters fit.
_TITLE_CELLS, _DETAIL_CELLS = 34, 40


class Box(NamedTuple):
    x: int
    y: int
    height: int
    title: str
    # Each line's baseline, class and text.
    lines: list[tuple[int, str, str]]
    is_topic: bool
    handler: Node | None


class Drawing(NamedTuple):
    headings: list[tuple[int, str]]
    boxes: list[Box]
    paths: list[str]
    height: int
    left_out: int


def _title(node: Node | str) -> list[str]:
    lines = wrapped(node if isinstance(node, str) else node.label, _TITLE_CELLS)
    if len(lines) == 1 or isinstance(node, str) or not node.role:
        return lines
    return wrapped(f"{node.role}\xa0:", _TITLE_CELLS) + wrapped(node.name, _TITLE_CELLS)


def _box(graph: Graph, node: Node | str, column: int, y: int) -> Box:
    handler, detail = None, ""
    if isinstance(node, Node) and column == 0:
        detail = ("handler, " if node in graph.outcomes else "") + node.place
    elif isinstance(node, Node):
        handler, worst = node, graph.worst(node)
        detail = f"{MARKS[worst]} {graph.tally(node)}" if worst else ""
    texts = [("name", line) for line in _title(node)]
    texts += [("detail", line) for line in wrapped(detail, _DETAIL_CELLS) if line]
    height = max(2, len(texts)) * _LINE + 2 * _PADDING
    first = (height - len(texts) * _LINE) // 2 + _LINE - 4
    lines = [(first + number * _LINE, *text) for number, text in enumerate(texts)]
    title = node if isinstance(node, str) else node.label
    return Box(_COLUMNS[column], y, height, title, lines, isinstance(node, str), handler)


def _arrow(source: Box, target: Box) -> str:
    left, right, start, end = source.x + _WIDTH, target.x, source.y + source.height // 2, target.y + target.height // 2
    middle = (left + right) // 2
    return f"M{left} {start}C{middle} {start} {middle} {end} {right} {end}m-7 -4l7 4l-7 4"


def draw(graph: Graph) -> Drawing:
    drawn = set(sorted(graph.links, key=graph.urgency)[:_MOST_LINKS])
    boxes: dict[tuple[int, Node | str], Box] = {}
    bottoms = [_TOP] * len(_COLUMNS)
    paths: dict[str, None] = {}
    for link in (link for link in graph.links if link in drawn):
        places = [(column, node) for column, node in enumerate(link) if node is not None]
        for column, node in places:
            if (column, node) not in boxes:
                box = boxes[column, node] = _box(graph, node, column, bottoms[column])
                bottoms[column] += box.height + _GAP
        paths |= dict.fromkeys(_arrow(boxes[source], boxes[target]) for source, target in pairwise(places))
    headings = list(zip(_COLUMNS, ("Task", "Notification", "Handler"), strict=True))
    return Drawing(headings, list(boxes.values()), list(paths), max(bottoms), len(graph.links) - len(drawn))
