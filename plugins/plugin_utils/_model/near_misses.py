"""Tells a slip of the hand from the name of something else."""

import re
from itertools import product


def is_near_miss(name: str, other: str) -> bool:
    """Equal but for case and punctuation, or for one slip in one word. `php7` is no slip for `php8`."""
    words, others = (re.findall(r"[^\W_]+", text.casefold()) for text in (name, other))
    if "".join(words) == "".join(others):
        return bool(words)
    differing = [(one, two) for one, two in zip(words, others, strict=False) if one != two]
    if len(words) != len(others) or len(differing) != 1:
        return False
    one, two = differing[0]
    if re.sub(r"\d", "", one) == re.sub(r"\d", "", two) or max(len(one), len(two)) < 3:
        return False
    # Among words of three letters, `ftp` is as likely to be meant as `ntp`.
    return _is_one_slip(one, two, may_replace=len(one) > 4)


def _is_one_slip(one: str, two: str, may_replace: bool) -> bool:
    start = next((n for n, pair in enumerate(zip(one, two, strict=False)) if pair[0] != pair[1]), None)
    if start is None:
        return abs(len(one) - len(two)) == 1
    one, two = one[start:], two[start:]
    skips = [each for each in product((0, 1), repeat=2) if may_replace or each != (1, 1)]
    return any(one[a:] == two[b:] for a, b in skips) or (one[:2] == two[1::-1] and one[2:] == two[2:])
