"""The result of `check` as text, JSON or SARIF 2.1.0."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .._model.findings import Finding, Mention
from .._model.graph import graph_of
from .._model.records import Outline, Place, Step
from .._model.text import Line, counted, printable
from .._rules import RULES
from .diagnostics import diagnostic, tally
from .mermaid import mermaid


@dataclass
class CheckReport:
    outlines: list[Outline]
    findings: list[Finding]
    accepted: int

    def unchecked(self) -> dict[str, list[Place]]:
        """What only a run can reveal. Each place counts once, however often its role is loaded."""
        handlers = [handler for outline in self.outlines for handler in outline.handlers]
        steps = [*(s for outline in self.outlines for s in outline.tasks), *(p for h in handlers for p in h.parts)]
        kinds: dict[str, list[Step]] = {
            "dynamic_includes": [step for step in steps if step.opaque],
            "templated_notifies": [step for step in steps if not all(entry.literal for entry in step.notify)],
            "notifies_after_dynamic_includes": [step for step in steps if step.notify and step.behind_opaque],
            "templated_handler_names": [handler for handler in handlers if handler.naming == "unknown"],
        }
        return {kind: sorted({step.place for step in found}) for kind, found in kinds.items()}

    def checked(self) -> dict[str, int]:
        return {
            "plays": len(self.outlines),
            "handlers": len({handler.place for outline in self.outlines for handler in outline.handlers}),
            "notifying_tasks": len({step.place for outline in self.outlines for step in outline.tasks if step.notify}),
        }

    def summary(self) -> list[Line]:
        checked = ", ".join(counted(count, kind[:-1].replace("_", " ")) for kind, count in self.checked().items())
        accepted = f", and {self.accepted} accepted by the baseline" if self.accepted else ""
        lines = [Line(f"Checked {checked}: {tally(self.findings) or 'no findings'}{accepted}.")]
        if blind := [f"{kind.replace('_', ' ')}: {len(at)}" for kind, at in self.unchecked().items() if at]:
            lines.append(Line(f"Not fully checked until a run reveals them ({'; '.join(blind)})."))
        return lines

    def lines(self) -> list[Line]:
        return [line for finding in self.findings for line in (*diagnostic(finding), Line(""))] + self.summary()

    def as_text(self) -> str:
        return "".join(printable(line.text) + "\n" for line in self.lines())

    def as_mermaid(self) -> str:
        return mermaid([graph_of(outline) for outline in self.outlines])

    def as_json(self) -> str:
        unchecked = {kind: [place._asdict() for place in places] for kind, places in self.unchecked().items()}
        findings = [finding.as_data() for finding in self.findings]
        report = {"findings": findings, "accepted": self.accepted, "checked": self.checked(), "unchecked": unchecked}
        return json.dumps({"format": 1, **report}, indent=2) + "\n"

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
