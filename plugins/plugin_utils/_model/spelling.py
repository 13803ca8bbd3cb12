"""Tells a slip of the keyboard from another name."""

import re
from collections.abc import Iterable


def meant_by(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is a slip for: the same words in another order, or one letter amiss."""
    words = _words(name)
    close = (each for each in known if each != name and abs(len(each) - len(name)) <= 1)
    return min((each for each in close if _is_slip(words, _words(each))), default=None)


def _words(name: str) -> list[str]:
    return [word for word in re.split(r"[_-]", name.lower()) if word]


def _is_slip(ours: list[str], theirs: list[str]) -> bool:
    if len(ours) != len(theirs):
        return False
    differing = [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]
    if len(differing) != 1:
        return sorted(ours) == sorted(theirs) and not any(one.isdigit() for one, _other in differing)
    short, long = sorted(differing[0], key=len)
    # `node_a` and `node_b`, `disk1` and `disk2`, `user` and `users` are different things.
    if len(long) < 4 or long == short + "s" or re.sub(r"\d", "", short) == re.sub(r"\d", "", long):
        return False
    at = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or short[at + 1 :] == long[at + 1 :]
