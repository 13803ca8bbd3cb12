"""The `never-fires` rule."""

from collections import defaultdict
from collections.abc import Iterator

from ..._model.findings import Finding, Mention, mention
from ..._model.records import Place, Step
from ..._steps.modules import short_module_name
from ..rule import Rule
from ..view import PlayView

RULE = Rule(
    "never-fires", "warning", "A task can never report a change, so its notify never fires", breaks_handlers=True
)


def check(view: PlayView) -> Iterator[Finding]:
    inheritors: dict[Place, list[Step]] = defaultdict(list)
    for step in (sender.step for sender in view.senders):
        if step.notify_inherited_from:
            inheritors[step.notify_inherited_from].append(step)
        elif step.effects.never_changes:
            yield _report(step, *_diagnosis(step), is_stated=step.effects.never_changes != "arguments")
        elif source := _silenced_source(view, step):
            cause = f"its `when` needs a change of `{source.title}`, which has `changed_when: false`"
            yield _report(step, cause, "let that task report its changes")
    for step in (*view.outline.tasks, *view.table.handlers):
        if step.traits.misplaced and step.traits.misplaced.how == "meta":
            yield _report(step, "Ansible sends no notification from `meta`", "notify from another task")
    if not view.outline.partial and not any(step.opaque for step in view.outline.tasks):
        for place, steps in inheritors.items():
            if all(step.effects.never_changes for step in steps):
                yield RULE.finding(
                    "none of the tasks that inherit this `notify` can report a change",
                    Mention("notifies", place, "notify"),
                    *(mention("never changes", step) for step in steps[:3]),
                    help="give one of them a `changed_when`, or remove the `notify`",
                    breaks_handlers=False,
                )


def _silenced_source(view: PlayView, step: Step) -> Step | None:
    """A task whose change the step's `when` waits for, if every such task has `changed_when: false`."""
    for names in () if view.outline.partial or step.in_handlers else step.traits.awaited:
        sources = [each for each in view.outline.tasks if each.sets & names]
        is_whole = names <= {name for each in sources for name in each.registers}
        if is_whole and all(each.traits.is_silenced for each in sources):
            return sources[0]
    return None


def _diagnosis(step: Step) -> tuple[str, str]:
    if step.effects.never_changes == "changed_when":
        return "it has `changed_when: false`", "say in `changed_when` when it changes"
    if step.effects.never_changes == "module":
        return f"`{step.action}` never reports a change", "add a `changed_when`"
    if short_module_name(step.action) == "uri":
        return f"`{step.action}` reports a change only when it writes a `dest`", "add a `changed_when`"
    return "reloading systemd is never reported as a change", "notify from the task that writes the unit"


def _report(step: Step, cause: str, advice: str, is_stated: bool = False) -> Finding:
    """`is_stated`: the task's own module or `changed_when` proves it. What we infer otherwise refuses no run."""
    return RULE.finding(
        f"`{step.title}` never notifies, because {cause}",
        mention("notifies", step),
        help=f"{advice}, or remove the `notify`",
        breaks_handlers=is_stated,
    )
