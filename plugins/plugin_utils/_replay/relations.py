"""How a play's handlers depend on one another, as far as a replay must know."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from .._model.effects import Act
from .._model.records import Handler, Step
from .._model.resolver import HandlerTable, spellings
from .._model.switches import are_opposed, switches_in
from .._model.templates import could_render_as


class Sequel(NamedTuple):
    """The start that belongs behind a stop, or the restart behind a daemon-reload."""

    handler: Handler
    # Without it, the service would stay stopped.
    revives: bool
    # Ansible would run it first.
    too_early: bool
    # The results whose change its `when` asks for, and that of the handler before it does not.
    needs_change: frozenset[str]


def natures(handler: Handler) -> set[str]:
    """What its steps are like. An include that cannot be read may do anything."""
    return {part.effects.nature for part in handler.parts if not part.includes} | (
        {"other"} if handler.opaque else set()
    )


def is_config_test(handler: Handler) -> bool:
    return natures(handler) - {"reads"} == {"tests"}


def is_look_up(handler: Handler) -> bool:
    """It only sets variables, so it is safe to run again."""
    acting = (part for part in handler.parts if not part.includes)
    return natures(handler) == {"reads"} and all(part.effects.never_changes and not part.meta for part in acting)


def is_reboot(handler: Handler) -> bool:
    """A script's name can hide a reboot, so here the handler's own name counts too."""
    words = handler.title.lower().split()
    named = words[:1] == ["reboot"] and not {"required", "needed", "flag"} & {*words}
    return "reboots" in natures(handler) or (named and "other" in natures(handler))


def names_set_by(handler: Handler) -> set[str]:
    return {name for part in handler.parts for name in part.sets}


def names_read_by(handler: Handler) -> set[str]:
    return {name for part in handler.parts for name in part.inputs.acting.names | part.inputs.deciding.names}


def changes_asked_by(*handlers: Handler) -> frozenset[str]:
    paths = (path for handler in handlers for path in handler.inputs.deciding.paths)
    return frozenset(path[0] for path in paths if path[1:] == ("changed",))


class Relations:
    def __init__(self, table: HandlerTable) -> None:
        self.table = table
        self.act_of = cache(self._act_of)

    def is_before(self, first: Handler, then: Handler) -> bool:
        return self.table.rank[first] < self.table.rank[then]

    @cached_property
    def _distinct(self) -> list[Handler]:
        """Of the copies that loading a role twice makes, the last is the one that runs."""
        return [handler for handler in self.table.handlers if self.table.latest(handler) is handler]

    @cached_property
    def _guards(self) -> dict[Handler, list[Handler]]:
        guards: dict[Handler, list[Handler]] = defaultdict(list)
        for guard in {(each.place, each.name): each for each in self._distinct if each.declared.guards}.values():
            for target in self.table.reached_by(guard.declared.guards):
                guards[target] += [guard] if guard is not target else []
        return guards

    def guards_of(self, handler: Handler) -> list[Handler]:
        return self._guards.get(self.table.latest(handler), [])

    def sequence_of(self, handler: Handler) -> list[Handler]:
        """The other members of its `belfry_sequence`."""
        name, itself = handler.declared.sequence, self.table.latest(handler)
        return (
            [each for each in self._distinct if each.declared.sequence == name and each is not itself] if name else []
        )

    @cached_property
    def _setters(self) -> dict[str, list[Handler]]:
        setters = defaultdict(list)
        for handler in self._distinct:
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
            for handler in self._distinct
            if any(could_render_as(template, name) for name in (*spellings(handler, handler.name), *handler.listen))
        ]

    def set_off_by(self, handler: Handler) -> list[Handler]:
        return self.table.with_chains(self.table.notified_by(handler))

    def _act_of(self, handler: Handler) -> list[Handler]:
        """The handlers whose variables decide what its replay does. Config tests and `always` need no proof."""
        members, waiting = {handler: None}, [handler]
        while waiting:
            member = waiting.pop()
            unguessed = (entry for part in member.parts for entry in part.notify if not entry.names)
            onward = [*self.table.notified_by(member), *(h for entry in unguessed for h in self.may_answer(entry.text))]
            setters = [each for each in self.setters_of(member) if _are_kin(each, member)]
            fresh = [each for each in (*onward, *self.sequence_of(member), *setters) if each not in members]
            members |= dict.fromkeys(h for h in fresh if not is_config_test(h) and h.declared.replay != "always")
            waiting += [each for each in fresh if each in members]
        return list(members)

    def set_ahead_of(self, member: Handler, handler: Handler) -> set[str]:
        """The variables that the handler's act is sure to set before it comes to this member."""
        sure = (handler, *self.sequence_of(handler), *self.set_off_by(handler))
        return {name for each in sure if self.is_before(each, member) for name in names_set_by(each)}

    def notified_with(self, task: Step | None, names: Iterable[str]) -> list[Handler]:
        return self.table.with_chains({*(self.table.notified_by(task) if task else ()), *self.table.reached_by(names)})

    def _acts(self, handler: Handler) -> Iterator[tuple[Handler, Act]]:
        for actor in self.table.with_chains([handler]):
            yield from ((actor, act) for part in actor.parts for act in part.effects.acts)

    def sequels_of(self, handler: Handler, among: Iterable[Handler]) -> list[Sequel]:
        own, among = list(self._acts(handler)), list(among)
        sequels: dict[Handler, Sequel] = {}
        for first, act in own:
            if act.verb not in ("stop", "daemon-reload") or any(_must_follow(other, act) for _actor, other in own):
                continue
            asked = changes_asked_by(handler, first)
            found = [
                Sequel(each, act.verb == "stop", self.is_before(actor, first), changes_asked_by(each, actor) - asked)
                for each in among
                for actor, other in self._acts(each)
                if _must_follow(other, act)
            ]
            sequels |= {each.handler: each for each in [each for each in found if not each.too_early] or found}
        return list(sequels.values())

    def undoes(self, later: Handler, earlier: Handler) -> bool:
        """Whether the two are plainly each other's opposites, as a drain and an undrain are."""
        if natures(earlier) <= {"tests", "refreshes", "tells"} or natures(later) <= {"tests", "tells"}:
            return False
        stops = [act for part in earlier.parts for act in part.effects.acts if act.verb == "stop"]
        acts = [act for part in later.parts for act in part.effects.acts]
        if stops and acts and all(act.verb != "unknown" for act in acts):
            return any(act.verb in ("start", "restart") and act.unit.may_be(s.unit) for act in acts for s in stops)
        is_relay = any(part.facts and part.notify for part in earlier.parts)
        return not is_relay and are_opposed(_switches(earlier), _switches(later))

    def may_undo(self, later: Handler, earlier: Handler) -> bool:
        """Unless one of the two is known to be something else."""
        return self.undoes(later, earlier) or all(map(_is_unexplained, (later, earlier)))


def _is_unexplained(handler: Handler) -> bool:
    return any(
        part.opaque or (part.effects.nature == "other" and not part.includes and not _only_controls_services(part))
        for part in handler.parts
    )


def _only_controls_services(step: Handler) -> bool:
    return bool(step.effects.acts) and not step.effects.does("unknown")


def _switches(handler: Handler) -> frozenset[str]:
    return switches_in(handler.title).union(*(part.effects.switches for part in handler.parts))


def _are_kin(setter: Handler, reader: Handler) -> bool:
    """Two uses of one role share their variables' names, and nothing else."""
    if setter.role and reader.role and setter.role.fqcn == reader.role.fqcn:
        return setter.role.parameters == reader.role.parameters
    return True


def _must_follow(later: Act, act: Act) -> bool:
    """A start that has run since a daemon-reload was lost would do nothing now."""
    return later.completes(act) and (act.verb, later.verb) != ("daemon-reload", "start")


@lru_cache(maxsize=4)
def relations_in(table: HandlerTable) -> Relations:
    return Relations(table)
