"""The `restart-before-daemon-reload` rule."""

from collections.abc import Iterator

from ..._model.findings import Finding, mention
from ..._model.ordering import Edge
from ..._model.records import Handler, Step
from ..._steps.modules import short_module_name
from ..fixes.fix import Fix, handler_in
from ..fixes.reordering import move_up
from ..rule import Rule
from ..units import leaves_the_process_alone, reloads_systemd, restarts_of, writes_only_timers
from ..view import PlayView, Sender, acts_of
from . import missing_daemon_reload

RULE = Rule(
    "restart-before-daemon-reload",
    "warning",
    "A unit is restarted before systemd has read its changed file",
    breaks_handlers=True,
)
_VERBS = ("restart", "start")


def check(view: PlayView) -> Iterator[Finding]:
    for writer, restart, reload, is_certain in _faults(view) if view.order == "defined" else ():
        if _needs_only_the_reload(view, writer, restart):
            continue
        rank = view.table.rank
        is_late = rank.get(reload, 0) < rank.get(restart, 0)
        place = "below the handler that notifies it" if is_late else f"above `{restart.title}`"
        yield RULE.finding(
            f"`{restart.title}` runs before `{reload.title}`, so the service restarts with its old unit file",
            mention("restarts", restart),
            mention("reloads systemd", reload),
            mention("writes the unit", writer),
            help=f"define `{reload.title}` {place}, or give the restart `daemon_reload: true`",
            subject=reload.source_name,
            misordered=(restart, reload),
            breaks_handlers=is_certain,
        )


def _needs_only_the_reload(view: PlayView, writer: Step, restart: Handler) -> bool:
    """Whether it writes only timers or, asking for no restart, settings that apply without one, such as `Restart=`."""
    is_asked = any(sender.step is writer for sender in view.triggers.get(restart.definition, ()))
    return writes_only_timers(writer) or (not is_asked and leaves_the_process_alone(writer))


def repairs(view: PlayView) -> Iterator[Edge]:
    return (Edge(reload, restart, reload, RULE.id) for _writer, restart, reload, _is_certain in _faults(view))


def _faults(view: PlayView) -> Iterator[tuple[Step, Handler, Handler, bool]]:
    """Each unit's writer, the early restart, the reload, and whether the fault is certain.

    It is certain if it follows from literal names and the order of the definitions alone.
    """
    for sender in view.task_senders:
        writer, table = sender.step, sender.table
        units = [write.unit for write in writer.traits.writes if write.unit]
        own = table.with_chains(sender.handlers()) if units or writer.effects.unit_files else []
        reloads = list(filter(reloads_systemd, own))
        segment = view.segments[sender.segment]
        later = segment[segment.index(writer) :] if reloads else []
        if not reloads or any(s.effects.does("daemon-reload") or s.traits.does("daemon-reload") for s in later):
            continue
        pending = table.with_chains(
            h for each in view.task_senders if each.segment == sender.segment for h in each.handlers()
        )
        plain: list[Handler] = []
        for unit in writer.effects.unit_files:
            restarts = [h for h in pending if any(a.verb in _VERBS and unit.defines(a.unit) for a in acts_of(h))]
            restarts = [each for each in restarts if short_module_name(each.action) != "win_service"]
            plain += _too_early(view, sender, restarts, reloads[0], dict.fromkeys(own, 0))
        yield from ((writer, restart, reloads[0], True) for restart in plain)
        waits = sender.flush_delays() if view.order == "defined" else dict.fromkeys(own, 0)
        reload = min(reloads, key=lambda each: waits.get(each, 0))
        for unit in units:
            # A start leaves a service alone that a restart has brought up, unless something stops it in between.
            restarts = [] if restarts_of(unit, own, pending, ["stop"]) else restarts_of(unit, own, pending, ["restart"])
            early = _too_early(view, sender, restarts_of(unit, own, pending, _VERBS), reload, waits)
            early = early or _too_early(view, sender, [each for each in restarts if each in own], reload, waits)
            yield from ((writer, restart, reload, False) for restart in early if restart not in plain)


def _too_early(
    view: PlayView, sender: Sender, restarts: list[Handler], reload: Handler, waits: dict[Handler, int]
) -> list[Handler]:
    """The restarts of one unit that run before the reload. Empty if another restart follows the reload."""

    def turn(handler: Handler) -> tuple[int, int]:
        return waits.get(handler, 0), sender.table.rank[handler]

    redone = sender.table.with_chains([reload])
    if any(each in redone or (each in waits and turn(each) >= turn(reload)) for each in restarts):
        return []
    early = (each for each in restarts if turn(each) < turn(reload) and not reloads_systemd(each))
    return [each for each in early if not view.may_run_in_order(sender, reload, each)]


def fixes(finding: Finding, view: PlayView) -> Iterator[Fix]:
    restart, reload = handler_in(finding, "restarts"), handler_in(finding, "reloads systemd")
    if restart and reload:
        yield from move_up(view, reload, restart)
        yield from missing_daemon_reload.reload_in(restart)
