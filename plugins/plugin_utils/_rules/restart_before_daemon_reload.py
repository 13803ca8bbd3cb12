"""The `restart-before-daemon-reload` rule."""

from collections.abc import Iterator

from .._model.findings import Finding, mention
from .._model.ordering import Edge
from .._model.records import Handler, Step
from ._rule import Rule
from ._view import PlayView, acts_of

RULE = Rule("restart-before-daemon-reload", "warning", "A unit is restarted before systemd has read its changed file")


def check(view: PlayView) -> Iterator[Finding]:
    for writer, restart, reload in _faults(view) if view.order == "defined" else ():
        yield RULE.finding(
            f"`{restart.title}` runs before `{reload.title}`, so the service restarts with its old unit file",
            mention("restarts", restart),
            mention("reloads systemd", reload),
            mention("writes the unit", writer),
            help=f"define `{reload.title}` above `{restart.title}`, or give the restart `daemon_reload: true`",
            subject=reload.source_name,
            misordered=(restart, reload),
        )


def repairs(view: PlayView) -> Iterator[Edge]:
    return (Edge(reload, restart, reload, RULE.id) for _writer, restart, reload in _faults(view))


def _reloads_systemd(handler: Handler) -> bool:
    return any(act.verb == "daemon-reload" for act in acts_of(handler))


def _faults(view: PlayView) -> Iterator[tuple[Step, Handler, Handler]]:
    for sender in view.task_senders:
        writer, table = sender.step, sender.table
        own = table.with_chains(sender.handlers()) if writer.effects.unit_files else []
        reload = next(filter(_reloads_systemd, own), None)
        if reload is None:
            continue
        stretch = view.stretches[sender.stretch]
        if any(step.effects.does("daemon-reload") for step in stretch[stretch.index(writer) :]):
            continue
        pending = table.with_chains(
            h for each in view.task_senders if each.stretch == sender.stretch for h in each.handlers()
        )
        for unit in writer.effects.unit_files:
            restarts = [
                h for h in pending if any(a.verb in ("restart", "start") and unit.defines(a.unit) for a in acts_of(h))
            ]
            redone = table.with_chains([reload])
            if any(h in redone or (h in own and table.rank[h] >= table.rank[reload]) for h in restarts):
                continue
            for restart in (each for each in restarts if table.rank[each] < table.rank[reload]):
                if not (view.may_run_in_turn(sender, reload, restart) or _reloads_systemd(restart)):
                    yield writer, restart, reload
