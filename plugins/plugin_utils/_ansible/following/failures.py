"""Reads from core's results how a step went wrong: cut off, or with a failure that `failed_when: false` hides."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..._model.records import Step
from ..._steps.effects import literal_boolean
from ..._steps.modules import module_of
from ..._steps.starts import always_changes
from ..compat import content_of, task_of

# A shell reports a child that a signal has killed as 128 plus the signal's number.
_KILLED = range(129, 193)
# The shell could not find or execute the module's interpreter.
_NEVER_STARTED = (126, 127)
# Set by core for the `timeout` keyword and for an async job that did not end, and by that job when it kills its child.
_SIGNS_OF_A_TIMEOUT = ("timedout", "async_result", "child_pid")
# Before 2.18, the `timeout` keyword leaves nothing but this message.
_OLD_TIMEOUT = "action failed to execute in the expected time frame"


def is_always_false(condition: object) -> bool:
    """For `failed_when` or `changed_when`. A list is false if one of its entries is."""
    entries: Iterable[object] = condition if isinstance(condition, list) else [condition]
    return any(literal_boolean(entry) is False for entry in entries)


def is_cut_off(core: Any, status: str) -> bool:
    """Whether the task or loop item ended without saying what it had done."""
    if status in ("unreachable", "skipped"):
        return status == "unreachable"
    task = task_of(core)
    if status == "ok":
        return is_always_false(task.failed_when) and _shows_cut_off(content_of(core))
    content = content_of(core)
    if "censored" in content:
        return bool(task.timeout or task.async_val)
    return _shows_cut_off(content) or bool(task.timeout and _OLD_TIMEOUT in str(content.get("msg")))


def _shows_cut_off(content: Mapping[str, Any]) -> bool:
    code = content.get("rc")
    if "module_stdout" in content:
        # The module printed no JSON.
        return code not in _NEVER_STARTED
    is_killed = isinstance(code, int) and (code < 0 or code in _KILLED)
    return is_killed or bool(content.get("unreachable")) or any(sign in content for sign in _SIGNS_OF_A_TIMEOUT)


def hides_failure(core: Any, step: Step) -> bool:
    """Whether a handler, or a step or loop item of one, has passed only because of `failed_when: false`."""
    task = task_of(core)
    # A step that only registers a result is a query, and the playbook judges that result itself.
    if not is_always_false(task.failed_when) or (step.registers and is_always_false(task.changed_when)):
        return False
    content, family = content_of(core), module_of(step.action).family
    if "failed_when_suppressed_exception" in content or "exception" in content or _shows_cut_off(content):
        return True
    # Some modules, such as `win_robocopy`, pass with a code other than 0. They give no message then.
    if content.get("rc") not in (None, 0, "0") and (family in ("command", "script") or content.get("msg")):
        return True
    must_change = family == "service" and task.args.get("state") in ("restarted", "reloaded")
    return must_change and "results" not in content and bool(content.get("msg")) and not content.get("changed")


def has_retried_change(core: Any, step: Step) -> bool:
    """Whether an attempt that `until` is about to repeat has changed the host."""
    task = task_of(core)
    # If a task reports a change whenever it runs, a failed attempt is no evidence of one.
    if step.effects.always_changes or always_changes(step.action, task.args, bool(task.changed_when)):
        return False
    # Where `changed_when` itself failed, core keeps the module's `changed` and stores the error.
    return bool(core.is_changed()) and not isinstance(content_of(core).get("changed_when_result"), str)
