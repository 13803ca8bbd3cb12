"""The `missing-daemon-reload` rule."""

from collections.abc import Iterator
from dataclasses import replace

from ..._model.effects import Unit
from ..._model.findings import Finding, mention
from ..._model.records import Handler, Step
from ..._steps.modules import is_inert, short_module_name
from ..fixes.edits import add_argument, add_notify
from ..fixes.fix import Fix, handler_in, spot, step_in
from ..rule import Rule
from ..units import is_reloaded_later, reloads_systemd, restarts_of
from ..view import PlayView, Sender, home_of, likely_acts_of, may_exclude

RULE = Rule("missing-daemon-reload", "warning", "A unit is written and restarted, and nothing reloads systemd")


def check(view: PlayView) -> Iterator[Finding]:
    yield from _before_a_handler(view)
    yield from () if view.outline.partial else _before_a_task(view)


def _before_a_handler(view: PlayView) -> Iterator[Finding]:
    for sender in view.changing_senders:
        writer = sender.step
        units = [write.unit for write in writer.traits.writes if write.unit]
        if not units:
            continue
        own = sender.chain()
        restarts = [restart for unit in units for restart in restarts_of(unit, own, (), ["restart"])]
        restarts = [each for each in restarts if not may_exclude(writer, each)]
        if restarts and not any(map(_may_reload, own)) and not _may_be_reloaded_elsewhere(view, sender):
            reload = _unused_reload(sender, restarts[0])
            advice = "restart with `systemd_service` and `daemon_reload: true`"
            if reload:
                is_above = sender.table.rank[reload] < sender.table.rank[restarts[0]]
                advice = f"notify `{reload.title}` too" + ("" if is_above else ", and define it above the restart")
            yield RULE.finding(
                f"`{writer.title}` writes a unit, but nothing reloads systemd before `{restarts[0].title}`",
                mention("writes the unit", writer),
                mention("restarts", restarts[0]),
                *([mention("not notified", reload)] if reload else []),
                help=f"systemd keeps the old unit; {advice}",
            )


def _before_a_task(view: PlayView) -> Iterator[Finding]:
    """Units that a later task restarts or starts. A start of a new unit works, so that is one note for each role."""
    noted = set()
    for writer in (step for step in view.outline.tasks if step.traits.writes and step.runs):
        units = [write.unit for write in writer.traits.writes if write.unit and write.kind == "file"]
        for task, verb in _uses_before_a_reload(view, writer, units) if units else ():
            mentions = mention("writes the unit", writer), mention(f"{verb}s it", task)
            if verb == "restart":
                advice = "reload systemd before the task; a handler that does so needs a `meta: flush_handlers` there"
                message = f"`{writer.title}` writes a unit, but nothing reloads systemd before `{task.title}`"
                yield RULE.finding(message, *mentions, help=f"systemd keeps the old unit; {advice}")
                break
            if not (writer.notify or home_of(writer) in noted or is_reloaded_later(view, writer)):
                noted.add(home_of(writer))
                advice = "the first install works, but systemd will not see a later edit; notify a daemon-reload"
                message = f"`{writer.title}` writes a unit, but nothing reloads systemd"
                yield replace(RULE.finding(message, *mentions, help=advice), severity="note")


def _uses_before_a_reload(view: PlayView, writer: Step, units: list[Unit]) -> Iterator[tuple[Step, str]]:
    for task in view.until_flush(writer) if not writer.declared.timing else ():
        for verb, unit, _starts in task.traits.acts:
            if verb == "daemon-reload" or (verb == "unknown" and not unit.name):
                return
            if (
                verb in ("start", "restart")
                and any(each.defines(unit) for each in units)
                and not may_exclude(writer, task)
            ):
                yield task, verb


def _unused_reload(sender: Sender, restart: Handler) -> Handler | None:
    """A handler of the play that only reloads the systemd of this restart. One above the restart comes first."""
    contexts = {act.unit.context for act in likely_acts_of(restart)}
    reloads = [
        handler
        for handler in sender.table.handlers
        if handler.effects.kinds == {"daemon-reload"} and not handler.notify
        if any(act.unit.context in contexts for act in handler.traits.acts)
        if handler in sender.table.reached_by([handler.name])
    ]
    rank = sender.table.rank
    return min(reloads, key=lambda each: (rank[each] > rank[restart], each.role != restart.role), default=None)


def _may_reload(handler: Handler) -> bool:
    is_unclear = any(act.verb == "unknown" and not act.unit.name for act in likely_acts_of(handler))
    is_unclear |= any(
        part.traits.refreshes and not part.traits.acts for part in handler.parts if "opaque" in part.effects.kinds
    )
    return reloads_systemd(handler) or handler.opaque or is_unclear


def _may_be_reloaded_elsewhere(view: PlayView, sender: Sender) -> bool:
    """Whether something else that we know of, or cannot read, may reload systemd before the flush."""
    writer, segment = sender.step, view.segments[sender.segment]
    if not all(entry.names and all(map(sender.table.resolve, entry.names)) for entry in writer.notify):
        return True
    if any(step.opaque or step.traits.does("daemon-reload") for step in segment[segment.index(writer) :]):
        return True
    pending = view.pending(sender.segment).items()
    return any(_follows(step, writer) for handler, steps in pending if reloads_systemd(handler) for step in steps)


def _follows(step: Step, writer: Step) -> bool:
    """Whether the step may well change whenever the writer does."""
    reads_result = any(name in gate for name in writer.registers for gate in step.gates)
    return reads_result or step.effects.always_changes or (bool(writer.registers) and is_inert(step.action))


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    restart, reload = handler_in(finding, "restarts"), handler_in(finding, "not notified")
    writer, rank = step_in(finding, "writes the unit"), view.table.rank
    if restart:
        yield from reload_in(restart)
    if not (restart and reload and writer) or reload.naming != "literal" or reload.gates - restart.gates:
        return
    # In the restart's own file, the daemon-reload is there whenever the restart is.
    is_above = spot(reload).file == spot(restart).file and rank[reload] < rank[restart]
    if is_above and all(entry.literal for entry in writer.notify) and view.table.reached_by([reload.name]) == [reload]:
        yield Fix(
            f"also notify `{reload.title}` from `{writer.title}`",
            writer,
            lambda source_of: add_notify(source_of(writer), writer, reload.name),
            suits=lambda play: all(spot(each.step) != spot(writer) for each in play.notifiers),
        )


def reload_in(restart: Handler) -> Iterator[Fix]:
    """Only the systemd module can reload. A `service` may be meant for other init systems too, so it stays."""
    if short_module_name(restart.action) in ("systemd", "systemd_service"):
        yield Fix(
            f"add `daemon_reload: true` to `{restart.title}`",
            restart,
            lambda source_of: add_argument(source_of(restart), restart, "daemon_reload", "true"),
            suits=lambda _play: True,
        )
