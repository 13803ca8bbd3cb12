"""The HANDLER RECAP. Hosts with the same outcome share a line."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .._model.events import Event, InDoubt, Outcome
from .._model.text import Line, columns, counted, host_list, listed
from . import explanations

_LABELS = {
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


class _Entry(NamedTuple):
    kind: str
    handler: str
    text: str
    advice: str = ""
    # The ledger never replays it, so its advice is shown even when there is a ledger.
    is_never_owed: bool = False


def _kind(outcome: Outcome) -> str:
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
        self._entries: dict[_Entry, list[str]] = defaultdict(list)
        self._quiet: set[object] = set()
        self._doubted: set[tuple[str, object]] = set()

    def hear(self, event: Event) -> None:
        if isinstance(event, InDoubt):
            text = f"{event.step.located} was cut off before it said whether it had changed the host"
            for handler in event.handlers:
                advice = "see whether the task changed the host; if so, run the handler by hand"
                self._entries[_Entry("in_doubt", handler.label, text, advice)].append(event.host)
                self._doubted.add((event.host, handler.definition))
        elif isinstance(event, Outcome):
            if event.status == "not_notified":
                if (event.host, event.handler.definition) in self._doubted:
                    return
                self._quiet.add(event.handler.definition)
            # A task may have changed the host before it failed.
            if event.status != "not_notified" or event.reason == "task_failed" or self.verbose:
                self._entries[self._entry(event)].append(event.host)

    def _entry(self, outcome: Outcome) -> _Entry:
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
        kind, text = _kind(outcome), " ".join(filter(None, parts))
        if kind not in _TROUBLE:
            return _Entry(kind, outcome.handler.label, text)
        return _Entry(kind, outcome.handler.label, text, explanations.advice(outcome), outcome.is_for_before)

    @property
    def is_quiet(self) -> bool:
        return not self._entries

    def one_line(self, refused: bool, interrupted: bool) -> Line:
        if refused or interrupted:
            return Line(f"HANDLER RECAP: the run was {'refused' if refused else 'interrupted'} with no handler pending")
        idle = f" ({counted(len(self._quiet), 'handler')} had no change to act on)" if self._quiet else ""
        return Line(f"HANDLER RECAP: no handler was notified{idle}", "ok")

    def lines(self, kept: bool = False) -> list[Line]:
        """`kept` means that a ledger is on. Its own recap then gives the advice and lists what is held."""
        listed_entries = {
            s: hosts for s, hosts in self._entries.items() if self.verbose or not (kept and s.kind == "held")
        }
        if not self.verbose and len(listed_entries) > _MOST_LINES:
            listed_entries = _merged(listed_entries)
        ordered = sorted(listed_entries, key=lambda entry: list(_LABELS).index(entry.kind))
        shown = ordered
        if not self.verbose:
            trouble = [entry for entry in ordered if entry.kind in _TROUBLE][:_MOST_TROUBLE]
            uncut = [entry for entry in ordered if entry.kind == "task_failed"]
            others = [entry for entry in ordered if entry.kind not in (*_TROUBLE, "task_failed")]
            shown = trouble + others[: max(0, _MOST_LINES - len(trouble) - len(uncut))] + uncut
        rows = [(_LABELS[s.kind][0], s.handler, host_list(listed_entries[s], self.verbose), s.text) for s in shown]
        lines = []
        for entry, row, following in zip(shown, columns(rows), [*shown[1:], None], strict=False):
            lines.append(Line(row, _LABELS[entry.kind][1]))
            advised = entry.advice and (entry.is_never_owed or not kept)
            if advised and (following is None or following.advice != entry.advice):
                lines.append(Line(f"  to do: {entry.advice}"))
        if hidden := Counter(_LABELS[entry.kind][0] for entry in set(ordered) - set(shown)):
            counts = ", ".join(f"{hidden[label]} {label}" for label, _style in _LABELS.values() if hidden[label])
            lines.append(Line(f"... and more lines ({counts}); -v and the trace have them all"))
        return lines


def _merged(entries: dict[_Entry, list[str]]) -> dict[_Entry, list[str]]:
    """One line for each handler and status, with the text that most hosts have."""
    groups: dict[tuple[str, str], list[_Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry[:2]].append(entry)
    merged = {}
    for group in groups.values():
        main = max(group, key=lambda entry: len(entries[entry]))
        others = f" (and {counted(len(group) - 1, 'other cause')})" if len(group) > 1 else ""
        merged[main._replace(text=main.text + others)] = [host for entry in group for host in entries[entry]]
    return _failed_tasks_joined(merged)


def _failed_tasks_joined(entries: dict[_Entry, list[str]]) -> dict[_Entry, list[str]]:
    """Puts the handlers of one failed task on one line, since these lines are shown however many there are."""
    joined = {entry: hosts for entry, hosts in entries.items() if entry.kind != "task_failed"}
    handlers: dict[tuple[str, frozenset[str]], list[str]] = defaultdict(list)
    for entry, hosts in entries.items():
        if entry not in joined:
            handlers[entry.text, frozenset(hosts)].append(entry.handler)
    return joined | {_Entry("task_failed", ", ".join(names), text): list(on) for (text, on), names in handlers.items()}
