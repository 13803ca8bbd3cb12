"""Carries out the listeners' orders, in core and in the tracker alike. It works under any strategy."""

from functools import partial

from ..._model.errors import required
from ..._model.events import Event, HandlersLoaded
from ..._model.orders import Adjust, Arm, Hold, Seed, Withdraw
from ..._model.records import Handler
from ..._model.steering import merge_copies
from ..following.followed_play import FollowedPlay
from .adjustments import adjust, seed


def _take_back(followed: FollowedPlay, host: str, handler: Handler) -> None:
    skip = Adjust(host, handler, skip=True, unreached=True)
    followed.withdrawals.take_back(host, handler, partial(adjust, followed, skip))


def carry_out(followed: FollowedPlay, event: Event) -> None:
    if isinstance(event, Arm):
        followed.play.arm(required(event.notification.handler), event.notification.target)
        followed.tracker.notify(event.notification)
    elif isinstance(event, Withdraw) and followed.tracker.withdraw(event.host, event.handler, event.notifications):
        _take_back(followed, event.host, event.handler)
    elif isinstance(event, Adjust):
        adjust(followed, event)
    elif isinstance(event, Seed):
        seed(followed, event)
    elif isinstance(event, Hold):
        _take_back(followed, event.host, event.handler)
        followed.tracker.hold(event.host, event.handler)
    elif isinstance(event, HandlersLoaded):
        # Under `free` a host may be in a flush, which goes on with the copies that it began with.
        for log in (each for each in followed.tracker.hosts if not (each.flushes.current or each.flushes.ahead)):
            ordered = [handler for handler, sent in log.due.items() if sent and all(each.handler for each in sent)]
            merge_copies(followed.play, followed.tracker, log.name, ordered, followed.play.table)
