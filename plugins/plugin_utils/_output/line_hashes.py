"""GitHub's fingerprint of a line, by which code scanning follows an alert as the lines around it move.

Its upload action computes the same, and warns where a file's value differs.
"""

import re
import struct
from collections import Counter
from functools import reduce

_WINDOW = 100
_END_OF_FILE = 0xFFFF


def line_hashes(text: str) -> list[str]:
    """For each line: a hash of the 100 UTF-16 units from its start, blanks aside, and how often that hash has come."""
    data = re.sub(r"[ \t]", "", re.sub(r"\r\n?", "\n", text)).encode("utf-16-le")
    units = [*struct.unpack(f"<{len(data) // 2}H", data), _END_OF_FILE, *[0] * _WINDOW]
    seen: Counter[int] = Counter()
    hashes = []
    for start in (0, *(index + 1 for index, unit in enumerate(units) if unit == ord("\n"))):
        value = reduce(lambda total, unit: (total * 37 + unit) % 2**64, units[start : start + _WINDOW], 0)
        seen[value] += 1
        hashes.append(f"{value:x}:{seen[value]}")
    return hashes
