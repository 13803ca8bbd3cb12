"""A file of accepted findings, matched without line numbers."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable

import yaml

from .._model.errors import BelfryError
from .._model.findings import Finding

FORMAT = 1
_FIELDS = ("rule", "file", "name", "subject")
# Core masks a vaulted value with this text in everything that we write, so a baseline may hold it.
_MASK = "$REDACTED$"
Entry = tuple[str, ...]


def _could_be(masked: Entry, entry: Entry) -> bool:
    patterns = (".+".join(map(re.escape, field.split(_MASK))) for field in masked)
    return all(re.fullmatch(pattern, field, re.DOTALL) for pattern, field in zip(patterns, entry, strict=True))


class Baseline:
    """Each entry accepts one cause, so a second mistake of the same kind is still reported."""

    def __init__(self, entries: Iterable[Entry] = (), playbook_folder: str = ".") -> None:
        self._entries = Counter(entries)
        self._used: Counter[Entry] = Counter()
        self._masked = [entry for entry in self._entries if any(_MASK in field for field in entry)]
        self._folder = playbook_folder
        self.accepted: set[object] = set()

    def unused_copy(self, playbook_folder: str) -> "Baseline":
        """The same entries, none of them used yet."""
        fresh = Baseline((), playbook_folder)
        fresh._entries, fresh._masked = self._entries, self._masked
        return fresh

    def entry(self, finding: Finding) -> Entry:
        first = finding.mentions[0]
        role = first.step.role if first.step else None
        # A role's file is named relative to the role, since each machine may install the role elsewhere.
        inside = os.path.relpath(os.path.realpath(first.place.file), os.path.realpath(role.path)) if role else ".."
        file = f"{role.fqcn}:{inside}" if role and not inside.startswith("..") else None
        name = first.step.source_name or first.step.action if first.step else first.text
        return finding.rule, file or os.path.relpath(first.place.file, self._folder), name, finding.subject

    def accepts(self, finding: Finding) -> bool:
        if finding.cause not in self.accepted and self._entries:
            entry = self.entry(finding)
            candidates = (entry, *(masked for masked in self._masked if _could_be(masked, entry)))
            if match := next((each for each in candidates if self._entries[each] > self._used[each]), None):
                self._used[match] += 1
                self.accepted.add(finding.cause)
        return finding.cause in self.accepted


def baseline_text(entries: Iterable[Entry]) -> str:
    findings = [dict(zip(_FIELDS, entry, strict=True)) for entry in sorted(entries)]
    return json.dumps({"format": FORMAT, "findings": findings}, indent=2, ensure_ascii=False) + "\n"


def load_baseline(path: str | None, playbook_folder: str) -> Baseline:
    if path is None:
        return Baseline((), playbook_folder)
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read()
        try:
            data = json.loads(content)
        except ValueError:
            data = yaml.safe_load(content)
    except OSError as error:
        raise BelfryError(f"cannot read the baseline {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise BelfryError(f"the baseline {path} is neither JSON nor YAML: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict) or "format" not in data:
        raise BelfryError(f"{path} is not a baseline: it has no `format`. Write one with belfry_write_baseline")
    if data["format"] not in (FORMAT, str(FORMAT)):
        raise BelfryError(f"the baseline {path} has format `{data['format']}`, and this belfry.handlers reads {FORMAT}")
    entries = data.get("findings")
    if not isinstance(entries, list):
        raise BelfryError(f"the baseline {path} has no `findings` list")
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or not all(field in entry for field in _FIELDS):
            raise BelfryError(f"finding {number} of the baseline {path} needs {', '.join(_FIELDS)}")
    return Baseline((tuple(str(entry[field]) for field in _FIELDS) for entry in entries), playbook_folder)
