"""Walks nested values safely. YAML aliases can make a small file's value endless, or billions of items long."""

from collections.abc import Callable, Mapping
from typing import Any

MOST_VALUES = 100_000
_CONTAINERS = (Mapping, list, tuple)


def _unchanged(value: object) -> object:
    return value


def written_out(
    value: object, scalar: Callable[[Any], Any] = _unchanged, key: Callable[[Any], Any] = _unchanged
) -> Any:
    """A copy in dicts and lists, with `scalar` applied to each scalar and `key` to each key.

    An alias is not written out inside itself, or once the copy has MOST_VALUES values. In its place stands a lookup,
    which all our code treats as unknown. The lookup numbers the alias, so different values still give different copies.
    """
    # Each container is kept here so that its id is not reused.
    seen: dict[int, tuple[int, object]] = {}
    inside: set[int] = set()
    count = 0

    def copy(each: Any) -> Any:
        nonlocal count
        count += 1
        if isinstance(each, str) or not isinstance(each, _CONTAINERS):
            return scalar(each)
        if id(each) in inside or (count > MOST_VALUES and id(each) in seen and each):
            return f"{{{{ lookup('yaml_alias', {seen[id(each)][0]}) }}}}"
        seen.setdefault(id(each), (len(seen), each))
        inside.add(id(each))
        made = {key(k): copy(v) for k, v in each.items()} if isinstance(each, Mapping) else [copy(v) for v in each]
        inside.remove(id(each))
        return made

    return copy(value)


def is_larger_than(value: object, most: int) -> bool:
    """Counts each alias as written out, but visits it once. A value that contains itself is larger than any limit."""
    sizes: dict[int, tuple[int, object]] = {}

    def size_of(each: Any) -> int:
        if isinstance(each, str) or not isinstance(each, _CONTAINERS):
            return 1
        if id(each) not in sizes:
            sizes[id(each)] = most + 1, each
            sizes[id(each)] = 1 + sum(map(size_of, each.values() if isinstance(each, Mapping) else each)), each
        return sizes[id(each)][0]

    return size_of(value) > most
