"""Which handlers each hold names on a host, before anything is held along with them."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ..._ledger.holds import StandingHold
from ..._model.effects import Act
from ..._model.errors import BelfryError
from ..._model.hold_variable import NAME
from ..._model.near_misses import is_near_miss
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, HoldSetting, Step
from ..._model.resolver import names_of
from ..._replay.candidates import ReplayCandidates
from ..._replay.context import Context
from ..._replay.relations import relations_in
from .renamed import successors
from .targets import EVERYTHING, covers, needed_by, read_targets


class Sources(Protocol):
    """What is read from Ansible."""

    def settings(self, host: str) -> list[HoldSetting]: ...

    def scopes(self, setting: HoldSetting) -> Iterable[Sequence[Handler]]: ...

    def render(self, value: object, host: str, handler: Handler | None) -> object: ...

    def delegates(self, step: Step, host: str, part: Step) -> list[str] | None: ...

    def depends_on(self, step: Step, host: str) -> bool: ...

    def hosts_with_holds(self) -> Collection[str]: ...


class Cause(NamedTuple):
    """One target of one hold."""

    target: str
    is_from_extra: bool = False
    standing: StandingHold | None = None
    # The hold is not as it should be, so the run exits 2 if this keeps a handler back.
    problem: Reason | None = None

    @property
    def is_from_command(self) -> bool:
        return self.standing is not None and self.standing.origin == "command"


Named = dict[Cause, set[Handler]]


@dataclass
class RunHolds:
    """What lasts from one play to the next."""

    is_elsewhere: Callable[[str], bool]
    report: Callable[[Reason], None]
    # By host, the holds that tasks have set. A later value does not replace an earlier one.
    set_by_tasks: dict[str, list[HoldSetting]]
    # By host, the services that this run has stopped.
    stopped: dict[str, list[Act]]
    began: float = field(default_factory=time.time)
    # The targets that have matched a handler, and the standing holds that have kept one back.
    matched: set[str] = field(default_factory=set)
    obeyed: set[StandingHold] = field(default_factory=set)


class NamedHandlers:
    """For one batch of a play."""

    def __init__(self, run: Context, candidates: ReplayCandidates, sources: Sources, lasting: RunHolds) -> None:
        self._run, self._candidates, self._play = run, candidates, candidates.play
        self._sources, self._lasting = sources, lasting
        self._named: dict[str, Named] = {}
        # The handlers that a delivery runs, by host and by whether the operator had to name them.
        self._delivered: dict[tuple[str, bool], set[Handler]] = defaultdict(set)

    def keep_only(self, hosts: Collection[str]) -> None:
        """The holds of all other hosts will be read again."""
        self._named = {host: named for host, named in self._named.items() if host in hosts}

    def on(self, host: str) -> Named:
        """The handlers that each hold of this host names."""
        if host not in self._named:
            named: Named = defaultdict(set)
            for cause, handlers in self._read(host):
                named[cause].update(handlers)
            for cause in [*named]:
                if passing := self.passing(cause, host):
                    named[cause] -= passing
                    if not named[cause]:
                        del named[cause]
            self._named[host] = dict(named)
        return self._named[host]

    def passing(self, cause: Cause, host: str) -> set[Handler]:
        """The handlers that a delivery may run despite this hold. They stay so once the owed handler has run.

        A hold from `belfry hold` lets through only a handler that the operator has named, and what that needs.
        """
        if not (delivery := self._run.delivery):
            return set()
        table = self._play.table
        if not (cause.is_from_command or delivery.is_narrowed):
            return set(table.handlers)
        passes = delivery.is_asked_for if cause.is_from_command else delivery.is_chosen
        chosen = filter(passes, self._run.ledger.old(host))
        delivered = self._delivered[host, cause.is_from_command]
        delivered |= {handler for debt in chosen for handler in self._candidates.handlers_of(debt)}
        if not any(covers(cause.target, handler) for handler in delivered):
            return set()
        return needed_by(delivered, relations_in(table)) if cause.is_from_command else set(table.handlers)

    def _read(self, host: str) -> Iterator[tuple[Cause, Iterable[Handler]]]:
        handlers = self._play.table.handlers
        for hold in self._run.ledger.holds_of_others.get(host, []) + self._run.ledger.holds_of_others.get(None, []):
            yield Cause(hold.target, standing=hold), [each for each in handlers if covers(hold.target, each)]
            yield from self._under_new_names(hold, host)
        if self._run.delivery and not self._run.delivery.is_narrowed:
            return
        settings = [*self._sources.settings(host), *self._lasting.set_by_tasks.get(host, ())]
        if host not in self._play.outline.hosts:
            own_plays = (play for play in self._run.plays if host in (play.all_hosts or ()))
            settings += [s for play in own_plays for s in play.holds if s.origin == "play" and not s.may_change]
        for setting in settings:
            for scope in self._sources.scopes(setting):
                try:
                    value = self._sources.render(setting.value, host, next(iter(scope), None))
                    targets = read_targets(value, handlers)
                except BelfryError as error:
                    yield Cause(EVERYTHING, problem=reason("hold_unreadable", error=error)), scope
                    continue
                for cause, found in (self._match(target, setting) for target in targets):
                    yield cause, set(found).intersection(scope)

    def _under_new_names(self, hold: StandingHold, host: str) -> Iterator[tuple[Cause, Iterable[Handler]]]:
        """A handler that the hold has kept back stays held if it is renamed, or stops listening to the held topic."""
        known = (*self._play.table.handlers, *(handler for play in self._run.plays for handler in play.handlers))
        standing = self._run.ledger.standing
        is_gone = not any(covers(hold.target, handler) for handler in known)
        if is_gone and hold.debt is not None:
            debts = [each for some in standing.values() for each in some if each.row == hold.debt]
        else:
            debts = [each for each in standing.get(host, ()) if hold.has_held(each)]
        for debt in debts:
            for handler, problem in successors(debt, hold.target, self._candidates, self._run.plays, is_gone):
                # A guess is not needed for `belfry hold`, which stops the run if it is outdated.
                if not (covers(hold.target, handler) or (problem and hold.origin == "command")):
                    yield Cause(handler.label, standing=hold, problem=problem), [handler]

    def _match(self, target: str, setting: HoldSetting) -> tuple[Cause, list[Handler]]:
        """The handlers that the target names or, if it looks mistaken, those that it may have meant."""
        handlers, lasting = self._play.table.handlers, self._lasting
        cause = Cause(target, setting.origin == "extra")
        if setting.variable != NAME:
            cause = cause._replace(
                problem=reason("hold_variable_misspelt", variable=setting.variable, where="in a task")
            )
        exact = [handler for handler in handlers if covers(target, handler)]
        if exact or target == EVERYTHING or target in lasting.matched:
            lasting.matched.add(target)
            return cause, exact
        near = [handler for handler in handlers if any(is_near_miss(target, name) for name in names_of(handler))]
        is_known = any(covers(target, handler) for play in self._run.plays for handler in play.handlers)
        is_open = any(task.opaque for play in self._run.plays for task in play.tasks)
        if not is_known and cause.is_from_extra and is_open:
            return cause._replace(problem=reason("hold_matched_nothing", target=target)), handlers
        if not is_known and near and not lasting.is_elsewhere(target):
            return cause._replace(problem=reason("hold_near_miss", target=target, handler=near[0].label)), near
        return cause, []

    def possible_holders(self) -> set[str]:
        hosts = {*self._sources.hosts_with_holds(), *self._lasting.set_by_tasks}
        hosts.update(host for play in self._run.plays if play.holds for host in play.all_hosts or ())
        return hosts | {host for host in self._run.ledger.holds_of_others if host}

    def causes_of_name(self, host: str, name: str) -> list[Cause]:
        """For `belfry_notify`, whose target host and handler may both be in another play."""
        reached = [handler for play in self._run.plays for handler in play.handlers if name in names_of(handler)]
        causes = [*self.on(host), *(Cause(target, True) for target in self._extra_targets(host))]
        return [c for c in causes if c.target in (name, EVERYTHING) or any(covers(c.target, h) for h in reached)]

    def _extra_targets(self, host: str) -> list[str]:
        """The targets from -e, for a host outside the batch. `on` has them for the others."""
        given = (each for each in self._play.outline.holds if each.origin == "extra")
        known = [handler for play in self._run.plays for handler in play.handlers]
        is_outside = host not in self._play.hosts and not self._run.delivery
        return [target for each in given if is_outside for target in read_targets(each.value, known)]
