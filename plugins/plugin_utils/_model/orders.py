"""What a listener can ask to have done to the run. Orders travel as events do, and `_core.steering` hears them."""

from dataclasses import dataclass

from .events import Event, Notification
from .records import Handler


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
