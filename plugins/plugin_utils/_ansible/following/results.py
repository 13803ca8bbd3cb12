"""Reduces core's results to the few facts that the tracker needs."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from ansible.plugins.loader import action_loader

from ..._model.declarations import Address
from ..._model.effects import Act
from ..._model.probes import Probe
from ..._model.records import Step
from ..._model.results import Payload, Result
from ..._model.templates import is_template
from ..._steps import acts_of
from ..._steps.effects import file_written
from ..._steps.modules import gives_facts, module_of, short_module_name
from ..._steps.starts import has_started
from ..compat import content_of, host_of, mask_secrets, name_of, plain, task_of, text
from ..reading import parents
from ..reading.describe import notification_names
from .failures import hides_failure, is_cut_off

# Where a result's task has what the worker rendered: JSON in hexadecimal, so that nothing takes it for a template.
RENDERED = "__belfry_rendered"
# Where it has, in the same way, what the worker learnt from the host.
PROBED = "__belfry_probed"


def read_result(core: Any, step: Step, status: Any, ignored: bool = False) -> Result:
    task = task_of(core)
    result = Result(status, bool(core.is_changed()), ignored=ignored)
    result.is_cut_off = is_cut_off(core, status)
    result.run_once = task.run_once is True
    result.sets_variables = bool(step.sets) or (status == "ok" and gives_facts(step.action))
    if step.notify:
        result.notify = notification_names(task.notify)
    if PROBED in task.vars:
        result.probes = (Probe.parse(bytes.fromhex(task.vars[PROBED]).decode()),)
    if step.path_sources and status == "ok" and (result.changed or result.probes or task.until or task.retries):
        result.path = _path_of(core, step)
    if step.declared.cancels:
        result.has_started = _has_done_the_work(core, step, status)
    if step.declared.payload or step.declared.notify or step.declared.cancels:
        _read_rendered(result, task, step)
    if step.bears_on_handlers or step.in_handlers:
        result.simulated = is_simulated(task, step)
        result.delegated, result.delegate = bool(task.delegate_to), _delegate(task, step)
    elif step.registers:
        result.simulated = is_simulated(task, step)
    if step.in_handlers and status == "ok":
        result.hides_failure = hides_failure(core, step)
        result.detached = _is_detached(core)
        if short_module_name(step.action) == "async_status":
            # `no_log` hides whether the job has finished, but a task with `until` has waited for that.
            result.saw_job_end = bool(task.until) or all(part.get("finished") for part in _parts(content_of(core)))
    if status == "unreachable":
        result.ignored = task.ignore_unreachable is True
    elif status != "skipped":
        result.connected = not task.delegate_to and not module_of(step.action).is_local
    elif step.in_handlers or step.conditions or step.notify or step.sets:
        _explain_skip(result, core, step)
    return result


def acts_in(core: Any, step: Step, status: str) -> tuple[Act, ...]:
    """For a loop item, or a step with no loop: core has rendered the arguments of those."""
    task = task_of(core)
    if status == "skipped" or module_of(step.action).family not in ("service", "command"):
        return ()
    return () if task.delegate_to or task.check_mode is True else acts_of(step.action, plain(task.args))


def _path_of(core: Any, step: Step) -> str | None:
    task = task_of(core)
    is_elsewhere = task.delegate_to or has_own_connection(task)
    # With `changed_when`, the change that it reports may not be that of its file.
    if is_elsewhere or task.no_log or step.no_log or task.changed_when or step.effects.kinds != {"state"}:
        return None
    path = file_written(task.args, content_of(core))
    return text(path) if path and mask_secrets(path) == path else None


def _read_rendered(result: Result, task: Any, step: Step) -> None:
    rendered = json.loads(bytes.fromhex(task.vars[RENDERED])) if RENDERED in task.vars else {}
    if "belfry_payload" in rendered:
        value, is_secret = rendered["belfry_payload"]
        result.payload = Payload(value, is_secret or bool(task.no_log) or step.no_log or mask_secrets(value) != value)
    result.requests = tuple(Address(*each) for each in rendered.get("belfry_notify", step.declared.notify))
    if tuple(rendered.get("belfry_cancels", step.declared.cancels)) != step.declared.cancels:
        # The template now names other handlers than those we read ahead, so nothing is cancelled.
        result.has_started = False


def _has_done_the_work(core: Any, step: Step, status: str) -> bool | None:
    """For `belfry_cancels`. None where the result tells no more than whether it changed."""
    task = task_of(core)
    if _is_detached(core) or has_own_connection(task):
        return False
    if module_of(step.action).family == "service":
        return status == "ok" and has_started(task.args, content_of(core), bool(task.changed_when))
    # `failed_when` may have let a failed command pass.
    return False if content_of(core).get("rc") else None


def has_own_connection(task: Any) -> bool:
    """As with `connection: local`, the task may then act on another machine than its host's handlers do."""
    written = (getattr(owner, "_ds", None) for owner in (task, *parents.parents_of(task)))
    return any(
        "connection" in each or not {"ansible_connection", "ansible_host"}.isdisjoint(each.get("vars") or ())
        for each in written
        if isinstance(each, Mapping)
    )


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
    false = {parents.expression_text(part["false_condition"]) for part in parts if "false_condition" in part}
    simulated = task_of(core).check_mode is True
    if false:
        result.false_conditions = tuple(each for each in step.conditions if each.expression in false) or step.conditions
    elif simulated and content.get("results") != [] and not step.meta:
        # `no_log` hides the reason. A module that check mode skips would have been skipped either way.
        if "censored" in content and step.conditions and not module_of(step.action).skipped_in_check_mode:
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
