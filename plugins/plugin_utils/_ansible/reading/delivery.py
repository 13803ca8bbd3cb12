"""Reads from one of core's tasks what a delivery must know of it."""

from typing import Any

from ..._features.deliver.tasks import is_run_by_a_delivery
from ..._model.declarations import read_boolean
from ..._model.inputs import merged, reads_in, reads_in_expression
from ..._model.records import Errand
from ..compat import plain, text
from . import surroundings


def needed_of(task: Any) -> bool | None:
    """The nearest `belfry_needed`. One that is not understood counts as none."""
    scopes = (task.vars, *surroundings.scopes_around(task))
    try:
        return read_boolean(next((scope["belfry_needed"] for scope in scopes if "belfry_needed" in scope), None))
    except ValueError:
        return None


def is_dropped(task: Any) -> bool:
    return not (is_run_by_a_delivery(text(task.action), bool(task.register)) or needed_of(task))


def errand_of(task: Any) -> Errand:
    conditions = [task.when, task.failed_when, task.args.get("that")]
    reads = merged([reads_in(plain([task.args, task.loop, task.delegate_to])), reads_in_expression(plain(conditions))])
    return Errand(is_dropped(task), needed_of(task), text(task.delegate_to or ""), reads)
