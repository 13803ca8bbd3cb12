"""The `restart-revives-stopped` rule."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._model.effects import Unit
from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._model.templates import is_template
from ..._templates.scanner import variables_in_expression
from ..fixes.edits import add_condition, argument_names, argument_of
from ..fixes.fix import Fix, Opener, handler_in, spot, step_in
from ..fixes.source import CannotFixError, Splice
from ..rule import Rule
from ..view import PlayView, asked_only_by, cancels, home_of

RULE = Rule("restart-revives-stopped", "warning", "A pending handler starts a service that a task stops")


def check(view: PlayView) -> Iterator[Finding]:
    for number, segment in enumerate(() if view.outline.partial else view.segments):
        for stop in (step for step in segment if step.runs and step.unreached != "rescue"):
            stopped = [act.unit for act in stop.traits.acts if act.verb == "stop"]
            for unit in dict.fromkeys([*stopped, *stop.traits.may_stop]):
                for handler, notifiers in view.pending(number).items():
                    if _starts(handler, unit, stop) and not _is_meant(view, stop, unit, handler, notifiers):
                        waiting = (each for each in notifiers if _is_pending(view, each, stop))
                        notifier = next((each for each in waiting if not _exclude(stop, each)), None)
                        if notifier:
                            yield _report(stop, handler, notifier, unit in stopped)


def _is_pending(view: PlayView, notifier: Step, stop: Step) -> bool:
    """False if a flush, even one under a `when`, may run the notifier's handlers before the stop."""
    return stop not in view.after(notifier) or stop in view.until_flush(notifier)


def _ends_the_play(view: PlayView, stop: Step) -> bool:
    """Whether a host that runs the stop leaves the play before any handler runs."""
    ends = (task for task in view.until_flush(stop) if task.meta in ("end_host", "end_play", "end_batch"))
    return any(task.gates <= stop.gates for task in ends)


def _starts(handler: Handler, unit: Unit, stop: Step) -> bool:
    """Whether the handler starts the unit, with no condition that could follow the state that `stop` wants."""
    parts = (part for part in handler.parts if any(act.starts and act.unit == unit for act in part.traits.acts))
    # Over two different loops, one template names different services.
    parts = (part for part in parts if not is_template(unit.name) or part.loop_templates == stop.loop_templates)
    return any(not part.traits.state_variables and not _may_hold_back(part, stop) for part in parts)


def _may_hold_back(part: Handler, stop: Step) -> bool:
    """Whether the handler's `when` may test the wanted state. One that reads only Ansible's variables does not."""
    gates = part.gates - stop.gates
    asked = _variables(gates)
    # A condition on Ansible's facts may still be about the service's state.
    is_about_state = any(re.search(r"enabled|state|active|running|start|stop", gate) for gate in gates)
    return is_about_state or bool(asked & _variables(stop.gates)) or any(not n.startswith("ansible_") for n in asked)


def _exclude(stop: Step, notifier: Step) -> bool:
    """Whether their conditions may keep the two from both running."""
    ours, theirs = asked_only_by(stop, notifier), asked_only_by(notifier, stop)
    return bool(theirs & stop.traits.state_variables) or bool(ours and theirs) or stop.traits.excludes(notifier.traits)


def _is_meant(view: PlayView, stop: Step, unit: Unit, handler: Handler, notifiers: list[Step]) -> bool:
    """Whether the service is stopped only for a while, or the handler is cancelled."""
    later = view.after(stop)
    if cancels(view, stop, handler) or _ends_the_play(view, stop):
        return True
    starts = (step for step in later if any(act.starts and act.unit == unit for act in step.traits.acts))
    if any(not step.traits.state_variables and not _exclude(stop, step) for step in starts):
        return True
    if stop.traits.state_variables:
        return False
    # A stop that is followed by work on files or packages makes way for that work.
    work = (step for step in later if home_of(step) == home_of(stop) and not _exclude(stop, step))
    makes_way = any(step.traits.writes or step.traits.supplies or step.traits.uses for step in work)
    return stop in notifiers or (not stop.traits.disables and (makes_way or any(step in notifiers for step in later)))


def _variables(gates: Iterable[str]) -> set[str]:
    return variables_in_expression(list(gates))


def _report(stop: Step, handler: Handler, notifier: Step, is_likely: bool) -> Finding:
    verb = "stops" if is_likely else "may stop"
    names = ", ".join(f"`{name}`" for name in sorted(stop.traits.state_variables))
    finding = RULE.finding(
        f"`{handler.title}` starts a service that `{stop.title}` {verb}",
        mention("starts", handler),
        mention("stops", stop),
        mention("notifies", notifier),
        help=f"give the handler a `when` that looks at {names}"
        if names
        else f"give the handler a `when`, or declare `belfry_cancels: {handler.title}` on the task",
        subject=stop.source_name,
    )
    # Nothing that was read gives the variable the value `stopped`, and perhaps nothing ever does.
    return finding if is_likely else replace(finding, severity="note")


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    handler, stop = handler_in(finding, "starts"), step_in(finding, "stops")
    if handler is None or stop is None or not _sees_the_same_state(view, handler, stop):
        return

    def edit(source_of: Opener) -> Splice:
        state = re.fullmatch(r"\{\{\s*([^{}\n]+?)\s*\}\}", argument_of(source_of(stop), stop, "state"))
        if not state or re.search(r"\b(omit|lookup|query|q)\b", state[1]):
            raise CannotFixError("the task's `state` is not one plain expression")
        if {"enabled", "masked"} & argument_names(source_of(handler), handler):
            raise CannotFixError("the handler also decides whether the service starts at boot")
        value = state[1] if re.fullmatch(r"[\w.]+", state[1]) else f"({state[1]})"
        return add_condition(source_of(handler), handler, f"{value} != 'stopped'")

    if _can_be_skipped(view, handler, stop):
        description = f"skip `{handler.title}` when `{stop.title}` stops the service"
        yield Fix(description, handler, edit, suits=lambda play: not play.copies_of(handler))


def _sees_the_same_state(view: PlayView, handler: Handler, stop: Step) -> bool:
    """Whether the task's `state`, read by the handler, tells for certain that the task stops the service."""
    names = stop.traits.state_variables
    if not names or stop.loops or stop.traits.has_local_state or names & view.variables_set:
        return False
    is_same_role = home_of(handler) == home_of(stop)
    is_always_set = stop.gates <= handler.gates and not stop.traits.branches
    return is_same_role and is_always_set and not handler.inputs.has_variables


def _can_be_skipped(view: PlayView, handler: Handler, stop: Step) -> bool:
    """Whether the handler only serves this service, and nothing counts on its having run."""
    units = {act.unit for act in handler.traits.acts if act.verb != "daemon-reload"}
    if (
        len(units) != 1
        or handler.sets
        or handler.loops
        or handler.effects.kinds - {"restart", "reload", "start", "daemon-reload"}
    ):
        return False
    stopping = (
        s
        for s in view.outline.tasks
        if units & {*s.traits.may_stop, *(a.unit for a in s.traits.acts if a.verb == "stop")}
    )
    senders = view.triggers.get(handler.definition, [])
    runs_earlier = any(stop in segment for each in senders for segment in view.segments[each.segment + 1 :])
    # A handler that follows it, such as a health check, may need the service.
    rank = view.table.rank
    followers = (h for each in senders for h in each.handlers() if rank[h] > rank[handler])
    is_awaited = any(each.effects.kinds & {"wait", "opaque", "look-up", "guard"} for each in followers)
    return {spot(each) for each in stopping} == {spot(stop)} and not runs_earlier and not is_awaited
