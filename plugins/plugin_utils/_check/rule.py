"""A rule's id, severity and summary, and how it makes a finding."""

from typing import Any, NamedTuple

from .._model.findings import Finding, Mention, Severity


class Rule(NamedTuple):
    id: str
    severity: Severity
    summary: str
    # It shows that notified handlers would go wrong: be missed, misordered or run needlessly, or have a declaration
    # ignored. Only such a rule makes a strategy refuse a run. The others judge a step's arguments, variables or
    # privileges, where a playbook that works can look like one that does not. A finding that is only inferred passes
    # `breaks_handlers=False`.
    breaks_handlers: bool = False

    def finding(self, message: str, *mentions: Mention, help: str, certain: bool = True, **more: Any) -> Finding:
        """A finding of this rule. With `certain=False`, an error is lowered to a warning."""
        severity = "warning" if self.severity == "error" and not certain else self.severity
        return Finding(self.id, severity, message, mentions, help, **{"breaks_handlers": self.breaks_handlers, **more})
