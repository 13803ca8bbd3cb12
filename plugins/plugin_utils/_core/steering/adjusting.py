"""Changes one step for one host. Core forks the worker right after announcing a step, so the change can be brief."""

from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any

from ..._model.orders import Adjust
from ..following.feed import PlayFeed


def adjust(feed: PlayFeed, order: Adjust) -> None:
    task = feed.live.core_task(order.step)
    if order.changed:
        variables = feed.live.variables(order.step, order.host)
        for result in (variables.get(name) for name in order.changed):
            if isinstance(result, MutableMapping):
                feed.undo_at_next_event(_swap(result, "changed", True))
    if order.ignore_errors:
        feed.spare(order.host, order.step)
        feed.undo_at_next_event(_swap(vars(task), "_ignore_errors", True))
    if order.skip:
        feed.undo_at_next_event(_swap(vars(task), "_when", [False]))


def _swap(owner: MutableMapping[str, Any], key: str, value: object) -> Callable[[], object]:
    undo = partial(owner.__setitem__, key, owner[key]) if key in owner else partial(owner.pop, key)
    owner[key] = value
    return undo
