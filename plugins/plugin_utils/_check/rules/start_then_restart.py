"""The `start-then-restart` rule."""

import math
from collections.abc import Iterator
from itertools import takewhile

from ..._model.effects import Unit
from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..readers import is_package_of
from ..rule import Rule
from ..view import PlayView, cancels, likely_acts_of

RULE = Rule("start-then-restart", "note", "A first install starts a service that a handler restarts at once")


def check(view: PlayView) -> Iterator[Finding]:
    for number, segment in enumerate(() if view.outline.partial else view.segments):
        for position, start in enumerate(segment):
            # No remedy suits a role: a flush there runs other roles' handlers, and a declaration needs our plugins.
            units = {act.unit for act in start.traits.acts if act.verb == "start" and start.runs and not start.role}
            # While a role runs, or a task waits for the port, the service can finish its first start.
            if not units or any(s.role or s.traits.needs_port for s in view.until_flush(start)):
                continue
            units = {unit for unit in units if not _may_be_running(view, start, unit)}
            for handler, everyone in view.pending(number).items() if units else ():
                notifiers = [step for step in everyone if not step.traits.excludes(start.traits)]
                restarts = any(act.verb == "restart" and act.unit in units for act in likely_acts_of(handler))
                if not notifiers or not restarts or _may_be_skipped(handler, start):
                    continue
                # If a notifier comes after the start, the restart is needed.
                if {*notifiers}.isdisjoint(segment[position:]) and _waits(view, start, handler, notifiers[-1]):
                    yield RULE.finding(
                        f"on a first install, `{handler.title}` restarts what `{start.title}` has just started",
                        mention("starts", start),
                        mention("restarts", handler),
                        mention("notifies", notifiers[-1]),
                        help=f"declare `belfry_cancels: {handler.title}` on the task, or flush before it",
                        subject=handler.source_name,
                    )


def _may_be_running(view: PlayView, start: Step, unit: Unit) -> bool:
    """Whether an earlier task may have started the service. Then this one starts nothing, and the restart is needed."""
    earlier = list(takewhile(lambda step: step is not start, view.outline.tasks))
    if any(act.verb in ("start", "restart") and act.unit == unit for step in earlier for act in step.traits.acts):
        return True
    # apt starts a service as it installs it. If the play brings the unit, the packages are only what that needs.
    writes = (write for step in earlier for write in step.traits.writes)
    has_own_unit = any(write.unit == unit and write.path.endswith(".service") for write in writes)
    return any(
        is_package_of(package.name, unit) or (not step.role and not has_own_unit)
        for step in earlier
        for package in step.traits.supplies
        if package.may_start
    )


def _may_be_skipped(handler: Handler, start: Step) -> bool:
    """Whether the restart has a condition that the start lacks, other than one on check mode."""
    gates = {gate for part in handler.parts for gate in part.gates} - start.gates
    return any("ansible_check_mode" not in gate for gate in gates)


def _waits(view: PlayView, start: Step, handler: Handler, notifier: Step) -> bool:
    """Whether the restart is still pending when `start` runs, and does not depend on that task's result."""
    segment = next(each for each in view.segments if start in each)
    between = segment[segment.index(notifier) : segment.index(start)]
    if cancels(view, start, handler) or any(step.meta == "flush_handlers" for step in between):
        return False
    sender = next(each for each in view.task_senders if each.step is notifier)
    asks = any(start.registers & (part.inputs.deciding.names | part.inputs.acting.names) for part in handler.parts)
    return not asks and view.run_position(sender, handler) == math.inf
