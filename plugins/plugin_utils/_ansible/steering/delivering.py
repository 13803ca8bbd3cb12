"""Turns a run into a delivery: only the hosts that are owed something, and no task that changes one."""

import os
from typing import Any

from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.playbook.handler import Handler
from ansible.playbook.task import Task
from ansible.plugins.strategy import StrategyBase

from ..._features.deliver.plan import DeliveryPlan
from ..._features.deliver.tasks import treatment_of
from ..._model.delivery import DeliveryRequest
from ..._model.errors import BelfryError
from ..compat import name_of, text
from ..following.core_play import DROPPED
from ..following.follower import Follower
from ..private_names import lacking_to_deliver
from .noop_tasks import make_a_noop, mark_end


def deliver_only(request: DeliveryRequest, plan: DeliveryPlan, follower: Follower) -> None:
    core_task: Any = Task
    executor: Any = PlaybookExecutor
    strategy: Any = StrategyBase
    if problem := lacking_to_deliver(executor, core_task, strategy):
        raise BelfryError(problem)
    stock_tags, stock_batches, controller = core_task.evaluate_tags, executor._get_serialized_batches, os.getpid()
    stock_meta = strategy._execute_meta

    def evaluate_tags(task: Any, _only_tags: object, _skip_tags: object, all_vars: Any) -> bool:
        if task.implicit or isinstance(task, Handler):
            return True
        selected = bool(stock_tags(task, set(request.tags), set(request.skip_tags), all_vars))
        # The child that reads ahead must see each task as it is written.
        if selected and os.getpid() == controller:
            treatment = treatment_of(follower.followed.play.step(task)) if follower.followed else "drop"
            if treatment not in ("run", "needed"):
                _hollow_out(task)
            elif task.notify and treatment == "run":
                # Its `notify` stays, since that is how a debt knows its task.
                task.changed_when = [False]
        return selected

    def get_serialized_batches(self: Any, play: Any) -> list[list[Any]]:
        batches = stock_batches(self, play)
        wanted = plan.visits(text(play._uuid), [name_of(host) for batch in batches for host in batch])
        for section in ("tasks", "post_tasks"):
            DROPPED[mark_end(play, section)] = None
        return [some for batch in batches if (some := [host for host in batch if host.name in wanted])]

    def execute_meta(self: Any, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        outer, plan.meta_host = plan.meta_host, name_of(target_host)
        try:
            return stock_meta(self, task, play_context, iterator, target_host)
        finally:
            plan.meta_host = outer

    core_task.evaluate_tags, executor._get_serialized_batches = evaluate_tags, get_serialized_batches
    strategy._execute_meta = execute_meta


def _hollow_out(task: Any) -> None:
    """What is left prints nothing and forks nothing, but tells the callback that its place has been reached."""
    DROPPED[task._uuid] = task.copy()
    make_a_noop(task)
