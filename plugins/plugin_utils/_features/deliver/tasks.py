"""What a delivery runs of a playbook, and which of the tasks that it drops may have been a drain."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._model.records import SECTIONS, Outline, Step
from ..._model.switches import are_opposed, switches_in
from ..._steps.modules import installs_packages, short_module_name

TAG = "belfry_deliver"
# These lead to a handler or give it its variables, and need no connection.
ON_THE_CONTROLLER = frozenset(("set_fact", "include_vars", "add_host", "group_by", "include_tasks", "include_role"))
_LOOK_UPS = frozenset(
    ("setup", "gather_facts", "package_facts", "service_facts", "mount_facts", "stat", "slurp", "find", "getent")
)
_GUARDS = frozenset(("assert", "fail", "validate_argument_spec"))
_TAKES_OUT = re.compile(
    r"(?<![a-z])(drain|cordon|maintenance|maint|deregister|depool|disabled?|downtime|out of)(?![a-z])"
)


class Request(NamedTuple):
    only: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    tags: frozenset[str] = frozenset(["all"])
    skip_tags: frozenset[str] = frozenset()
    # `--yes`
    is_confirmed: bool = False


def is_run_by_a_delivery(action: str, registers: bool) -> bool:
    """An allow-list: what is dropped by mistake is missed loudly, but what is run by mistake changes a host."""
    module = short_module_name(action)
    return module in ON_THE_CONTROLLER | _LOOK_UPS | _GUARDS | {"meta"} or (module == "debug" and registers)


def is_guard(step: Step) -> bool:
    return short_module_name(step.action) in ("assert", "fail") or (step.meta or "").startswith("end_")


def _words(step: Step) -> frozenset[str]:
    return switches_in(step.title) | step.effects.switches


def _may_switch(step: Step) -> bool:
    """Whether a task may take a host out of service or put it back."""
    acts = step.effects.nature in ("other", "refreshes") and not installs_packages(step.action)
    is_work = bool(step.errand and (step.errand.is_dropped or step.errand.needed))
    return is_work and acts and step.runs and step.unreached != "rescue" and not step.notify


def _is_unmarked(step: Step) -> bool:
    return bool(step.errand and step.errand.is_dropped and step.errand.needed is None)


def _delegate(step: Step) -> str:
    return step.errand.delegate if step.errand else ""


def _takes_out(step: Step) -> bool:
    return bool(_TAKES_OUT.search(" ".join([step.title.lower(), *step.effects.switches])))


def dropped_undoer(step: Step, plays: Sequence[Outline]) -> Step | None:
    """A task that is dropped although it undoes this one, which is not."""
    tasks = [task for play in plays for task in play.tasks]
    later = tasks[next((index for index, task in enumerate(tasks) if task.place == step.place), len(tasks)) :]
    opposed = [task for task in later if _may_switch(task) and are_opposed(_words(step), _words(task))]
    return opposed[0] if opposed and all(map(_is_unmarked, opposed)) and _takes_out(step) else None


def possible_drains(
    play: Outline, plays: Sequence[Outline], notifier: Step | None, dropped: Iterable[Step]
) -> list[Step]:
    """The dropped tasks that may have had the host out of service while the notifier's handlers ran."""
    tasks, section = play.tasks, SECTIONS.index(notifier.section if notifier else "tasks")
    start = next((index for index, task in enumerate(tasks) if notifier and task.place == notifier.place), None)
    flush = next(
        (
            index
            for index, task in enumerate(tasks)
            if SECTIONS.index(task.section) > section
            or (task.meta == "flush_handlers" and start is not None and index > start)
        ),
        len(tasks),
    )
    before, after = list(filter(_may_switch, tasks[:flush])), list(filter(_may_switch, tasks[flush:]))
    foreseen = {task.place for task in tasks}
    before += [task for task in dropped if task.place not in foreseen and _may_switch(task)]
    # What these will load is not known until the handlers have run.
    hidden = [task for task in tasks[flush:] if task.opaque and task.runs and task.section == "post_tasks"]
    delegated = list(filter(_delegate, (*before, *after)))
    found = [task for task in before if _takes_out(task) and (task.section == "pre_tasks" or _delegate(task))]
    found += [task for task in before if _delegate(task) not in ("", "localhost", "127.0.0.1")]
    if len(delegated) > 1 and delegated[0] in before:
        found += delegated
    pre, post = [t for t in before if t.section == "pre_tasks"], [t for t in after if t.section == "post_tasks"]
    if pre and (post or hidden):
        found += pre + post
    here = next((index for index, each in enumerate(plays) if each.place == play.place), 0)
    earlier = [task for each in plays[:here] for task in each.tasks if _may_switch(task) and _takes_out(task)]
    later = [task for each in plays[here + 1 :] for task in each.tasks if _may_switch(task)]
    pairs = [(one, other) for one in before for other in after]
    pairs += [(one, other) for one in (*earlier, *filter(_takes_out, before)) for other in (*after, *later)]
    found += [task for pair in pairs if are_opposed(*map(_words, pair)) for task in pair]
    return [task for task in dict.fromkeys(found) if _is_unmarked(task)]
