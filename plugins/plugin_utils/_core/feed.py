"""Tells the tracker what core's callback events mean for one batch of a play."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._model.cosmetics import cosmetic_kinds
from .._model.events import Cause, Event, HandlersLoaded, Notifier, Result, StepAnnounced
from .._model.records import Handler, Step
from .._model.tracker import Tracker
from .compat import content_of, meta_of, name_of, task_of, text
from .live import LivePlay
from .results import host_name, is_simulated, read_result, runs_once

_LOCKSTEP_FREE = ("free", "host_pinned")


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


class PlayFeed:
    def __init__(self, live: LivePlay, emit: Callable[[Event], None]) -> None:
        self.live = live
        self.emit = emit
        self.tracker = Tracker(live.table, emit)
        self.tracker.ending.implicit_flushes = live.outline.implicit_flushes
        self.lockstep = not text(live.play.strategy).endswith(_LOCKSTEP_FREE)
        self._meta: _Meta | None = None
        # The hosts on which a `meta` handler is marked to run.
        self._armed: dict[Step, dict[str, None]] = {}
        self._unreported: dict[Step, Any] = {}

    def catch_up(self) -> None:
        """Take in what core has done without an event."""
        if self._meta:
            meta, self._meta = self._meta, None
            self._finish_meta(meta)
        if loaded := self.live.load_handlers():
            self.emit(HandlersLoaded(loaded))
        if self.live.unsettled:
            self.live.settle_names()

    def task_announced(self, task: Any) -> None:
        self.catch_up()
        if task.implicit:
            if meta_of(task) == "flush_handlers":
                self.tracker.flush_reached(None)
            return
        step = self.live.announce(task)
        if self.lockstep and (not step.in_handlers or step in self.live.table().rank):
            self.tracker.finish_includes()
        if step.meta == "flush_handlers":
            self.tracker.flush_reached(step)
        elif step.meta:
            self._meta = _Meta(step, len(self.live.removed_hosts()))
        self.emit(StepAnnounced(step))

    def _finish_meta(self, meta: _Meta) -> None:
        step = meta.step
        if isinstance(step, Handler) and step in self._armed:
            waiting = {host.name for host in self.live.core_handler(step).notified_hosts}
            for name in [name for name in self._armed[step] if name not in waiting]:
                del self._armed[step][name]
                self.tracker.step_started(name, step)
                self.tracker.step_finished(name, step, meta.skipped or Result("ok"))
        if meta.skipped:
            return
        if step.meta == "end_host":
            for name in self.live.removed_hosts()[meta.removed_before :][:1]:
                self.tracker.host_ended(text(name), step)
        elif step.meta in ("end_play", "end_batch"):
            self.tracker.ending.ended = Cause("ended", step)
        elif step.meta == "clear_host_errors":
            self.tracker.errors_cleared()

    def handler_armed(self, task: Any, host: Any) -> None:
        self.catch_up()
        self._note_armed(self.live.step(task), name_of(host))
        self.tracker.handler_armed(name_of(host))

    def notify_handler(self, host: str, handler: Handler, notifier: Notifier) -> None:
        """Have a handler run at the host's next flush, as if it had been notified."""
        self.live.arm(handler, host)
        self._note_armed(handler, host)
        self.tracker.notify(host, notifier, handler)

    def withdraw(self, host: str, handler: Handler, notifiers: list[Notifier]) -> None:
        """Undo `notify_handler`. The handler still runs if anything else has notified it."""
        due = self.tracker.host(host).due
        due[handler] = [each for each in due.get(handler, ()) if each not in notifiers]
        if not due[handler]:
            del due[handler]
            self.live.disarm(handler, host)

    def redirect(self, host: str, old: Handler, new: Handler) -> None:
        """Have another copy of a pending handler run in its place."""
        self.live.disarm(old, host)
        self.live.arm(new, host)
        self._armed.get(old, {}).pop(host, None)
        self._note_armed(new, host)
        self.tracker.redirect(host, old, new)

    def _note_armed(self, handler: Step, name: str) -> None:
        if handler.meta:
            self._armed.setdefault(handler, {})[name] = None

    def step_started(self, host: Any, task: Any) -> None:
        self.catch_up()
        step, name = self.live.step(task), name_of(host)
        self.tracker.step_started(name, step, bool(step.notify) and is_simulated(task, step))
        if step.notify:
            self._unreported[step] = task
        if step in self.live.table().rank and self.lockstep and runs_once(task):
            self.tracker.host(name).may_cover = [name_of(other) for other in task.notified_hosts]

    def item_finished(self, core: Any, status: str) -> None:
        # This runs on core's results thread, so it must not catch up with a meta task that is still at work.
        step = self.live.step(task_of(core))
        if step.notify:
            self.tracker.item_finished(host_name(core), step, _read(core, step, status))

    def step_finished(self, core: Any, status: str, ignored: bool = False) -> None:
        task, name = task_of(core), host_name(core)
        step = self.live.step(task)
        result = _read(core, step, status, ignored)
        if step.meta:
            if self._meta and self._meta.step is step:
                self._meta.skipped = result
            return
        self.catch_up()
        if status in ("failed", "unreachable") and not result.ignored:
            result.rescued = name not in self.live.removed_hosts() and self.tracker.host(name).in_flight is not None
            result.fatal_for_all = bool(task.any_errors_fatal) or runs_once(task)
        self._cover(name, step)
        self.tracker.step_finished(name, step, result)

    def _cover(self, name: str, step: Step) -> None:
        """Core clears a handler from every host when it has run once for all."""
        host = self.tracker.host(name)
        candidates, host.may_cover = host.may_cover, []
        if candidates and isinstance(step, Handler):
            waiting = {other.name for other in self.live.core_handler(step).notified_hosts}
            self.tracker.cover(name, [other for other in candidates if other not in waiting])

    def all_hosts_aborted(self) -> None:
        self.tracker.ending.all_aborted = True

    def render_unreported(self) -> list[Step]:
        """The notifying steps that a fatal error cut off, with their templates rendered for one of their hosts."""
        steps = {step: hosts for step, hosts in self.tracker.in_flight().items() if step.notify}
        for step, hosts in steps.items():
            if not all(entry.literal for entry in step.notify) and not step.loops:
                self.live.guess_notify(step, self._unreported[step], hosts[0])
        return list(steps)

    def close(self, interrupted: bool) -> None:
        self.catch_up()
        self.tracker.ending.interrupted = interrupted
        self.tracker.ending.removed = frozenset(self.live.removed_hosts())
        self.tracker.close()
