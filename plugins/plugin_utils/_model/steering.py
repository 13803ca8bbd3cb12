"""What a feature may do to the pending handlers of a running play. The adapter does it to core."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from .play import RunningPlay
from .records import Handler
from .resolver import HandlerTable
from .results import Cause
from .tracker import Tracker


class SteerablePlay(RunningPlay, ABC):
    """A handler is armed on a host when core will run it there at the next flush."""

    @abstractmethod
    def is_armed(self, handler: Handler, host: str) -> bool: ...

    @abstractmethod
    def arm(self, handler: Handler, host: str) -> None: ...

    @abstractmethod
    def disarm(self, handler: Handler, host: str) -> None: ...

    @abstractmethod
    def may_run_once(self, handler: Handler) -> bool:
        """Whether core may run the handler on one host on behalf of all."""


def withhold(play: SteerablePlay, tracker: Tracker, host: str, handler: Handler, cause: Cause) -> None:
    """Keep a pending handler from running. It stays owed."""
    tracker.withhold(host, handler, cause)
    play.disarm(handler, host)


def merge_copies(
    play: SteerablePlay, tracker: Tracker, host: str, handlers: Iterable[Handler], table: HandlerTable
) -> None:
    """Loading a role again copies its handlers. Move what is pending to the copy that a new notification reaches."""
    for old in list(handlers):
        if (new := table.latest(old)) is not old and play.is_armed(old, host):
            play.disarm(old, host)
            play.arm(new, host)
            tracker.redirect(host, old, new)
