"""Runs the rules, and decides which findings count."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._model.events import Event
from .._model.findings import Finding
from .._model.options import Options
from .._model.reasons import Wording, unworded
from .._model.records import Outline
from .._model.resolver import HandlerTable
from . import MODULES, RULE_IDS
from .baseline import Baseline
from .view import PlayView

_WHY_ONLY_A_WARNING = {
    "tags": "its tags are not selected",
    "limit": "the limit leaves the play no host",
    "no_host": "the play has no host",
    "when": "it is behind a `when`",
    "loop": "its loop may be empty",
    "rescue": "it is in a rescue",
    "end": "the play may end before it",
    "start_at": "the run starts after it",
    "repeat": "the role has run before",
    "unnotified": "it may not be notified",
}
_CHECKS = [module.check for module in MODULES if hasattr(module, "check")]
_OBSERVERS = [(module.OBSERVES, module.observe) for module in MODULES if hasattr(module, "observe")]


class Checker:
    """With `for_run`, an error in a place that the run may not reach is a warning."""

    def __init__(self, options: Options, baseline: Baseline, for_run: bool, word: Wording = unworded) -> None:
        self.options = options
        self.baseline = baseline
        self._for_run, self._word = for_run, word
        self._reported: dict[object, Finding] = {}

    def view(self, outline: Outline, others: Sequence[Outline] = (), table: HandlerTable | None = None) -> PlayView:
        return PlayView(outline, self.options.for_play(outline.options), others, RULE_IDS, table)

    def check(self, view: PlayView) -> list[Finding]:
        return self.admit((self._worded(finding) for check in _CHECKS for finding in check(view)), view)

    def observe(self, event: Event, view: PlayView) -> list[Finding]:
        observers = [observe for kind, observe in _OBSERVERS if isinstance(event, kind)]
        found = (each for observe in observers for each in observe(event, view))
        return self.admit(map(self._worded, found), view) if observers else []

    def _worded(self, finding: Finding) -> Finding:
        if finding.why is None:
            return finding
        cause, advice = self._word(finding.why)
        return replace(finding, help=cause) if finding.message else replace(finding, message=cause, help=advice)

    def admit(self, findings: Iterable[Finding], view: PlayView) -> list[Finding]:
        """Drops the findings that are ignored or in the baseline, and lowers errors that the run may not reach."""
        admitted = []
        for finding in findings:
            ignored = [*view.options.ignore, *(r for m in finding.mentions if m.step for r in m.step.declared.ignore)]
            if finding.rule not in ignored and not self.baseline.accepts(finding):
                admitted.append(self._weighed(finding))
        return admitted

    def _weighed(self, finding: Finding) -> Finding:
        unreached = finding.unreached
        if finding.severity != "error" or not unreached or not (self._for_run or unreached in ("tags", "limit")):
            return finding
        aside = f" (only a warning here, because {_WHY_ONLY_A_WARNING[unreached]})"
        return replace(finding, severity="warning", help=finding.help + aside)

    def unreported(self, findings: Iterable[Finding]) -> list[Finding]:
        """One finding for each cause. A cause is reported again only at a higher severity."""
        fresh = []
        for finding in sorted(findings, key=lambda finding: -finding.weight):
            earlier = self._reported.get(finding.cause)
            if earlier is None or earlier.weight < finding.weight:
                self._reported[finding.cause] = finding
                fresh.append(finding)
        return fresh


def unknown_rules(options: Options) -> list[str]:
    return [f"`ignore` names `{rule}`, which is not a rule" for rule in options.ignore if rule not in RULE_IDS]
