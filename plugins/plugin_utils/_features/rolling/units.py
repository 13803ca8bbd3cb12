"""`belfry_serial`: which handlers roll together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ..._model.ordering import Edge
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..._model.results import Notification
from .declared import may_roll, wants_to_roll


@dataclass(eq=False)
class Unit:
    """Handlers that roll together, in the order of their definition."""

    # It stays the same when an include loads more handlers.
    key: object
    members: list[Handler]

    @property
    def name(self) -> str:
        first, last = self.members[0], self.members[-1]
        if not isinstance(self.key, str):
            return first.label
        if not self.key.startswith("@"):
            return self.key
        unnamed = first.label if first is last else f"{first.label} to {last.label}"
        return first.wrappers[-1].name if first.wrappers else unnamed

    @property
    def sizes(self) -> tuple[str, ...]:
        return next((each.declared.serial for each in self.members if each.declared.serial), ())


@lru_cache(maxsize=8)
def groups_in(table: HandlerTable) -> dict[Handler, Unit]:
    """Each handler's declared group, with all its copies, if that has a size or a template that may give one."""
    groups: dict[object, list[Handler]] = defaultdict(list)
    for handler in table.handlers if any(map(may_roll, table.handlers)) else ():
        groups[handler.declared.rollout or handler.declared.sequence or handler.definition].append(handler)
    units = (Unit(key, group) for key, group in groups.items() if any(map(may_roll, group)))
    return {handler: unit for unit in units for handler in unit.members}


@lru_cache(maxsize=8)
def units_in(table: HandlerTable) -> dict[Handler, Unit]:
    """For each handler that rolls, earlier copies included. A group that notifies another rolls with it."""
    rolling = [group for group in dict.fromkeys(groups_in(table).values()) if any(map(wants_to_roll, group.members))]
    joined = {handler: group.members for group in rolling for handler in group.members}
    for group in rolling:
        linked = {each for handler in table.with_chains(group.members) for each in joined.get(handler, ())}
        joined |= dict.fromkeys(linked, sorted(linked, key=table.rank.__getitem__))
    units: dict[Handler, Unit] = {}
    for handler, together in joined.items():
        if handler not in units:
            latest = [each for each in together if table.latest(each) is each]
            units |= dict.fromkeys(together, Unit(groups_in(table)[together[0]].key, latest or together))
    return units


def is_set_off_by(notifications: Iterable[Notification], handlers: Iterable[Handler]) -> bool:
    """Whether one of the notifications comes from one of the handlers, directly or down a chain."""
    sources, runs = {handler.definition for handler in handlers}, {each.run for each in notifications if each.run}
    while runs and not any(run.handler.definition in sources for run in runs):
        runs = {each.run for run in runs for each in run.notifications if each.run}
    return bool(runs)


def distinct_units(table: HandlerTable) -> list[Unit]:
    return list(dict.fromkeys(units_in(table).values()))


def sequence_edges(table: HandlerTable) -> list[Edge]:
    """The members of a sequence run in the order of their definition, whichever was notified first."""
    pairs = (pair for unit in distinct_units(table) for pair in pairwise(unit.members))
    return [Edge(first, then, then, "its sequence") for first, then in pairs]
