"""What the tracker is told, and what it tells its listeners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .findings import Finding
from .ordering import Move
from .play import RunningPlay
from .probes import Death, Probe
from .records import Condition, Handler, Outline, Step
from .resolver import Match
from .results import Cause, Flush, Notification, Result, Run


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
class PlayClosing(Event):
    """Every handler of the batch has had its outcome, and the run has not been interrupted. `PlayEnded` is next."""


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
    """`named` is all that the step's `notify` gave, and `idle` what only unchanged loop items asked for.

    `parts` are the results of its loop's items, or else its one result.
    """

    host: str
    step: Step
    result: Result
    named: tuple[str, ...] = ()
    fired: tuple[Notification, ...] = ()
    idle: tuple[str, ...] = ()
    parts: tuple[Result, ...] = ()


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

    # It is a `meta` task with no condition, and for all handlers.
    is_explicit: bool = False


@dataclass(slots=True)
class Armed(Event):
    """Core has marked the handler to run on this host."""

    host: str
    handler: Handler


@dataclass(slots=True)
class StepDropped(Event):
    """A delivery has passed a task that it leaves out. `step` is None at the end of a section."""

    step: Step | None


@dataclass(slots=True)
class SectionEnded(Event):
    """The host has done the last task of `tasks` or `post_tasks`, and that section's flush is next."""

    host: str
    section: str


@dataclass(slots=True)
class Asked(Event):
    """A change on `host` has asked for a handler on other hosts."""

    host: str
    step: Step
    handler: str
    pattern: str
    targets: list[str]


@dataclass(slots=True)
class Cancelled(Event):
    """The step has done this handler's work on the host, whether or not it was pending."""

    host: str
    handler: Handler
    step: Step
    # The step's own payloads, as canonical JSON. Notifications with other payloads stay pending.
    payloads: frozenset[str]


@dataclass(slots=True)
class ItemReported(Event):
    """A loop item or a retried attempt of a step with `belfry_notify` has reported a change."""

    host: str
    step: Step
    result: Result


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
    """A `died` one follows the `ran` of the same restart, once its unit has been found dead."""

    host: str
    handler: Handler
    status: Literal["ran", "started", "failed", "died", "skipped", "held", "lost", "not_notified"]
    reason: str | None
    notifications: list[Notification]
    flush: Flush | None = None
    cause: Cause | None = None
    conditions: tuple[Condition, ...] = ()
    # When the handler began, in the tracker's count of events.
    started: int = 0
    # For one that began: when, in seconds since the epoch, and for how long.
    began: float | None = None
    duration: float | None = None
    ran_on: str | None = None
    # The other hosts that it acted on, and those that its notifiers changed while it acted elsewhere.
    delegates: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()
    changed: bool = False
    simulated: bool = False
    host_failed: bool = False
    # It began, and ended without saying what it had done: by a timeout, a signal, a lost connection or Ctrl-C.
    is_cut_off: bool = False
    steps: tuple[tuple[Step, Result], ...] = ()
    # What the workers of its steps have learnt from the host.
    probes: tuple[tuple[Step, Probe], ...] = ()
    # With `died` or `not_running`.
    death: Death | None = None

    @property
    def can_be_owed(self) -> bool:
        return any(root.can_be_owed for each in self.notifications if not each.simulated for root in each.roots)

    @property
    def has_run(self) -> bool:
        return self.status in ("ran", "started")

    @property
    def is_hypothetical(self) -> bool:
        """Whether all its notifications came from changes that check mode only predicted."""
        return bool(self.notifications) and all(each.simulated for each in self.notifications)

    @property
    def is_for_before(self) -> bool:
        """Whether all its notifications have the timing `before`, so that running it later would be wrong."""
        timings = {root.timing for each in self.notifications for root in each.roots}
        return timings == {"before"}


@dataclass(slots=True)
class Rolled(Event):
    """A host's progress in a rollout. `step` is where it has failed."""

    host: str
    # The rollout's number in this process, and its name.
    rollout: int
    name: str
    state: Literal["waiting", "begun", "done", "failed"]
    members: list[Handler]
    batch: int | None = None
    step: Step | None = None


@dataclass(slots=True)
class RolloutHalted(Event):
    """No further host may begin this rollout. `fails_the_run` is set if core does not know of the failure itself."""

    rollout: int
    name: str
    cause: Cause
    fails_the_run: bool


@dataclass(slots=True)
class HalfDone(Event):
    """By host, the handlers that an earlier run still owes from a rollout that it had begun there."""

    handlers: dict[str, list[Handler]]


@dataclass(slots=True)
class HostStopped(Event):
    """The play has ended, and this host did not get to its end. `cause.step` is where it stopped, if known.

    `cause.kind` is `host_failed`, `unreachable`, `ended` (by a `meta` task), `play_aborted` or `interrupted`.
    """

    host: str
    cause: Cause


@dataclass(slots=True)
class InDoubt(Event):
    """A notifying step was cut off, so it may have changed the host."""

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
    # For `notified`: the debt's task, and the names of the tasks that the host had stopped at.
    task: Step | None = None
    stops: tuple[str, ...] = ()
