"""ansible-playbook, which also writes the CPU spent in our hooks to usage.json."""

import atexit
import contextlib
import functools
import json
import sys
import threading
import time
from pathlib import Path

from ansible.cli import playbook
from ansible.executor.task_queue_manager import TaskQueueManager

SESSION = "ansible_collections.belfry.handlers.plugins.plugin_utils._app.session"
spent, within = [0.0], threading.local()
load_callbacks = TaskQueueManager.load_callbacks


def timed(guard):
    """Our hooks do their work inside the session's guard, which can nest."""

    @contextlib.contextmanager
    @functools.wraps(guard)
    def timed_guard(*args, **kwargs):
        nested, within.guard = getattr(within, "guard", False), True
        start = time.thread_time()
        try:
            with guard(*args, **kwargs):
                yield
        finally:
            within.guard = nested
            spent[0] += 0 if nested else time.thread_time() - start

    return timed_guard


def load_and_time(manager):
    load_callbacks(manager)
    session = sys.modules[SESSION].current_session() if SESSION in sys.modules else None
    if session and "guard" not in vars(session):
        session.guard = timed(session.guard)


@atexit.register
def report():
    Path("usage.json").write_text(json.dumps({"hooks": spent[0]}))


TaskQueueManager.load_callbacks = load_and_time
playbook.main(["ansible-playbook", *sys.argv[1:]])
