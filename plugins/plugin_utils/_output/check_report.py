"""The result of `check` as text, JSON or SARIF 2.1.0."""

import json
from collections import Counter
from dataclasses import dataclass, field

from .._check.coverage import Coverage
from .._check.fixes.plan import Edit
from .._check.rules.unchecked import RULE as UNCHECKED
from .._model.findings import Finding
from .._model.records import Place
from .._model.text import Line, counted, listed, printable
from .._trace.graph import Graph
from .diagnostics import diagnostic, tally
from .mermaid import mermaid
from .sarif import sarif

_NOUNS = {"vault": "vault file", "code": "untrusted program"}


@dataclass
class CheckReport:
    coverage: Coverage
    findings: list[Finding]
    accepted: int
    graphs: list[Graph]
    # Without it, the text has one line for all the `unchecked` notes.
    is_verbose: bool = False
    # The edit of each finding that can be fixed, by the finding's cause.
    edits: dict[object, Edit] = field(default_factory=dict)
    # What the text says of fixes, between the findings and the summary.
    about_fixes: list[Line] = field(default_factory=list)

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
            kinds = (counted(count, _NOUNS.get(kind, kind)) for kind, count in sorted(gaps.items()))
            lines.append(Line(f"Could not read {', '.join(kinds)}{self._folded_notes()}.", "warning"))
        if gaps["code"]:
            lines.append(Line("The repository's code was not run. If you trust it, add --trust."))
        if blind := [f"{kind.replace('_', ' ')}: {len(at)}" for kind, at in self.unchecked().items() if at]:
            lines.append(Line(f"Not fully checked until a run reveals them ({'; '.join(blind)})."))
        return lines

    def _folded_notes(self) -> str:
        notes = [finding for finding in self.findings if finding.rule == UNCHECKED.id]
        if self.is_verbose or not notes:
            return ""
        names = listed(list(dict.fromkeys(f"`{note.subject}`" for note in notes)))
        return f": {names}. Add -v to see {counted(len(notes), '`unchecked` note')}"

    def lines(self) -> list[Line]:
        shown = (finding for finding in self.findings if self.is_verbose or finding.rule != UNCHECKED.id)
        return (
            [line for finding in shown for line in (*diagnostic(finding), Line(""))] + self.about_fixes + self.summary()
        )

    def as_text(self) -> str:
        return "".join(printable(line.text) + "\n" for line in self.lines())

    def as_mermaid(self) -> str:
        return mermaid(self.graphs)

    def as_json(self) -> str:
        unchecked = {kind: [place._asdict() for place in places] for kind, places in self.unchecked().items()}
        findings = [finding.as_data() for finding in self.findings]
        for finding, data in zip(self.findings, findings, strict=True):
            data |= {"fix": self.edits[finding.cause].description} if finding.cause in self.edits else {}
        report = {"findings": findings, "accepted": self.accepted, "checked": self.checked(), "unchecked": unchecked}
        gaps = [
            {"kind": gap.kind, "name": gap.name, **gap.place._asdict(), "why": gap.why}
            for gap in sorted(self.coverage.gaps.values(), key=lambda gap: (gap.place, gap.name))
        ]
        return json.dumps({"format": 1, **report, "gaps": gaps}, indent=2) + "\n"

    def as_sarif(self) -> str:
        unchecked = {kind: len(places) for kind, places in self.unchecked().items()}
        return sarif(self.findings, {"unchecked": unchecked}, self.edits)
