"""A delivery: which debts it is for, which hosts it visits, and what the tasks that it drops mean for each debt."""

from collections import defaultdict
from collections.abc import Iterable

from ..._ledger.debt import Debt
from ..._ledger.fingerprint import variable_of
from ..._model import events
from ..._model.errors import BelfryError
from ..._model.explanations import located
from ..._model.holds import answers_to, names_of
from ..._model.inputs import IS_DEFINED
from ..._model.orders import Adjust, Seed
from ..._model.play import RunningPlay
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline, Place, Step
from ..._model.text import listed
from ..._replay.fingerprinter import Fingerprinter
from ..._replay.same_act import Difference
from ..._steps.modules import short_module_name
from .tasks import ON_THE_CONTROLLER, Request, dropped_undoer, is_guard, possible_drains

_CONTROLLER = (["localhost"], ["127.0.0.1"])
_ASKS_HOW_IT_ENDED = ("changed", "failed", "skipped", IS_DEFINED)


class DeliveryPlan:
    def __init__(self, request: Request, debts: list[Debt]) -> None:
        self._request, self._debts = request, debts
        self.is_confirmed, self.is_narrowed = request.is_confirmed, bool(request.only)
        self._plays: list[Outline] = []
        self._only: list[str] = []
        self._indebted: set[str] = set()
        # By host, the variables that a task which did not run would have set, with that task.
        self._missing: dict[str, dict[str, Step]] = defaultdict(dict)
        # By host, why nothing more is delivered in this play.
        self._blocked: dict[str, Reason] = {}
        # The tasks that have been dropped so far in this play, also from includes that could not be read ahead.
        self._dropped: dict[Place, Step] = {}

    def begin(self, plays: list[Outline]) -> None:
        self._plays, ids = plays, {debt.id for debt in self._debts}
        names = {name for play in plays for handler in play.handlers for name in names_of(handler)}
        names |= {name for debt in self._debts for name in (debt.terms.handler.name, debt.terms.handler.label)}
        self._only = [p.strip() for each in self._request.only for p in ([each] if each in names else each.split(","))]
        if unknown := [each for each in self._only if each not in ids | names]:
            raise BelfryError(f"`{unknown[0]}` is neither the id of a debt nor a handler of this playbook")
        if unknown := [each for each in self._request.force if each not in ids]:
            raise BelfryError(f"no debt has the id `{unknown[0]}`")
        self._indebted = {debt.host for debt in self._debts if self.is_chosen(debt)}

    def is_asked_for(self, debt: Debt) -> bool:
        owed = debt.terms.handler
        handlers = (handler for play in self._plays for handler in play.handlers if handler.label == owed.label)
        by_topic = any(answers_to(handler, target) for handler in handlers for target in self._only)
        return by_topic or not {*debt.ids, owed.name, owed.label}.isdisjoint(self._only)

    def is_chosen(self, debt: Debt) -> bool:
        return not self._only or self.is_forced(debt) or self.is_asked_for(debt)

    def is_forced(self, debt: Debt) -> bool:
        return not debt.ids.isdisjoint(self._request.force)

    def visits(self, play_uid: str, hosts: list[str]) -> set[str]:
        """A play that adds hosts, or is the controller's own, may be what leads to the others."""
        tasks = [task for play in self._plays if play.uid == play_uid for task in play.tasks if task.runs]
        leads_on = hosts in _CONTROLLER or any(short_module_name(task.action) == "add_host" for task in tasks)
        return set(hosts) if leads_on and self._indebted else self._indebted.intersection(hosts)

    def also_visit(self, hosts: Iterable[str]) -> None:
        """A handler that is being delivered has notified them."""
        self._indebted.update(hosts)

    def play_begins(self) -> None:
        self._blocked, self._dropped = {}, {}

    def step_dropped(self, step: Step, play: RunningPlay) -> list[events.Event]:
        self._dropped[step.place] = step
        for host in play.hosts:
            self._missing[host] |= dict.fromkeys(step.registers, step)
        return [Seed(list(play.hosts), step.registers)] if step.registers else []

    def step_due(
        self, step: Step, hosts: Iterable[str], play: RunningPlay, fingerprinter: Fingerprinter
    ) -> list[events.Event]:
        """The orders for a task that is about to run. A `meta` task is announced for all its hosts at once."""
        orders: list[events.Event] = []
        for host in hosts if step.errand else ():
            cause = self._lacks(step, host, fingerprinter)
            if host not in self._indebted and list(play.hosts) not in _CONTROLLER and not step.meta:
                skips = cause is not None or short_module_name(step.action) not in ON_THE_CONTROLLER
                orders.append(Adjust(host, step, ignore_errors=not skips, skip=skips))
            elif step.errand and step.errand.needed and (undoer := dropped_undoer(step, self._plays)):
                self._blocked[host] = reason("undecided_tasks", tasks=located(undoer))
                orders.append(Adjust(host, step, skip=True))
            elif cause and (step.meta != "flush_handlers"):
                if is_guard(step) or step.errand and step.errand.needed:
                    self._blocked[host] = reason("needs_dropped_result", reader=located(step), task=located(cause))
                self._missing[host] |= dict.fromkeys(step.sets, cause)
                orders.append(Adjust(host, step, skip=True))
            else:
                self._missing[host] = {name: by for name, by in self._missing[host].items() if name not in step.sets}
        return orders

    def _lacks(self, step: Step, host: str, fingerprinter: Fingerprinter) -> Step | None:
        """The dropped task whose result the step reads. That it has not changed is as in any rerun."""
        missing = self._missing[host]
        for path in fingerprinter.paths_behind(step.errand.reads.paths, step, host) if missing and step.errand else ():
            name = variable_of(".".join(path))
            is_as_in_a_rerun = (
                path[-1] == "changed" and name in missing and (missing[name].notify or not is_guard(step))
            )
            if name in missing and not is_as_in_a_rerun:
                return missing[name]
        return None

    def set_only_in_a_real_run(self, play: RunningPlay) -> frozenset[str]:
        """Check mode skips most probes, so their results can be compared only in the real delivery."""
        needed = (task for task in play.outline.tasks if task.errand and task.errand.needed)
        return frozenset(name for task in needed for name in task.sets)

    def objection(
        self,
        debt: Debt,
        handler: Handler,
        task: Step | None,
        differences: Iterable[Difference],
        play: RunningPlay,
        fingerprinter: Fingerprinter,
    ) -> Reason | None:
        """Why this delivery must keep the debt. `task` is the debt's notifier in this play."""
        missing = self._missing[debt.host]
        differing = {each.variable for each in differences}
        is_unproven = debt.is_legacy or handler.declared.replay == "always"
        for name in fingerprinter.fingerprint(handler, debt.host).values if missing else ():
            variable = variable_of(name)
            if variable in missing and (
                variable in differing or (is_unproven and not name.endswith(_ASKS_HOW_IT_ENDED))
            ):
                return reason("needs_dropped_result", reader="it", task=located(missing[variable]))
        if debt.host in self._blocked:
            return self._blocked[debt.host]
        if drains := possible_drains(play.outline, self._plays, task, self._dropped.values()):
            return reason("undecided_tasks", tasks=listed(list(map(located, drains))))
        return None
