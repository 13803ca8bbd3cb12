"""Turns a run into a delivery: only the hosts that are owed something, and no task that changes one."""

from collections.abc import Iterator
from typing import Any

from ansible.executor.playbook_executor import PlaybookExecutor
from ansible.playbook.task import Task
from ansible.plugins.strategy import StrategyBase

from ..._features.deliver.pacing import Pacing
from ..._features.deliver.plan import DeliveryPlan
from ..._features.deliver.tasks import treatment_of
from ..._model.delivery import DeliveryRequest
from ..._model.errors import BelfryError
from .. import patches
from ..compat import name_of, text
from ..following.core_play import DROPPED
from ..following.follower import Follower
from ..private_names import lacking_to_deliver
from .noop_tasks import add_noop_at_end, make_a_noop
from .task_selection import select_tasks


class _PacedBatches(list[Any]):
    """Core asks for each batch when the one before it has ended, whatever the strategy."""

    def __init__(self, batches: list[Any], pacing: Pacing, follower: Follower) -> None:
        super().__init__(pacing.split(batches))
        self._pacing, self._follower = pacing, follower
        pacing.left.update(name_of(host) for batch in batches for host in batch)

    def __iter__(self) -> Iterator[Any]:
        for batch in super().__iter__():
            # Core tells of a batch's end only by starting the next, which is too late to learn that a unit has died.
            with self._follower.guarded():
                if not self._follower.guard.failed:
                    self._follower.end_play()
            if self._pacing.failed:
                return
            self._pacing.left.difference_update(map(name_of, batch))
            yield batch


def deliver_only(request: DeliveryRequest, plan: DeliveryPlan, follower: Follower) -> None:
    if problem := lacking_to_deliver(PlaybookExecutor, Task, StrategyBase):
        raise BelfryError(problem)

    def keep(task: Any) -> bool:
        treatment = treatment_of(follower.followed.play.step(task)) if follower.followed else "drop"
        if treatment not in ("run", "needed"):
            _drop(task)
        elif task.notify and treatment == "run":
            # Its `notify` stays, since that is how a debt knows its task.
            task.changed_when = [False]
        return True

    def get_serialized_batches(stock: Any, self: Any, play: Any) -> list[list[Any]]:
        batches = stock(self, play)
        wanted = plan.visits(text(play._uuid), [name_of(host) for batch in batches for host in batch])
        for section in ("tasks", "post_tasks"):
            DROPPED[add_noop_at_end(play, section)] = None
        batches = [some for batch in batches if (some := [host for host in batch if host.name in wanted])]
        return _PacedBatches(batches, plan.pacing, follower) if plan.pacing else batches

    def execute_meta(stock: Any, self: Any, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        outer, plan.meta_host = plan.meta_host, name_of(target_host)
        try:
            return stock(self, task, play_context, iterator, target_host)
        finally:
            plan.meta_host = outer

    select_tasks("delivery", (request.tags, request.skip_tags), keep)
    patches.wrap(PlaybookExecutor, "_get_serialized_batches", get_serialized_batches, "delivery")
    patches.wrap(StrategyBase, "_execute_meta", execute_meta, "delivery")


def _drop(task: Any) -> None:
    """The task becomes a no-op, so that the callback still learns when its place has been reached."""
    DROPPED[task._uuid] = task.copy()
    make_a_noop(task)
