"""`belfry_timing` and `belfry_changed_items_only`."""

from collections.abc import Callable, Collection, Iterable
from threading import RLock
from typing import Any

from ..._model.events import StepFinished
from ..._model.records import Handler, Step
from ..compat import as_list, name_of, task_of, text
from ..following.followed_play import FollowedPlay
from ..following.results import is_simulated
from .probe import Probe, Prober
from .raw_results import parts_of

FlushNow = Callable[[Any, str, Step, Collection[Handler]], None]


class Timers:
    """A probe and a flush both wait on core's results thread, so neither may hold the dispatcher's lock."""

    def __init__(self, iterator: Any, followed: FollowedPlay, prober: Prober, flush_now: FlushNow, lock: RLock) -> None:
        self._iterator, self._followed, self._prober, self._flush_now = iterator, followed, prober, flush_now
        self._play, self._tracker = followed.play, followed.tracker
        self._lock = lock
        self._put_back = iterator.add_tasks
        self._immediate: dict[str, tuple[Step, list[str]]] = {}
        self._probed: dict[str, Step] = {}
        self._probing: dict[str, tuple[Probe, Any]] = {}
        self._predicted_immediate: dict[tuple[str, Step], list[str]] = {}

    @property
    def has_immediate(self) -> bool:
        return bool(self._immediate)

    def trim(self, result: Any) -> None:
        """Take out of a result the notifications that core must not act on."""
        step = self._play.step(task_of(result))
        if not (step.declared.changed_items_only or step.declared.times("before")):
            return
        for part in parts_of(result):
            if names := as_list(part.get("notify")):
                fires = part.get("changed") or not step.declared.changed_items_only
                timed = ((name, self._tracker.notification(step, text(name)).timing) for name in names)
                part.set_notify([name for name, timing in timed if fires and timing != "before"])

    def step_finished(self, event: StepFinished) -> None:
        predicted = self._predicted_immediate.pop((event.host, event.step), [])
        names = [notification.name for notification in event.fired if notification.timing == "immediately"]
        if event.result.status == "ok" and (names or predicted):
            self._immediate[event.host] = (event.step, names + predicted)

    def run_immediate(self, host: Any) -> None:
        """Core is about to pick this host's next task."""
        if waiting := self._immediate.pop(host.name, None):
            step, names = waiting
            if not self._iterator.is_failed(host):
                self._flush_now(host, "immediately", step, self._play.table.reached_by(names))

    def needs_probe(self, host: Any, task: Any) -> bool:
        if task.implicit:
            return False
        step = self._play.step(task)
        return step.declared.times("before") and bool(step.notify) and self._probed.get(host.name) is not step

    def run_before(self, task: Any, hosts: list[Any], waits: bool = True) -> None:
        """These hosts have just been moved on to the task. Put it back, behind a flush where it will change.

        Flushing from this position makes a failure of the handler that of the task's own block.
        """
        step = self._play.step(task)
        for host in hosts:
            self._probed[name_of(host)] = step
            self._put_back(host, [task])
        probe = self._prober.start(task, step, hosts, self._play.lockstep)
        if waits:
            self._act_on(probe, task)
        else:
            self._probing[hosts[0].name] = (probe, task)

    def awaits_probe(self, host: Any, next_task: Callable[[Any], tuple[Any, Any]]) -> bool:
        """Whether the probe that `run_before` did not wait for is still at work. If it has ended, this acts on it."""
        if host.name not in self._probing:
            return False
        if not self._prober.is_done(self._probing[host.name][0]):
            return True
        probe, task = self._probing.pop(host.name)
        # In the meantime the play may have been ended or refused, and the task passed over.
        _state, upcoming = next_task(host)
        if upcoming is not None and upcoming._uuid == task._uuid:
            self._act_on(probe, task)
        else:
            self._prober.finish(probe)
        return False

    def _act_on(self, probe: Probe, task: Any) -> None:
        step, predictions = probe.step, self._prober.finish(probe)
        for host in probe.hosts:
            with self._lock:
                first = self._queue_predicted(host, step, predictions.get(host.name, ()), is_simulated(task, step))
            if first:
                self._flush_now(host, "before", step, first)

    def _queue_predicted(self, host: Any, step: Step, names: Iterable[str], simulated: bool) -> list[Handler]:
        """The handlers to run first. What they stop is owed its start from now on, whatever becomes of the task."""
        table = self._play.table
        notifications = [
            self._tracker.notification(step, name, "predicted", simulated) for name in names if table.resolve(name)
        ]
        first = table.reached_by(each.name for each in notifications if each.timing == "before")
        if first:
            for notification in notifications:
                self._iterator.add_notification(host.name, notification.name)
                notification.source = notification.target = name_of(host)
                self._tracker.notify(notification)
            self._predicted_immediate[host.name, step] = [n.name for n in notifications if n.timing == "immediately"]
        return first
