"""What the tracker holds for one host, and why a host's pending handlers were lost."""

from __future__ import annotations

from dataclasses import dataclass, field

from .events import Cause, Flush, Notifier, Result, Run
from .records import Handler, Step
from .resolver import Match


@dataclass(eq=False, slots=True)
class HostLog:
    name: str
    # Core keeps a task's notifications as text until the flush, and a handler's as handlers.
    queued: list[tuple[Notifier, tuple[Match, ...]]] = field(default_factory=list)
    due: dict[Handler, list[Notifier]] = field(default_factory=dict)
    # Real changes that core will not act on: the items of a failed loop, and a `before` that was not foreseen.
    stranded: list[tuple[Notifier, Cause]] = field(default_factory=list)
    quiet: dict[Notifier, None] = field(default_factory=dict)
    fired: set[object] = field(default_factory=set)

    in_flight: Step | None = None
    items: list[Result] = field(default_factory=list)
    # By name, the first notification of the loop's changed items.
    of_items: dict[str, Notifier] = field(default_factory=dict)
    # The task for which `before` handlers have just run.
    predicted: Step | None = None
    run: Run | None = None
    # The host's stop and the play's last failure, as they were when `run` began.
    before_run: tuple[Cause | None, Cause | None] = (None, None)
    may_cover: list[str] = field(default_factory=list)

    section: int = 0
    flushes: int = 0
    flush: Flush | None = None
    flush_ahead: tuple[Step | None] | None = None
    # Our strategy announces its flushes, and may run them in any order.
    flush_is_announced: bool = False
    last_rank: int = -1

    stop: Cause | None = None
    failed: bool = False
    behind_failure: frozenset[Handler] = frozenset()
    rescued_handler: Step | None = None
    withheld: dict[Handler, Cause] = field(default_factory=dict)


@dataclass(slots=True)
class Ending:
    """How a play ended for the hosts that have no reason of their own."""

    ended: Cause | None = None
    aborted: Cause | None = None
    last_failure: Cause | None = None
    all_aborted: bool = False
    interrupted: bool = False
    removed: frozenset[str] = frozenset()
    implicit_flushes: bool = True

    def cut_short(self, host: HostLog) -> tuple[str, Cause] | None:
        """Why the host did not get to the end of the play, if it did not."""
        if host.stop:
            return host.stop.kind, host.stop
        if self.ended:
            return "ended", self.ended
        if self._aborts(host):
            return "play_aborted", self.aborted or self.last_failure or Cause("play_aborted")
        if self.interrupted:
            return "interrupted", Cause("interrupted", host.in_flight)
        return None

    def _aborts(self, host: HostLog) -> bool:
        return self.all_aborted or (self.aborted is not None and host.name in self.removed)

    def _aborts_run(self, host: HostLog) -> bool:
        """Under `force_handlers` a handler can begin after a failure, and only a later one stops it."""
        return self._aborts(host) and self.last_failure is not host.before_run[1]

    def cuts_into_run(self, host: HostLog) -> bool:
        """Whether the host's running include may have steps left."""
        stopped = self.interrupted or self.ended or host.stop is not host.before_run[0] or self._aborts_run(host)
        return bool(stopped and host.run and not host.run.has_done_every_step)

    def why_lost(self, host: HostLog, handler: Handler, notifiers: list[Notifier]) -> tuple[str, Cause]:
        if handler in host.withheld:
            return "interrupted", host.withheld[handler]
        if host.run and self.last_failure and host.stop is host.before_run[0] and self._aborts_run(host):
            return "play_aborted", self.last_failure
        if cut := self.cut_short(host):
            reason, cause = cut
            behind = reason == "host_failed" and handler in host.behind_failure
            return "handler_failed" if behind else reason, cause
        if notifiers and notifiers[-1].run:
            return "no_flush", Cause("backward", notifiers[-1].run.handler)
        if host.rescued_handler:
            return "no_flush", Cause("passed_over", host.rescued_handler)
        return "no_flush", Cause("no_flush" if self.implicit_flushes else "flush_filtered")
