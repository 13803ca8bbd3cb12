"""The result of `check` as text, JSON or SARIF 2.1.0."""

import hashlib
import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._model.coverage import Coverage
from .._model.findings import Finding, Mention
from .._model.graph import Graph
from .._model.records import Place
from .._model.text import Line, counted, printable
from .._rules import RULES
from .diagnostics import diagnostic, tally
from .mermaid import mermaid


@dataclass
class CheckReport:
    coverage: Coverage
    findings: list[Finding]
    accepted: int
    graphs: list[Graph]

    def unchecked(self) -> dict[str, list[Place]]:
        """What only a run can reveal."""
        return {kind: sorted(places) for kind, places in self.coverage.blind.items()}

    def checked(self) -> dict[str, int]:
        coverage = self.coverage
        return {
            "plays": coverage.plays,
            "handlers": len(coverage.handlers),
            "notifying_tasks": len(coverage.notifying_tasks),
        }

    def summary(self) -> list[Line]:
        checked = ", ".join(counted(count, kind[:-1].replace("_", " ")) for kind, count in self.checked().items())
        accepted = f", and {self.accepted} accepted by the baseline" if self.accepted else ""
        lines = [Line(f"Checked {checked}: {tally(self.findings) or 'no findings'}{accepted}.")]
        if gaps := Counter(kind for kind, _name in {(gap.kind, gap.name) for gap in self.coverage.gaps.values()}):
            kinds = (counted(count, kind.replace("vault", "vault file")) for kind, count in sorted(gaps.items()))
            lines.append(Line(f"Could not read {', '.join(kinds)}.", "warning"))
        if blind := [f"{kind.replace('_', ' ')}: {len(at)}" for kind, at in self.unchecked().items() if at]:
            lines.append(Line(f"Not fully checked until a run reveals them ({'; '.join(blind)})."))
        return lines

    def lines(self) -> list[Line]:
        return [line for finding in self.findings for line in (*diagnostic(finding), Line(""))] + self.summary()

    def as_text(self) -> str:
        return "".join(printable(line.text) + "\n" for line in self.lines())

    def as_mermaid(self) -> str:
        return mermaid(self.graphs)

    def as_json(self) -> str:
        unchecked = {kind: [place._asdict() for place in places] for kind, places in self.unchecked().items()}
        findings = [finding.as_data() for finding in self.findings]
        report = {"findings": findings, "accepted": self.accepted, "checked": self.checked(), "unchecked": unchecked}
        gaps = [
            {"kind": gap.kind, "name": gap.name, **gap.place._asdict(), "why": gap.why}
            for gap in sorted(self.coverage.gaps.values(), key=lambda gap: (gap.place, gap.name))
        ]
        return json.dumps({"format": 1, **report, "gaps": gaps}, indent=2) + "\n"

    def as_sarif(self) -> str:
        rules = [
            {
                "id": rule.id,
                "shortDescription": {"text": rule.summary},
                "defaultConfiguration": {"level": rule.severity},
            }
            for rule in RULES.values()
        ]
        run = {
            "tool": {"driver": {"name": "belfry.handlers", "rules": rules}},
            "results": [_result(finding) for finding in self.findings],
            "properties": {"unchecked": {kind: len(places) for kind, places in self.unchecked().items()}},
        }
        schema = "https://json.schemastore.org/sarif-2.1.0.json"
        return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding) -> dict[str, Any]:
    identity = json.dumps([finding.rule, finding.place.file, finding.mentions[0].text, finding.subject])
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": _message(f"{finding.message}; {finding.help}"),
        "locations": [_location(finding.mentions[0])],
        "relatedLocations": [{"id": number, **_location(each)} for number, each in enumerate(finding.mentions[1:], 1)],
        "partialFingerprints": {"belfry/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }


def _message(text: str) -> dict[str, str]:
    # SARIF reads square brackets as links.
    return {"text": printable(text).replace("[", "\\[").replace("]", "\\]")}


def _location(mention: Mention) -> dict[str, Any]:
    file, line = mention.place
    uri = Path(file).as_uri() if os.path.isabs(file) else quote(file)
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": max(line, 1)}}
    return {"physicalLocation": physical, "message": _message(f"{mention.part}: {mention.text}")}
