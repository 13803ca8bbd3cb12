"""When a handler is held: finds the tasks that its delivery will need the operator's word for."""

from collections import defaultdict
from collections.abc import Callable, Collection

from ..._model import events
from ..._model.delivery import Preview
from ..._model.inputs import Reads
from ..._model.play import RunningPlay
from ..._model.records import Handler, Outline, Place, Step
from ..._model.resolver import HandlerTable
from ..._templates.scanner import reads_in_expression
from .positions import Positions
from .tasks import treatment_of
from .variables import reads_on
from .walk import Findings, HostWalk


def undecided_ahead(play: Outline, held: Collection[Handler]) -> list[Step]:
    """Before any run, so the tasks that their own `when` may skip are among them."""
    if not held:
        return []
    table, positions = HandlerTable(play.handler_blocks), Positions(play)
    notifiers = (t for t in positions.tasks if any(each in held for each in table.with_chains(table.notified_by(t))))
    flush = min(map(positions.flush_for, notifiers), default=positions.flush_for(None))
    treatments = ((task, treatment_of(task), index >= flush) for index, task in enumerate(positions.tasks))
    return [
        task
        for task, treatment, is_behind in treatments
        if not task.in_rescue and (treatment == "undecided" or (treatment == "state" and is_behind))
    ]


class HoldNotice:
    """For one batch of a play. `tell` gets the held handler, and the tasks that are not in `told` yet."""

    def __init__(self, play: RunningPlay, told: set[Place], tell: Callable[[Handler, list[Step]], None]) -> None:
        self._play, self._told, self._tell = play, told, tell
        # By host, the tasks that it has come to, each with whether it was skipped.
        self._reached: dict[str, list[tuple[Step, bool]]] = defaultdict(list)
        self._walks: dict[str, HostWalk] = {}
        self._positions = Positions(play.outline)

    def hear(self, event: events.Event) -> None:
        match event:
            case events.StepFinished(step=step) if not step.in_handlers:
                self._reached[event.host].append((step, event.result.status == "skipped"))
            case events.StepAnnounced(step=step) if step.meta == "flush_handlers":
                for reached in self._reached.values():
                    reached += [] if reached and reached[-1][0] is step else [(step, False)]
            case events.Outcome(status="held"):
                self._held(event)

    def _held(self, outcome: events.Outcome) -> None:
        host = outcome.host
        if host not in self._walks:
            self._walks[host] = HostWalk(self._play, self._positions, host, Findings())
        walk = self._walks[host]
        notifiers = [root.step for each in outcome.notifications for root in each.roots if not root.step.in_handlers]
        for notifier in notifiers:
            walk.owe(notifier)
        for step, was_skipped in self._reached.pop(host, ()):
            walk.replay(step, self._as_it_was(step, host, was_skipped))
        found = walk.forecast()
        lacked = walk.lacked_by_handlers(self._play.table.with_chains([outcome.handler]), ())
        tasks = [*found.undecided, *(task for _reader, task in found.stuck), *filter(None, [lacked])]
        if fresh := [task for task in tasks if task.place not in self._told]:
            self._told.update(task.place for task in fresh)
            self._tell(outcome.handler, fresh)

    def _as_it_was(self, step: Step, host: str, was_skipped: bool) -> Preview:
        """This run has shown whether the task is skipped, so nothing has to be evaluated."""
        treatment = treatment_of(step)
        reads = reads_on(self._play, step, host) if treatment in ("run", "needed") else Reads()
        if not was_skipped or treatment == "drop":
            return Preview(reads)
        deciding = reads_in_expression([*step.gates, *step.loop_templates])
        deciding = reads_on(self._play, step, host, own=deciding)
        return Preview(reads, () if deciding.lookups else (frozenset(deciding.names),))
