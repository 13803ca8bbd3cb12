"""Reads from earlier traces which handlers a playbook's last runs fired and lost."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._model.events import RunStarted
from .._model.options import Options
from .encoding import Data
from .writer import kept_traces

_TAIL_BYTES = 64 * 2**20
_WANTED = (b'{"event": "run",', b'{"event": "notification",', b'{"event": "finding",')
# A host, a task's name and file, and a handler's name.
Firing = tuple[str, str, str, str]


@dataclass
class EarlierRun:
    firings: set[Firing] = field(default_factory=set)
    # By host, the outcomes of the handlers that it lost by failing at a task.
    losses: dict[str, list[Data]] = field(default_factory=dict)
    # The rule, the file and the message of each finding.
    findings: set[tuple[str, str, str]] = field(default_factory=set)

    def add(self, event: Data) -> None:
        if event["event"] == "finding":
            self.findings.add((event["rule"], event["file"], event["message"]))
        elif event["event"] == "notification":
            if event["result"] == "changed":
                handlers = (each["handler"] for each in event["resolved"])
                self.firings.update((event["host"], event["task"], event["file"], name) for name in handlers)
        elif event["reason"] == "host_failed" and any(each.get("timing") != "before" for each in event["notifiers"]):
            self.losses.setdefault(event["host"], []).append(event)


class History:
    def __init__(self, options: Options, scope: str) -> None:
        self._options, self._scope = options, scope

    def last_runs(self, count: int, playbook: str, own_run: str) -> list[EarlierRun]:
        """The real runs of this playbook in this scope, newest first."""
        runs: list[EarlierRun] = []
        files = [self._options.trace_file] if self._options.trace_file else kept_traces(self._options.trace_folder)
        for path in reversed(files):
            if len(runs) < count:
                runs += reversed(self._runs_in(path, playbook, own_run))
        return runs[:count]

    def last_findings(self, run: RunStarted) -> set[tuple[str, str, str]]:
        return {finding for earlier in self.last_runs(1, run.playbook, run.id) for finding in earlier.findings}

    def _runs_in(self, path: str, playbook: str, own_run: str) -> list[EarlierRun]:
        """The playbook's runs in one trace, or none if the trace cannot be read."""
        runs: dict[str, EarlierRun] = {}
        try:
            for event in map(json.loads, _lines(path)):
                if event["event"] == "run":
                    ours = (event["scope"], event["playbook"]) == (self._scope, playbook)
                    if ours and not event["check_mode"] and event["run"] != own_run:
                        runs[event["run"]] = EarlierRun()
                    elif not self._options.trace_file and not runs and event["scope"] != self._scope:
                        break
                elif event["run"] in runs:
                    runs[event["run"]].add(event)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return []
        return list(runs.values())


def _lines(path: str) -> Iterator[bytes]:
    if os.path.isfile(path):
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            for line in file:
                is_loss = line.startswith(b'{"event": "outcome",') and b'"reason": "host_failed"' in line
                if (is_loss or line.startswith(_WANTED)) and line.rstrip().endswith(b"}"):
                    yield line
