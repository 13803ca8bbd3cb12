"""What every rule has."""

from typing import Any, NamedTuple

from .._model.findings import Finding, Mention, Severity


class Rule(NamedTuple):
    id: str
    severity: Severity
    summary: str
    # None of its findings stops a run. A rule that is not advisory passes `advisory=True` for single ones.
    advisory: bool = False

    def finding(self, message: str, *mentions: Mention, help: str, certain: bool = True, **more: Any) -> Finding:
        """An error that is not certain is a warning."""
        severity = "warning" if self.severity == "error" and not certain else self.severity
        return Finding(self.id, severity, message, mentions, help, **{"advisory": self.advisory, **more})
