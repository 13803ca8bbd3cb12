"""For a delivery and for `belfry stale`, which start by a tag of ours and then choose among the playbook's tasks."""

import os
from collections.abc import Callable, Collection
from typing import Any

from ansible.playbook.handler import Handler
from ansible.playbook.task import Task

from .. import patches

# Those to select, and those to skip.
Tags = tuple[Collection[str], Collection[str]]


def select_tasks(feature: str, tags: Tags | None, keep: Callable[[Any], bool]) -> None:
    """`tags` stand in for the run's own. `keep` may alter each task that they select, and says whether it stays."""
    controller = os.getpid()

    def evaluate_tags(stock: Any, task: Any, only: Any, skip: Any, all_vars: Any) -> bool:
        if task.implicit or isinstance(task, Handler):
            return True
        if not stock(task, *(map(set, tags) if tags else (only, skip)), all_vars):
            return False
        # The child that reads ahead must see each task as it is written.
        return os.getpid() != controller or keep(task)

    patches.wrap(Task, "evaluate_tags", evaluate_tags, feature)
