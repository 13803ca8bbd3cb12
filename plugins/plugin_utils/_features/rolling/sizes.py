"""Renders `belfry_serial` as a host's flush begins, and withholds the handlers whose size cannot be honoured."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..._model import events
from ..._model.declarations import Declarations
from ..._model.reasons import Reason, reason
from ..._model.records import Handler
from ..._model.resolver import HandlerTable
from ..._model.results import Cause
from ..._model.steering import SteerablePlay, withhold
from ..._model.tracker import Tracker
from .units import Unit, groups_in, is_set_off_by, units_in

# The sizes of each handler of a group that has a template.
_Reading = dict[Handler, tuple[str, ...]]


def withhold_unit(play: SteerablePlay, tracker: Tracker, host: str, members: list[Handler], cause: Cause) -> None:
    """Withhold the members, what they have notified, and the same tasks' later handlers, which may rely on them."""
    due, rank = tracker.host(host).due, play.table.rank
    definitions = {each.definition for each in members}
    left = [each for each, sent in due.items() if each.definition in definitions or is_set_off_by(sent, members)]
    tasks = {root.step for handler in left for sent in due[handler] for root in sent.roots}
    for handler, notifications in list(due.items()):
        is_later = rank[handler] > rank[members[0]]
        if handler in left or (is_later and any(r.step in tasks for n in notifications for r in n.roots)):
            withhold(play, tracker, host, handler, cause)


def _shown(reading: _Reading) -> str:
    return ", ".join(next(filter(None, reading.values()), ["false"]))


class SizeReader:
    """For one batch of a play, under any strategy."""

    def __init__(
        self,
        play: SteerablePlay,
        tracker: Tracker,
        render: Callable[[Handler, str], Declarations],
        report: Callable[[Reason], None],
    ) -> None:
        self._play, self._tracker, self._render, self._report = play, tracker, render, report
        self._can_roll = play.outline.has_our_strategy
        # By a group's key and by host. A reading lasts until the host's variables change.
        self._readings: dict[object, dict[str, _Reading]] = defaultdict(dict)
        self._refused: dict[object, Cause] = {}
        self._inside: set[str] = set()

    def hear(self, event: events.Event) -> None:
        match event:
            case events.FlushStarted() if self._can_roll:
                self._read(event.host, event.handlers, is_in_time=True)
            case events.Armed() if self._play.is_armed(event.handler, event.host):
                # Under our strategies a flush is announced, so this is for what a running handler notifies.
                if not self._can_roll or self._tracker.host(event.host).attempt.step:
                    self._read(event.host, [event.handler])
            case events.Notified() if event.notification.handler and not self._can_roll:
                # Core sends no event for a replay.
                self._read(event.host, [event.notification.handler])
            case events.StepFinished() if event.result.sets_variables:
                for host in self._play.hosts if event.result.run_once else [event.host]:
                    self._variables_changed(host, event.step.in_handlers)
            case events.Rolled():
                (self._inside.add if event.state == "begun" else self._inside.discard)(event.host)

    def _variables_changed(self, host: str, is_in_a_flush: bool) -> None:
        for readings in self._readings.values():
            readings.pop(host, None)
        if is_in_a_flush or not self._can_roll:
            self._read(host, [each for each in self._tracker.host(host).due if self._play.is_armed(each, host)])

    def _groups_of(self, handlers: Iterable[Handler]) -> list[Unit]:
        groups = groups_in(self._play.table)
        return list(dict.fromkeys(groups[each] for each in handlers if each in groups))

    def _read(self, host: str, pending: list[Handler], is_in_time: bool = False) -> None:
        if host in self._inside:
            return
        for group in self._groups_of(self._play.table.with_chains(pending)):
            if group.key not in self._refused and (why := self._objection(host, group, is_in_time)):
                sized = next((h for h in group.members if h.declared.has_size_template or h.declared.serial), None)
                sized = sized or group.members[0]
                self._refused[group.key] = Cause("cannot_roll", sized)
                self._report(reason(why.code, handler=sized.label, place=sized.place, **dict(why.fields)))
                for log in self._tracker.hosts:
                    self._withhold_refused(log.name, [])
        self._withhold_refused(host, pending)

    def _withhold_refused(self, host: str, armed: list[Handler]) -> None:
        """Core arms what a handler notifies before the tracker hears of it, so those are `armed` and not yet due."""
        if not self._refused or host in self._inside:
            return
        for group in self._groups_of([*armed, *self._tracker.host(host).due]):
            if cause := self._refused.get(group.key):
                withhold_unit(self._play, self._tracker, host, group.members, cause)
                for handler in (each for each in armed if each in group.members):
                    withhold(self._play, self._tracker, host, handler, cause)

    def _objection(self, host: str, group: Unit, is_in_time: bool) -> Reason | None:
        templated = [each for each in group.members if each.declared.has_size_template]
        if templated and host not in self._readings[group.key]:
            rendered = {each: self._render(each, host) for each in templated}
            for problem in (problem for each in rendered.values() for problem in each.problems):
                code = "size_wrong" if problem.certain else "size_unrendered"
                return reason(code, host=host, problem=problem.message, help=problem.help)
            if why := self._adopt(host, group, {h: each.serial for h, each in rendered.items()}, is_in_time):
                return why
        if not self._can_roll and group.members[0] in units_in(self._play.table):
            return reason("size_needs_our_strategy", strategy=self._play.outline.strategy)
        return None

    def _adopt(self, host: str, group: Unit, reading: _Reading, is_in_time: bool) -> Reason | None:
        readings = self._readings[group.key]
        if any(each.declared.serial != sizes or each.declared.rolling_problems for each, sizes in reading.items()):
            if self._can_roll and not is_in_time:
                return reason("size_changed", host=host, size=_shown(reading))
            for other, theirs in readings.items():
                if other not in self._play.removed and _shown(theirs) != _shown(reading):
                    sizes = {"size": _shown(reading), "other_size": _shown(theirs)}
                    return reason("sizes_differ", host=host, other=other, **sizes)
            for handler, serial in reading.items():
                problems = tuple(each for each in handler.declared.problems if each.variable != "belfry_serial")
                handler.declared = replace(handler.declared, serial=serial, problems=problems)
            # What is derived from the handlers is cached by their table.
            self._play.table = HandlerTable(self._play.blocks)
        readings[host] = reading
        return None
