"""Edits inside one task or handler. Each follows the style of the text around it."""

import json
import re
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..._model.records import Step
from .source import CannotFixError, Source, Splice, keys_of, node_of, value_of

_TEMPLATE = r"\{\{.*?\}\}"


def add_keyword(source: Source, step: Step, key: str, value: str) -> Splice:
    return _add_key(source, source.step(step), key, value)


def add_argument(source: Source, step: Step, key: str, value: str) -> Splice:
    """Adds an argument of the module, to its mapping or to its `key=value` text."""
    arguments = _arguments(source.step(step), step)
    # The module also takes the name with a hyphen.
    if {key, key.replace("_", "-")} & argument_names(source, step):
        raise CannotFixError(f"`{key}` is already set")
    if isinstance(arguments, MappingNode):
        return _add_key(source, arguments, key, value)
    if not _pairs(arguments):
        raise CannotFixError("the module's arguments are not written out")
    end = source.end_of(arguments) - (getattr(arguments, "style", None) in ("'", '"'))
    added, old = f" {key}={value}", arguments.value.rstrip("\n")
    return source.splice(end, end, added, arguments, old + added + arguments.value[len(old) :])


def argument_names(source: Source, step: Step) -> set[str]:
    task = source.step(step)
    arguments, more = _arguments(task, step), value_of(task, "args")
    if isinstance(more, ScalarNode):
        raise CannotFixError("its `args` are not written out")
    return {*keys_of(arguments), *_pairs(arguments), *(keys_of(more) if more else ())}


def argument_of(source: Source, step: Step, key: str) -> str:
    """An argument of the module as it is written. Empty unless it is plain text."""
    arguments = _arguments(source.step(step), step)
    value = value_of(arguments, key)
    return str(value.value) if value and _is_text(value) else _pairs(arguments).get(key, "")


def add_condition(source: Source, step: Step, condition: str) -> Splice:
    """Adds to the step's `when`. It becomes an item of a list, so that an `or` in the old one keeps its meaning."""
    task = source.step(step)
    old = value_of(task, "when")
    is_flow = bool(task.flow_style or getattr(old, "flow_style", False))
    written = _scalar(condition, is_flow)
    if old is None:
        return _add_key(source, task, "when", written)
    if isinstance(old, SequenceNode) and old.value:
        value, last = [*old.value, node_of(written)], old.value[-1].start_mark.index
        return _append(source, old, written, source.text[source.line_start(last) : last], value)
    return _make_list(source, task, old, "", written)


def add_notify(source: Source, step: Step, name: str) -> Splice:
    """Makes this the first name in the step's own `notify`."""
    task = source.step(step)
    old = value_of(task, "notify")
    written = _scalar(name, bool(task.flow_style or getattr(old, "flow_style", False)))
    if old is None:
        raise CannotFixError("the task has no `notify` of its own")
    if not isinstance(old, SequenceNode) or not old.value:
        return _make_list(source, task, old, written, "")
    start = old.value[0].start_mark.index
    parting = ", " if old.flow_style else source.line_break(start) + source.text[source.line_start(start) : start]
    return source.splice(start, start, written + parting, old, [node_of(written), *old.value])


def _make_list(source: Source, task: MappingNode, old: Node, before: str, after: str) -> Splice:
    """Turns a keyword's one value into a list, with a new item before or after it."""
    key = next(name for name, value in task.value if value is old)
    if not _is_text(old) or old.start_mark.line != old.end_mark.line:
        raise CannotFixError(f"its `{key.value}` cannot be extended")
    both = SequenceNode("tag:yaml.org,2002:seq", [node_of(before), old] if before else [old, node_of(after)])
    pairs = [(name, both if value is old else value) for name, value in task.value]
    start = old.start_mark.index
    end = old.end_mark.index if task.flow_style else source.last_line_end(old, key.start_mark.column)
    items = filter(None, (before, source.text[start:end], after))
    if task.flow_style:
        return source.splice(start, end, f"[{', '.join(items)}]", task, pairs)
    dash = source.line_break(start) + " " * key.start_mark.column + "  - "
    after_colon = len(source.text[:start].rstrip(" "))
    return source.splice(after_colon, end, "".join(dash + each for each in items), task, pairs)


def replace_notify(source: Source, step: Step, old: str, new: str) -> Splice:
    notify = value_of(source.step(step), "notify")
    entries = notify.value if isinstance(notify, SequenceNode) else [notify] if notify else []
    found = [each for each in entries if _is_text(each) and each.value == old]
    if len(found) != 1:
        raise CannotFixError(f"`{old}` is not written in the task's own `notify`")
    entry: Any = found[0]
    start, end = entry.start_mark.index, entry.end_mark.index
    if source.text[start] in "&!|>":
        raise CannotFixError("the `notify` has an anchor or a tag, or is a block of text")
    quoted = "'" + new.replace("'", "''") + "'" if entry.style == "'" else json.dumps(new, ensure_ascii=False)
    return source.splice(start, end, quoted, entry, new)


def _is_text(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.tag == "tag:yaml.org,2002:str"


def _scalar(text: str, is_flow: bool) -> str:
    is_plain = re.fullmatch(r"[\w(][\w .'!=|()-]*" if is_flow else r"[\w(][\w .'!=|()\[\],-]*", text)
    return (
        text if is_plain and _is_text(node_of(text)) and text == text.strip() else json.dumps(text, ensure_ascii=False)
    )


def _arguments(task: MappingNode, step: Step) -> Node:
    module = step.action.rpartition(".")[2]
    found: list[Node] = [value for name, value in task.value if str(name.value).rpartition(".")[2] == module]
    if len(found) != 1:
        raise CannotFixError("the module is not a key of the task")
    return found[0]


def _pairs(arguments: Node) -> dict[str, str]:
    """The arguments in `key=value` text. Empty if the text holds anything else."""
    pair = rf"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|((?:{_TEMPLATE}|[^\s"'{{])+))"""
    if not _is_text(arguments) or re.sub(pair, "", arguments.value).strip():
        return {}
    return {key: "".join(values) for key, *values in re.findall(pair, arguments.value)}


def _add_key(source: Source, mapping: MappingNode, key: str, value: str) -> Splice:
    if key in keys_of(mapping) or not mapping.value:
        raise CannotFixError(f"`{key}` is already set")
    pairs = [*mapping.value, (node_of(key), node_of(value))]
    return _append(source, mapping, f"{key}: {value}", " " * mapping.value[0][0].start_mark.column, pairs)


def _append(source: Source, node: MappingNode | SequenceNode, entry: str, prefix: str, value: Any) -> Splice:
    """Adds a last entry to a mapping or a list. In block style it gets its own line, after `prefix`."""
    if node.flow_style:
        end, text = source.end_of(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]), f", {entry}"
    else:
        end = source.last_line_end(node, len(prefix) - len(prefix.lstrip(" ")))
        text = source.line_break(end) + prefix + entry
    return source.splice(end, end, text, node, value)
