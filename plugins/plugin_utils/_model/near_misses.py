"""Tells a typo from the name of something else, and finds the name that was probably meant."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


def is_near_miss(name: str, other: str) -> bool:
    """For handler names: whether they are equal but for case and punctuation, or for one typo in one word."""
    words, others = (re.findall(r"[^\W_]+", text.casefold()) for text in (name, other))
    if "".join(words) == "".join(others):
        return bool(words)
    pairs = _differing(words, others)
    # In a short word, another letter makes another word: `ftp` is as likely to be meant as `ntp`.
    return len(pairs) == 1 and _is_typo(*pairs[0], shortest=3, may_replace=len(pairs[0][0]) > 4)


def meant_by(name: str, known: Iterable[str]) -> str | None:
    """For variables and services: the known name that has the same words in another order, or differs by one typo."""
    close = (each for each in known if each != name and abs(len(each) - len(name)) <= 1)
    return min((each for each in close if _is_misspelt_identifier(name, each)), default=None)


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name to offer in "did you mean". `likeness` is the least that it needs, from 0 to 1."""
    return next(iter(get_close_matches(name, known, 1, likeness)), None)


def similar_names(name: str, known: Iterable[str]) -> list[str]:
    """A generous few of the known names that a misspelt one might later be corrected to."""
    return get_close_matches(name, known, 5, 0.5)


def resembles(name: str, known: Iterable[str]) -> bool:
    """Whether it is one of our own variables, give or take a few letters. A yes only makes us more careful."""
    return closest(name.lower(), known, 0.88) is not None


def _is_misspelt_identifier(name: str, other: str) -> bool:
    words, others = (re.findall(r"[^_-]+", text.lower()) for text in (name, other))
    pairs = _differing(words, others)
    if len(pairs) != 1:
        return sorted(words) == sorted(others) and not any(one.isdigit() for one, _two in pairs)
    one, two = sorted(pairs[0], key=len)
    # `user` and `users` are different variables, and so are `node_a` and `node_b`.
    return two != one + "s" and _is_typo(one, two, shortest=4, may_replace=True)


def _differing(words: list[str], others: list[str]) -> list[tuple[str, str]]:
    """The pairs of words that differ. There are none if the number of words differs."""
    return [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]] if len(words) == len(others) else []


def _is_typo(one: str, two: str, shortest: int, may_replace: bool) -> bool:
    """Whether one letter is added, missing, replaced or swapped with the next. `php7` is no typo for `php8`."""
    if max(len(one), len(two)) < shortest or re.sub(r"\d", "", one) == re.sub(r"\d", "", two):
        return False
    while one[:1] == two[:1]:
        one, two = one[1:], two[1:]
    is_swap = one[:2] == two[1::-1] and one[2:] == two[2:]
    return is_swap or one[1:] == two or one == two[1:] or (may_replace and one[1:] == two[1:])
