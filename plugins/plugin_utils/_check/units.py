"""Which handlers restart the unit that a task writes, and which reload systemd."""

from collections.abc import Collection, Iterable

from .._model.effects import Unit
from .._model.records import Handler
from .._model.templates import is_template
from .view import acts_of, likely_acts_of


def reloads_systemd(handler: Handler) -> bool:
    return any(act.verb == "daemon-reload" for act in (*acts_of(handler), *likely_acts_of(handler)))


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
