"""Has the worker render a declaration, with the task's variables and its own loop item, before the task acts."""

import json
import os
from collections.abc import Callable
from functools import cache
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.task import Task

from ..._model.declarations import read_addresses
from .. import patches
from ..compat import as_list, text
from ..following.results import RENDERED

# Takes the task and its templar. Raises ValueError with what is wrong with the declaration.
Render = Callable[[Any, Any], object]
# By the task's uid and the variable.
_wanted: dict[str, dict[str, Render]] = {}


def render_in_worker(task: Any, variable: str, render: Render) -> None:
    _wrap_post_validate()
    _wanted.setdefault(task._uuid, {})[variable] = render


@cache
def _wrap_post_validate() -> None:
    controller = os.getpid()

    def post_validate(stock: Any, task: Any, templar: Any) -> None:
        stock(task, templar)
        if task._uuid in _wanted and os.getpid() != controller:
            found = {name: _checked(name, render, task, templar) for name, render in _wanted[task._uuid].items()}
            # Core sends the task's keywords back with each result.
            task.vars = {**task.vars, RENDERED: json.dumps(found).encode().hex()}

    patches.wrap(Task, "post_validate", post_validate, "payloads and other hosts")


def _checked(variable: str, render: Render, task: Any, templar: Any) -> object:
    try:
        return render(task, templar)
    except ValueError as error:
        problem = str(error)
    # Raised out here, since core would print the chain of causes, which may quote a secret.
    raise AnsibleError(f"The task has not run, because its `{variable}` {problem}")


def rendered(written: object, templar: Any, is_secret: bool = False) -> Any:
    try:
        return templar.template(written)
    except Exception as error:
        cause = "the cause is hidden, because it reads a secret" if is_secret else error
        raise ValueError(f"cannot be rendered: {cause}") from None


def render_requests(task: Any, templar: Any) -> object:
    value = rendered(task.vars["belfry_notify"], templar)
    try:
        return read_addresses(value)
    except ValueError as expected:
        raise ValueError(f"is not {expected}") from None


def render_cancels(task: Any, templar: Any) -> object:
    return [text(each) for each in as_list(rendered(task.vars["belfry_cancels"], templar))]


def refuse_requests(_task: Any, _templar: Any) -> object:
    raise ValueError("needs the belfry.handlers.ledger callback")
