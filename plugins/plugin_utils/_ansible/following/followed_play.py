"""Tells the tracker what core's callback events mean for one batch of a play."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._model.events import Armed, CutOff, Emit, FlushNear, HandlersLoaded, StepAnnounced, StepDropped
from ..._model.records import Handler, Step
from ..._model.results import Result
from ..._model.tracker import Tracker
from ..compat import content_of, meta_of, name_of, task_of, text
from ..environment import argument
from .core_play import DROPPED, CorePlay
from .cosmetics import cosmetic_kinds
from .failures import has_retried_change
from .results import acts_in, host_name, is_simulated, read_result, runs_once
from .withdrawals import Withdrawals


@dataclass
class _Meta:
    """A meta task, whose start names no host and whose success is never reported."""

    step: Step
    removed_before: int
    skipped: Result | None = None


def _read(core: Any, step: Step, status: str, ignored: bool = False) -> Result:
    result = read_result(core, step, status, ignored)
    if step.notify and result.changed and task_of(core).diff:
        result.cosmetic = cosmetic_kinds(content_of(core).get("diff"))
    return result


class FollowedPlay:
    def __init__(self, play: CorePlay, emit: Emit) -> None:
        self.play = play
        self.emit = emit
        self.tracker = Tracker(lambda: play.table, emit, play.outline.implicit_flushes, bool(argument("check")))
        self.withdrawals = Withdrawals(play, self.tracker)
        self._meta: _Meta | None = None
        self._spared: set[tuple[str, Step]] = set()
        self._undo: list[Callable[[], object]] = []
        # For a host that has started a `run_once` handler, the hosts that were waiting for it.
        self._waiting_for_run_once: dict[str, list[str]] = {}

    def undo_at_next_event(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def spare(self, name: str, step: Step) -> None:
        """We have set `ignore_errors` on this step, so a failure of it is still a failure."""
        self._spared.add((name, step))

    def undo_adjustments(self) -> None:
        while self._undo:
            self._undo.pop()()

    def catch_up(self) -> None:
        """Record what core has done without an event: a `meta` task, newly loaded handlers, rendered names."""
        self.undo_adjustments()
        if self._meta:
            meta, self._meta = self._meta, None
            self._finish_meta(meta)
        if loaded := self.play.load_handlers():
            self.emit(HandlersLoaded(loaded))
        if self.play.unsettled:
            self.play.settle_names()

    def task_announced(self, task: Any) -> None:
        self.withdrawals.announced(task)
        self.catch_up()
        if task.implicit:
            if meta_of(task) == "flush_handlers":
                self.tracker.flush_reached(None)
                self.emit(FlushNear())
            elif task._uuid in DROPPED:
                written = DROPPED[task._uuid]
                self.emit(StepDropped(written and self.play.start(written)))
            return
        step = self.play.announce(task)
        if self.play.lockstep and (not step.in_handlers or step in self.play.table.rank):
            self.tracker.finish_includes()
        if step.meta == "flush_handlers":
            self.tracker.flush_reached(step)
        elif step.meta:
            self._meta = _Meta(step, len(self.play.removed))
        self.emit(StepAnnounced(step))
        if step.meta == "flush_handlers":
            self.emit(FlushNear(not step.conditions and step.declared.only is None))

    def _finish_meta(self, meta: _Meta) -> None:
        step = meta.step
        if isinstance(step, Handler) and step in self.play.armed_metas:
            waiting = {host.name for host in self.play.core_handler(step).notified_hosts}
            for name in [name for name in self.play.armed_metas[step] if name not in waiting]:
                del self.play.armed_metas[step][name]
                self.tracker.step_started(name, step)
                self.tracker.step_finished(name, step, meta.skipped or Result("ok"))
        if meta.skipped:
            return
        if step.meta == "end_host":
            for name in self.play.removed[meta.removed_before :][:1]:
                self.tracker.host_ended(text(name), step)
        elif step.meta in ("end_play", "end_batch"):
            self.tracker.play_ended(step)
        elif step.meta == "refresh_inventory":
            self.tracker.inventory_refreshed(step)
        elif step.meta == "clear_host_errors":
            self.tracker.errors_cleared()

    def handler_armed(self, task: Any, host: Any) -> None:
        self.catch_up()
        self.play.note_armed(self.play.step(task), name_of(host))
        self.tracker.handler_armed(name_of(host))
        if isinstance(handler := self.play.step(task), Handler):
            self.emit(Armed(name_of(host), handler))

    def step_started(self, host: Any, task: Any) -> None:
        self.catch_up()
        step, name = self.play.start(task), name_of(host)
        is_skipped = self.withdrawals.skip_if_unwanted(name, step)
        if not is_skipped:
            self.tracker.step_started(name, step, step.bears_on_handlers and is_simulated(task, step))
        self.withdrawals.started(name, step)
        if not is_skipped and step in self.play.table.rank and self.play.lockstep and runs_once(task):
            self._waiting_for_run_once[name] = [name_of(other) for other in task.notified_hosts]

    def item_finished(self, core: Any, status: str) -> None:
        # This runs on core's results thread, so it must not catch up with a meta task that is still at work.
        step = self.play.step(task_of(core))
        if self.withdrawals.skipping.get(host_name(core)) is not step:
            result = _read(core, step, status)
            result.acts = acts_in(core, step, status)
            self.tracker.item_finished(host_name(core), step, result)

    def attempt_retried(self, core: Any) -> None:
        # This too runs on the results thread.
        step = self.play.step(task_of(core))
        if step.bears_on_handlers and has_retried_change(core, step):
            self.tracker.change_retried(host_name(core), step, _read(core, step, "ok"))

    def step_finished(self, core: Any, status: str, ignored: bool = False) -> None:
        task, name = task_of(core), host_name(core)
        step = self.play.step(task)
        result = _read(core, step, status, ignored)
        if step.meta:
            if self._meta and self._meta.step is step:
                self._meta.skipped = result
            return
        self.catch_up()
        if self.withdrawals.skipping.get(name) is step:
            return
        if status in ("failed", "unreachable") and not result.ignored:
            result.rescued = name not in self.play.removed and self.tracker.host(name).attempt.step is not None
            result.fatal_for_all = bool(task.any_errors_fatal) or runs_once(task)
        result.acts = () if step.loops else acts_in(core, step, status)
        result.spared = status == "failed" and (name, step) in self._spared
        self._spared.discard((name, step))
        self._note_run_once(name, step)
        self.tracker.step_finished(name, step, result)

    def _note_run_once(self, name: str, step: Step) -> None:
        """Tell the tracker which other hosts a `run_once` handler has served. Core has disarmed it on those."""
        candidates = self._waiting_for_run_once.pop(name, [])
        if candidates and isinstance(step, Handler):
            waiting = {other.name for other in self.play.core_handler(step).notified_hosts}
            self.tracker.cover(name, [other for other in candidates if other not in waiting])

    def all_hosts_aborted(self) -> None:
        self.tracker.play_aborted()

    def report_cut_off(self) -> None:
        """After an interrupt, render the templated `notify` of each running step, since no result will bring it."""
        for step, hosts in self.tracker.in_flight().items():
            if all(entry.literal for entry in step.notify) or step.loops:
                continue
            for host in reversed(hosts):
                # `guess_notify` replaces the tuple only if it could render it. `CutOff` gets the last one.
                earlier = step.notify
                self.play.guess_notify(step, host)
                if step.notify is not earlier:
                    self.tracker.notify_rendered(host, tuple(name for entry in step.notify for name in entry.names))
            self.emit(CutOff(step))

    def close(self, interrupted: bool) -> None:
        self.catch_up()
        self.tracker.close(interrupted, self.play.removed)
