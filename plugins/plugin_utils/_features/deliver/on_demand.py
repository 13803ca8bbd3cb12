"""`deliver --run`: runs a handler although nothing is owed.

For one batch of a play, each host gets a debt that is never stored. So the handler has the guards, the sequence and the
checks of any delivery, and a refusal leaves nothing behind for a later run to act on.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..._ledger.debt import Debt, State
from ..._ledger.evidence import Evidence
from ..._ledger.fingerprint import Fingerprint
from ..._model import events
from ..._model.causes import reason_of
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline, Step
from ..._model.relays import RelayFolder
from ..._model.resolver import HandlerTable, names_of
from ..._replay.candidates import ReplayCandidates
from ..._replay.context import Context

Status = Literal["ran", "would run", "skipped", "failed", "not run"]


class Demand(NamedTuple):
    target: str
    handler: Handler
    # The first task that notifies it. The handler runs at that task's flush, so between the same drain and undrain.
    task: Step | None


class Answer(NamedTuple):
    target: str
    label: str
    host: str
    status: Status
    why: Reason | None = None


def _demands_in(play: Outline, targets: Sequence[str]) -> list[Demand]:
    table = HandlerTable(play.handler_blocks)
    notifiers = [(task, table.with_chains(table.notified_by(task))) for task in play.tasks if task.notify and task.runs]
    return [
        Demand(target, handler, next((task for task, reached in notifiers if handler in reached), None))
        for target in targets
        for handler in table.reached_by([target])
    ]


class OnDemand:
    def __init__(self, given: Sequence[str], plays: list[Outline]) -> None:
        self.names = {name for play in plays for handler in play.handlers for name in names_of(handler)}
        self.targets = [part.strip() for each in given for part in ([each] if each in self.names else each.split(","))]
        self._plays = plays
        self._demands = {play.uid: _demands_in(play, self.targets) for play in plays}
        self.answers: list[Answer] = []
        # Under --check.
        self.would_run: list[Debt] = []
        # By host and handler's key. A handler that several plays have runs in only one.
        self._asked: set[tuple[str, str]] = set()
        self._debts: dict[Debt, str] = {}
        self._outcomes: dict[tuple[str, str], events.Outcome] = {}

    def has_any_in(self, play_uid: str) -> bool:
        return bool(self._demands.get(play_uid))

    @property
    def hosts(self) -> set[str]:
        """As far as the inventory tells beforehand."""
        return {host for play in self._plays if self.has_any_in(play.uid) for host in play.hosts}

    def foreseen(self) -> dict[str, set[str]]:
        """Each handler's hosts, as far as the inventory tells beforehand."""
        hosts: dict[str, set[str]] = defaultdict(set)
        for play in self._plays:
            for demand in self._demands[play.uid]:
                hosts[demand.handler.label].update(play.hosts)
        return hosts

    def unforeseen(self) -> dict[str, set[str]]:
        """Each handler's hosts in this batch that `add_host` or `group_by` has brought in."""
        hosts, known = defaultdict(set), self.foreseen()
        for debt in (each for each in self._debts if each.host not in known[each.terms.handler.label]):
            hosts[debt.terms.handler.label].add(debt.host)
        return hosts

    def _is_notified_elsewhere(self, demand: Demand, host: str) -> bool:
        others = (each for play in self._plays if host in play.hosts for each in self._demands[play.uid])
        return not demand.task and any(each.task and each.handler.place == demand.handler.place for each in others)

    def play_begins(self, run: Context, candidates: ReplayCandidates) -> list[Debt]:
        play, names, prints = candidates.play, candidates.names, candidates.fingerprinter
        self._debts, self._outcomes, self._candidates = {}, {}, candidates
        self._relays = RelayFolder(lambda: play.table)
        for demand in self._demands.get(play.outline.uid, ()):
            handler = demand.handler
            terms = names.terms(names.of(handler), demand.task or handler, demand.target)
            evidence = Evidence(Fingerprint(home=prints.home_of(handler), code=prints.code_of(handler)))
            for host in play.hosts:
                if (host, terms.handler.key) in self._asked or self._is_notified_elsewhere(demand, host):
                    continue
                self._asked.add((host, terms.handler.key))
                debt = Debt(0, run.ledger.scope.name, host, terms, time.time(), "", is_on_demand=True)
                debt.state, debt.evidence, self._debts[debt] = State.OWED, evidence, demand.target
                run.ledger.standing[host].append(debt)
        return list(self._debts)

    def hear(self, event: events.Event) -> None:
        """A relay's outcome comes later, and is that of the work that it has set off."""
        own = [event] if isinstance(event, events.Outcome) else []
        for outcome in (*own, *(each.outcome for each in self._relays.hear(event))) if self._debts else ():
            if outcome.status != "not_notified":
                self._outcomes[outcome.host, self._candidates.key_of(outcome.handler)] = outcome

    def play_ends(self, run: Context) -> None:
        verdicts = run.verdicts
        for debt, target in self._debts.items():
            self.answers.append(Answer(target, debt.terms.handler.label, debt.host, *self._result(debt, run)))
            run.ledger.standing[debt.host] = [each for each in run.ledger.standing[debt.host] if each is not debt]
            if debt in verdicts.would_deliver:
                self.would_run.append(debt)
                for owed in self._settled_with(debt, run):
                    verdicts.kept.pop(owed, None)
                    verdicts.would_deliver[owed] = None
            for by_debt in (verdicts.kept, verdicts.tried, verdicts.would_deliver):
                by_debt.pop(debt, None)
        verdicts.delivered[:] = [debt for debt in verdicts.delivered if not debt.is_on_demand]

    def _settled_with(self, demanded: Debt, run: Context) -> list[Debt]:
        """For --check: the debts that the handler would pay as it runs."""
        candidates = self._candidates
        return [
            debt
            for handler in candidates.handlers_of(demanded)[:1]
            for debt in run.ledger.old(demanded.host)
            if handler in candidates.handlers_of(debt) and not candidates.hands_payloads_to(debt, handler)
            if not any(each.acting for each in candidates.same_act.compare(debt, handler))
        ]

    def _result(self, debt: Debt, run: Context) -> tuple[Status, Reason | None]:
        outcome, keep = self._outcomes.get((debt.host, debt.terms.handler.key)), run.verdicts.kept.get(debt)
        if debt in run.verdicts.would_deliver:
            return "would run", None
        if outcome is None:
            return "not run", keep.reason if keep else reason("run_not_reached")
        if outcome.has_run or outcome.reason == "absorbed":
            return "ran", None
        if outcome.reason == "condition":
            return "skipped", reason("run_skipped")
        return "failed" if outcome.status in ("failed", "died") else "not run", reason_of(outcome)

    @property
    def without_a_host(self) -> list[str]:
        answered = {each.label for each in self.answers}
        reached = {each.target for some in self._demands.values() for each in some if each.handler.label in answered}
        return [target for target in self.targets if target not in reached | {each.target for each in self.answers}]

    @property
    def has_fallen_short(self) -> bool:
        """A handler may skip some hosts, but a target that did nothing anywhere is no success."""
        done = {each.target for each in self.answers if each.status in ("ran", "would run")}
        is_left = any(each.status in ("failed", "not run") or each.target not in done for each in self.answers)
        return is_left or bool(self.without_a_host)
