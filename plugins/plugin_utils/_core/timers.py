"""`belfry_timing` and `belfry_changed_items_only`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from .._model.events import StepFinished
from .._model.records import Handler, Step
from .compat import as_list, task_of, text
from .feed import PlayFeed
from .probe import Prober
from .raw_results import parts_of
from .results import is_simulated

FlushNow = Callable[[Any, str, Step, Collection[Handler]], None]


class Timers:
    def __init__(self, iterator: Any, feed: PlayFeed, prober: Prober, flush_now: FlushNow) -> None:
        self._iterator, self._feed, self._prober, self._flush_now = iterator, feed, prober, flush_now
        self._live, self._tracker = feed.live, feed.tracker
        self._put_back = iterator.add_tasks
        self._immediate: dict[str, tuple[Step, list[str]]] = {}
        self._probed: dict[str, Step] = {}
        self._predicted_immediate: dict[tuple[str, Step], list[str]] = {}

    @property
    def has_immediate(self) -> bool:
        return bool(self._immediate)

    def trim(self, result: Any) -> None:
        """Take out of a result the notifications that core must not act on."""
        step = self._live.step(task_of(result))
        if not (step.declared.changed_items_only or step.declared.times("before")):
            return
        for part in parts_of(result):
            if names := as_list(part.get("notify")):
                fires = part.get("changed") or not step.declared.changed_items_only
                timed = ((name, self._tracker.notifier(step, text(name)).timing) for name in names)
                part.set_notify([name for name, timing in timed if fires and timing != "before"])

    def step_finished(self, event: StepFinished) -> None:
        predicted = self._predicted_immediate.pop((event.host, event.step), [])
        names = [notifier.name for notifier in event.fired if notifier.timing == "immediately"]
        if event.result.status == "ok" and (names or predicted):
            self._immediate[event.host] = (event.step, names + predicted)

    def run_immediate(self, host: Any) -> None:
        """Core is about to pick this host's next task."""
        if waiting := self._immediate.pop(host.name, None):
            step, names = waiting
            if not self._iterator.is_failed(host):
                self._flush_now(host, "immediately", step, self._live.table().reached_by(names))

    def needs_probe(self, host: Any, task: Any) -> bool:
        if task.implicit:
            return False
        step = self._live.step(task)
        return step.declared.times("before") and bool(step.notify) and self._probed.get(host.name) is not step

    def run_before(self, task: Any, hosts: list[Any]) -> None:
        """These hosts have just been moved on to the task. Put it back, behind a flush where it will change.

        Flushing from this position makes a failure of the handler that of the task's own block.
        """
        step = self._live.step(task)
        predictions = self._prober.predict(task, step, hosts, self._feed.lockstep)
        for host in hosts:
            name = text(host.name)
            self._probed[name] = step
            self._put_back(host, [task])
            simulated = is_simulated(task, step)
            notifiers = [
                self._tracker.notifier(step, each, "predicted", simulated) for each in predictions.get(name, ())
            ]
            first = self._live.table().reached_by(each.name for each in notifiers if each.timing == "before")
            if not first:
                continue
            # What was stopped is owed its start from now on, whatever becomes of the task.
            for notifier in notifiers:
                if self._live.table().resolve(notifier.name):
                    self._iterator.add_notification(host.name, notifier.name)
                    self._tracker.notify(name, notifier)
            self._predicted_immediate[name, step] = [each.name for each in notifiers if each.timing == "immediately"]
            self._flush_now(host, "before", step, first)
