"""What kind of handler each one is, and how a play's handlers depend on one another."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

from .._ledger.evidence import Role
from .._model.effects import Act, Kind, Unit
from .._model.records import Handler, Step
from .._model.resolver import HandlerTable, spellings
from .._model.templates import could_render_as
from .._steps.modules import module_of

CHANGES_NOTHING: frozenset[Kind] = frozenset(("look-up", "variable", "print", "guard", "wait"))
STARTING_VERBS = ("start", "restart", "reload")
_PREREQUISITES: frozenset[Kind] = frozenset(("test", "daemon-reload", "guard"))
_INDEPENDENT: frozenset[Kind] = CHANGES_NOTHING | _PREREQUISITES | {"restart", "reload"}


def kinds_of(handler: Handler) -> set[Kind]:
    """All that its steps do. An include that cannot be read, or a step that runs a lookup, may do anything."""
    kinds = {kind for part in handler.parts if not part.includes for kind in part.effects.kinds}
    is_unread = any(part.opaque or part.inputs.acting.lookups for part in handler.parts)
    return kinds | {"opaque"} if is_unread else kinds


def is_config_test(handler: Handler) -> bool:
    return kinds_of(handler) - CHANGES_NOTHING == {"test"}


def changes_nothing(handler: Handler) -> bool:
    return kinds_of(handler) <= CHANGES_NOTHING


def is_independent(handler: Handler) -> bool:
    """A known restart, reload, config test or step that changes nothing."""
    return kinds_of(handler) <= _INDEPENDENT and not any(module_of(each.action).may_drain for each in handler.parts)


def only_restarts(handler: Handler) -> bool:
    """Its failure says nothing against another service's restart."""
    return kinds_of(handler) <= {"restart", "reload", "daemon-reload"} and kinds_of(handler) != {"daemon-reload"}


def acts_of(handlers: Iterable[Handler]) -> list[Act]:
    return [act for handler in handlers for part in handler.parts for act in part.effects.acts]


def starts_what_stopped(handlers: Iterable[Handler], acts: Iterable[Act]) -> bool:
    """Whether one of the handlers starts a service that one of the acts stops."""
    return any(act.completes(stop) for stop in acts if stop.verb == "stop" for act in acts_of(handlers))


def names_set_by(handler: Handler) -> set[str]:
    return {name for part in handler.parts for name in part.sets}


def names_read_by(handler: Handler) -> set[str]:
    return {name for part in handler.parts for name in part.inputs.acting.names | part.inputs.deciding.names}


class Relations:
    def __init__(self, table: HandlerTable) -> None:
        self.table = table
        self.act_of, self.role_of = cache(self._act_of), cache(self._role_of)
        self.targets_of = cache(self._targets_of)

    def is_before(self, first: Handler, then: Handler) -> bool:
        return self.table.rank[first] < self.table.rank[then]

    def _role_of(self, handler: Handler) -> Role:
        """With what it sets off, since a `debug` that notifies a stop is as good as that stop."""
        chain = self.table.with_chains([handler])
        is_open = any(not entry.names for each in chain for part in each.parts for entry in part.notify)
        if is_open or not all(map(is_independent, chain)):
            return "dependent"
        kinds = kinds_of(handler) - (CHANGES_NOTHING - _PREREQUISITES)
        return "prerequisite" if kinds and kinds <= _PREREQUISITES else "independent"

    def _targets_of(self, handler: Handler) -> set[Handler | Unit]:
        """The handlers and services in which running it puts every waiting change into effect."""
        chain = [each for each in self.set_off_by(handler) if not kinds_of(each) <= CHANGES_NOTHING | _PREREQUISITES]
        units = (act.unit for act in acts_of([handler, *chain]) if act.verb in STARTING_VERBS)
        return {handler, *chain, *units}

    @cached_property
    def distinct(self) -> list[Handler]:
        """Of the copies that loading a role twice makes, the last is the one that runs."""
        return [handler for handler in self.table.handlers if self.table.latest(handler) is handler]

    @cached_property
    def delegating(self) -> set[Handler]:
        return {handler for handler in self.table.handlers if any(part.inputs.delegate for part in handler.parts)}

    @cached_property
    def _guards(self) -> dict[Handler, list[Handler]]:
        guards: dict[Handler, list[Handler]] = defaultdict(list)
        for guard in {(each.place, each.name): each for each in self.distinct if each.declared.guards}.values():
            for target in self.table.reached_by(guard.declared.guards):
                guards[target] += [guard] if guard is not target else []
        return guards

    def guards_of(self, handler: Handler) -> list[Handler]:
        return self._guards.get(self.table.latest(handler), [])

    def sequence_of(self, handler: Handler) -> list[Handler]:
        """The other members of its `belfry_sequence`."""
        name, itself = handler.declared.sequence, self.table.latest(handler)
        return [each for each in self.distinct if each.declared.sequence == name and each is not itself] if name else []

    @cached_property
    def _setters(self) -> dict[str, list[Handler]]:
        setters = defaultdict(list)
        for handler in self.distinct:
            for name in names_set_by(handler):
                setters[name].append(handler)
        return setters

    def setters_of(self, handler: Handler) -> list[Handler]:
        """The earlier handlers that register or set a variable that it reads."""
        found = {each for name in names_read_by(handler) for each in self._setters.get(name, ())}
        return sorted((each for each in found if self.is_before(each, handler)), key=self.table.rank.__getitem__)

    def may_answer(self, template: str) -> list[Handler]:
        """The handlers that a `notify` could reach, whatever its variables hold."""
        return [
            handler
            for handler in self.distinct
            if any(could_render_as(template, name) for name in (*spellings(handler, handler.name), *handler.listen))
        ]

    def set_off_by(self, handler: Handler) -> list[Handler]:
        return self.table.with_chains(self.table.notified_by(handler))

    @cached_property
    def _rolling_notifiers(self) -> dict[Handler, list[Handler]]:
        """For each handler, the rolling ones that set it off. A host that was left half done repeats them."""
        found = defaultdict(list)
        sized = [each for each in self.distinct if each.declared.serial or each.declared.has_size_template]
        for member in dict.fromkeys(member for each in sized for member in (each, *self.sequence_of(each))):
            for follower in self.set_off_by(member):
                found[follower].append(member)
        return found

    def _act_of(self, handler: Handler) -> list[Handler]:
        """The handlers whose variables decide what its replay does. Config tests and `always` need no proof."""
        members, waiting = {handler: None}, [handler]
        while waiting:
            member = waiting.pop()
            unguessed = (entry for part in member.parts for entry in part.notify if not entry.names)
            onward = [*self.table.notified_by(member), *(h for entry in unguessed for h in self.may_answer(entry.text))]
            setters = [each for each in self.setters_of(member) if _are_of_one_use(each, member)]
            together = (*self.sequence_of(member), *self._rolling_notifiers.get(member, ()))
            fresh = [each for each in (*onward, *together, *setters) if each not in members]
            members |= dict.fromkeys(h for h in fresh if not is_config_test(h) and h.declared.replay != "always")
            waiting += [each for each in fresh if each in members]
        return list(members)

    def set_ahead_of(self, member: Handler, handler: Handler) -> set[str]:
        """The variables that the handler's act is sure to set before it comes to this member."""
        sure = (handler, *self.sequence_of(handler), *self.set_off_by(handler))
        return {name for each in sure if self.is_before(each, member) for name in names_set_by(each)}

    def notified_with(self, task: Step | None, names: Iterable[str]) -> list[Handler]:
        return self.table.with_chains({*(self.table.notified_by(task) if task else ()), *self.table.reached_by(names)})


def _are_of_one_use(setter: Handler, reader: Handler) -> bool:
    """Two uses of one role share their variables' names, and nothing else."""
    if setter.role and reader.role and setter.role.fqcn == reader.role.fqcn:
        return setter.role.parameters == reader.role.parameters
    return True


@lru_cache(maxsize=4)
def relations_in(table: HandlerTable) -> Relations:
    return Relations(table)
