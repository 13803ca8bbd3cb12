"""Turns a run into a delivery: only the hosts that are owed something, and no task that changes one."""

import os
from collections.abc import Callable
from typing import Any

from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.playbook.handler import Handler
from ansible.playbook.task import Task

from ..._features.deliver.tasks import Request
from ..._model.errors import BelfryError
from ..compat import name_of, text
from ..following.live import DROPPED
from ..private_names import lacking_to_deliver
from ..reading.delivery import is_dropped, needed_of
from .marks import make_a_noop, mark_end


def deliver_only(request: Request, visits: Callable[[str, list[str]], set[str]]) -> None:
    """Given a play's uid and its hosts, `visits` says which of them to run it on."""
    core_task: Any = Task
    executor: Any = PlaybookExecutor
    if problem := lacking_to_deliver(executor, core_task):
        raise BelfryError(problem)
    stock_tags, stock_batches, controller = core_task.evaluate_tags, executor._get_serialized_batches, os.getpid()

    def evaluate_tags(task: Any, _only_tags: object, _skip_tags: object, all_vars: Any) -> bool:
        if task.implicit or isinstance(task, Handler):
            return True
        selected = bool(stock_tags(task, set(request.tags), set(request.skip_tags), all_vars))
        # The child that reads ahead must see each task as it is written.
        if selected and os.getpid() == controller:
            if is_dropped(task):
                _hollow_out(task)
            elif task.notify and not needed_of(task):
                # Its `notify` stays, since that is how a debt knows its task.
                task.changed_when = [False]
        return selected

    def get_serialized_batches(self: Any, play: Any) -> list[list[Any]]:
        batches = stock_batches(self, play)
        wanted = visits(text(play._uuid), [name_of(host) for batch in batches for host in batch])
        for section in ("tasks", "post_tasks"):
            DROPPED[mark_end(play, section)] = None
        return [some for batch in batches if (some := [host for host in batch if host.name in wanted])]

    core_task.evaluate_tags, executor._get_serialized_batches = evaluate_tags, get_serialized_batches


def _hollow_out(task: Any) -> None:
    """What is left prints nothing and forks nothing, but tells the callback that its place has been reached."""
    DROPPED[task._uuid] = task.copy()
    make_a_noop(task)
