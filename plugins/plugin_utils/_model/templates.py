"""What can be known about Jinja text without rendering it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*%\}|\{#.*?#\}", re.DOTALL)
_BARE_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")
_PARSER = Environment()


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value or "{#" in value)


def strings_in(value: object) -> Iterator[str]:
    """Every string in a nested value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from strings_in(item)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from strings_in(item)


def holds_template(value: object) -> bool:
    return any(is_template(text) for text in strings_in(value))


@lru_cache(maxsize=4096)
def parsed(template: str) -> nodes.Template | None:
    try:
        return _PARSER.parse(template)
    except TemplateSyntaxError:
        return None


@lru_cache(maxsize=4096)
def _variables(template: str) -> frozenset[str]:
    if tree := parsed(template):
        return frozenset(node.name for node in tree.find_all(nodes.Name))
    return frozenset(re.findall(r"[A-Za-z_]\w*", template))


def variables_in(value: object) -> set[str]:
    """The names that the templates in a nested value refer to."""
    return {name for text in strings_in(value) if is_template(text) for name in _variables(text)}


def variables_in_expression(value: object) -> set[str]:
    """The names in bare expressions, such as those of `when`."""
    return variables_in([text if is_template(text) else "{{ " + text + " }}" for text in strings_in(value)])


@lru_cache(maxsize=4096)
def terms_of(expression: str) -> frozenset[str]:
    """The parts of a condition that `and` joins, in a form that ignores spaces, quotes, brackets and `| bool`."""
    try:
        waiting = list(next(_PARSER.parse("{{ " + expression + " }}").iter_child_nodes()).iter_child_nodes())
    except TemplateSyntaxError:
        return frozenset([expression])
    terms = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, nodes.And) or (isinstance(node, nodes.Filter) and node.name == "bool"):
            waiting.extend(node.iter_child_nodes())
        else:
            terms.add(repr(node))
    return frozenset(terms)


@lru_cache(maxsize=4096)
def _shape(template: str) -> re.Pattern[str]:
    return re.compile(".*".join(re.escape(part) for part in _TAG.split(template)), re.DOTALL)


def could_render_as(template: str, text: str) -> bool:
    """False only when no values of the variables could give this text."""
    return _shape(template).fullmatch(text) is not None


def has_fixed_text(template: str) -> bool:
    return any(char.isalnum() for char in _TAG.sub("", template))


def squeeze(text: str) -> str:
    """Drop the spaces inside tags, so that equal templates compare equal and split as one word."""
    return _TAG.sub(lambda tag: re.sub(r"\s+", "", tag.group()), text)


def substitute(text: str, values: Mapping[str, object]) -> str:
    """Fill in each plain `{{ name }}` whose value is known and literal."""

    def fill(tag: re.Match[str]) -> str:
        value = values.get(tag.group(1))
        return str(value) if isinstance(value, (str, int)) and not is_template(value) else tag.group()

    return _BARE_VARIABLE.sub(fill, text)
