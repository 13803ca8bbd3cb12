"""Recognises the variable `belfry_hold`. Every run looks for it, so it is here and not in `_features/hold`."""

from collections.abc import Iterable
from functools import cache

from .near_misses import is_near_miss, meant_by

NAME = "belfry_hold"


@cache
def _is_hold(name: str) -> bool:
    return abs(len(name) - len(NAME)) <= 1 and (is_near_miss(name, NAME) or bool(meant_by(name, [NAME])))


def hold_names(variables: Iterable[object]) -> list[str]:
    """`belfry_hold` and each typo for it, among these names."""
    return [name for name in variables if isinstance(name, str) and _is_hold(name)]
