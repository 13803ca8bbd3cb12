"""A YAML file as text, with the position of each of its nodes."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..._model.records import Step

BYTE_ORDER_MARK = "\ufeff"


class CannotFixError(Exception):
    """The fix is not certain, or the text cannot take it. The message says why."""


class Splice(NamedTuple):
    """Replaces a range of a file's text. Positions count characters, after any byte order mark."""

    file: str
    start: int
    end: int
    text: str

    def collides_with(self, other: "Splice") -> bool:
        return self != other and self.file == other.file and self.start <= other.end and other.start <= self.end


def spliced(content: str, splices: Iterable[Splice]) -> str:
    mark = BYTE_ORDER_MARK if content.startswith(BYTE_ORDER_MARK) else ""
    text = content.removeprefix(mark)
    for each in sorted(set(splices), reverse=True):
        text = text[: each.start] + each.text + text[each.end :]
    return mark + text


class Alias(Node):
    """An alias at its own position. Its `value` is the node that has the anchor."""


class _Composer(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        marks = event.start_mark, event.end_mark
        node = super().compose_node(parent, index)
        return Alias("", node, *marks) if isinstance(event, yaml.AliasEvent) else node


def _compose(text: str) -> Node:
    try:
        # Ansible's parser takes a tab between words, and this one does not. A space keeps every position.
        root: Node | None = yaml.compose(text.replace("\t", " "), _Composer)
    except (yaml.YAMLError, RecursionError):
        root = None
    if root is None:
        raise CannotFixError("the file's YAML does not allow a safe edit there")
    return root


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [each for pair in node.value for each in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from _walk(child)


def _data(node: Node, changed: Node | None = None, value: Any = None) -> object:
    """What the node means, in a form that can be compared. `value` stands in for that of the node `changed`."""
    if isinstance(node, Alias):
        return _data(node.value, changed, value)
    value_here = value if node is changed else node.value
    if isinstance(node, ScalarNode):
        return node.tag, value_here
    children = [each for pair in value_here for each in pair] if isinstance(node, MappingNode) else value_here
    return node.tag, [_data(each, changed, value) for each in children]


def node_of(text: str) -> Any:
    return _compose(text)


def value_of(mapping: Node, key: str) -> Node | None:
    """The value that the mapping itself has for the key. Of two, Ansible takes the last."""
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def keys_of(node: Node) -> set[str]:
    """The keys of a mapping, with those that `<<` merges into it."""
    if isinstance(node, Alias):
        return keys_of(node.value)
    if isinstance(node, SequenceNode):
        return {key for each in node.value for key in keys_of(each)}
    merged = value_of(node, "<<")
    own = {str(name.value) for name, _value in node.value} if isinstance(node, MappingNode) else set()
    return own | (keys_of(merged) if merged else set())


class Source:
    def __init__(self, file: str, content: str) -> None:
        self.file, self.text = file, content.removeprefix(BYTE_ORDER_MARK)
        if self.text.startswith("$ANSIBLE_VAULT"):
            raise CannotFixError("the file is encrypted")
        with suppress(ValueError):
            json.loads(self.text)
            raise CannotFixError("the file is JSON")
        self._root = _compose(self.text)
        nodes = list(_walk(self._root))
        self._lists = {item: each for each in nodes if isinstance(each, SequenceNode) for item in each.value}
        self._aliased = {inner for each in nodes if isinstance(each, Alias) for inner in _walk(each.value)}

    def step(self, step: Step) -> MappingNode:
        """The mapping in which the task or handler is written."""
        line = step.place.line - 1
        found = [each for each in self._lists if isinstance(each, MappingNode) and each.start_mark.line == line]
        if len(found) > 1:
            found = [each for each in found if (name := value_of(each, "name")) and name.value == step.source_name]
        if len(found) != 1:
            raise CannotFixError(f"`{step.title}` cannot be told apart in the text")
        return found[0]

    def list_around(self, item: Node) -> SequenceNode:
        return self._lists[item]

    def end_of(self, node: Node) -> int:
        """Where the node's last character ends. PyYAML's own mark may lie past comments and blank lines."""
        while _children(node) and not getattr(node, "flow_style", False):
            node = _children(node)[-1]
        return len(self.text[: node.end_mark.index].rstrip(" \t\r\n"))

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def last_line_end(self, node: Node, column: int) -> int:
        """The end of the node's last line, or of the comments right below it that are indented past the column."""
        rest = re.compile(rf"[^\r\n]*(?:\r?\n {{{column + 1},}}#[^\r\n]*)*").match(self.text, self.end_of(node))
        return rest.end() if rest else len(self.text)

    def line_break(self, position: int) -> str:
        """The line ending in use at this position, since a file can mix them."""
        index = self.text.find("\n", position)
        index = self.text.rfind("\n") if index < 0 else index
        return "\r\n" if self.text[: index + 1].endswith("\r\n") else "\n"

    def splice(self, start: int, end: int, text: str, node: Node, value: Any) -> Splice:
        """A splice that is proved to give `node` this value, and to leave the rest of the file's data as it is."""
        if node in self._aliased:
            raise CannotFixError("an alias repeats that part of the file elsewhere")
        splice = Splice(self.file, start, end, text)
        if _data(_compose(spliced(self.text, [splice]))) != _data(self._root, node, value):
            raise CannotFixError("the edit would change another value in the file")
        return splice
