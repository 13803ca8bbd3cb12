"""A delivery: which debts it is for, which hosts it visits, and what the tasks that it drops mean for each debt."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ..._ledger.debt import Debt, DebtKey, State, with_their_relays
from ..._model import events
from ..._model.delivery import DeliveryRequest
from ..._model.errors import BelfryError
from ..._model.inputs import Reads
from ..._model.orders import Adjust, Seed
from ..._model.play import RunningPlay
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline, Step
from ..._model.resolver import names_of
from ..._model.text import counted
from ..._replay.same_act import Difference
from ..._steps.modules import module_of, short_module_name
from .on_demand import OnDemand
from .pacing import Pacing
from .positions import Positions
from .tasks import changes_nothing, facts, treatment_of
from .variables import reads_on
from .walk import Fate, Findings, HostWalk

_CONTROLLER = (["localhost"], ["127.0.0.1"])
# For a host: its debts that this play has handlers for, each with what is already certain to keep it.
Foresee = Callable[[str], Mapping[Debt, Reason | None]]


class DeliveryPlan:
    def __init__(self, request: DeliveryRequest, debts: list[Debt]) -> None:
        self._request, self._debts = request, debts
        self.is_confirmed, self.is_narrowed = request.is_confirmed, bool(request.only or request.run)
        self.pacing = Pacing(request.serial) if request.serial else None
        self.on_demand: OnDemand | None = None
        self._held = {debt.act for debt in debts if debt.state is State.HELD}
        self._plays: list[Outline] = []
        self._only: list[str] = []
        self._indebted: set[str] = set()
        # The host that core is running a `meta` task for. Its callback event does not say.
        self.meta_host: str | None = None
        self._walks: dict[str, HostWalk] = {}
        # By host, what its last play has left unset.
        self._carried: dict[str, Findings] = {}
        self._missing_anywhere: dict[str, Step] = {}
        # The hosts that have come to a needed task that may change something. Each has why such tasks do not run on it.
        self._withheld: dict[str, Reason | None] = {}
        # By a debt's id and terms, since the ledger's cache has its own copy of each debt.
        self._foreseen: dict[tuple[str, DebtKey], Reason | None] = {}
        # By host, the task that core is skipping on our order, although its own `when` would not.
        self._left_out: dict[str, Step | None] = {}
        # For the recap. By play and host, the undecided tasks, and the guards and needed tasks that run.
        self.undecided: dict[tuple[str, str], list[Step]] = {}
        self.running: dict[tuple[str, str], list[Step]] = {}
        # The handlers that run with each debt's own, or that those may set off.
        self.chains: dict[Debt, list[Handler]] = {}

    def begin(self, plays: list[Outline]) -> None:
        self._plays, ids = plays, {each for debt in self._debts for each in debt.ids}
        names = {name for play in plays for handler in play.handlers for name in names_of(handler)}
        names |= {name for debt in self._debts for name in (debt.terms.handler.name, debt.terms.handler.label)}
        self._only = [p.strip() for each in self._request.only for p in ([each] if each in names else each.split(","))]
        if unknown := [each for each in self._only if each not in ids | names]:
            raise BelfryError(f"`{unknown[0]}` is neither the id of a debt nor a handler of this playbook")
        if unknown := [each for each in self._request.force if each not in ids]:
            raise BelfryError(f"no debt has the id `{unknown[0]}`; it may have been delivered or forgotten since")
        self._only = [*with_their_relays(self._only, self._debts)]
        self._request = self._request._replace(force=(*with_their_relays(self._request.force, self._debts),))
        self._indebted = {debt.host for debt in self._debts if self.is_chosen(debt)}
        if self._request.run:
            self.on_demand = OnDemand(self._request.run, plays)
            self._indebted |= self.on_demand.hosts

    def add(self, debts: list[Debt]) -> None:
        self._debts += debts

    def is_asked_for(self, debt: Debt) -> bool:
        if debt.is_on_demand:
            return True
        owed, labels = debt.terms.handler, (debt.terms.handler.label, debt.terms.label)
        handlers = (handler for play in self._plays for handler in play.handlers if handler.label in labels)
        by_topic = any(target in ("all", *names_of(handler)) for handler in handlers for target in self._only)
        return by_topic or not {*debt.ids, owed.name, owed.label}.isdisjoint(self._only)

    def is_chosen(self, debt: Debt) -> bool:
        if debt.is_on_demand or self.is_forced(debt):
            return True
        if self._request.only_held and debt.state is not State.HELD and debt.act not in self._held:
            return False
        return self.is_asked_for(debt) if self._only else self._request.only_held or not self._request.run

    def is_forced(self, debt: Debt) -> bool:
        return not debt.ids.isdisjoint(self._request.force)

    def has_fallen_short(self, is_real: bool) -> bool:
        """`--check` passes whatever it foresees, unless a target of `--run` has no host at all."""
        demand = self.on_demand
        if not is_real:
            return bool(demand and demand.without_a_host)
        return bool((self.pacing and self.pacing.failed) or (demand and demand.has_fallen_short))

    def visits(self, play_uid: str, hosts: list[str]) -> set[str]:
        """A play that adds hosts, or is the controller's own, may be what leads to the others."""
        tasks = [task for play in self._plays if play.uid == play_uid for task in play.tasks if task.runs]
        leads_on = hosts in _CONTROLLER or any(short_module_name(task.action) == "add_host" for task in tasks)
        if self.on_demand and self.on_demand.has_any_in(play_uid):
            self._indebted.update(hosts)
        return set(hosts) if leads_on and (self._indebted or self.on_demand) else self._indebted.intersection(hosts)

    def play_begins(self, play: RunningPlay, foresee: Foresee) -> None:
        self._carried |= {host: walk.found for host, walk in self._walks.items()}
        self._play, self._foresee, self._positions, self._walks = play, foresee, Positions(play.outline), {}

    def _walk(self, host: str) -> HostWalk:
        if host not in self._walks:
            earlier = self._carried.get(host) or Findings()
            found = Findings(earlier.missing, earlier.unsure, self._missing_anywhere)
            self._walks[host] = HostWalk(self._play, self._positions, host, found)
            self.running[self._play.outline.uid, host] = found.running
        return self._walks[host]

    def orders_for(self, event: events.Event) -> list[events.Event]:
        if self.pacing:
            self.pacing.hear(event)
        if self.on_demand:
            self.on_demand.hear(event)
        hosts = [self.meta_host] if self.meta_host else list(self._play.hosts)
        match event:
            case events.StepDropped(step=None):
                for host in hosts:
                    self._walk(host).move_to(None)
            case events.StepDropped(step=Step() as step):
                return [order for host in hosts for order in self._drop(step, host)]
            case events.StepAnnounced(step=step) if step.meta:
                return [order for host in hosts for order in self._start(step, host)]
            case events.StepStarted():
                return self._start(event.step, event.host)
            case events.Asked():
                # A handler that is being delivered has notified them.
                self._indebted.update(event.targets)
        return []

    def _drop(self, step: Step, host: str) -> list[events.Event]:
        walk = self._walk(host)
        walk.move_to(step)
        fate = walk.fate_of(step, Reads()) if host in self._indebted else Fate()
        self._record([host], step, fate, Reads())
        return [Seed([host], step.registers, fate.is_skipped)] if step.registers else []

    def _start(self, step: Step, host: str) -> list[events.Event]:
        """The orders for a step that core is about to run."""
        play, walk = self._play, self._walk(host)
        hosts = list(play.hosts) if facts(step).runs_once and play.lockstep else [host]
        for each in hosts:
            self._walk(each).move_to(step)
        if step.in_handlers:
            return []
        reads = reads_on(play, step, host, lambda: self._inventory)
        fate = walk.fate_of(step, reads)
        # Such a host is in the play only because a task of it adds hosts.
        is_bystander = self._indebted.isdisjoint(hosts) and list(play.hosts) not in _CONTROLLER and not step.meta
        if is_bystander and module_of(step.action).kind not in ("variable", "flow"):
            fate = Fate()
        if fate.runs and not changes_nothing(step):
            walk.expect(step)
            fate = fate if self._may_act(step, hosts) else Fate()
        self._record(hosts, step, fate, reads)
        if fate.is_undecided and step.includes and self._has_a_debt_here(host):
            # It may hold the debt's task, and then the host never comes to where `objection` is asked.
            self.undecided[play.outline.uid, host] = list(walk.found.undecided)
        self._left_out[host] = None if fate.runs or fate.is_skipped else step
        if fate.runs:
            changed = walk.owed_results & reads.names
            return [Adjust(host, step, frozenset(changed), is_bystander)] if changed or is_bystander else []
        seeds = [Seed(hosts, step.registers, fate.is_skipped)] if step.registers else []
        return [*seeds, Adjust(host, step, skip=True, unreached=True)]

    def _has_a_debt_here(self, host: str) -> bool:
        own = (debt for debt in self._debts if debt.host == host and debt.terms.play == self._play.outline.key)
        return any(map(self.is_chosen, own))

    def has_left_out(self, step: Step, host: str) -> bool:
        """Core reports such a task as skipped, but the host has not passed it."""
        return self._left_out.get(host) is step

    def _record(self, hosts: list[str], step: Step, fate: Fate, reads: Reads) -> None:
        for host in hosts:
            self._walk(host).record(step, fate, reads)
        if not (fate.runs or fate.is_skipped):
            self._missing_anywhere.update(dict.fromkeys(step.sets, fate.lacks or step))

    @cached_property
    def _inventory(self) -> list[Mapping[str, object]]:
        return [self._play.variables(None, host) for host in self._play.hosts_matching("all")]

    def _may_act(self, step: Step, hosts: list[str]) -> bool:
        """Nothing is drained for a delivery that will not happen.

        A host's first answer stands for the whole run, so a drain that has run is also undone.
        """
        served = [host for host in hosts if host in self._indebted] or sorted(self._indebted)
        for host in (each for each in served if each not in self._withheld):
            foreseen = self._foresee(host) if host in self._play.hosts else {}
            self._foreseen |= {(debt.id, debt.terms): why for debt, why in foreseen.items()}
            debts = [debt for debt in self._debts if debt.host == host and self.is_chosen(debt)]
            is_kept = [not self.is_forced(debt) and self._is_certainly_kept(debt) for debt in debts]
            self._withheld[host] = reason("needed_not_run", task=step.located) if debts and all(is_kept) else None
        return any(self._withheld[host] is None for host in served)

    def _is_certainly_kept(self, debt: Debt) -> bool:
        key = debt.id, debt.terms
        if key not in self._foreseen and not self.is_confirmed:
            # Its play is another one, of which only the tasks with no condition can be judged from here.
            plays = [play for play in self._plays if play.key == debt.terms.play and debt.host in play.hosts]
            found = {play.uid: list(_always_undecided(play)) for play in plays}
            if found and all(found.values()):
                self.undecided |= {(uid, debt.host): tasks for uid, tasks in found.items()}
                self._foreseen[key] = _undecided(next(iter(found.values())))
        return self._foreseen.get(key) is not None

    def may_yet_change(self, variable: str, host: str) -> bool:
        return self._walk(host).may_yet_change(variable)

    def set_only_in_a_real_run(self, play: RunningPlay) -> frozenset[str]:
        """Check mode skips most probes, so their results can be compared only in the real delivery."""
        return frozenset(name for task in play.outline.tasks if facts(task).needed is True for name in task.sets)

    def objection(
        self, debt: Debt, handlers: Sequence[Handler], task: Step | None, differences: Iterable[Difference]
    ) -> Reason | None:
        """Why this delivery must keep the debt.

        `handlers` are its own and then those that run with it. `task` is its notifier in this play.
        """
        if not self.is_chosen(debt):
            return None
        if withheld := self._withheld.get(debt.host):
            return self._foreseen.get((debt.id, debt.terms)) or withheld
        walk, chain = self._walk(debt.host), self._play.table.with_chains(handlers)
        self.chains[debt] = [each for each in chain if each is not handlers[0]]
        walk.owe(task)
        found = walk.forecast()
        if not self.is_forced(debt):
            self.undecided[self._play.outline.uid, debt.host] = found.undecided
        for step in found.undecided:
            if facts(step).needed == "unclear":
                return reason("needed_not_understood", task=step.located)
        if found.undecided and not self.is_confirmed:
            return _undecided(found.undecided)
        for reader, lacked in found.stuck:
            return reason("needs_dropped_result", reader=reader.located, task=lacked.located)
        if dropped := walk.lacked_by_handlers(chain, {each.variable for each in differences}):
            return reason("needs_dropped_result", reader="it", task=dropped.located)
        return None


def _always_undecided(play: Outline) -> Iterator[Step]:
    unconditional = (task for task in play.tasks if task.runs and not (task.gates or task.loops or task.in_rescue))
    return (task for task in unconditional if treatment_of(task) == "undecided")


def _undecided(tasks: list[Step]) -> Reason:
    return reason("undecided_tasks", count=counted(len({(task.place, task.action) for task in tasks}), "task"))
