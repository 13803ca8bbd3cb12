"""Adds, moves and takes away a host's pending handlers, in core and in the tracker alike. It needs no strategy."""

from collections.abc import Iterable
from functools import partial

from ..._model.errors import required
from ..._model.events import Event, HandlersLoaded
from ..._model.orders import Adjust, Arm, Hold, Seed, Withdraw
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..._model.results import Cause
from ..following.followed_play import FollowedPlay
from .adjustments import adjust, seed


def carry_out(followed: FollowedPlay, event: Event) -> None:
    if isinstance(event, Arm):
        _arm(followed, event.notification.target, required(event.notification.handler))
        followed.tracker.notify(event.notification)
    elif isinstance(event, Withdraw) and followed.tracker.withdraw(event.host, event.handler, event.notifications):
        skip = Adjust(event.host, event.handler, skip=True, unreached=True)
        followed.withdrawals.take_back(event.host, event.handler, partial(adjust, followed, skip))
    elif isinstance(event, Adjust):
        adjust(followed, event)
    elif isinstance(event, Seed):
        seed(followed, event)
    elif isinstance(event, Hold):
        followed.play.disarm(event.handler, event.host)
        followed.note_disarmed(event.handler, event.host)
        followed.tracker.hold(event.host, event.handler)
    elif isinstance(event, HandlersLoaded):
        # Under `free` a host may be in a flush, which goes on with the copies that it began with.
        for log in (each for each in followed.tracker.hosts if not (each.flushes.current or each.flushes.ahead)):
            ordered = [handler for handler, sent in log.due.items() if sent and all(each.handler for each in sent)]
            merge_copies(followed, log.name, ordered, followed.play.table)


def _arm(followed: FollowedPlay, host: str, handler: Handler) -> None:
    followed.play.arm(handler, host)
    followed.note_armed(handler, host)


def merge_copies(followed: FollowedPlay, host: str, handlers: Iterable[Handler], table: HandlerTable) -> None:
    """Loading a role again copies its handlers. Move what is pending to the copy that a new notification reaches."""
    for old in list(handlers):
        if (new := table.latest(old)) is not old and followed.play.is_armed(old, host):
            followed.play.disarm(old, host)
            followed.note_disarmed(old, host)
            _arm(followed, host, new)
            followed.tracker.redirect(host, old, new)


def withhold(followed: FollowedPlay, host: str, handler: Handler, culprit: Handler) -> None:
    followed.tracker.withhold(host, handler, Cause("withheld", culprit))
    followed.play.disarm(handler, host)
