"""Has the worker render `belfry_payload`, with its own loop item, before the task acts."""

import json
import os
from functools import cache
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude

from ..._model.payloads import MOST_BYTES
from ..following.results import RENDERED_PAYLOAD


@cache
def render_payloads_in_workers() -> None:
    core_task: Any = Task
    stock, controller = core_task.post_validate, os.getpid()

    def post_validate(task: Any, templar: Any) -> None:
        stock(task, templar)
        if "belfry_payload" in task.vars and os.getpid() != controller and not isinstance(task, TaskInclude):
            # Core sends the task's keywords back with each result.
            task.vars = {**task.vars, RENDERED_PAYLOAD: _rendered(task.vars["belfry_payload"], templar).hex()}

    core_task.post_validate = post_validate


def _rendered(written: object, templar: Any) -> bytes:
    try:
        value = templar.template(written)
    except AnsibleError as error:
        raise AnsibleError(f"`belfry_payload` cannot be rendered, so the task has not run: {error}") from None
    try:
        encoded = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise AnsibleError(f"`belfry_payload` is no JSON value, so the task has not run: {error}") from None
    if b"__omit_place_holder__" in encoded:
        raise AnsibleError("`belfry_payload` cannot be `omit`, so the task has not run")
    if len(encoded) > MOST_BYTES:
        raise AnsibleError(f"`belfry_payload` has {len(encoded)} bytes, over {MOST_BYTES}, so the task has not run")
    return encoded
