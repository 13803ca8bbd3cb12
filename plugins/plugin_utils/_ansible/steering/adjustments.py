"""Changes one step for one host. Core forks the worker right after announcing a step, so the change can be brief."""

from collections.abc import Callable, MutableMapping
from functools import partial
from typing import Any

from ..._model.orders import Adjust, Seed
from ..._model.records import Step
from ..compat import trusted
from ..following.followed_play import FollowedPlay
from ..reading.parents import parents_of, roles_of


def adjust(followed: FollowedPlay, order: Adjust) -> None:
    task = followed.play.core_task(order.step)
    if order.changed:
        variables = followed.play.variables(order.step, order.host)
        for result in (variables.get(name) for name in order.changed):
            if isinstance(result, MutableMapping):
                followed.undo_at_next_event(_swap(result, "changed", True))
    if order.ignore_errors:
        followed.spare(order.host, order.step)
    if order.ignore_errors or order.refusal:
        followed.undo_at_next_event(_swap(vars(task), "_ignore_errors", order.ignore_errors))
    if order.skip:
        # Core would look at the conditions around the step first, and one of them may be undefined.
        for owner in (*parents_of(task), *roles_of(task)):
            followed.undo_at_next_event(_swap(vars(owner), "_when", []))
        # An error in a condition is a failure that `failed_when` and `until` do not see.
        condition = trusted(f"undef(hint={order.refusal!r})") if order.refusal else False
        followed.undo_at_next_event(_swap(vars(task), "_when", [condition]))
        for field in ("_loop", "_loop_with", "_delegate_to", "_register") if order.unreached else ():
            followed.undo_at_next_event(_swap(vars(task), field, None))


def hide_output(followed: FollowedPlay, step: Step) -> None:
    followed.undo_at_next_event(_swap(vars(followed.play.core_task(step)), "_no_log", True))


def seed(followed: FollowedPlay, order: Seed) -> None:
    """Register an "unchanged" result under each name, for tasks that this run does not execute."""
    for host in order.hosts:
        ending = {"skipped": True} if order.is_skipped else {"failed": False}
        results = {name: {"changed": False, **ending} for name in order.names}
        followed.play.core.get_variable_manager().set_nonpersistent_facts(host, results)


def _swap(owner: MutableMapping[str, Any], key: str, value: object) -> Callable[[], object]:
    undo = partial(owner.__setitem__, key, owner[key]) if key in owner else partial(owner.pop, key)
    owner[key] = value
    return undo
