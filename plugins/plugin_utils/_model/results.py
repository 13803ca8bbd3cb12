"""What events are made of: a step's result, a notification, a flush and a handler's run."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .declarations import Address
from .effects import Act
from .probes import Probe
from .records import Condition, Handler, Place, Step


class Payload(NamedTuple):
    """One value of `belfry_payload`, as JSON."""

    text: str
    # It is neither stored nor shown.
    is_secret: bool = False
    # Its position in the tracker's count of events. A payload from an earlier run has 0, and so comes first.
    sequence: int = 0


@dataclass(slots=True)
class Result:
    """A task's or a loop item's result on one host, with none of its content."""

    status: Literal["ok", "failed", "skipped", "unreachable"]
    changed: bool = False
    notify: tuple[str, ...] = ()
    simulated: bool = False
    ignored: bool = False
    # The failure was ignored by us and not by the playbook, so that a replayed handler does not fail the host.
    spared: bool = False
    # For a handler or its step: the status is `ok` only because of `failed_when: false`.
    hides_failure: bool = False
    rescued: bool = False
    # Its failure stops the other hosts too.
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
    # It ran on the host itself, not on the controller or a delegate.
    connected: bool = False
    # The kinds of whitespace that its diff consists of, if that is all that changed.
    cosmetic: tuple[str, ...] = ()
    payload: Payload | None = None
    # Its `belfry_notify`, as rendered for it.
    requests: tuple[Address, ...] = ()
    # For `belfry_cancels`: whether it certainly started the service. None if the result does not say.
    has_started: bool | None = None
    # It ended without saying what it had done: by a timeout, a signal or a lost connection.
    is_cut_off: bool = False
    # What it did to services, by its arguments as they were rendered for the host.
    acts: tuple[Act, ...] = ()
    # For a notifying step that is known to write one file on the host: that file, if it may have changed.
    path: str | None = None
    # What its worker has learnt from the host. If any item of a loop has asked, there is one for each that ran.
    probes: tuple[Probe, ...] = ()

    def merge_items(self, items: list[Result]) -> None:
        """Adds what the items' results show, since core leaves that out of the result for a whole loop."""
        if changed := [item for item in items if item.changed]:
            kinds = {kind: None for item in changed for kind in item.cosmetic}
            self.cosmetic = tuple(kinds) if all(item.cosmetic for item in changed) else ()
        self.is_cut_off |= any(item.is_cut_off for item in items)
        self.hides_failure |= any(item.hides_failure for item in items)
        if items:
            self.acts = tuple(dict.fromkeys(act for item in items for act in item.acts))
        if any(item.probes for item in items):
            self.probes = tuple(each for item in items if item.status != "skipped" for each in item.probes or [Probe()])


@dataclass(eq=False, slots=True)
class Notification:
    """A step on the `source` host asks for the handlers that answer to `name` on the `target` host."""

    step: Step
    # As rendered, so it may hold a secret and is never stored. `shown` is safe to store.
    name: str
    shown: str
    sequence: int = 0
    # `changed`, `replayed` or `predicted`. If it was not sent: `unchanged`, `task_skipped` or `task_failed`.
    result: str = "changed"
    simulated: bool = False
    timing: str = "delayed"
    # Both are empty for one that was never sent.
    source: str = ""
    target: str = ""
    # If set, it goes to this handler and `name` is not looked up.
    handler: Handler | None = None
    # The host that the step acted on, if not its source.
    delegate: str | None = None
    # If a handler sent it: that handler's run, and the notifications of the tasks that began the chain.
    run: Run | None = None
    origins: tuple[Notification, ...] = ()
    payloads: list[Payload] = field(default_factory=list)
    # For `belfry_notify`: the hosts that asked, and the pattern that they named.
    asked_by: tuple[str, ...] = ()
    pattern: str = ""
    # It replays part of a sequence that an earlier run had begun, which nothing may cut short.
    resumes: bool = False

    @property
    def roots(self) -> tuple[Notification, ...]:
        return self.origins or (self,)

    @property
    def can_be_owed(self) -> bool:
        """Whether losing it makes a debt. It makes none in check mode, or with the timing `before`."""
        return not self.simulated and self.timing != "before"


class Flush(NamedTuple):
    """`kind` is a section's name, `explicit`, `immediately` or `before`. `number` counts a host's flushes in a play."""

    number: int
    kind: str
    place: Place | None = None


class Cause(NamedTuple):
    """Why a handler did not run. `kind` is more specific than the outcome's `reason`."""

    kind: str
    step: Step | None = None
    host: str | None = None
    # Further fields of its reason.
    details: tuple[tuple[str, str], ...] = ()


@dataclass(eq=False, slots=True)
class Run:
    """One execution of a handler on one host."""

    handler: Handler
    notifications: list[Notification]
    flush: Flush | None
    sequence: int
    # Why the host had stopped, and the play's last failure, at the moment when the handler began.
    stop_before: Cause | None = None
    failure_before: Cause | None = None
    # With `run_once`: by host, the runs that this one stands in for.
    covered: dict[str, Run] = field(default_factory=dict)
    steps: list[tuple[Step, Result]] = field(default_factory=list)
    # The result of an `include_tasks` handler itself, whose steps are still to come.
    included: Result | None = None
    # Seconds since the epoch: when it began, and when its last step so far reported.
    began: float = field(default_factory=time.time)
    ended: float = 0

    @property
    def origins(self) -> tuple[Notification, ...]:
        return tuple(dict.fromkeys(root for notification in self.notifications for root in notification.roots))

    @property
    def _is_countable(self) -> bool:
        return not (self.handler.opaque or any(part.includes and part.loops for part in self.handler.parts))

    @property
    def has_steps_left(self) -> bool:
        """Whether some of an include's steps have not run yet. False if its steps cannot be counted."""
        return self._is_countable and not self.has_done_every_step

    @property
    def has_done_every_step(self) -> bool:
        """Whether all of an include's steps have reported. False if its steps cannot be counted."""
        if not self._is_countable:
            return False
        ahead = [step for step in self.handler.steps if not step.meta]
        for step, result in self.steps:
            if not ahead or ahead[0].place != step.place:
                return False
            skipped = ahead[0].steps if result.status == "skipped" else ()
            ahead = [each for each in ahead[1:] if each not in skipped]
        return not ahead
