"""Reduces core's results to the few facts that the tracker needs."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from ansible.plugins.loader import action_loader

from ..._model.effects import Act
from ..._model.records import Step
from ..._model.results import Payload, Result
from ..._model.templates import is_template
from ..._steps import acts_of
from ..._steps.modules import gives_facts, module_of, short_module_name
from ..._steps.starts import has_started
from ..compat import content_of, host_of, mask_secrets, name_of, plain, task_of, text
from ..reading import surroundings
from ..reading.describe import notification_names
from .failures import hides_failure, is_cut_off

# Where a result's task has its rendered `belfry_payload`: JSON in hexadecimal, so that nothing takes it for a template.
RENDERED_PAYLOAD = "__belfry_payload"


def read_result(core: Any, step: Step, status: Any, ignored: bool = False) -> Result:
    task = task_of(core)
    result = Result(status, bool(core.is_changed()), ignored=ignored)
    result.is_cut_off = is_cut_off(core, status)
    result.run_once = task.run_once is True
    result.sets_variables = bool(step.sets) or (status == "ok" and gives_facts(step.action))
    if step.notify:
        result.notify = notification_names(task.notify)
    if step.declared.payload:
        result.payload = payload_in(task, step)
    if step.declared.cancels and module_of(step.action).family == "service":
        result.has_started = status == "ok" and has_started(task.args, content_of(core), bool(task.changed_when))
    elif step.declared.cancels and content_of(core).get("rc"):
        # `failed_when` has let a failed command pass.
        result.has_started = False
    if step.declared.cancels and _is_detached(core):
        result.has_started = False
    if step.bears_on_handlers or step.in_handlers:
        result.simulated = is_simulated(task, step)
        result.delegated, result.delegate = bool(task.delegate_to), _delegate(task, step)
    if step.in_handlers and status == "ok":
        result.hides_failure = hides_failure(core, step)
        result.detached = _is_detached(core)
        if short_module_name(step.action) == "async_status":
            # `no_log` hides the answer, but an `until` has waited for it.
            result.saw_job_end = bool(task.until) or all(part.get("finished") for part in _parts(content_of(core)))
    if status == "unreachable":
        result.ignored = task.ignore_unreachable is True
    elif status != "skipped":
        result.connected = not task.delegate_to and not module_of(step.action).is_local
    elif step.in_handlers:
        _explain_skip(result, core, step)
    return result


def acts_in(core: Any, step: Step, status: str) -> tuple[Act, ...]:
    """For a loop item, or a step with no loop: core has rendered the arguments of those."""
    task = task_of(core)
    if status == "skipped" or module_of(step.action).family not in ("service", "command"):
        return ()
    return () if task.delegate_to or task.check_mode is True else acts_of(step.action, plain(task.args))


def payload_in(task: Any, step: Step) -> Payload | None:
    if RENDERED_PAYLOAD not in task.vars:
        return None
    value = bytes.fromhex(task.vars[RENDERED_PAYLOAD]).decode()
    return Payload(value, bool(task.no_log) or step.no_log or mask_secrets(value) != value)


def _delegate(task: Any, step: Step) -> str | None:
    if not task.delegate_to or task.no_log or step.no_log or is_template(task.delegate_to):
        return None
    # In a loop the delegate may be the item, unless it is written out.
    return None if step.loops and task._ds.get("delegate_to") != task.delegate_to else text(task.delegate_to)


def _is_detached(core: Any) -> bool:
    task = task_of(core)
    if not task.async_val:
        return False
    if is_template(task.async_val) or is_template(task.poll):
        # A loop leaves its keywords unrendered.
        return any(part.get("ansible_job_id") and not part.get("finished") for part in _parts(content_of(core)))
    return text(task.async_val) != "0" and text(task.poll) == "0"


def _parts(content: Mapping[str, Any]) -> list[Any]:
    """The results of a loop's items, or else the one result."""
    return [part for part in content.get("results") or [content] if hasattr(part, "get")]


def is_simulated(task: Any, step: Step) -> bool:
    # A handler that always runs in check mode has done all that was asked of it.
    by_design = step.in_handlers and task._ds.get("check_mode") is True
    return task.check_mode is True and not by_design


def _explain_skip(result: Result, core: Any, step: Step) -> None:
    content = content_of(core)
    parts = _parts(content)
    false = {surroundings.expression_text(part["false_condition"]) for part in parts if "false_condition" in part}
    simulated = task_of(core).check_mode is True
    if false:
        result.false_conditions = tuple(each for each in step.conditions if each.expression in false) or step.conditions
    elif simulated and content.get("results") != [] and not step.meta:
        # `no_log` hides the reason. A module that check mode skips would have been skipped either way.
        unsupported = short_module_name(step.action) in ("command", "shell", "raw", "script", "uri")
        if "censored" in content and step.conditions and not unsupported:
            result.false_conditions = step.conditions
        else:
            result.skip_reason = "check_mode"
    elif "censored" in content or step.meta:
        result.false_conditions = step.conditions


def host_name(core: Any) -> str:
    return name_of(host_of(core))


def runs_once(task: Any) -> bool:
    """True if core may run this task on one host for all."""
    return bool(task.run_once) or _bypasses_host_loop(text(task.action), tuple(task.collections or ()))


@cache
def _bypasses_host_loop(action: str, collections: tuple[str, ...]) -> bool:
    if is_template(action):
        return False
    plugin = action_loader.get(action, class_only=True, collection_list=list(collections) or None)
    return bool(getattr(plugin, "BYPASS_HOST_LOOP", False))
