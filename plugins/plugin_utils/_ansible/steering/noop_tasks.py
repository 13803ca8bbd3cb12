"""Tasks that print nothing and fork nothing, but tell us that their place in the play has been reached."""

from typing import Any

from ansible.playbook.block import Block
from ansible.playbook.task import Task


def make_a_noop(task: Any) -> None:
    task.action, task.args, task.implicit = "meta", {"_raw_params": "noop"}, True
    task._parent, task.name, task.when, task.vars, task.notify = None, "", [], {}, []
    task.loop = task.loop_with = task.delegate_to = task.register = None
    task.run_once = False


def add_noop_at_end(play: Any, section: str) -> str:
    """Returns its uid. Core skips a flush with nothing pending, so we arm handlers at a task before it."""
    block: Any = Block(play=play)
    task: Any = Task()
    make_a_noop(task)
    task.set_loader(play.get_loader())
    task._parent, task.tags, block.block = block, ["always"], [task]
    setattr(play, section, [*getattr(play, section), block])
    return str(task._uuid)
