"""Notices a task that does a handler's job, and that a failure has lost.

Such a task waits for a fact that a handler sets, or has `when: result is changed`. A rerun skips it either way.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from .._model import events
from .._model.records import Handler, Outline, Place, Step
from .._templates.conditions import awaited_results
from .._templates.scanner import variables_in_expression

# A run skips such tasks even when nothing fails, so missing one is no loss.
_LEFT_OUT = ("tags", "start_at", "rescue", "repeat")
_CHANGES_NOTHING = frozenset(("print", "variable", "look-up", "guard", "test", "wait"))
_Unread = tuple[Step, Step, Outline]


@dataclass(slots=True)
class FlagUnread(events.Event):
    """`source` set a fact or registered a change, and these hosts stopped before `step` acted on that."""

    hosts: list[str]
    source: Step
    step: Step
    outline: Outline
    is_change: bool = False
    # The change was an earlier run's. This run has replayed the handlers of `source`, and skipped `step`.
    is_skipped_now: bool = False


def _facts_of(outcome: events.Outcome) -> frozenset[str]:
    """The facts that the handler set, or none if it also did something else."""
    done = [step for step, result in outcome.steps if result.status == "ok" and not step.includes]
    done = done if outcome.handler.includes else [outcome.handler]
    return frozenset(fact for step in done for fact in step.facts) if all(step.facts for step in done) else frozenset()


def _acts(step: Step) -> bool:
    return not (step.meta or step.unreached in _LEFT_OUT or step.effects.kinds == {"print"})


def _awaited(step: Step) -> set[str]:
    """The results whose change the step waits for. One that changes nothing itself is no loss."""
    if step.effects.kinds <= _CHANGES_NOTHING:
        return set()
    return {name for gate in step.gates for name in awaited_results(gate)}


@dataclass(slots=True)
class _Host:
    # The index of the last task that it began in this play. It stops advancing once the host fails.
    position: int = -1
    has_finished_task: bool = False
    has_failed: bool = False
    flags: dict[str, Handler] = field(default_factory=dict)
    # By the name of its result, each task that has really changed the host.
    changes: dict[str, Step] = field(default_factory=dict)
    # In this play, each task that was skipped for lack of a change: its index, and the result that it waited for.
    skipped: list[tuple[int, Step, str]] = field(default_factory=list)
    # By the name of its result, each task whose handlers are replayed, and the index at which the host had stopped.
    replayed: dict[str, tuple[Step, int]] = field(default_factory=dict)
    # The tasks that it has finished since a fact was set. They go by place, since an include makes new records.
    done: set[Place] = field(default_factory=set)
    unread: dict[Place, _Unread] = field(default_factory=dict)
    # The index of the last play that it was part of.
    play: int = -1


class FlagWatch:
    def __init__(self, emit: events.Emit) -> None:
        self._emit = emit
        self._outlines: list[Outline] = []
        self._outline: Outline | None = None
        self._batch: list[str] = []
        self._positions: dict[Place, list[int]] = {}
        self._readers: dict[Outline, list[tuple[int, Step, set[str]]]] = {}
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._skipped: dict[_Unread, list[str]] = defaultdict(list)

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._outlines = list(event.outlines)
        elif isinstance(event, events.PlayReread):
            self._outlines = [event.new if each is event.old else each for each in self._outlines]
        elif isinstance(event, events.PlayStarted):
            self._begin_play(event.play.outline, list(event.play.hosts))
        elif isinstance(event, events.RunEnded):
            self._end_run()
        elif self._outline:
            self._hear_in_play(event, self._outline)

    def _hear_in_play(self, event: events.Event, outline: Outline) -> None:
        if isinstance(event, events.StepStarted) and not event.step.in_handlers:
            self._advance(self._hosts[event.host], event.step)
        elif isinstance(event, events.StepFinished):
            self._finish(event, outline)
            self._note_change(event, outline)
        elif isinstance(event, events.Replayed) and event.task and event.task.registers:
            self._note_replay(self._hosts[event.host], event.task, event.stops, outline)
        elif isinstance(event, events.Outcome) and event.status == "ran" and not event.simulated:
            if facts := _facts_of(event):
                host = self._hosts[event.host]
                host.flags |= dict.fromkeys(facts, event.handler)
                host.done -= {step.place for _index, step, reads in self._readers_in(outline) if reads & facts}
        elif isinstance(event, events.HostStopped):
            host = self._hosts[event.host]
            self._stop(host, outline, host.position + host.has_finished_task)
        elif isinstance(event, events.PlayEnded):
            # A host that began no task here had failed in an earlier play.
            for host in (self._hosts[name] for name in self._batch if self._hosts[name].position < 0):
                self._stop(host, outline, 0)
            for name in self._batch:
                self._note_skipped(name, outline)

    def _note_replay(self, host: _Host, task: Step, stops: tuple[str, ...], outline: Outline) -> None:
        stopped = [index for index, step in enumerate(outline.tasks) if (step.source_name or step.action) in stops]
        if stopped:
            host.replayed |= dict.fromkeys(task.registers, (task, max(stopped)))

    def _note_skipped(self, name: str, outline: Outline) -> None:
        """A task that stands before the stop has run in the failed run, so only those behind it are lost."""
        host = self._hosts[name]
        for index, step, result in host.skipped:
            if result in host.replayed and index > host.replayed[result][1]:
                self._skipped[host.replayed[result][0], step, outline].append(name)
        host.skipped, host.replayed = [], {}

    def _begin_play(self, outline: Outline, hosts: list[str]) -> None:
        if outline is not self._outline:
            self._positions = defaultdict(list)
            for index, step in enumerate(outline.tasks):
                self._positions[step.place].append(index)
        self._outline, self._batch = outline, hosts
        number = self._outlines.index(outline) if outline in self._outlines else len(self._outlines)
        for host in (self._hosts[name] for name in hosts):
            host.position, host.has_finished_task, host.has_failed, host.play = -1, False, False, number

    def _advance(self, host: _Host, step: Step) -> None:
        positions = self._positions.get(step.place, [])
        if not host.has_failed and (ahead := bisect_right(positions, host.position)) < len(positions):
            host.position, host.has_finished_task = positions[ahead], False

    def _finish(self, event: events.StepFinished, outline: Outline) -> None:
        host, step, result = self._hosts[event.host], event.step, event.result
        if result.status in ("failed", "unreachable") and not (result.ignored or result.rescued):
            host.has_failed = True
        elif not step.in_handlers:
            places = [step.place]
            host.has_finished_task |= not host.has_failed
            if step.includes and step.gates and result.status == "skipped" and not host.has_failed:
                # A skipped include's tasks follow it in the outline with its conditions. Count them as done.
                while host.position + 1 < len(outline.tasks) and outline.tasks[host.position + 1].gates >= step.gates:
                    host.position += 1
                    places.append(outline.tasks[host.position].place)
            for each in [self._hosts[name] for name in self._batch] if result.run_once else [host]:
                for place in places if each.flags or each.changes else ():
                    each.done.add(place)
                    each.unread.pop(place, None)
            for fact in step.sets if result.status == "ok" else ():
                host.flags.pop(fact, None)

    def _note_change(self, event: events.StepFinished, outline: Outline) -> None:
        host, step, result = self._hosts[event.host], event.step, event.result
        if step.in_handlers:
            return
        for condition in result.false_conditions if _acts(step) and _awaited(step) else ():
            host.skipped += [(host.position, step, name) for name in awaited_results(condition.expression)]
        # A rerun repeats a task that always changes, and then the waiting task runs too.
        is_change = result.status == "ok" and result.changed and not (result.simulated or step.effects.always_changes)
        for name in step.sets:
            host.changes.pop(name, None)
        if is_change and step.registers:
            host.changes |= dict.fromkeys(step.registers, step)
            host.done -= {task.place for _index, task, reads in self._readers_in(outline) if reads & step.registers}

    def _readers_in(self, outline: Outline) -> list[tuple[int, Step, set[str]]]:
        if outline not in self._readers:
            gated = ((index, step) for index, step in enumerate(outline.tasks) if step.gates and _acts(step))
            self._readers[outline] = [(i, step, variables_in_expression(list(step.gates))) for i, step in gated]
        return self._readers[outline]

    def _stop(self, host: _Host, outline: Outline, position: int) -> None:
        for index, step, reads in self._readers_in(outline) if host.flags or host.changes else ():
            if index >= position and step.place not in host.done:
                for fact in sorted(reads & host.flags.keys()):
                    host.unread.setdefault(step.place, (host.flags[fact], step, outline))
                for name in sorted(_awaited(step) & host.changes.keys()):
                    host.unread.setdefault(step.place, (host.changes[name], step, outline))

    def _end_run(self) -> None:
        hosts_by_unread: dict[_Unread, list[str]] = defaultdict(list)
        for name, host in self._hosts.items():
            for outline in self._outlines[host.play + 1 :]:
                if name in outline.hosts:
                    self._stop(host, outline, 0)
            # Report only the first missed task for each source.
            for unread in {each[0]: each for each in reversed(host.unread.values())}.values():
                hosts_by_unread[unread].append(name)
        for unread, hosts in hosts_by_unread.items():
            self._emit(FlagUnread(hosts, *unread, is_change=not unread[0].in_handlers))
        for unread, hosts in self._skipped.items():
            self._emit(FlagUnread(hosts, *unread, is_change=True, is_skipped_now=True))
