"""A change to a file as a unified diff that `git apply` and `patch -p1` take."""

import difflib
import json
import re


def patch(name: str, old: str, new: str) -> str:
    # `splitlines` would also split at characters that do not end a line for git.
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    lines = difflib.unified_diff(before, after, _label(f"a/{name}"), _label(f"b/{name}"))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _label(path: str) -> str:
    if re.search(r'["\\\x00-\x1f]', path):
        return json.dumps(path, ensure_ascii=False)
    return f"{path}\t" if " " in path else path
