"""Applies a run's holds to its handlers. The feature is imported only where a hold may apply."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from .._ansible import environment
from .._ansible.following.follower import Follower
from .._model import events
from .._model.effects import Act
from .._model.errors import required
from .._model.hold_variable import hold_names
from .._model.orders import Hold
from .._model.reasons import Reason, reason
from .._model.records import Handler, HoldSetting, Step
from .._model.results import Run
from .._model.text import Line
from .._steps.modules import gives_facts
from .hold_refusals import HoldRefusals

if TYPE_CHECKING:
    from .._features.hold.in_force import Holds
    from .._features.hold.named import RunHolds
    from .._ledger.cache import LedgerCache
    from .._ledger.debt import Debt
    from .._ledger.holds import StandingHold
    from .._replay.candidates import ReplayCandidates
    from .._replay.context import Context
    from .._replay.recorder import Recorder

# During a flush, the ledger's holds are read at most this often.
_SECONDS_BETWEEN_READS = 0.5


class HoldWatch:
    """It hears each event ahead of the ledger."""

    def __init__(self, follower: Follower, refusals: HoldRefusals) -> None:
        self._follower, self._refusals = follower, refusals
        # What has gone wrong with a hold too late to stop the run. It then exits 2.
        self.problems: set[Reason] = set()
        self._set_by_tasks: dict[str, list[HoldSetting]] = {}
        self._stopped: dict[str, list[Act]] = defaultdict(list)
        self._has_seen_a_hold = False
        self._read_at = 0.0
        self._end_batch()

    def use_ledger(self, ledger: LedgerCache, obstacle: Reason | None) -> None:
        """`obstacle` is why that ledger cannot keep a hold, if it cannot."""
        self._refusals.ledger, self._refusals.obstacle = ledger, obstacle

    def _end_batch(self) -> None:
        self._parts: tuple[Context, ReplayCandidates, Recorder] | None = None
        self._holds: Holds | None = None
        self._hosts_without: set[str] = set()
        self._seen_steps: set[Step] = set()
        # The hosts that have finished a step since their holds were read.
        self._stale: set[str] = set()
        self._turned_away: set[tuple[str, Handler]] = set()
        # The holds that other runs have stored since the waiting handlers were last looked at.
        self._new_holds: set[StandingHold] = set()
        self._runs: dict[str, list[Run]] = defaultdict(list)

    def begin_batch(self, run: Context, candidates: ReplayCandidates, recorder: Recorder) -> None:
        self._parts = run, candidates, recorder
        run.ledger.read_holds()
        run.ledger.holds_for = None if environment.argument("check") else self._to_store

    @property
    def has_hold(self) -> bool:
        return self._has_seen_a_hold or self._refusals.knows_of_a_hold

    @cached_property
    def _lasting(self) -> RunHolds:
        from .._features.hold.named import RunHolds

        return RunHolds(self._refusals.is_elsewhere, self._report, self._set_by_tasks, self._stopped)

    def _report(self, problem: Reason) -> None:
        if problem not in self.problems:
            self.problems.add(problem)
            self._follower.terminal.error(self._refusals.said(problem))

    def hear(self, event: events.Event) -> None:
        self._refusals.hear(event)
        match event:
            case events.PlayStarted():
                self._end_batch()
            case events.HandlersLoaded():
                self._look_for_misplaced(event.handlers)
                self._read_again(None)
            case events.StepStarted():
                self._step_started(event)
            case events.StepFinished():
                self._step_finished(event)
            case events.FlushNear() | events.SectionEnded():
                self._catch_up()
            case events.Armed() if self._refusals.ledger:
                self._armed(event.host, event.handler)
            case events.PlayEnded() if self._holds:
                self._holds.close()

    def _step_started(self, event: events.StepStarted) -> None:
        if event.step not in self._seen_steps:
            self._look_for_misplaced([event.step])
        if event.run and event.run.handler is event.step:
            self._runs[event.host].append(event.run)
        elif event.run and isinstance(event.step, Handler) and (holds := self._in_force(event.host, event.step)):
            holds.included_step_started(event)

    def _look_for_misplaced(self, steps: Iterable[Step]) -> None:
        """An include may bring a hold that reading ahead did not see. That then holds on every host."""
        play = required(self._follower.followed).play
        for step in steps:
            self._seen_steps.add(step)
            layers = play.written_around(step)
            if (
                any(layer[name] for layer in layers for name in hold_names(layer))
                and not environment.delivery_request()
            ):
                self._report(reason("hold_misplaced", place=step.place))
                self._remember(dict.fromkeys(play.hosts, layers))

    def _remember(self, variables: Mapping[str, Sequence[Iterable[object]]]) -> None:
        for host, layers in variables.items():
            if any(map(hold_names, layers)):
                from .._ansible.reading.holds import settings_in

                known = self._set_by_tasks.setdefault(host, [])
                fresh = [each for each in settings_in("play", layers) if each.value and each not in known]
                if fresh and self._refusals.obstacle:
                    self._refusals.refuse(self._refusals.obstacle, "refused_on_the_way")
                known += fresh
                self._has_seen_a_hold = True
                self._read_again([host])

    def _step_finished(self, event: events.StepFinished) -> None:
        host, step, result = event.host, event.step, event.result
        self._stale.add(host)
        if result.sets_variables and (gives_facts(step.action) or hold_names(step.facts)):
            play = required(self._follower.followed).play
            hosts = play.hosts if result.run_once else [host]
            self._hosts_without.difference_update(hosts)
            self._remember({name: play.set_by_tasks(name) for name in hosts})
        for act in step.effects.acts if result.status == "ok" else ():
            self._stopped[host] = [stop for stop in self._stopped[host] if not act.completes(stop)]
            if act.verb == "stop" and result.changed and not result.delegated:
                self._stopped[host].append(act)
        if step.in_handlers and self._parts:
            self._look_again_at_waiting(event)

    def _look_again_at_waiting(self, event: events.StepFinished) -> None:
        """Core arms all handlers as a flush begins. Since then, a handler or another run may have brought a hold."""
        followed = required(self._follower.followed)
        play, tracker = followed.play, followed.tracker

        def waiting(host: str) -> list[Handler]:
            due = () if host in play.removed else tracker.host(host).due
            return [each for each in due if play.is_armed(each, host)]

        def hold(host: str, holds: Holds, handlers: list[Handler]) -> None:
            for handler in handlers:
                for cause in holds.causes(host, handler):
                    self._report(reason("hold_came_late", target=cause.target))
                self._turn_away(host, handler)

        if time.monotonic() - self._read_at > _SECONDS_BETWEEN_READS:
            self._read_ledger()
        new_holds, self._new_holds = self._new_holds, set()
        for host in play.hosts if new_holds else ():
            if holds := self._in_force(host):
                begun = [run.handler for run in self._runs[host] if run.flush is tracker.host(host).flushes.current]
                hold(host, holds, holds.held_by_new_holds(host, new_holds, waiting(host), begun))
        for host in (play.hosts if event.result.run_once else [event.host]) if event.result.sets_variables else ():
            if (handlers := waiting(host)) and (holds := self._in_force(host)):
                holds.read_again([host])
                hold(host, holds, holds.held_by_new_values(host, event.step, handlers))

    def _read_again(self, hosts: Iterable[str] | None) -> None:
        if hosts is None:
            self._hosts_without.clear()
        if self._holds:
            self._holds.read_again(None if hosts is None else set(hosts))

    def _catch_up(self) -> None:
        """Before a flush. A template may now render differently, and another run may have stored a hold."""
        if self._stale and self._parts:
            stale, self._stale = self._stale, set()
            self._hosts_without -= stale
            self._read_again(stale)
            self._read_ledger()

    def _read_ledger(self) -> None:
        ledger, self._read_at = required(self._parts)[0].ledger, time.monotonic()
        known = {*ledger.holds}
        if ledger.read_holds():
            self._new_holds |= {hold for some in ledger.holds_of_others.values() for hold in some} - known
            self._read_again(None)

    def _in_force(self, host: str, step: Step | None = None) -> Holds | None:
        """None where no hold can apply to the host, or to the step on it."""
        if self._parts and not self._holds and self._may_apply(host, step):
            from .._ansible.following.holds import HoldSources
            from .._features.hold.in_force import Holds

            followed, (run, candidates, recorder) = required(self._follower.followed), self._parts
            self._holds = Holds(run, followed.tracker, candidates, recorder, HoldSources(followed.play), self._lasting)
        return self._holds

    def _may_apply(self, host: str, step: Step | None) -> bool:
        from .._replay.relations import relations_in

        play, run = required(self._follower.followed).play, required(self._parts)[0]
        if run.delivery and not run.delivery.is_narrowed:
            return any(hold.origin == "command" for hold in run.ledger.holds)
        if self.has_hold or relations_in(play.table).delegating or (isinstance(step, Handler) and step.inputs.delegate):
            return True
        if host not in self._hosts_without:
            self._hosts_without.add(host)
            self._has_seen_a_hold = bool(hold_names(play.variable_names(host)))
        return self._has_seen_a_hold

    def _armed(self, host: str, handler: Handler) -> None:
        self._catch_up()
        self._turn_away(host, handler)

    def _turn_away(self, host: str, handler: Handler) -> None:
        """Keeps the handler from running, if it is held."""
        self._turned_away.discard((host, handler))
        holds = self._in_force(host)
        if holds and holds.turn_away(host, handler):
            if self._refusals.obstacle:
                self._report(self._refusals.obstacle)
            self._turned_away.add((host, handler))
            required(self._follower.followed).emit(Hold(host, handler))

    def notified(self, event: events.Notified) -> None:
        """Core arms what a handler notifies before it reports that handler's result, so the hold is repeated then."""
        for handler in (match.handler for match in event.matches if event.notification.run):
            if (event.host, handler) in self._turned_away:
                required(self._follower.followed).emit(Hold(event.host, handler))

    def has_any(self, host: str) -> bool:
        return self._in_force(host) is not None

    def is_held(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> bool:
        holds = self._in_force(host)
        return bool(holds and holds.causes(host, handler, beside))

    def covers_name(self, host: str, name: str) -> bool:
        holds = self._in_force(host)
        return bool(holds and holds.covers_name(host, name))

    def given_by_command(self, host: str, handlers: Sequence[Handler]) -> Reason | None:
        """The hold of `belfry hold` that keeps back one of these, if any does. The first is the debt's own."""
        holds = self._in_force(host)
        causes = (cause for each in handlers for cause in holds.causes(host, each, handlers)) if holds else ()
        for hold in (cause.standing for cause in causes if cause.standing and cause.is_from_command):
            from .._features.hold.targets import covers
            from .._output.holds import binding

            return binding(hold, covers(hold.target, handlers[0]))
        return None

    def _to_store(self, debt: Debt) -> list[StandingHold]:
        return self._holds.to_store(debt) if self._holds else []

    def closing_lines(self, verbose: bool, told: set[StandingHold]) -> list[Line]:
        if not ((ledger := self._refusals.ledger) and ledger.holds):
            return []
        from .._output.holds import hold_lines

        hosts, obeyed = {None, *self._follower.host_names}, self._lasting.obeyed
        untold = (each for each in ledger.holds if each not in told)
        return hold_lines((each for each in untold if each.host in hosts or each in obeyed), verbose)
