"""Notices a handler that fires, or a task that fails, run after run. It reads earlier traces when a play ends."""

from collections import defaultdict
from functools import cached_property

from .._model import events
from .._model.records import Handler, Step
from .encoding import Data
from .history import EarlierRun, Firing, History

_EARLIER_RUNS = 2


def _is_same_step(step: Step, stored: Data, key: str) -> bool:
    """Compares by name and file. Edits move lines, so the line is compared only for a step with no name."""
    same = (step.title, step.role and step.role.name, step.place.file) == tuple(map(stored.get, (key, "role", "file")))
    return same and (bool(step.name) or step.place.line == stored.get("line"))


class Recurrence:
    def __init__(self, history: History, emit: events.Emit) -> None:
        self._history, self._emit = history, emit
        self._run = ""
        self._playbook: str | None = None
        self._handlers: list[Handler] = []
        self._fired: dict[tuple[Step, Handler], list[str]] = defaultdict(list)
        self._failed: list[tuple[str, Step]] = []
        self._ran: dict[Handler, set[str]] = defaultdict(set)

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.Notified):
            notification, step = event.notification, event.notification.step
            if notification.result == "changed" and not (
                notification.simulated or step.in_handlers or step.effects.always_changes
            ):
                for match in event.matches:
                    self._fired[step, match.handler].append(event.host)
        elif isinstance(event, events.StepFinished):
            result = event.result
            if result.status == "failed" and not (result.ignored or result.rescued or event.step.in_handlers):
                self._failed.append((event.host, event.step))
        elif isinstance(event, events.Outcome) and event.has_run:
            self._ran[event.handler].add(event.host)
        elif isinstance(event, events.RunStarted):
            self._run = event.id
            self._playbook = None if event.check_mode else event.playbook
        elif isinstance(event, events.PlayStarted):
            self._handlers = list(event.play.table.handlers)
        elif isinstance(event, events.HandlersLoaded):
            self._handlers += event.handlers
        elif isinstance(event, events.PlayEnded):
            self._compare()

    def _compare(self) -> None:
        fired, failed, self._fired, self._failed = self._fired, self._failed, defaultdict(list), []
        for (step, handler), hosts in fired.items():
            if any(self._fired_before((host, step.title, step.place.file, handler.title)) for host in hosts):
                self._emit(events.Recurred(step, handler))
        for host, step in failed:
            for loss in (loss for run in self._earlier[:1] for loss in run.losses.get(host, ())):
                if _is_same_step(step, loss.get("cause", {}), "task") and (pending := self._still_pending(host, loss)):
                    self._emit(events.FailedAgain(host, step, pending))

    def _still_pending(self, host: str, loss: Data) -> Handler | None:
        if any(host in hosts and _is_same_step(handler, loss, "handler") for handler, hosts in self._ran.items()):
            return None
        return next((handler for handler in self._handlers if _is_same_step(handler, loss, "handler")), None)

    def _fired_before(self, firing: Firing) -> bool:
        return len(self._earlier) == _EARLIER_RUNS and all(firing in run.firings for run in self._earlier)

    @cached_property
    def _earlier(self) -> list[EarlierRun]:
        return [] if self._playbook is None else self._history.last_runs(_EARLIER_RUNS, self._playbook, self._run)
