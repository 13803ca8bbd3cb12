"""Findings as SARIF 2.1.0, in the form that GitHub's code scanning wants."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._check import RULES
from .._check.fixes.plan import Edit
from .._check.rule import Rule
from .._model.findings import Finding, Mention
from .._model.text import printable
from .line_hashes import line_hashes

# A copy of docs/rules, which `make docs` writes. The `ansible` package lets no plugin read `docs`.
_PAGES = Path(__file__).parents[3] / "meta" / "rule-pages.json"
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def sarif(
    findings: Sequence[Finding], properties: Mapping[str, object], edits: Mapping[object, Edit] | None = None
) -> str:
    results = [_result(finding, line_hash) for finding, line_hash in zip(findings, _hashes(findings), strict=True)]
    for finding, result in zip(findings, results, strict=True):
        if edits and finding.cause in edits:
            result["fixes"] = [_fix(edits[finding.cause])]
    pages = json.loads(_PAGES.read_bytes())
    driver = {"name": "belfry.handlers", "rules": [_rule(rule, pages[rule.id]) for rule in RULES.values()]}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results, "properties": properties}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule, page: str) -> dict[str, Any]:
    """A rule's description, from its page in the manual: the first paragraph, the fix, and the whole page."""
    # Remove the links to other pages, which would be broken in an alert.
    page = re.sub(r"\[([^\[\]]+)\]\([\w./-]*(?:\.md)?(?:#[\w-]+)?\)", r"\1", page)
    lead = re.sub(r"^\*\*\w+\.\*\* ", "", page.split("\n\n")[1])
    fix = page.partition("## Fix\n\n")[2].partition("\n\n")[0]
    return {
        "id": rule.id,
        "name": rule.id.title().replace("-", ""),
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(" ".join(lead.split())),
        "help": {**_message(" ".join(f"{lead} {fix}".split())), "markdown": page},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {
            "tags": ["ansible", "reliability"],
            "problem.severity": "recommendation" if rule.severity == "note" else rule.severity,
        },
    }


def _hashes(findings: Sequence[Finding]) -> list[str]:
    """Each finding's line hash. GitHub merges equal ones, so a rule's second finding on a line gets another."""
    of_file = cache(_hashes_of_file)
    seen: Counter[object] = Counter()
    hashes = []
    for finding in findings:
        (file, line), identity = finding.place, _identity(finding)
        known = of_file(file)
        is_first = not seen[finding.rule, finding.place]
        seen[finding.rule, finding.place] += 1
        hashes.append(known[line - 1] if is_first and 0 < line <= len(known) else f"{identity[:16]}:1")
    return hashes


def _hashes_of_file(file: str) -> list[str]:
    try:
        return line_hashes(Path(file).read_bytes().decode("utf-8", "replace"))
    except OSError:
        return []


def _identity(finding: Finding) -> str:
    identity = json.dumps([finding.rule, finding.place.file, finding.mentions[0].text, finding.subject])
    return hashlib.sha256(identity.encode()).hexdigest()


def _result(finding: Finding, line_hash: str) -> dict[str, Any]:
    # GitHub shows a related location only where the message links to it.
    related = enumerate(finding.mentions[1:], 1)
    links = ", ".join(f"[{_escaped(f'{each.part}: {each.text}')}]({number})" for number, each in related)
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": {"text": _escaped(f"{finding.message}; {finding.help}") + (f". See {links}" if links else "")},
        "locations": [_location(finding.mentions[0])],
        "relatedLocations": [{"id": number, **_location(each)} for number, each in enumerate(finding.mentions[1:], 1)],
        "partialFingerprints": {"belfry/v1": _identity(finding), "primaryLocationLineHash": line_hash},
    }


def _fix(edit: Edit) -> dict[str, Any]:
    changes = []
    for source in edit.sources:
        replacements = [
            {"deletedRegion": _region(source.text, each.start, each.end), "insertedContent": {"text": each.text}}
            for each in sorted(edit.splices)
            if each.file == source.file
        ]
        file = Path(source.file)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        changes.append({"artifactLocation": {"uri": _uri(str(shown))}, "replacements": replacements})
    return {"description": _message(edit.description), "artifactChanges": changes}


def _region(text: str, start: int, end: int) -> dict[str, int]:
    region = {}
    for side, position in (("start", start), ("end", end)):
        region[f"{side}Line"] = text.count("\n", 0, position) + 1
        region[f"{side}Column"] = position - text.rfind("\n", 0, position)
    return region


def _message(text: str) -> dict[str, str]:
    return {"text": _escaped(text)}


def _escaped(text: str) -> str:
    """SARIF reads square brackets as links, and braces as placeholders."""
    escapes = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
    return printable(text).translate(escapes)


def _uri(file: str) -> str:
    return Path(file).as_uri() if os.path.isabs(file) else quote(os.fsencode(file))


def _location(mention: Mention) -> dict[str, Any]:
    file, line = mention.place
    physical = {"artifactLocation": {"uri": _uri(file)}, "region": {"startLine": max(line, 1)}}
    return {"physicalLocation": physical, "message": _message(f"{mention.part}: {mention.text}")}
