"""Adds, moves and takes away a host's pending handlers, in core and in the tracker alike. It needs no strategy."""

from collections.abc import Iterable
from functools import partial

from ..._model.errors import required
from ..._model.events import Event, HandlersLoaded
from ..._model.orders import Adjust, Arm, Hold, Seed, Withdraw
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..._model.results import Cause
from ..following.feed import PlayFeed
from .adjusting import adjust, seed


def carry_out(feed: PlayFeed, event: Event) -> None:
    if isinstance(event, Arm):
        _arm(feed, event.notification.target, required(event.notification.handler))
        feed.tracker.notify(event.notification)
    elif isinstance(event, Withdraw) and feed.tracker.withdraw(event.host, event.handler, event.notifications):
        skip = Adjust(event.host, event.handler, skip=True, unreached=True)
        feed.picked.take_back(event.host, event.handler, partial(adjust, feed, skip))
    elif isinstance(event, Adjust):
        adjust(feed, event)
    elif isinstance(event, Seed):
        seed(feed, event)
    elif isinstance(event, Hold):
        feed.live.disarm(event.handler, event.host)
        feed.note_disarmed(event.handler, event.host)
        feed.tracker.hold(event.host, event.handler)
    elif isinstance(event, HandlersLoaded):
        # Under `free` a host may be in a flush, which goes on with the copies that it began with.
        for log in (each for each in feed.tracker.hosts if not (each.flushes.current or each.flushes.ahead)):
            ordered = [handler for handler, sent in log.due.items() if sent and all(each.handler for each in sent)]
            merge_copies(feed, log.name, ordered, feed.live.table)


def _arm(feed: PlayFeed, host: str, handler: Handler) -> None:
    feed.live.arm(handler, host)
    feed.note_armed(handler, host)


def merge_copies(feed: PlayFeed, host: str, handlers: Iterable[Handler], table: HandlerTable) -> None:
    """Loading a role again copies its handlers. Move what is pending to the copy that a new notification reaches."""
    for old in list(handlers):
        if (new := table.latest(old)) is not old and feed.live.is_armed(old, host):
            feed.live.disarm(old, host)
            feed.note_disarmed(old, host)
            _arm(feed, host, new)
            feed.tracker.redirect(host, old, new)


def withhold(feed: PlayFeed, host: str, handler: Handler, culprit: Handler) -> None:
    feed.tracker.withhold(host, handler, Cause("withheld", culprit))
    feed.live.disarm(handler, host)
