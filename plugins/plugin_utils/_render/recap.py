"""The HANDLER RECAP. Hosts with the same story share a line."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .._model import explanations
from .._model.events import Event, InDoubt, Outcome
from .._model.text import Line, columns, counted, host_list

_LOOKS = {
    "lost": ("LOST", "error"),
    "failed": ("FAILED", "error"),
    "in_doubt": ("IN DOUBT", "warning"),
    "skipped": ("skipped", "skip"),
    "ran": ("ran", "changed"),
    "not_notified": ("not notified", "ok"),
}
_TROUBLE = ("lost", "failed", "in_doubt")
_MOST_TROUBLE, _MOST_LINES = 10, 18


class _Story(NamedTuple):
    status: str
    handler: str
    text: str
    advice: str = ""


class Recap:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self._stories: dict[_Story, list[str]] = defaultdict(list)
        self._quiet: set[object] = set()

    def hear(self, event: Event) -> None:
        if isinstance(event, InDoubt):
            text = f"{explanations.located(event.step)} started and never reported"
            for handler in event.handlers:
                advice = "see whether the task changed the host; if so, run the handler by hand"
                self._stories[_Story("in_doubt", handler.label, text, advice)].append(event.host)
        elif isinstance(event, Outcome):
            if event.status == "not_notified":
                self._quiet.add(event.handler.definition)
            # A failed handler's line does not tell what it would have set off.
            broken_chain = event.reason == "task_failed" and any(each.step.in_handlers for each in event.notifications)
            if event.status != "not_notified" or broken_chain or self.verbose:
                self._stories[self._story(event)].append(event.host)

    def _story(self, outcome: Outcome) -> _Story:
        parts = [explanations.why(outcome)]
        if outcome.status == "ran" or (self.verbose and outcome.status != "not_notified"):
            parts.append(explanations.notified_by(outcome, None if self.verbose else 2))
        if outcome.ran_on:
            parts.append(f"(once, on {outcome.ran_on})")
        if outcome.simulated and outcome.status == "ran":
            parts.append("(check mode)")
        if self.verbose and outcome.flush:
            parts.append(f"at {explanations.flush_name(outcome.flush)}")
        if self.verbose and outcome.steps:
            parts.append("steps: " + ", ".join(f"{step.title} ({result.status})" for step, result in outcome.steps))
        advice = explanations.advice(outcome) if outcome.status in _TROUBLE else ""
        return _Story(outcome.status, outcome.handler.label, " ".join(filter(None, parts)), advice)

    @property
    def is_quiet(self) -> bool:
        return not self._stories

    def one_line(self, refused: bool, interrupted: bool) -> Line:
        if refused or interrupted:
            return Line(f"HANDLER RECAP: the run was {'refused' if refused else 'interrupted'} with no handler pending")
        idle = f" ({counted(len(self._quiet), 'handler')} had no change to act on)" if self._quiet else ""
        return Line(f"HANDLER RECAP: no handler was notified{idle}", "ok")

    def lines(self, kept: bool = False) -> list[Line]:
        """With `kept`, a ledger keeps the losses and has better advice."""
        told = self._stories if self.verbose or len(self._stories) <= _MOST_LINES else self._merged()
        ordered = sorted(told, key=lambda story: list(_LOOKS).index(story.status))
        shown = ordered
        if not self.verbose:
            trouble = [story for story in ordered if story.status in _TROUBLE][:_MOST_TROUBLE]
            shown = (trouble + [story for story in ordered if story.status not in _TROUBLE])[:_MOST_LINES]
        rows = [(_LOOKS[s.status][0], s.handler, host_list(told[s], self.verbose), s.text) for s in shown]
        lines = []
        for story, row, following in zip(shown, columns(rows), [*shown[1:], None], strict=False):
            lines.append(Line(row, _LOOKS[story.status][1]))
            if story.advice and not kept and (following is None or following.advice != story.advice):
                lines.append(Line(f"  to do: {story.advice}"))
        if hidden := Counter(_LOOKS[story.status][0] for story in set(ordered) - set(shown)):
            counts = ", ".join(f"{hidden[label]} {label}" for label, _style in _LOOKS.values() if hidden[label])
            lines.append(Line(f"... and more lines ({counts}); -v and the trace have them all"))
        return lines

    def _merged(self) -> dict[_Story, list[str]]:
        """One line for each handler and status, told by its commonest story."""
        groups: dict[tuple[str, str], list[_Story]] = defaultdict(list)
        for story in self._stories:
            groups[story[:2]].append(story)
        merged = {}
        for group in groups.values():
            main = max(group, key=lambda story: len(self._stories[story]))
            others = f" (and {counted(len(group) - 1, 'other cause')})" if len(group) > 1 else ""
            merged[main._replace(text=main.text + others)] = [host for story in group for host in self._stories[story]]
        return merged
