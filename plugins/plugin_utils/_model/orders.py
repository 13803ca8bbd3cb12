"""What a listener can ask to have done to the run. They are sent as events, and `_ansible.steering` acts on them."""

from dataclasses import dataclass

from .events import Event
from .records import Handler, Step
from .results import Cause, Notification


@dataclass(slots=True)
class Arm(Event):
    """Run the notification's handler at its target's next flush."""

    notification: Notification


@dataclass(slots=True)
class Withdraw(Event):
    """Take back these notifications. The handler still runs if anything else has notified it."""

    host: str
    handler: Handler
    notifications: list[Notification]


@dataclass(slots=True)
class Adjust(Event):
    """In answer to `StepStarted`: change how this one step runs on this one host."""

    host: str
    step: Step
    # Registered results that it is to see as changed.
    changed: frozenset[str] = frozenset()
    ignore_errors: bool = False
    skip: bool = False
    # With `skip`: act as if the host never reached the step, so that it runs no lookup and registers nothing.
    unreached: bool = False
    # With `skip`: it fails with this message instead. The text becomes part of an expression, so it is never a user's.
    refusal: str = ""


@dataclass(slots=True)
class Hold(Event):
    """Do not run this pending handler. Its outcome is `held`."""

    host: str
    handler: Handler


@dataclass(slots=True)
class MarkSections(Event):
    """In answer to `PlayStarted`: have `SectionEnded` emitted in this batch."""


@dataclass(slots=True)
class Seed(Event):
    """Give the hosts a result that says "unchanged" under each of these names."""

    hosts: list[str]
    names: frozenset[str]
    is_skipped: bool = False


@dataclass(slots=True)
class NextBatch(Event):
    """A rollout is about to begin a batch. A listener sets `refusal` if a service of an earlier one has died."""

    members: list[Handler]
    refusal: Cause | None = None


@dataclass(slots=True)
class EnterRollout(Event):
    """Asks the ledger to keep other runs out of this rollout. It sets `refusal` if this run must stay out instead."""

    name: str
    members: list[Handler]
    refusal: Cause | None = None
