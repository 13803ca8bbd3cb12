"""Makes core carry out `belfry_timing` and `belfry_changed_items_only`."""

from collections.abc import Callable, Collection
from threading import RLock
from typing import Any

from ..._features.timing.early_flushes import EarlyFlushes
from ..._model.records import Handler, Step
from ..compat import as_list, name_of, task_of, text
from ..following.followed_play import FollowedPlay
from ..following.results import is_simulated
from .dry_runs import DryRun, DryRunner
from .raw_results import parts_of

FlushNow = Callable[[Any, str, Step, Collection[Handler]], None]


class TimedTasks:
    """A dry run and a flush both wait on core's results thread, so neither may hold the dispatcher's lock."""

    def __init__(
        self, iterator: Any, followed: FollowedPlay, runner: DryRunner, flush_now: FlushNow, lock: RLock
    ) -> None:
        self._iterator, self._play, self.runner = iterator, followed.play, runner
        self._flush_now, self._lock = flush_now, lock
        self.flushes = EarlyFlushes(followed.play, followed.tracker)
        # By host: the last task that had a dry run, and the dry run that we did not wait for.
        self._predicted: dict[str, Step] = {}
        self._running: dict[str, tuple[DryRun, Any]] = {}

    def filter_notifications(self, result: Any) -> None:
        """Take out of a result the notifications that core must not act on."""
        step = self._play.step(task_of(result))
        for part in parts_of(result) if step.declared.changed_items_only or step.declared.times("before") else ():
            if names := as_list(part.get("notify")):
                part.set_notify([n for n in names if self.flushes.may_notify(step, text(n), part.get("changed"))])

    def flush_immediate(self, host: Any) -> None:
        """Call this before core picks the host's next task."""
        if (waiting := self.flushes.immediate.pop(host.name, None)) and not self._iterator.is_failed(host):
            step, names = waiting
            self._flush_now(host, "immediately", step, self._play.table.reached_by(names))

    def needs_dry_run(self, host: Any, step: Step) -> bool:
        return step.declared.times("before") and bool(step.notify) and self._predicted.get(host.name) is not step

    def flush_before(self, task: Any, hosts: list[Any], put_back: Callable[..., None], waits: bool = True) -> None:
        """These hosts have just been moved on to the task. Put it back, behind a flush where it will change.

        Flushing from this position makes a failure of the handler that of the task's own block.
        """
        step = self._play.step(task)
        for host in hosts:
            self._predicted[name_of(host)] = step
            put_back(host, [task])
        dry_run = self.runner.start(task, step, hosts)
        if waits:
            self._flush_predicted(dry_run, task)
        else:
            self._running[hosts[0].name] = (dry_run, task)

    def is_in_dry_run(self, host: Any, next_task: Callable[[Any], tuple[Any, Any]]) -> bool:
        """For a dry run that `flush_before` did not wait for. Once that has ended, this starts the flush."""
        if host.name not in self._running:
            return False
        if not self.runner.is_done(self._running[host.name][0]):
            return True
        dry_run, task = self._running.pop(host.name)
        # In the meantime the play may have been ended or refused, and the task passed over.
        _state, upcoming = next_task(host)
        if upcoming is not None and upcoming._uuid == task._uuid:
            self._flush_predicted(dry_run, task)
        else:
            self.runner.finish(dry_run)
        return False

    def _flush_predicted(self, dry_run: DryRun, task: Any) -> None:
        step, predictions, add = dry_run.step, self.runner.finish(dry_run), self._iterator.add_notification
        for host in dry_run.hosts:
            names = predictions.get(host.name, ())
            with self._lock:
                first = self.flushes.notify_predicted(name_of(host), step, names, is_simulated(task, step), add)
            if first:
                self._flush_now(host, "before", step, first)
