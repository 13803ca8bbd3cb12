"""What the tracker holds for one host, and why a host's pending handlers were lost."""

from collections.abc import Container
from dataclasses import dataclass, field

from .records import SECTIONS, Handler, Step
from .resolver import HandlerTable, Match
from .results import Cause, Flush, Notification, Result, Run

_WITHHELD = {"withheld": "interrupted", "handler_failed": "handler_failed"}


@dataclass(slots=True)
class Attempt:
    """The step that a host is working on, if any, and the loop items that have reported so far."""

    step: Step | None = None
    is_simulated: bool = False
    # When it began, in the tracker's count of events.
    began: int = 0
    items: list[Result] = field(default_factory=list)
    # By name, the first notification of the loop's changed items, or of an attempt that `until` retried.
    of_items: dict[str, Notification] = field(default_factory=dict)
    # Those names that only a retried attempt has asked for.
    retried: set[str] = field(default_factory=set)
    # The handlers that each notification in `of_items` matched when it was made.
    reached: dict[Notification, tuple[Match, ...]] = field(default_factory=dict)
    # For a step that will never report: its `notify` as rendered for this host, if we could render it.
    rendered: tuple[str, ...] | None = None


@dataclass(slots=True)
class FlushCursor:
    """Which of the play's flushes a host has reached."""

    section: int = 0
    count: int = 0
    current: Flush | None = None
    # Core has begun a flush at this `meta` task (None for an implicit one), and no handler has started yet.
    ahead: tuple[Step | None] | None = None
    # Our strategy announces its flushes, and may run them in any order.
    is_announced: bool = False
    last_rank: int = -1

    def begin(self, kind: str | None, last_reached: Step | None) -> tuple[str, Step | None]:
        """Returns the kind of the flush, and its `meta` task unless it is implicit."""
        (step,) = self.ahead or (last_reached,)
        if step is None:
            kind = SECTIONS[min(self.section, len(SECTIONS) - 1)]
            self.section += 1
        self.ahead, self.is_announced, self.last_rank = None, False, -1
        return kind or "explicit", step

    def is_over_before(self, rank: int) -> bool:
        """Whether a handler of this rank that starts now belongs to a new flush."""
        return bool(self.ahead or not self.current or (rank <= self.last_rank and not self.is_announced))


@dataclass(slots=True)
class HostProblems:
    """Whether a host has stopped or failed, and what keeps its pending handlers from running."""

    stop: Cause | None = None
    failed: bool = False
    # The handlers that were still pending when another handler failed.
    behind_failure: frozenset[Handler] = frozenset()
    rescued_handler: Step | None = None
    withheld: dict[Handler, Cause] = field(default_factory=dict)
    # Core forgot that these were pending when it refreshed the inventory.
    dropped: dict[Handler, Cause] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class HostLog:
    """One host in one batch of a play. Only the tracker changes it."""

    name: str
    # Core keeps a task's notifications as text until the flush, and a handler's as handlers.
    queued: list[tuple[Notification, tuple[Match, ...]]] = field(default_factory=list)
    due: dict[Handler, list[Notification]] = field(default_factory=dict)
    # Real changes that core will not act on: a failed loop's items, a retried attempt, an unforeseen `before`.
    unsent: list[tuple[Notification, Cause]] = field(default_factory=list)
    # The handlers that a name matched when its step failed to send it, or its host stopped. We keep that match,
    # since we cannot know whether a later include would have loaded another handler of that name.
    pinned: dict[Notification, tuple[Match, ...]] = field(default_factory=dict)
    # For each notifying step that was cut off, its handlers that have not begun since, by their definitions.
    doubts: dict[Step, dict[object, Handler]] = field(default_factory=dict)
    # Notifications that were named and not sent, because their task did not change.
    not_notified: dict[Notification, None] = field(default_factory=dict)
    # What has been notified: names, handler definitions, and pairs of an unsent notification and a definition.
    fired: set[object] = field(default_factory=set)
    # For each handler definition that `belfry_cancels` has dropped: when, in the tracker's count of events.
    cancelled: dict[object, int] = field(default_factory=dict)
    # The task for which `before` handlers have just run.
    predicted: Step | None = None
    run: Run | None = None
    attempt: Attempt = field(default_factory=Attempt)
    flushes: FlushCursor = field(default_factory=FlushCursor)
    problems: HostProblems = field(default_factory=HostProblems)

    def handlers_of_unsent(self, notification: Notification, table: HandlerTable) -> list[Handler]:
        return [table.latest(match.handler) for match in self.pinned[notification]]

    def note_unsent(self, notification: Notification, cause: Cause, matches: tuple[Match, ...]) -> None:
        self.unsent.append((notification, cause))
        self.pinned[notification] = matches

    def note_unsent_items(self, attempt: Attempt, result: Result, but: Container[str]) -> None:
        """A step has ended without notifying for the changes of some items or retried attempts."""
        for name, notification in attempt.of_items.items():
            if name not in but:
                kind = "retried" if name in attempt.retried else "loop_failed"
                cause = Cause("unreachable" if result.status == "unreachable" else kind, notification.step)
                self.note_unsent(notification, cause, attempt.reached[notification])

    def pin_queue(self, table: HandlerTable) -> None:
        for notification, _matches in self.queued:
            self.pinned.setdefault(notification, table.resolve(notification.name))

    def take_unsent(self, handler: Handler, table: HandlerTable) -> list[Notification]:
        """The unsent notifications that this run of the handler answers. Each is returned only once for a handler."""
        taken = []
        for notification, _cause in self.unsent:
            reaches = handler in self.handlers_of_unsent(notification, table)
            if reaches and (notification, handler.definition) not in self.fired:
                self.fired.add((notification, handler.definition))
                taken.append(notification)
        return taken

    def begin(self, handler: Handler, table: HandlerTable) -> list[Notification]:
        """Notes that the handler has started, and returns the notifications that it answers."""
        self.problems.withheld.pop(handler, None)
        self.fired.add(handler.definition)
        for doubted in self.doubts.values():
            doubted.pop(handler.definition, None)
        return self.due.pop(handler, []) + self.take_unsent(handler, table)

    def awaits(self, handler: Handler, table: HandlerTable) -> bool:
        return handler in self.due or bool(self.queued_for(handler, table))

    def queued_for(self, handler: Handler, table: HandlerTable) -> list[Notification]:
        live = (each for each, _matches in self.queued if not self._is_cancelled(each, handler))
        return [each for each in live if any(match.handler is handler for match in table.resolve(each.name))]

    def pending_for(self, handler: Handler, table: HandlerTable) -> list[Notification]:
        """The notifications that the handler's next run will answer."""
        unsent = (each for each, _cause in self.unsent if (each, handler.definition) not in self.fired)
        reaching = (each for each in unsent if handler in self.handlers_of_unsent(each, table))
        return [*self.due.get(handler, ()), *self.queued_for(handler, table), *reaching]

    def _is_cancelled(self, notification: Notification, handler: Handler) -> bool:
        return not notification.handler and notification.sequence < self.cancelled.get(handler.definition, 0)

    def make_due(self, notification: Notification, matches: tuple[Match, ...]) -> None:
        for handler in dict.fromkeys(m.handler for m in matches if not self._is_cancelled(notification, m.handler)):
            self.due.setdefault(handler, []).append(notification)
            self.fired.add(handler.definition)
            self.problems.dropped.pop(handler, None)

    def drop_armed(self, refresh: Step) -> None:
        """Notes the handlers that `refresh_inventory` loses by replacing the host objects that core marked."""
        if self.problems.stop and not self.flushes.current:
            return
        if self.run and self.run.has_steps_left:
            self.due.setdefault(self.run.handler, []).extend(self.run.notifications)
            self.run = None
        self.problems.dropped |= dict.fromkeys(self.due.keys() - self.problems.dropped, Cause("refreshed", refresh))


@dataclass(slots=True)
class Ending:
    """How the play as a whole ended. It explains the lost handlers of hosts that did not fail themselves."""

    ended: Cause | None = None
    aborted: Cause | None = None
    last_failure: Cause | None = None
    all_aborted: bool = False
    interrupted: bool = False
    removed: frozenset[str] = frozenset()
    implicit_flushes: bool = True

    def note_failure(self, host: HostLog, step: Step, result: Result) -> None:
        culprit = host.run.handler if host.run else step
        host.flushes.current = None
        if result.rescued:
            host.problems.rescued_handler = culprit if host.run else host.problems.rescued_handler
            return
        kind = "unreachable" if result.status == "unreachable" else "host_failed"
        if host.problems.stop is None or host.run or kind == "unreachable":
            host.problems.stop, host.problems.failed = Cause(kind, culprit), True
        if host.run:
            host.problems.behind_failure = frozenset(host.due)
        self.last_failure = Cause("play_aborted", culprit, host.name)
        if result.fatal_for_all:
            self.aborted = self.aborted or self.last_failure

    def cut_short(self, host: HostLog) -> tuple[str, Cause] | None:
        """Why the host did not get to the end of the play, if it did not."""
        if host.problems.stop:
            return host.problems.stop.kind, host.problems.stop
        if self.ended:
            return "ended", self.ended
        if self._aborts(host):
            return "play_aborted", self.aborted or self.last_failure or Cause("play_aborted")
        if self.interrupted:
            return "interrupted", Cause("interrupted", host.attempt.step)
        return None

    def _aborts(self, host: HostLog) -> bool:
        return self.all_aborted or (self.aborted is not None and host.name in self.removed)

    def _aborts_run(self, host: HostLog) -> bool:
        """Whether an abort stopped the running handler. Under `force_handlers`, a failure before it began does not."""
        return self._aborts(host) and host.run is not None and self.last_failure is not host.run.failure_before

    def cuts_off_run(self, host: HostLog) -> bool:
        """Whether the host's running handler was stopped in the middle of a step, or by Ctrl-C."""
        return host.run is not None and not host.attempt.is_simulated and bool(self.interrupted or host.attempt.step)

    def cuts_into_run(self, host: HostLog) -> bool:
        """Whether the host's running include may have steps left."""
        if host.run is None or host.run.has_done_every_step:
            return False
        return bool(
            self.interrupted or self.ended or host.problems.stop is not host.run.stop_before or self._aborts_run(host)
        )

    def why_lost(self, host: HostLog, handler: Handler, notifications: list[Notification]) -> tuple[str, Cause]:
        if cause := host.problems.withheld.get(handler):
            return _WITHHELD.get(cause.kind, "rollout_halted"), cause
        if handler in host.problems.dropped:
            return "no_flush", host.problems.dropped[handler]
        if host.run and self.last_failure and host.problems.stop is host.run.stop_before and self._aborts_run(host):
            return "play_aborted", self.last_failure
        if cut := self.cut_short(host):
            reason, cause = cut
            behind = reason == "host_failed" and handler in host.problems.behind_failure
            return "handler_failed" if behind else reason, cause
        if notifications and notifications[-1].run:
            return "no_flush", Cause("backward", notifications[-1].run.handler)
        if host.problems.rescued_handler:
            return "no_flush", Cause("passed_over", host.problems.rescued_handler)
        return "no_flush", Cause("no_flush" if self.implicit_flushes else "flush_filtered")


def requeue_unfinished(hosts: dict[str, HostLog], ending: Ending) -> dict[str, Handler]:
    """Makes each handler that never reported pending again. Returns, by host, those that were stopped mid-step."""
    cut_off = {}
    for host in hosts.values():
        for name, run in {host.name: host.run, **host.run.covered}.items() if host.run else ():
            hosts[name].due.setdefault(run.handler, []).extend(run.notifications)
            if ending.cuts_off_run(host):
                cut_off[name] = run.handler
    return cut_off
