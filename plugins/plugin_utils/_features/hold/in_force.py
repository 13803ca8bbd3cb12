"""Which handlers `belfry_hold` keeps back on each host in one batch of a play."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from ..._model import events
from ..._model.effects import Act
from ..._model.errors import BelfryError
from ..._model.holds import EVERYTHING, answers_to, is_near_miss, names_of, read_targets
from ..._model.play import RunningPlay
from ..._model.reasons import reason
from ..._model.records import Handler
from ..._model.tracker import Tracker
from ..._replay.context import Context
from ..._replay.relations import Relations, acts_of, relations_in, starts_what_stopped
from ..._steps.modules import gives_facts


def held_with(named: set[Handler], relations: Relations, pending: Collection[Handler]) -> set[Handler]:
    """These handlers, the rest of their sequences, and each known stop or start that must not run alone."""
    held, chain = set(named), relations.table.with_chains
    while True:
        fresh = {member for handler in held for member in relations.sequence_of(handler)}
        waiting, free = [h for h in pending if h in held], [h for h in pending if h not in held]
        stopping = [h for h in waiting if not starts_what_stopped(chain([h]), acts_of(chain([h])))]
        for handler in free:
            stops = acts_of([handler])
            stays_stopped = starts_what_stopped(chain(held), stops) and not starts_what_stopped(free, stops)
            if stays_stopped or starts_what_stopped([handler], acts_of(chain(stopping))):
                fresh.add(handler)
        if fresh <= held:
            return held
        held |= fresh


class Holds:
    """`stopped` has, by host, the services that this run has stopped. It lasts for the run.

    In a delivery, `lifted_for` gives the handlers that are being delivered on a host. Their holds are set aside.
    """

    def __init__(
        self,
        play: RunningPlay,
        tracker: Tracker,
        run: Context,
        stopped: dict[str, list[Act]],
        is_off: bool,
        lifted_for: Callable[[str], Collection[Handler]],
    ) -> None:
        self._play, self._tracker, self._warn, self._is_off = play, tracker, run.warn, is_off
        self._plays, self._stopped, self._lifted_for = run.plays, stopped, lifted_for
        # None for a host with no `belfry_hold` at all.
        self._values: dict[str, object] = {}
        # The hosts whose hold is rendered anew at their next flush, since it may depend on the time.
        self._stale: set[str] = set()
        self._held: dict[str, set[Handler]] = defaultdict(set)

    def step_finished(self, event: events.StepFinished) -> None:
        host, step, result = event.host, event.step, event.result
        if result.sets_variables and (gives_facts(step.action) or "belfry_hold" in step.facts) and not step.in_handlers:
            for name in list(self._values) if result.run_once else [host]:
                self._values.pop(name, None)
        elif not step.in_handlers and self._values.get(host) is not None:
            self._stale.add(host)
        for act in step.effects.acts if result.status == "ok" else ():
            self._stopped[host] = [stop for stop in self._stopped[host] if not act.completes(stop)]
            if act.verb == "stop" and result.changed and not result.delegated:
                self._stopped[host].append(act)

    def flush_near(self) -> None:
        while self._stale:
            self._values.pop(self._stale.pop(), None)

    def _targets(self, host: str) -> tuple[str, ...]:
        try:
            if host not in self._values:
                self._values[host] = self._play.hold_on(host)
            value = self._values[host]
            targets = read_targets(value, self._play.table.handlers) if value else ()
            lifted = self._lifted_for(host) if targets else ()
            return tuple(each for each in targets if not any(answers_to(handler, each) for handler in lifted))
        except BelfryError as error:
            self._warn(reason("hold_unreadable", error=error))
            self._values[host] = EVERYTHING
            return (EVERYTHING,)

    def has_any(self, host: str) -> bool:
        return not self._is_off and bool(self._targets(host))

    def _named(self, host: str) -> set[Handler]:
        handlers, named = self._play.table.handlers, set()
        for target in self._targets(host):
            exact = {handler for handler in handlers if answers_to(handler, target)}
            # A slip that could not be seen before the run must still not let the handler run.
            near = () if exact else [h for h in handlers if any(is_near_miss(target, name) for name in names_of(h))]
            for handler in near:
                self._warn(reason("hold_near_miss", target=target, handler=handler.label))
            named |= {*exact, *near}
        return named

    def covers_name(self, host: str, name: str) -> bool:
        """For a host of any play, and the handlers that a name reaches in any."""
        targets = () if self._is_off else self._targets(host)
        reached = (h for play in self._plays for h in play.handlers if targets and name in names_of(h))
        return name in targets or any(answers_to(handler, target) for handler in reached for target in targets)

    def _pending(self, host: str) -> list[Handler]:
        log, table = self._tracker.host(host), self._play.table
        return table.with_chains([*log.due, *table.reached_by(each.name for each, _matches in log.queued)])

    def is_held(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> bool:
        """`beside` are further handlers that would run in the same flush."""
        if self._is_off:
            return False
        if self._is_held_here(host, handler, beside):
            return True
        # It would run once for all of them.
        others = self._tracker.hosts if handler.runs_once and self._play.lockstep else ()
        return any(
            self._targets(log.name)
            and handler in (*self._pending(log.name), *self._held[log.name])
            and self._is_held_here(log.name, handler, ())
            for log in others
            if log.name != host and log.name not in self._play.removed
        )

    def _is_held_here(self, host: str, handler: Handler, beside: Iterable[Handler]) -> bool:
        if not (named := self._named(host)):
            return False
        relations = relations_in(self._play.table)
        pending = dict.fromkeys((handler, *beside, *self._pending(host), *self._held[host]))
        if handler not in held_with(named, relations, pending):
            return False
        unit = relations.table.with_chains([handler, *relations.sequence_of(handler)])
        if starts_what_stopped(unit, self._stopped[host]):
            self._warn(reason("hold_lifted_for_a_stop", handler=handler.label, host=host))
            return False
        return True

    def note_held(self, host: str, handler: Handler) -> None:
        self._held[host].add(handler)
