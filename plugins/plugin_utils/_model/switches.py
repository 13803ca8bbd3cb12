"""Words that say that a step turns something off or on. They only ever make the ledger more careful."""

import re

_OPPOSITES = (
    ("drain", "undrain ready enable enabled"),
    ("disable disabled", "enable enabled"),
    ("stop stopped", "start started"),
    ("pause suspend", "unpause resume"),
    ("cordon", "uncordon"),
    ("lock freeze", "unlock unfreeze thaw"),
    ("mute silence", "unmute unsilence"),
    ("deregister depool", "register pool repool"),
    ("down offline", "up online"),
    ("on enter begin", "off leave exit end"),
    ("touch", "rm absent"),
    ("out", "back"),
)
_PAIRS = [(frozenset(one.split()), frozenset(other.split())) for one, other in _OPPOSITES]
_WORDS = frozenset(word for pair in _PAIRS for side in pair for word in side)


def switches_in(text: str) -> frozenset[str]:
    # A path or a variable's name says nothing about the act.
    words = re.sub(r"\{\{.*?\}\}|>+\s*\S+", " ", text.lower())
    return _WORDS.intersection(re.findall(r"[a-z]+", words))


def are_opposed(first: frozenset[str], second: frozenset[str]) -> bool:
    """Words that both hold tell nothing."""
    first, second = first - second, second - first
    return any((first & one and second & other) or (first & other and second & one) for one, other in _PAIRS)
