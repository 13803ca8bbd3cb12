"""Graphs as one Mermaid flowchart, cut to what its renderer accepts."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from .._model.text import counted, printable
from .._trace.graph import TROUBLE, Graph, Link

# The renderer draws nothing beyond 500 edges or 50,000 characters. Masking a secret can lengthen the text later.
_MOST_EDGES, _MOST_CHARACTERS = 499, 49_000
# Longer names are cut, so that one cannot use up the character limit.
_LONGEST_NAME = 300


def _text(name: str, remark: str = "") -> str:
    """Every character that Mermaid, Markdown or HTML could act on becomes an entity."""
    text = (name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "...") + (f" ({remark})" if remark else "")
    return re.sub(r"[^\w ,./-]|_", lambda found: f"#{ord(found.group())};", printable(text)) or "#32;"


def mermaid(graphs: Sequence[Graph]) -> str:
    plays = [graph for graph in graphs if graph.links]
    links = [(number, link) for number, graph in enumerate(plays) for link in graph.links]
    urgencies = [plays[number].urgency(link) for number, link in links]
    ranked = sorted(range(len(links)), key=urgencies.__getitem__)

    def chart(count: int) -> str:
        drawn = defaultdict(list)
        for number, link in (links[index] for index in sorted(ranked[:count])):
            drawn[number].append(link)
        lines = ["flowchart LR"]
        for number, of_play in drawn.items():
            lines += [f'  subgraph p{number}["{_text(plays[number].name)}"]']
            lines += [*(f"    {line}" for line in _play(plays[number], of_play, f"p{number}")), "  end"]
        if left_out := Counter(urgencies[index] for index in ranked[count:]):
            lines.append(f'  omitted["{_omission(left_out, len(links), len(plays) - len(drawn))}"]')
        elif not links:
            lines.append('  nothing["No task notifies a handler"]')
        lines.append("  classDef trouble stroke:#c00,stroke-width:4px")
        if 1 in urgencies:
            lines.append("  classDef held stroke:#b70,stroke-width:4px,stroke-dasharray:8 4")
        return "\n".join(lines) + "\n"

    if _fits(whole := chart(len(links))):
        return whole
    return chart(bisect_left(range(len(links)), True, key=lambda count: not _fits(chart(count))) - 1)


def _fits(chart: str) -> bool:
    # JavaScript counts UTF-16 units. An arrow inside a name is escaped, so it is not counted.
    return chart.count(" --> ") <= _MOST_EDGES and len(chart.encode("utf-16-le")) // 2 <= _MOST_CHARACTERS


def _omission(left_out: Counter[int], total: int, plays: int) -> str:
    kinds = {"to lost or failed handlers": left_out[0], "to held handlers": left_out[1]}
    among = "".join(f", {count} of them {kind}" for kind, count in kinds.items() if count)
    undrawn = f" That leaves out {counted(plays, 'whole play')}." if plays else ""
    return f"{left_out.total()} of {total} links are left out to fit the limits of Mermaid{among}.{undrawn}"


def _play(graph: Graph, links: Sequence[Link], prefix: str) -> Iterator[str]:
    ids: dict[object, str] = {}
    handlers = {link.handler for link in graph.links}
    arrows: dict[str, None] = {}
    for source, topic, handler in links:
        for node in (source, topic, handler):
            if node is None or node in ids:
                continue
            name = ids[node] = f"{prefix}n{len(ids)}"
            if isinstance(node, str):
                yield f'{name}(["{_text(node)}"])'
            elif node in handlers:
                worst = graph.worst(node)
                style = ":::trouble" if worst in TROUBLE else ":::held" if worst == "held" else ""
                yield f'{name}[["{_text(node.label, graph.tally(node))}"]]{style}'
            else:
                yield f'{name}["{_text(node.label)}"]'
        arrows[f"{ids[source]} --> {ids[topic]}"] = None
        if handler:
            arrows[f"{ids[topic]} --> {ids[handler]}"] = None
    yield from arrows
