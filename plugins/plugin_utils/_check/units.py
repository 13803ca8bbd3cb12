"""Which handlers restart the unit that a task writes, and which reload systemd."""

from collections.abc import Collection, Iterable

from .._model.effects import Unit
from .._model.records import Handler, Step
from .._model.templates import is_template
from .view import PlayView, acts_of, home_of, likely_acts_of


def reloads_systemd(handler: Handler) -> bool:
    return any(act.verb == "daemon-reload" for act in (*acts_of(handler), *likely_acts_of(handler)))


def writes_only_timers(step: Step) -> bool:
    """A timer has no process, and gets its new schedule at the daemon-reload."""
    return bool(step.traits.writes) and all(write.path.endswith(".timer") for write in step.traits.writes)


def leaves_the_process_alone(step: Step) -> bool:
    """Whether we have read all that the task writes, and none of it is a setting that only a new process gets."""
    contents = [write.content for write in step.traits.writes]
    return bool(contents) and all(each and not each.needs_restart for each in contents)


def is_reloaded_later(view: PlayView, writer: Step) -> bool:
    """Whether the task or a later one of its role may reload systemd, itself or by a handler. A reboot does too."""
    for task in (each for each in (writer, *view.after(writer)) if home_of(each) == home_of(writer)):
        is_unclear = task.opaque or any(act.verb == "unknown" and not act.unit.name for act in task.traits.acts)
        handlers = view.table.with_chains(view.table.notified_by(task))
        if is_unclear or task.traits.does("daemon-reload") or any(map(reloads_systemd, handlers)):
            return True
    return False


def restarts_of(
    unit: Unit, own: Collection[Handler], others: Iterable[Handler], verbs: Collection[str]
) -> list[Handler]:
    """The handlers that do one of `verbs` to the unit. `own` are those that the unit's writer notifies.

    If no handler names the unit, those of `own` count whose unit is a template that could be this one.
    """
    acts = [(handler, act.unit) for handler in (*own, *others) for act in likely_acts_of(handler) if act.verb in verbs]
    named = [handler for handler, each in acts if unit.defines(each) and each.context == unit.context]
    unclear = [
        handler
        for handler, each in acts
        if handler in own and is_template(unit.name + each.name) and each.context == unit.context and unit.may_be(each)
    ]
    return list(dict.fromkeys(named or unclear))
