"""Graphs as one Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

from .._model.graph import Graph
from .._model.text import printable


def _text(text: str) -> str:
    """Every character that Mermaid, Markdown or HTML could act on becomes an entity."""
    return re.sub(r"[^\w ,./-]|_", lambda found: f"#{ord(found.group())};", printable(text)) or "#32;"


def mermaid(graphs: Sequence[Graph]) -> str:
    lines = ["flowchart LR"]
    for number, graph in enumerate(graph for graph in graphs if graph.links):
        lines += [
            f'  subgraph p{number}["{_text(graph.name)}"]',
            *(f"    {line}" for line in _play(graph, f"p{number}")),
            "  end",
        ]
    if len(lines) == 1:
        lines.append('  nothing["No task notifies a handler"]')
    lines.append("  classDef trouble stroke:#c00,stroke-width:4px")
    return "\n".join(lines) + "\n"


def _play(graph: Graph, prefix: str) -> Iterator[str]:
    ids: dict[object, str] = {}
    handlers = {link.handler for link in graph.links}
    arrows: dict[str, None] = {}
    for source, topic, handler in graph.links:
        for node in (source, topic, handler):
            if node is None or node in ids:
                continue
            name = ids[node] = f"{prefix}n{len(ids)}"
            if isinstance(node, str):
                yield f'{name}(["{_text(node)}"])'
            elif node in handlers:
                tally = graph.tally(node)
                style = ":::trouble" if graph.worst(node) in ("lost", "failed") else ""
                yield f'{name}[["{_text(node.label + (f" ({tally})" if tally else ""))}"]]{style}'
            else:
                yield f'{name}["{_text(node.label)}"]'
        arrows[f"{ids[source]} --> {ids[topic]}"] = None
        if handler:
            arrows[f"{ids[topic]} --> {ids[handler]}"] = None
    yield from arrows
