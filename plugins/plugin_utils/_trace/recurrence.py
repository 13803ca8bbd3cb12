"""Notices a task that fires a handler run after run. Earlier traces are read only once a play has ended."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator

from .._model.events import Event, Notified, PlayEnded, Recurred, RunStarted
from .._model.options import Options
from .._model.records import Handler, Step
from .writer import kept_traces

_EARLIER_RUNS = 2
_TAIL_BYTES = 64 * 2**20
# A host, a task's name and file, and a handler's name.
Firing = tuple[str, str, str, str]


class Recurrence:
    def __init__(self, options: Options, scope: str, emit: Callable[[Event], None]) -> None:
        self._options, self._scope, self._emit = options, scope, emit
        self._run = ""
        self._playbook: str | None = None
        self._fired: dict[tuple[Step, Handler], list[str]] = defaultdict(list)
        self._earlier: list[set[Firing]] | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, Notified):
            notification, step = event.notification, event.notification.step
            if notification.result == "changed" and not (
                notification.simulated or step.in_handlers or step.effects.always_changes
            ):
                for match in event.matches:
                    self._fired[step, match.handler].append(event.host)
        elif isinstance(event, RunStarted):
            self._run = event.id
            self._playbook = None if event.check_mode else event.playbook
        elif isinstance(event, PlayEnded):
            fired, self._fired = self._fired, defaultdict(list)
            for (step, handler), hosts in fired.items() if self._playbook is not None else ():
                if any(self._fired_before((host, step.title, step.place.file, handler.title)) for host in hosts):
                    self._emit(Recurred(step, handler))

    def _fired_before(self, firing: Firing) -> bool:
        if self._earlier is None:
            self._earlier = []
            files = [self._options.trace_file] if self._options.trace_file else kept_traces(self._options.trace_folder)
            for path in reversed(files):
                if len(self._earlier) < _EARLIER_RUNS:
                    self._earlier += reversed(self._runs_in(path))
        last = self._earlier[:_EARLIER_RUNS]
        return len(last) == _EARLIER_RUNS and all(firing in run for run in last)

    def _runs_in(self, path: str) -> list[set[Firing]]:
        """The real runs of this playbook in this scope. A trace that cannot be read has none."""
        runs: dict[str, set[Firing]] = {}
        try:
            for event in map(json.loads, self._lines(path)):
                if event["event"] == "run":
                    ours = (event["scope"], event["playbook"]) == (self._scope, self._playbook)
                    if ours and not event["check_mode"] and event["run"] != self._run:
                        runs[event["run"]] = set()
                    elif not self._options.trace_file and not runs and event["scope"] != self._scope:
                        break
                elif event["run"] in runs and event["result"] == "changed":
                    handlers = (each["handler"] for each in event["resolved"])
                    runs[event["run"]].update((event["host"], event["task"], event["file"], name) for name in handlers)
        except (OSError, ValueError, KeyError, TypeError):
            return []
        return list(runs.values())

    def _lines(self, path: str) -> Iterator[bytes]:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
                wanted = (b'{"event": "run",', b'{"event": "notification",')
                yield from (line for line in file if line.startswith(wanted) and line.rstrip().endswith(b"}"))
