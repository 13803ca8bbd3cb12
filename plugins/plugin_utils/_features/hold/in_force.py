"""Which handlers are held on each host in one batch of a play, and by what."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from ..._ledger.debt import Debt
from ..._ledger.holds import StandingHold
from ..._model import events
from ..._model.effects import Act
from ..._model.errors import BelfryError
from ..._model.hold_variable import NAME
from ..._model.near_misses import is_near_miss
from ..._model.orders import Adjust, Hold
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, HoldSetting, Step
from ..._model.resolver import names_of
from ..._model.tracker import Tracker
from ..._replay.candidates import ReplayCandidates
from ..._replay.context import Context
from ..._replay.recorder import Recorder
from ..._replay.relations import relations_in, starts_what_stopped
from .renamed import successors
from .targets import EVERYTHING, covers, held_with, needed_by, read_targets


class Sources(Protocol):
    """What is read from Ansible."""

    def settings(self, host: str) -> list[HoldSetting]: ...

    def scopes(self, setting: HoldSetting) -> Iterable[Sequence[Handler]]: ...

    def render(self, value: object, host: str, handler: Handler | None) -> object: ...

    def delegates(self, step: Step, host: str, part: Step) -> list[str] | None: ...

    def hosts_with_holds(self) -> Collection[str]: ...


class Cause(NamedTuple):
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


class Holds:
    def __init__(
        self,
        run: Context,
        tracker: Tracker,
        candidates: ReplayCandidates,
        recorder: Recorder,
        sources: Sources,
        lasting: RunHolds,
    ) -> None:
        self._run, self._tracker, self._candidates, self._recorder = run, tracker, candidates, recorder
        self._play, self._sources, self._lasting = candidates.play, sources, lasting
        self._named: dict[str, Named] = {}
        self._delegates: dict[tuple[str, Handler], list[str] | None] = {}
        self._held: dict[str, set[Handler]] = defaultdict(set)
        # By host, and by whether the operator named them.
        self._delivered: dict[tuple[str, bool], set[Handler]] = defaultdict(set)
        # The included handlers that were stopped part of the way.
        self._halted: set[tuple[str, Handler]] = set()

    def read_again(self, hosts: Collection[str] | None = None) -> None:
        """For these hosts and any outside the batch, or else for all."""
        unchanged = set(self._play.hosts).difference(hosts) if hosts else set()
        self._named = {host: named for host, named in self._named.items() if host in unchanged}
        self._delegates = {key: found for key, found in self._delegates.items() if key[0] in unchanged}

    def _named_on(self, host: str) -> Named:
        """The handlers that each hold of this host names."""
        if host not in self._named:
            named: Named = defaultdict(set)
            for cause, handlers in self._read(host):
                named[cause].update(handlers)
            for cause in [*named]:
                if passing := self._passing(cause, host):
                    named[cause] -= passing
                    if not named[cause]:
                        del named[cause]
            self._named[host] = dict(named)
        return self._named[host]

    def _passing(self, cause: Cause, host: str) -> set[Handler]:
        """A delivery goes through the holds on its handlers, also once they have run, for what they set off.

        It goes through one from `belfry hold` only for a handler that the operator has named, and what that needs.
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
            for handler, problem in successors(debt, hold.target, self._candidates, is_gone):
                # A guess is not needed for `belfry hold`, which stops the run if it is outdated.
                if not (covers(hold.target, handler) or (problem and hold.origin == "command")):
                    yield Cause(handler.label, standing=hold, problem=problem), [handler]

    def _match(self, target: str, setting: HoldSetting) -> tuple[Cause, list[Handler]]:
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

    def _possible_holders(self) -> set[str]:
        hosts = {*self._sources.hosts_with_holds(), *self._lasting.set_by_tasks}
        hosts.update(host for play in self._run.plays if play.holds for host in play.all_hosts or ())
        return hosts | {host for host in self._run.ledger.holds_of_others if host}

    def _delegates_of(self, host: str, handler: Handler) -> list[str] | None:
        """None where they cannot be told."""
        if (host, handler) not in self._delegates:
            parts = [part for part in handler.parts if part.inputs.delegate]
            found = [self._sources.delegates(handler, host, p) for p in parts if self._possible_holders()]
            self._delegates[host, handler] = None if None in found else [name for each in found for name in each or ()]
        return self._delegates[host, handler]

    def _causes_on(self, hosts: list[str] | None, handler: Handler) -> list[Cause]:
        names = sorted(self._possible_holders()) if hosts is None else hosts
        return [cause for name in names for cause, named in self._named_on(name).items() if handler in named]

    def _pending(self, host: str, named: Collection[Handler] = ()) -> list[Handler]:
        """With all that they may set off. Those that a hold has `named` will set off nothing."""
        log, table = self._tracker.host(host), self._play.table
        due = [*log.due, *table.reached_by(each.name for each, _matches in log.queued)]
        return [*table.with_chains(each for each in due if each not in named), *due, *self._held[host]]

    def _owed_after(self, host: str, named: set[Handler]) -> set[Handler]:
        """What these had set off in an earlier run, and is still owed. Its replay would finish their work."""
        table, candidates = self._play.table, self._candidates
        return {
            handler
            for debt in self._run.ledger.old(host)
            for first in named.intersection(table.reached_by([candidates.names.notified_name(debt)]))
            for handler in candidates.handlers_of(debt)
            if handler in relations_in(table).set_off_by(first)
        }

    def _causes(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> list[Cause]:
        relations, named = relations_in(self._play.table), dict(self._named_on(host))
        if not (named or relations.delegating):
            return []
        notified = self._pending(host, {each for some in named.values() for each in some})
        if handler not in notified:
            for cause in [each for each in named if each.is_from_command or not self._run.delivery]:
                named[cause] = named[cause] | self._owed_after(host, named[cause]).difference(notified)
        pending = dict.fromkeys((handler, *beside, *notified))
        nearby = {*relations.table.with_chains(pending), *relations.sequence_of(handler)}
        for other in nearby.intersection(relations.delegating):
            for cause in self._causes_on(self._delegates_of(host, other), other):
                if other not in self._passing(cause, host):
                    named[cause] = {other, *named.get(cause, ())}
        if handler not in held_with((each for some in named.values() for each in some), relations, pending):
            return []
        return [cause for cause, some in named.items() if handler in held_with(some, relations, pending)] or [*named]

    def causes(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> list[Cause]:
        """The holds that keep the handler back. `beside` are further handlers that would run in the same flush."""
        found = self._causes(host, handler, beside)
        # It would run once for all of them.
        for log in self._tracker.hosts if handler.runs_once and self._play.lockstep and not found else ():
            if log.name not in (host, *self._play.removed) and handler in self._pending(log.name):
                found += self._causes(log.name, handler)
        self._lasting.obeyed.update(cause.standing for cause in found if cause.standing)
        return found

    def _causes_of_name(self, host: str, name: str) -> list[Cause]:
        """For a host of any play, and the handlers that a name reaches in any."""
        reached = [handler for play in self._run.plays for handler in play.handlers if name in names_of(handler)]
        causes = [*self._named_on(host), *(Cause(target, True) for target in self._extra_targets(host))]
        return [c for c in causes if c.target in (name, EVERYTHING) or any(covers(c.target, h) for h in reached)]

    def _extra_targets(self, host: str) -> list[str]:
        given = (each for each in self._play.outline.holds if each.origin == "extra")
        known = [handler for play in self._run.plays for handler in play.handlers]
        is_outside = host not in self._play.hosts and not self._run.delivery
        return [target for each in given if is_outside for target in read_targets(each.value, known)]

    def covers_name(self, host: str, name: str) -> bool:
        return bool(self._causes_of_name(host, name))

    def turn_away(self, host: str, handler: Handler) -> bool:
        """Whether the handler, which is about to run, is held."""
        causes = self.causes(host, handler)
        self._halted.discard((host, handler))
        for problem in (cause.problem for cause in causes if cause.problem):
            self._lasting.report(problem)
        if causes:
            self._held[host].add(handler)
        return bool(causes)

    def included_step_started(self, event: events.StepStarted) -> None:
        """An include may turn out to delegate to a held host. The host's flush then goes no further."""
        host, step, run = event.host, event.step, event.run
        if not (run and isinstance(step, Handler)):
            return
        if (host, run.handler) not in self._halted:
            if not (step.inputs.delegate and self._possible_holders()):
                return
            delegates = self._sources.delegates(step, host, step)
            causes = self._causes_on(delegates and [name for name in delegates if name != host], run.handler)
            if all(run.handler in self._passing(cause, host) for cause in causes):
                return
            self._halted.add((host, run.handler))
            self._lasting.report(reason("hold_met_in_an_include", handler=run.handler.label, host=host))
            for debt in self._recorder.take_back(host, run.notifications):
                self._run.ledger.amend(debt, replace(debt.evidence, handler_cut_off=False))
                self._run.ledger.give_up(debt, "held")
            for handler in [each for each in self._tracker.host(host).due if each is not run.handler]:
                self._tracker.emit(Hold(host, handler))
        self._tracker.emit(Adjust(host, step, skip=True))

    def to_store(self, debt: Debt) -> list[StandingHold]:
        """The holds from -e that keep this debt back, on its host and on those that its handler is delegated to."""
        host, terms, relations = debt.host, debt.terms, relations_in(self._play.table)
        if terms.unresolved:
            handlers = relations.may_answer(terms.notification) if host in self._play.hosts else []
            found = [(host, c.target) for c in self._causes_of_name(host, terms.notification) if c.is_from_extra]
        else:
            handlers = [each for each in relations.distinct if self._candidates.key_of(each) == terms.handler.key]
            found = []
        for handler in handlers:
            for cause in (each for each in self.causes(host, handler) if each.is_from_extra):
                is_by_label = cause.problem or handler.has_secret_name
                found.append((host, handler.label if is_by_label else cause.target))
                found += [(name, handler.label) for name in self._delegates_of(host, handler) or () if name != host]
        user = str(self._run.operator()["user"]) if found else ""
        return [
            StandingHold(
                debt.scope, name, self._candidates.names.mask(target), user, self._lasting.began, "extra", debt.row
            )
            for name, target in dict.fromkeys(found)
            if name == host or name != "localhost"
        ]

    def close(self) -> None:
        for host, held in self._held.items():
            for handler in held:
                if starts_what_stopped(self._play.table.with_chains([handler]), self._lasting.stopped[host]):
                    self._lasting.report(reason("hold_leaves_it_down", handler=handler.label, host=host))
