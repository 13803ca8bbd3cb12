"""The HANDLER RECAP. Hosts with the same story share a line."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .._model.events import Event, InDoubt, Outcome
from .._model.text import Line, columns, counted, host_list, listed
from . import explanations

_LOOKS = {
    "lost": ("LOST", "error"),
    "would_lose": ("WOULD BE LOST", "error"),
    "failed": ("FAILED", "error"),
    "in_doubt": ("IN DOUBT", "warning"),
    "held": ("HELD", "warning"),
    "would_hold": ("would hold", "warning"),
    "skipped": ("skipped", "skip"),
    "would_skip": ("would skip", "skip"),
    "started": ("started", "changed"),
    "ran": ("ran", "changed"),
    "would_run": ("would run", "changed"),
    "task_failed": ("not notified", "warning"),
    "not_notified": ("not notified", "ok"),
}
_TROUBLE = ("lost", "would_lose", "failed", "in_doubt")
_MOST_TROUBLE, _MOST_LINES = 10, 18


class _Story(NamedTuple):
    look: str
    handler: str
    text: str
    advice: str = ""
    # No ledger delivers it, so the advice holds beside one too.
    is_never_owed: bool = False


def _look(outcome: Outcome) -> str:
    if outcome.reason == "task_failed":
        return "task_failed"
    if outcome.status == "lost":
        return "would_lose" if outcome.is_hypothetical else "lost"
    if outcome.status == "held":
        return "would_hold" if outcome.is_hypothetical else "held"
    if outcome.status == "skipped" and (outcome.simulated or outcome.is_hypothetical):
        # Check mode passes over a `command` that a real run would run.
        return "would_run" if outcome.reason == "check_mode" else "would_skip"
    return "would_run" if outcome.has_run and outcome.simulated else outcome.status


class Recap:
    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self._stories: dict[_Story, list[str]] = defaultdict(list)
        self._quiet: set[object] = set()
        self._doubted: set[tuple[str, object]] = set()

    def hear(self, event: Event) -> None:
        if isinstance(event, InDoubt):
            text = f"{event.step.located} was cut off before it said whether it had changed the host"
            for handler in event.handlers:
                advice = "see whether the task changed the host; if so, run the handler by hand"
                self._stories[_Story("in_doubt", handler.label, text, advice)].append(event.host)
                self._doubted.add((event.host, handler.definition))
        elif isinstance(event, Outcome):
            if event.status == "not_notified":
                if (event.host, event.handler.definition) in self._doubted:
                    return
                self._quiet.add(event.handler.definition)
            # A task may have changed the host before it failed.
            if event.status != "not_notified" or event.reason == "task_failed" or self.verbose:
                self._stories[self._story(event)].append(event.host)

    def _story(self, outcome: Outcome) -> _Story:
        parts = [explanations.why(outcome)]
        if outcome.has_run or (self.verbose and outcome.status != "not_notified"):
            parts.append(explanations.notified_by(outcome, None if self.verbose else 2))
        parts.append(explanations.handed(outcome, None if self.verbose else 5))
        if outcome.ran_on:
            parts.append(f"(once, on {outcome.ran_on})")
        if outcome.delegates:
            parts.append(f"(delegated to {listed(outcome.delegates, None if self.verbose else 3)})")
        if self.verbose and outcome.flush:
            parts.append(f"at {explanations.flush_name(outcome.flush)}")
        if self.verbose and outcome.steps:
            parts.append("steps: " + ", ".join(f"{step.title} ({result.status})" for step, result in outcome.steps))
        look, text = _look(outcome), " ".join(filter(None, parts))
        if look not in _TROUBLE:
            return _Story(look, outcome.handler.label, text)
        return _Story(look, outcome.handler.label, text, explanations.advice(outcome), outcome.is_for_before)

    @property
    def is_quiet(self) -> bool:
        return not self._stories

    def one_line(self, refused: bool, interrupted: bool) -> Line:
        if refused or interrupted:
            return Line(f"HANDLER RECAP: the run was {'refused' if refused else 'interrupted'} with no handler pending")
        idle = f" ({counted(len(self._quiet), 'handler')} had no change to act on)" if self._quiet else ""
        return Line(f"HANDLER RECAP: no handler was notified{idle}", "ok")

    def lines(self, kept: bool = False) -> list[Line]:
        """With `kept`, a ledger keeps the losses and has better advice, and lists what is held."""
        told = {s: hosts for s, hosts in self._stories.items() if self.verbose or not (kept and s.look == "held")}
        if not self.verbose and len(told) > _MOST_LINES:
            told = _merged(told)
        ordered = sorted(told, key=lambda story: list(_LOOKS).index(story.look))
        shown = ordered
        if not self.verbose:
            trouble = [story for story in ordered if story.look in _TROUBLE][:_MOST_TROUBLE]
            uncut = [story for story in ordered if story.look == "task_failed"]
            others = [story for story in ordered if story.look not in (*_TROUBLE, "task_failed")]
            shown = trouble + others[: max(0, _MOST_LINES - len(trouble) - len(uncut))] + uncut
        rows = [(_LOOKS[s.look][0], s.handler, host_list(told[s], self.verbose), s.text) for s in shown]
        lines = []
        for story, row, following in zip(shown, columns(rows), [*shown[1:], None], strict=False):
            lines.append(Line(row, _LOOKS[story.look][1]))
            advised = story.advice and (story.is_never_owed or not kept)
            if advised and (following is None or following.advice != story.advice):
                lines.append(Line(f"  to do: {story.advice}"))
        if hidden := Counter(_LOOKS[story.look][0] for story in set(ordered) - set(shown)):
            counts = ", ".join(f"{hidden[label]} {label}" for label, _style in _LOOKS.values() if hidden[label])
            lines.append(Line(f"... and more lines ({counts}); -v and the trace have them all"))
        return lines


def _merged(stories: dict[_Story, list[str]]) -> dict[_Story, list[str]]:
    """One line for each handler and status, told by its commonest story."""
    groups: dict[tuple[str, str], list[_Story]] = defaultdict(list)
    for story in stories:
        groups[story[:2]].append(story)
    merged = {}
    for group in groups.values():
        main = max(group, key=lambda story: len(stories[story]))
        others = f" (and {counted(len(group) - 1, 'other cause')})" if len(group) > 1 else ""
        merged[main._replace(text=main.text + others)] = [host for story in group for host in stories[story]]
    return _failed_tasks_joined(merged)


def _failed_tasks_joined(stories: dict[_Story, list[str]]) -> dict[_Story, list[str]]:
    """These lines are never cut, so the handlers of one failed task share theirs."""
    joined = {story: hosts for story, hosts in stories.items() if story.look != "task_failed"}
    handlers: dict[tuple[str, frozenset[str]], list[str]] = defaultdict(list)
    for story, hosts in stories.items():
        if story not in joined:
            handlers[story.text, frozenset(hosts)].append(story.handler)
    return joined | {_Story("task_failed", ", ".join(names), text): list(on) for (text, on), names in handlers.items()}
