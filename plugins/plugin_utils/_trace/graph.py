"""The graph of a play: task, to topic, to handler."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from .._model.records import Outline, Step
from .._model.resolver import HandlerTable
from .._model.text import with_role

STATUSES = ("lost", "failed", "died", "held", "skipped", "started", "ran", "not_notified")
# A handler that was only started counts as ran.
RAN = ("ran", "started")
TROUBLE = ("lost", "failed", "died")


class Node(NamedTuple):
    """A task or a handler, identified by the fields that a trace stores."""

    name: str
    role: str | None
    file: str
    line: int

    @property
    def label(self) -> str:
        return with_role(self.role, self.name)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class Link(NamedTuple):
    """One notification. `handler` is None if no known handler matches it."""

    source: Node
    topic: str
    handler: Node | None


@dataclass
class Graph:
    name: str
    links: dict[Link, None] = field(default_factory=dict)
    outcomes: dict[Node, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def worst(self, handler: Node) -> str | None:
        return next((status for status in STATUSES if status in self.outcomes.get(handler, ())), None)

    def urgency(self, link: Link) -> int:
        """0 for a lost or failed handler, 1 for a held one, else 2. A drawing that is too big keeps the lowest."""
        worst = link.handler and self.worst(link.handler)
        return 0 if worst in TROUBLE else 1 if worst == "held" else 2

    def tally(self, handler: Node) -> str:
        counts = self.outcomes.get(handler, Counter())
        return ", ".join(f"{status.replace('_', ' ')} {counts[status]}" for status in STATUSES if counts[status])


def topic_of(name: str, has_payload: bool = False, pattern: str = "") -> str:
    return name + (f" on {pattern}" if pattern else "") + (" (with payloads)" if has_payload else "")


def cancelling(name: str) -> str:
    return f"cancels {name}"


def _node(step: Step) -> Node:
    return Node(step.title, step.role.name if step.role else None, *step.place)


def graph_of(outline: Outline) -> Graph:
    """The graph of every notification that the play could send, read without running it."""
    graph, table = Graph(outline.name), HandlerTable(outline.handler_blocks)
    senders = [(step, step) for step in outline.tasks if step.runs]
    for source, step in senders + [(handler, part) for handler in table.handlers for part in handler.parts]:
        for entry in step.notify:
            reached: list[Node | None] = [_node(handler) for handler in table.reached_by(entry.names)]
            topic = topic_of(entry.text, step.declared.payload)
            graph.links |= dict.fromkeys(Link(_node(source), topic, handler) for handler in reached or [None])
        declared = [
            (each.handler, topic_of(each.handler, step.declared.payload, each.hosts)) for each in step.declared.notify
        ]
        for name, topic in (*declared, *((name, cancelling(name)) for name in step.declared.cancels)):
            reached = [_node(handler) for handler in table.reached_by([name])]
            graph.links |= dict.fromkeys(Link(_node(source), topic, handler) for handler in reached or [None])
    return graph
