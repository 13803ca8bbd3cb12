"""Which handlers are held on each host in one batch of a play, and by what."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._ledger.debt import Debt
from ..._ledger.holds import StandingHold
from ..._model import events
from ..._model.orders import Adjust, Hold
from ..._model.reasons import reason
from ..._model.records import Handler, Step
from ..._model.tracker import Tracker
from ..._replay.candidates import ReplayCandidates
from ..._replay.context import Context
from ..._replay.recorder import Recorder
from ..._replay.relations import relations_in, starts_what_stopped
from .named import Cause, NamedHandlers, RunHolds, Sources
from .targets import covers, held_with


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
        self._named = NamedHandlers(run, candidates, sources, lasting)
        self._delegates: dict[tuple[str, Handler], list[str] | None] = {}
        self._held: dict[str, set[Handler]] = defaultdict(set)
        # The included handlers that were stopped part of the way.
        self._halted: set[tuple[str, Handler]] = set()

    def read_again(self, hosts: Collection[str] | None = None) -> None:
        """Forget what was read for these hosts and for any outside the batch. Without `hosts`, forget it all."""
        unchanged = set(self._play.hosts).difference(hosts) if hosts else set()
        self._named.keep_only(unchanged)
        self._delegates = {key: found for key, found in self._delegates.items() if key[0] in unchanged}

    def _delegates_of(self, host: str, handler: Handler) -> list[str] | None:
        """The hosts that the handler is delegated to, or None where they cannot be told."""
        if (host, handler) not in self._delegates:
            parts = [part for part in handler.parts if part.inputs.delegate]
            found = [self._sources.delegates(handler, host, p) for p in parts if self._named.possible_holders()]
            self._delegates[host, handler] = None if None in found else [name for each in found for name in each or ()]
        return self._delegates[host, handler]

    def _causes_on(self, hosts: list[str] | None, handler: Handler) -> list[Cause]:
        names = sorted(self._named.possible_holders()) if hosts is None else hosts
        return [cause for name in names for cause, named in self._named.on(name).items() if handler in named]

    def _pending(self, host: str, named: Collection[Handler] = ()) -> list[Handler]:
        """The host's notified handlers, and all that they may notify. Those that a hold has `named` notify nothing."""
        log, table = self._tracker.host(host), self._play.table
        due = [*log.due, *table.reached_by(each.name for each, _matches in log.queued)]
        return [*table.with_chains(each for each in due if each not in named), *due, *self._held[host]]

    def _owed_after(self, host: str, named: set[Handler]) -> set[Handler]:
        """The owed handlers that the `named` ones notified in an earlier run. To replay them would finish that work."""
        table, candidates = self._play.table, self._candidates
        return {
            handler
            for debt in self._run.ledger.old(host)
            for first in named.intersection(table.reached_by([candidates.names.notified_name(debt)]))
            for handler in candidates.handlers_of(debt)
            if handler in relations_in(table).set_off_by(first)
        }

    def _causes(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> list[Cause]:
        relations, named = relations_in(self._play.table), dict(self._named.on(host))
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
                if other not in self._named.passing(cause, host):
                    named[cause] = {other, *named.get(cause, ())}
        if handler not in held_with((each for some in named.values() for each in some), relations, pending):
            return []
        return [cause for cause, some in named.items() if handler in held_with(some, relations, pending)] or [*named]

    def causes(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> list[Cause]:
        """The holds that keep the handler back. `beside` are further handlers that would run in the same flush."""
        found = self._causes(host, handler, beside)
        # A `run_once` handler acts for every host that waits for it, so a hold on any of them counts.
        for log in self._tracker.hosts if handler.runs_once and self._play.lockstep and not found else ():
            if log.name not in (host, *self._play.removed) and handler in self._pending(log.name):
                found += self._causes(log.name, handler)
        self._lasting.obeyed.update(cause.standing for cause in found if cause.standing)
        return found

    def covers_name(self, host: str, name: str) -> bool:
        return bool(self._named.causes_of_name(host, name))

    def turn_away(self, host: str, handler: Handler) -> bool:
        """Whether the handler, which is about to run, is held."""
        causes = self.causes(host, handler)
        self._halted.discard((host, handler))
        for problem in (cause.problem for cause in causes if cause.problem):
            self._lasting.report(problem)
        if causes:
            self._held[host].add(handler)
        return bool(causes)

    def held_by_new_values(self, host: str, step: Step, waiting: list[Handler]) -> list[Handler]:
        """Of the handlers that are `waiting` in the host's flush, those that the variables set by `step` now hold."""
        return [each for each in waiting if self.causes(host, each)] if self._sources.depends_on(step, host) else []

    def held_by_new_holds(
        self, host: str, holds: Collection[StandingHold], waiting: list[Handler], begun: list[Handler]
    ) -> list[Handler]:
        """The same for holds that others have stored during the flush.

        A host that has `begun` a handler which the hold names goes on, so that it is not left stopped or drained.
        """
        in_time = [hold for hold in holds if not any(covers(hold.target, each) for each in begun)]
        return [each for each in waiting if any(cause.standing in in_time for cause in self.causes(host, each))]

    def included_step_started(self, event: events.StepStarted) -> None:
        """An include may turn out to delegate to a held host. The host's flush then goes no further."""
        host, step, run = event.host, event.step, event.run
        if not (run and isinstance(step, Handler)):
            return
        if (host, run.handler) not in self._halted:
            if not (step.inputs.delegate and self._named.possible_holders()):
                return
            delegates = self._sources.delegates(step, host, step)
            causes = self._causes_on(delegates and [name for name in delegates if name != host], run.handler)
            if all(run.handler in self._named.passing(cause, host) for cause in causes):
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
        """The holds from -e that keep this debt back, on its host and on those that its handler is delegated to.

        The debt is about to be written, so this also notes on it what holds it.
        """
        host, terms, relations = debt.host, debt.terms, relations_in(self._play.table)
        if terms.unresolved:
            handlers = relations.may_answer(terms.notification) if host in self._play.hosts else []
            causes = self._named.causes_of_name(host, terms.notification)
        else:
            handlers = [each for each in relations.distinct if self._candidates.key_of(each) == terms.handler.key]
            causes = []
        found = [(host, cause.target) for cause in causes if cause.is_from_extra]
        for handler in handlers:
            causes += (own := self.causes(host, handler))
            for cause in (each for each in own if each.is_from_extra):
                is_by_label = cause.problem or handler.has_secret_name
                found.append((host, handler.label if is_by_label else cause.target))
                found += [(name, handler.label) for name in self._delegates_of(host, handler) or () if name != host]
        user = str(self._run.operator()["user"]) if found else ""
        given = [
            StandingHold(
                debt.scope, name, self._candidates.names.mask(target), user, self._lasting.began, "extra", debt.row
            )
            for name, target in dict.fromkeys(found)
            if name == host or name != "localhost"
        ]
        stored = [*given, *(cause.standing for cause in causes if cause.standing)]
        own_names = {hold.target for hold in stored for each in handlers if covers(hold.target, each)}
        debt.evidence = replace(
            debt.evidence,
            held_under=tuple(sorted({*debt.evidence.held_under, *(hold.mark_on(debt) for hold in stored)})),
            held_as=tuple(sorted(own_names.union(debt.evidence.held_as))),
            is_held_by_a_variable=debt.evidence.is_held_by_a_variable
            or any(not (cause.standing or cause.is_from_extra) for cause in causes),
        )
        return given

    def close(self) -> None:
        for host, held in self._held.items():
            for handler in held:
                if starts_what_stopped(self._play.table.with_chains([handler]), self._lasting.stopped[host]):
                    self._lasting.report(reason("hold_leaves_it_down", handler=handler.label, host=host))
