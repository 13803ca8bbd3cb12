"""Finds what a --check run cannot foresee, because it rests on a task that check mode skipped."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from .._model import events
from .._model.errors import BelfryError
from .._model.inputs import Reads
from .._model.play import RunningPlay
from .._model.records import Handler, Step
from .._model.relays import relay_of
from .._templates.scanner import reads_behind, reads_in, reads_in_expression

_CHECK_MODE = "ansible_check_mode"


class Untested:
    def __init__(self) -> None:
        self._play: RunningPlay | None = None
        # By host, the variables whose value in a real run is not known, each with the skipped task that it rests on.
        self._unknown: dict[str, dict[str, Step]] = defaultdict(dict)
        # By host and step, the task that its result rests on. That is the step itself if check mode skipped it.
        self.steps: dict[tuple[str, Step], Step] = {}
        # By host and handler, such a step that may notify it.
        self.notifiers: dict[tuple[str, Handler], Step] = {}

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.PlayStarted):
            self._play = event.play
        elif isinstance(event, events.StepFinished) and self._play:
            self._finished(event, self._play)

    def _finished(self, event: events.StepFinished, play: RunningPlay) -> None:
        host, step, result = event.host, event.step, event.result
        if not (step.notify or step.sets or step.includes):
            return
        is_skipped = result.status == "skipped"
        conditions = [each.expression for each in result.false_conditions] or step.gates
        cause = step if is_skipped and result.skip_reason == "check_mode" else self.rests_on(host, step, conditions)
        for name in step.sets:
            self._unknown[host].pop(name, None)
        if cause is None:
            return
        self.steps[host, step] = cause
        self._unknown[host] |= dict.fromkeys(step.sets, cause)
        inside = play.outline.tasks if step.includes and step.gates and is_skipped else ()
        for sender in (step, *(task for task in inside if task.runs and task.gates >= step.gates)):
            names = event.named if sender is step else ()
            for name in names or [name for entry in sender.notify for name in entry.names]:
                for handler in play.table.with_chains(play.table.reached_by([name])):
                    self.steps.setdefault((host, sender), cause)
                    self.notifiers.setdefault((host, relay_of(handler, name, play.table) or handler), sender)

    def rests_on(self, host: str, step: Step, conditions: Iterable[str]) -> Step | None:
        """The skipped task whose result these conditions read, or the step itself if they read check mode."""
        unknown = self._unknown[host]
        reads = reads_in([*step.fact_templates, *step.loop_templates])
        names = self._names_behind(reads_in_expression(list(conditions)), host, step)
        names |= self._names_behind(reads, host, step) - {_CHECK_MODE}
        return next((unknown[name] for name in sorted(names & unknown.keys())), step if _CHECK_MODE in names else None)

    def _names_behind(self, reads: Reads, host: str, step: Step) -> set[str]:
        with suppress(BelfryError):
            if reads.names and self._play:
                reads = reads_behind(reads, self._play.variables(step, host))
        return set(reads.names)
