"""The recap's lines on rollouts: which hosts are done, which were left where, and which were never begun."""

from collections import defaultdict
from dataclasses import dataclass, field

from .._model.events import Event, Rolled, RolloutHalted, RunStarted, StepStarted
from .._model.reasons import reason
from .._model.records import Step
from .._model.text import Line, counted, host_list
from .plain import short_place
from .reasons import sentence

_MOST_NAMED = 20
_WAITS_FOR = {
    "left_half_done": "rollout_waits_for_host",
    "rollout_busy": "rollout_waits_for_run",
    "rollout_unclaimed": "rollout_waits_for_ledger",
}


@dataclass
class _Rollout:
    name: str
    # Each host's last event.
    hosts: dict[str, Rolled] = field(default_factory=dict)
    halted: RolloutHalted | None = None


class RolloutRecap:
    def __init__(self, verbose: bool) -> None:
        self._verbose, self._checking = verbose, False
        self._rollouts: dict[int, _Rollout] = {}
        # For each host that is inside one, the last step that it has begun.
        self._at: dict[str, Step | None] = {}

    def hear(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._checking = event.check_mode
        elif isinstance(event, Rolled):
            self._rollouts.setdefault(event.rollout, _Rollout(event.name)).hosts[event.host] = event
            if event.state == "begun":
                self._at[event.host] = None
        elif isinstance(event, RolloutHalted):
            self._rollouts.setdefault(event.rollout, _Rollout(event.name)).halted = event
        elif isinstance(event, StepStarted) and event.run and event.host in self._at:
            self._at[event.host] = event.step

    def lines(self) -> list[Line]:
        return [line for rollout in self._rollouts.values() for line in self._lines_of(rollout)]

    def _lines_of(self, rollout: _Rollout) -> list[Line]:
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for state in ("done", "failed", "begun", "waiting"):
            for event in (each for each in rollout.hosts.values() if each.state == state):
                step = event.step or (self._at[event.host] if state == "begun" else None)
                groups[state, f', left at "{step.title}" ({short_place(step.place)})' if step else ""].append(
                    event.host
                )
        if list(groups) == [("done", "")] and not rollout.halted:
            batches = max(event.batch or 1 for event in rollout.hosts.values())
            sizes = f"{counted(len(rollout.hosts), 'host')} in {batches} batch{'es' * (batches > 1)}"
            return [Line(f"{'would roll' if self._checking else 'rolled'} `{rollout.name}`: {sizes}", "changed")]
        labels = {"done": "done", "failed": "FAILED", "begun": "UNFINISHED", "waiting": "never begun"}
        lines = [Line(f"rollout `{rollout.name}` HALTED", "error")]
        for (state, where), hosts in groups.items():
            names = host_list(hosts, self._verbose or len(hosts) <= _MOST_NAMED)
            lines.append(Line(f"  {labels[state]:<12} {names}{where}", "changed" if state == "done" else "error"))
        if ("waiting", "") in groups:
            lines.append(Line("  The hosts that were never begun have the change, and still wait for these handlers."))
        if rollout.halted and (code := _WAITS_FOR.get((cause := rollout.halted.cause).kind)):
            lines.append(Line(f"  {sentence(reason(code, host=cause.host, **dict(cause.details)))}", "error"))
        return lines
