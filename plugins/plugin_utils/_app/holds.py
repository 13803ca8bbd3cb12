"""A run's holds. It watches for one, and imports the feature only where one may apply."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NoReturn

from .._ansible import environment
from .._ansible.following.follower import Follower
from .._model import events
from .._model.effects import Act
from .._model.errors import required
from .._model.hold_variable import NAME, hold_names
from .._model.orders import Hold
from .._model.reasons import Reason, reason
from .._model.records import Handler, HoldSetting, Outline, Step
from .._model.text import Line
from .._output.reasons import sentence
from .._steps.modules import gives_facts
from .commands import commands_for_user

if TYPE_CHECKING:
    from .._features.hold.in_force import Holds, RunHolds
    from .._ledger.cache import LedgerCache
    from .._ledger.debt import Debt
    from .._ledger.holds import StandingHold
    from .._replay.candidates import ReplayCandidates
    from .._replay.context import Context
    from .._replay.recorder import Recorder


class HoldWatch:
    """It hears each event ahead of the ledger. `stop` ends the run with a message and an exit code."""

    def __init__(self, follower: Follower, stop: Callable[[str, int], NoReturn]) -> None:
        self._follower, self._stop = follower, stop
        self.folder = ""
        self.ledger: LedgerCache | None = None
        # Why this run cannot keep a hold, if it cannot.
        self.obstacle: Reason | None = reason("hold_needs_the_ledger")
        # What has gone wrong with a hold too late to stop the run. It then exits 2.
        self.problems: set[Reason] = set()
        self._set_by_tasks: dict[str, list[HoldSetting]] = {}
        self._stopped: dict[str, list[Act]] = defaultdict(list)
        self._has_seen_a_hold = False
        self._playbook = ""
        self._warned: set[Reason] = set()
        self._end_batch()

    def _end_batch(self) -> None:
        self._parts: tuple[Context, ReplayCandidates, Recorder] | None = None
        self._holds: Holds | None = None
        self._hosts_without: set[str] = set()
        self._seen_steps: set[Step] = set()
        # The hosts that have finished a step since their holds were read.
        self._stale: set[str] = set()
        self._turned_away: set[tuple[str, Handler]] = set()

    def begin_batch(self, run: Context, candidates: ReplayCandidates, recorder: Recorder) -> None:
        self._parts = run, candidates, recorder
        run.ledger.read_holds()
        run.ledger.holds_for = None if environment.argument("check") else self._to_store

    @property
    def has_hold(self) -> bool:
        declared = any(play.holds or NAME in dict(play.strays) for play in self._follower.outlines)
        return declared or self._has_seen_a_hold or bool(self.ledger and self.ledger.holds)

    @cached_property
    def _lasting(self) -> RunHolds:
        from .._features.hold.elsewhere import is_handler_elsewhere
        from .._features.hold.in_force import RunHolds

        is_elsewhere = cache(lambda target: is_handler_elsewhere(target, self._project(), self.ledger))
        return RunHolds(is_elsewhere, self._report, self._set_by_tasks, self._stopped)

    def _project(self) -> set[str]:
        """The folders of the playbooks, and the working folder if it is a project's."""
        given = (os.path.abspath(each) for each in environment.argument("args") or () if os.path.isfile(each))
        return {self.folder, *map(os.path.dirname, given), *([os.getcwd()] if os.path.exists("ansible.cfg") else [])}

    def _report(self, problem: Reason) -> None:
        if problem not in self.problems:
            self.problems.add(problem)
            self._follower.terminal.error(self._said(problem))

    def _refuse(self, why: Reason, so_far: str) -> NoReturn:
        """`so_far` is the code that says how far the run has come."""
        self._stop(sentence(reason(so_far, why=self._said(why))), 1 if why.code.endswith("recorded") else 2)

    def _said(self, why: Reason) -> str:
        return sentence(why, commands_for_user(playbook=self._playbook))

    def _check_stored(self, so_far: str) -> None:
        """A hold of `belfry hold` goes by name, so a renamed handler would escape it, in a delivery too."""
        if not (holds := [each for each in self.ledger.holds if each.origin == "command"] if self.ledger else []):
            return
        from .._features.hold.elsewhere import is_handler_elsewhere
        from .._features.hold.outdated import outdated_holds

        is_in_project = cache(lambda target: is_handler_elsewhere(target, self._project(), None))
        found = [*outdated_holds(holds, self._playbook, self._follower.outlines, is_in_project)]
        # A slice of an AWX job has only part of the inventory.
        if (inventory := self._follower.inventory) and not environment.may_be_awx_slice():
            absent = (
                each for each in holds if each.host not in (None, "localhost") and each.host not in inventory.hosts
            )
            found += [reason("hold_on_an_absent_host", target=h.target, user=h.given_by, host=h.host) for h in absent]
        for why in found:
            if why.code in ("hold_outdated", "hold_partly_outdated"):
                self._refuse(why, so_far)
            if why not in self._warned:
                self._warned.add(why)
                self._follower.terminal.warn(self._said(why))

    def _check(self, plays: Iterable[Outline], so_far: str) -> None:
        self._check_stored(so_far)
        if not self.has_hold or environment.delivery_request():
            return
        from .._features.hold.mistakes import asks_for_a_hold, mistakes_in

        standing = self.ledger.holds if self.ledger else []
        for play in plays:
            for mistake in mistakes_in(play, self._follower.outlines, standing, self._lasting.is_elsewhere):
                self._refuse(mistake, so_far)
            if self.obstacle and play.unreached != "limit" and asks_for_a_hold(play):
                self._refuse(self.obstacle, so_far)

    def _check_delegates(self) -> None:
        """A host outside the play may hold a handler that is delegated to it."""
        play = required(self._follower.followed).play
        handlers = [each for each in play.table.handlers if any(part.inputs.delegate for part in each.parts)]
        if handlers and self.obstacle and not environment.delivery_request():
            from .._ansible.following.holds import HoldSources

            for handler, setting in HoldSources(play).of_delegates(handlers):
                from .._features.hold.mistakes import may_cover

                if may_cover(setting, handler):
                    self._refuse(self.obstacle, "refused_before_the_play")

    def hear(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self._playbook = event.playbook
                self._check(event.outlines, "refused_at_the_start")
            case events.PlayReread():
                self._check([event.new], "refused_before_the_play")
            case events.PlayStarted():
                self._end_batch()
                self._check_delegates()
            case events.HandlersLoaded():
                self._look_for_misplaced(event.handlers)
                self._read_again(None)
            case events.StepStarted():
                if event.step not in self._seen_steps:
                    self._look_for_misplaced([event.step])
                is_included = isinstance(event.step, Handler) and event.run and event.run.handler is not event.step
                if is_included and (holds := self._in_force(event.host, event.step)):
                    holds.included_step_started(event)
            case events.StepFinished():
                self._step_finished(event)
            case events.FlushNear() | events.SectionEnded():
                self._catch_up()
            case events.Armed() if self.ledger:
                self._armed(event.host, event.handler)
            case events.PlayEnded() if self._holds:
                self._holds.close()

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
                if fresh and self.obstacle:
                    self._refuse(self.obstacle, "refused_on_the_way")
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
            self._read_again(None if self._parts[0].ledger.read_holds() else stale)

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
        self._turned_away.discard((host, handler))
        holds = self._in_force(host)
        if holds and holds.turn_away(host, handler):
            if self.obstacle:
                self._report(self.obstacle)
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
        """The hold of `belfry hold` that keeps back one of these, if any does."""
        holds = self._in_force(host)
        causes = (cause for each in handlers for cause in holds.causes(host, each, handlers)) if holds else ()
        for hold in (cause.standing for cause in causes if cause.standing and cause.is_from_command):
            from .._output.holds import hold_fields

            return reason("hold_binds_delivery", **hold_fields(hold))
        return None

    def _to_store(self, debt: Debt) -> list[StandingHold]:
        return self._holds.to_store(debt) if self._holds else []

    def closing_lines(self, verbose: bool, told: set[StandingHold]) -> list[Line]:
        if not (self.ledger and self.ledger.holds):
            return []
        from .._output.holds import hold_lines

        hosts, obeyed = {None, *self._follower.host_names}, self._lasting.obeyed
        untold = (each for each in self.ledger.holds if each not in told)
        return hold_lines((each for each in untold if each.host in hosts or each in obeyed), verbose)
