"""What the tracker is told, and what it tells its listeners."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .findings import Finding
from .ordering import Move
from .play import RunningPlay
from .records import Condition, Handler, Outline, Place, Step
from .resolver import Match


@dataclass(slots=True)
class Result:
    """A task's or a loop item's result on one host, with none of its content."""

    status: Literal["ok", "failed", "skipped", "unreachable"]
    changed: bool = False
    notify: tuple[str, ...] = ()
    simulated: bool = False
    ignored: bool = False
    # The playbook did not ignore it: the ledger did, so that a replay fails no second run.
    spared: bool = False
    rescued: bool = False
    # Its failure takes the other hosts down too.
    fatal_for_all: bool = False
    run_once: bool = False
    skip_reason: Literal["condition", "check_mode"] = "condition"
    false_conditions: tuple[Condition, ...] = ()
    # `delegate` is None too where its name must not be stored.
    delegated: bool = False
    delegate: str | None = None
    # It was started with `poll: 0`; or it is an `async_status` that saw a job end.
    detached: bool = False
    saw_job_end: bool = False
    # It may have given the host's variables new values.
    sets_variables: bool = False
    # The host answered, so a connection to it was open at some point.
    connected: bool = False
    # The kinds of whitespace that its diff consists of, if that is all that changed.
    cosmetic: tuple[str, ...] = ()


@dataclass(eq=False, slots=True)
class Notification:
    """A step on the `source` host asks for the handlers that answer to `name` on the `target` host."""

    step: Step
    # As rendered, so it may hold a secret and is never stored. `shown` is safe to store.
    name: str
    shown: str
    sequence: int = 0
    # `changed`, `replayed` or `predicted`; for a handler that was not notified, the contract's reason.
    result: str = "changed"
    simulated: bool = False
    timing: str = "delayed"
    # Both are empty for one that was never sent.
    source: str = ""
    target: str = ""
    # Set where it goes straight to this handler, whatever `name` would reach.
    handler: Handler | None = None
    # The host that the step acted on, if not its source.
    delegate: str | None = None
    # For a notifying handler: the run that it was part of, and the tasks that began the chain.
    run: Run | None = None
    origins: tuple[Notification, ...] = ()

    @property
    def roots(self) -> tuple[Notification, ...]:
        return self.origins or (self,)

    @property
    def can_be_owed(self) -> bool:
        """A `before` handler is never owed, so what it notifies is not either."""
        return not self.simulated and self.timing != "before"


class Flush(NamedTuple):
    """`kind` is a section's name, `explicit`, `immediately` or `before`. `number` counts a host's flushes in a play."""

    number: int
    kind: str
    place: Place | None = None


class Cause(NamedTuple):
    """Why a handler did not run. `kind` refines the contract's reason."""

    kind: str
    step: Step | None = None
    host: str | None = None


@dataclass(eq=False, slots=True)
class Run:
    """A handler at work on one host."""

    handler: Handler
    notifications: list[Notification]
    flush: Flush | None
    sequence: int
    # The host's stop and the play's last failure, as they were when it began.
    stop_before: Cause | None = None
    failure_before: Cause | None = None
    covered: dict[str, Run] = field(default_factory=dict)
    steps: list[tuple[Step, Result]] = field(default_factory=list)
    # The result of an `include_tasks` handler itself, whose steps are still to come.
    included: Result | None = None

    @property
    def origins(self) -> tuple[Notification, ...]:
        return tuple(dict.fromkeys(root for notification in self.notifications for root in notification.roots))

    @property
    def _is_countable(self) -> bool:
        return not (self.handler.opaque or any(part.includes and part.loops for part in self.handler.parts))

    @property
    def has_steps_left(self) -> bool:
        """False too where that cannot be told."""
        return self._is_countable and not self.has_done_every_step

    @property
    def has_done_every_step(self) -> bool:
        """False too where the steps of an `include_tasks` handler could not be counted beforehand."""
        if not self._is_countable:
            return False
        ahead = [step for step in self.handler.steps if not step.meta]
        for step, result in self.steps:
            if not ahead or ahead[0].place != step.place:
                return False
            skipped = ahead[0].steps if result.status == "skipped" else ()
            ahead = [each for each in ahead[1:] if each not in skipped]
        return not ahead


class Event:
    __slots__ = ()


Emit = Callable[[Event], None]


@dataclass(slots=True)
class RunStarted(Event):
    id: str
    playbook: str
    check_mode: bool
    outlines: list[Outline]


@dataclass(slots=True)
class RunEnded(Event):
    interrupted: bool
    refused: bool


@dataclass(slots=True)
class PlayStarted(Event):
    play: RunningPlay


@dataclass(slots=True)
class PlayReread(Event):
    """A play that could not be read in full at the start of the run has now been."""

    old: Outline
    new: Outline


@dataclass(slots=True)
class PlayEnded(Event):
    pass


@dataclass(slots=True)
class HandlersLoaded(Event):
    handlers: list[Handler]


@dataclass(slots=True)
class StepAnnounced(Event):
    step: Step


@dataclass(slots=True)
class StepStarted(Event):
    host: str
    step: Step
    simulated: bool
    run: Run | None


@dataclass(slots=True)
class StepFinished(Event):
    """`named` is all that the step's `notify` gave, and `idle` what only unchanged loop items asked for."""

    host: str
    step: Step
    result: Result
    named: tuple[str, ...] = ()
    fired: tuple[Notification, ...] = ()
    idle: tuple[str, ...] = ()


@dataclass(slots=True)
class ItemChanged(Event):
    host: str
    notification: Notification
    matches: tuple[Match, ...]


@dataclass(slots=True)
class Notified(Event):
    """`again` is set when a later include has changed what a queued notification reaches."""

    host: str
    notification: Notification
    matches: tuple[Match, ...]
    again: bool = False


@dataclass(slots=True)
class Redirected(Event):
    """What was pending for one copy of a handler is now pending for another."""

    host: str
    old: Handler
    new: Handler


@dataclass(slots=True)
class FlushNear(Event):
    """Core is about to flush on some host or all, and has not yet looked at what is pending."""


@dataclass(slots=True)
class FlushStarted(Event):
    host: str
    flush: Flush
    handlers: list[Handler]


@dataclass(slots=True)
class Reordered(Event):
    host: str
    flush: Flush | None
    move: Move


@dataclass(slots=True)
class Outcome(Event):
    host: str
    handler: Handler
    status: Literal["ran", "started", "failed", "skipped", "lost", "not_notified"]
    reason: str | None
    notifications: list[Notification]
    flush: Flush | None = None
    cause: Cause | None = None
    conditions: tuple[Condition, ...] = ()
    # When the handler began, on the notifications' clock.
    started: int = 0
    ran_on: str | None = None
    # The other hosts that it acted on, and those that its notifiers changed while it acted elsewhere.
    delegates: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()
    changed: bool = False
    simulated: bool = False
    host_failed: bool = False
    steps: tuple[tuple[Step, Result], ...] = ()

    @property
    def can_be_owed(self) -> bool:
        return any(root.can_be_owed for each in self.notifications if not each.simulated for root in each.roots)

    @property
    def has_run(self) -> bool:
        return self.status in ("ran", "started")

    @property
    def is_hypothetical(self) -> bool:
        """Only changes that check mode predicted asked for it."""
        return bool(self.notifications) and all(each.simulated for each in self.notifications)

    @property
    def is_for_before(self) -> bool:
        """It was wanted only ahead of a task, so running it afterwards would be wrong."""
        timings = {root.timing for each in self.notifications for root in each.roots}
        return timings == {"before"}


@dataclass(slots=True)
class HostStopped(Event):
    """The play has ended, and this host did not get to its end."""

    host: str


@dataclass(slots=True)
class InDoubt(Event):
    """A notifying step started and never reported."""

    host: str
    step: Step
    handlers: list[Handler]


@dataclass(slots=True)
class CutOff(Event):
    """A fatal error or Ctrl-C came before this notifying step had reported."""

    step: Step


@dataclass(slots=True)
class Recurred(Event):
    """The step has fired the handler on some host in this run and in the two before."""

    step: Step
    handler: Handler


@dataclass(slots=True)
class FailedAgain(Event):
    """The step has failed on this host before, with the same handler pending."""

    host: str
    step: Step
    handler: Handler


@dataclass(slots=True)
class Found(Event):
    finding: Finding


@dataclass(slots=True)
class Replayed(Event):
    """What became of a debt from an earlier run: `notified`, `delivered` or `kept`."""

    host: str
    debt_id: str
    handler: str
    role: str | None
    action: str
    in_doubt: bool
    why: str | None = None
