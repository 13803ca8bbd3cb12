"""Tells whether a diff is of whitespace that carries no meaning. None of its content is kept."""

import re
from collections.abc import Callable, Mapping

# In this order, each step forgives one more kind of difference. Indentation is never forgiven.
_FORGIVEN: dict[str, Callable[[str], str]] = {
    "line endings": lambda text: re.sub(r"\r\n?", "\n", text).removesuffix("\n") + "\n",
    "trailing whitespace": lambda text: re.sub(r"(?<![ \t])[ \t]+(?=\r?$)", "", text, flags=re.MULTILINE),
    "blank lines": lambda text: re.sub(r"^[ \t]*\r?\n", "", text, flags=re.MULTILINE),
}
_WITHHELD = ("prepared", "dst_binary", "src_binary", "dst_larger", "src_larger")


def cosmetic_kinds(diff: object) -> tuple[str, ...]:
    """The kinds of whitespace that make up the whole change. Nothing if it is real, or cannot be seen."""
    kinds: dict[str, None] = {}
    for part in diff if isinstance(diff, (list, tuple)) else [diff]:
        if not isinstance(part, Mapping) or any(part.get(key) for key in _WITHHELD):
            return ()
        before, after = part.get("before"), part.get("after")
        if before == after:
            continue
        # An empty `before` is how a new file looks.
        if not (before and isinstance(before, str) and isinstance(after, str)) or not _equal(before, after):
            return ()
        kinds |= dict.fromkeys(kind for kind in _FORGIVEN if not _equal(before, after, but=kind))
    return tuple(kinds)


def _equal(before: str, after: str, but: str = "") -> bool:
    for kind, forgive in _FORGIVEN.items():
        if kind != but:
            before, after = forgive(before), forgive(after)
    return before == after
