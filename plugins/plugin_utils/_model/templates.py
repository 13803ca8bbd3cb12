"""Tests of a string's shape: whether it is a template, and what text it could render as."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*%\}|\{#.*?#\}", re.DOTALL)


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value or "{#" in value)


def strings_in(value: object) -> Iterator[str]:
    """Every string in a nested value, but for the keys of mappings. What a YAML alias repeats comes once."""
    waiting, seen = [value], {}
    while waiting:
        each = waiting.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, (Mapping, list, tuple)) and id(each) not in seen:
            seen[id(each)] = each
            waiting += reversed([*(each.values() if isinstance(each, Mapping) else each)])


def holds_template(value: object) -> bool:
    return any(is_template(text) for text in strings_in(value))


@lru_cache(maxsize=4096)
def _shape(template: str) -> re.Pattern[str]:
    return re.compile(".*".join(re.escape(part) for part in _TAG.split(template)), re.DOTALL)


def could_render_as(template: str, text: str) -> bool:
    """Whether the text fits the template's fixed parts, with any text in the place of each tag."""
    return _shape(template).fullmatch(text) is not None


def has_fixed_text(template: str) -> bool:
    return any(char.isalnum() for char in _TAG.sub("", template))


def squeeze(text: str) -> str:
    """Drop the spaces inside tags, so that equal templates compare equal and split as one word."""
    return _TAG.sub(lambda tag: re.sub(r"\s+", "", tag.group()), text)
