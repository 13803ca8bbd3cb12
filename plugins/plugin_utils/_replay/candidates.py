"""Gathers what one batch of a play shows about each old debt, for the decision."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from .._ledger.debt import Debt, State
from .._ledger.evidence import Stop
from .._model.effects import Act
from .._model.errors import BelfryError
from .._model.reasons import Reason, reason
from .._model.records import Handler, Step
from .._model.tracker import Tracker
from .._steps import unit_on_host
from .companions import Companions, companions_of, inferred_to_have_run
from .context import Context, Holds
from .decision import Candidate, Condition, Keep, from_record
from .fingerprinter import Fingerprinter
from .matching import Matcher, Names
from .payload_readers import reads_payloads
from .profiles import profile_of, replay_word_around
from .readiness import Readiness, Turn
from .relations import STARTING_VERBS, acts_of, names_set_by, relations_in, starts_what_stopped
from .same_act import Difference, SameAct
from .stops import PassedTasks


@dataclass(eq=False)
class PlayCandidate(Candidate):
    """A debt whose handler this play has."""

    handler: Handler
    needs: Collection[Handler] = ()
    task: Step | None = None
    # All that its task notifies.
    siblings: list[Handler] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    # The results that its replay is to see as changed.
    changed: frozenset[str] = frozenset()
    companions: Companions = Companions()
    # A hold covers it in this run, whatever was so when it was lost.
    is_held_now: bool = False
    # Its `when` reads a variable that the lost run never came to set, so the two runs may judge it differently.
    has_late_condition: bool = False
    # `unpassed` also has the stops of the debts in `applies`.
    own_unpassed: tuple[Stop, ...] = ()
    # The debts whose changes its replay would put into effect, itself included.
    applies: list["PlayCandidate"] = field(default_factory=list)

    @property
    def is_for_another_target(self) -> bool:
        return any(each.certain and each.acting for each in self.differences)

    def add_delivery_objection(self, why: Reason) -> None:
        self.objections.append(Keep(Condition.NONE, why))
        # A variable differs because its task was dropped, so that is what the operator must hear.
        if why.code == "needs_dropped_result" and self.difference and all(each.variable for each in self.differences):
            self.difference = why


class ReplayCandidates:
    def __init__(
        self, run: Context, tracker: Tracker, names: Names, fingerprinter: Fingerprinter, holds: Holds
    ) -> None:
        self._run, self._tracker, self._holds = run, tracker, holds
        self.names, self.fingerprinter, self.play = names, fingerprinter, names.play
        self.is_sorted = run.options.for_play(self.play.outline.options).order != "defined"
        by_name = run.options.replay == "all" or run.delivery is not None
        matcher = Matcher(names, fingerprinter, run.plays, run.ledger.scope.is_named, by_name)
        self.handlers_of, self.is_task_of = matcher.handlers_of, matcher.is_task_of
        self.is_its_play = matcher.is_its_play
        self.readiness = Readiness(run, names, matcher)
        self.same_act = SameAct(fingerprinter, matcher, run.plays)
        self.passed = PassedTasks(names, fingerprinter, run.plays, run.delivery is not None)

    def key_of(self, handler: Handler) -> str:
        return self.names.of(handler).key

    def begun_with(self, debt: Debt) -> list[Handler]:
        """The handlers that had begun in the rollout that has left this debt half done."""
        keys = debt.evidence.ran_with if debt.evidence.half_done else ()
        return [each for each in relations_in(self.play.table).distinct if self.key_of(each) in keys] if keys else []

    def hands_payloads_to(self, debt: Debt, handler: Handler) -> bool:
        return bool(debt.evidence.payloads or debt.evidence.gap) and reads_payloads(handler, self.play, debt.host)

    def on(self, host: str, notified: Collection[Handler], unseen: frozenset[str]) -> list[Candidate]:
        """`notified` are pending for this run's own changes. The `unseen` variables are not compared yet."""
        debts = self._run.ledger.old(host)
        tasks = {debt: self.readiness.task_of(debt) for debt in debts if self.handlers_of(debt)}
        found = [self._by_itself(debt, tasks, unseen) for debt in tasks]
        targets_of = relations_in(self.play.table).targets_of
        ours = [(each, targets_of(each.handler)) for each in found if not each.is_for_another_target]
        for each in found:
            own = targets_of(each.handler)
            each.applies = [each, *(other for other, targets in ours if other is not each and own & targets)]
            self._add_companions(each, found)
        for each in found:
            self._add_hindrances(each, found, notified)
        return [*found, *(from_record(debt, False) for debt in debts if debt not in tasks)]

    def _by_itself(self, debt: Debt, tasks: dict[Debt, Step | None], unseen: frozenset[str]) -> PlayCandidate:
        host, turns, relations = debt.host, self.readiness.turns[debt.host], relations_in(self.play.table)
        # The changes of all the tasks that this act is owed for were real, and so were those that were lost with it.
        real = (each for each in tasks if each.act == debt.act or (each.loss == debt.loss and not each.in_doubt))
        notifiers = [tasks[each] for each in real if each in turns]
        changed = frozenset(name for name, task in self.readiness.registrars[host].items() if task in notifiers)
        compared = [(each, self.same_act.compare(debt, each, changed)) for each in self.handlers_of(debt)]
        handler, differences = min(compared, key=lambda each: len(each[1]))
        profile = profile_of(handler, host, self.fingerprinter, replay_word_around(handler, host, self.fingerprinter))
        found = PlayCandidate(debt, handler, profile, debt in turns, task=tasks[debt])
        found.own_unpassed = self.passed.unpassed(debt)
        late = {name for task in self.passed.never_passed(debt) for name in task.sets} if differences else set()
        differences = [each for each in differences if each.variable not in unseen]
        found.differences = [each for each in differences if each.acting or each.variable not in late]
        found.changed, found.has_late_condition = changed, found.differences != differences
        found.sets_off = relations.set_off_by(handler)
        found.reads_payloads = self.hands_payloads_to(debt, handler)
        found.siblings = relations.notified_with(
            found.task, turns.get(debt, Turn()).names or [self.names.notified_name(debt)]
        )
        if found.task is None:
            groups = (relations.notified_with(task, ()) for task in self.play.outline.tasks if task.notify)
            found.siblings = list(dict.fromkeys([*found.siblings, *(h for g in groups if handler in g for h in g)]))
        if delivery := self._run.delivery:
            found.is_chosen, found.is_forced = delivery.is_chosen(debt), delivery.is_forced(debt)
            found.is_named = delivery.is_asked_for(debt)
        return found

    def _add_companions(self, found: PlayCandidate, others: list[PlayCandidate]) -> None:
        debt, handler, relations = found.debt, found.handler, relations_in(self.play.table)
        lost_with = [each.handler for each in others if each.debt.loss == debt.loss and each is not found]
        ran = list(debt.evidence.ran_without)
        if debt.evidence.profile is None:
            ran = inferred_to_have_run(handler, relations, found.siblings, lost_with, self.key_of, debt)
        # A member that was never notified is no part of the lost act, and nor is one whose work a task has done.
        known = {*debt.evidence.ran_with, *(each.key for each in ran)}
        notified = {*found.siblings, *(each.handler for each in others)}
        cancelled = {} if debt.evidence.is_mid_sequence else self._tracker.host(debt.host).cancelled
        sequence = [
            each
            for each in relations.sequence_of(handler)
            if (each in notified or self.key_of(each) in known) and each.definition not in cancelled
        ]
        sequence += [each for each in self.begun_with(debt) if each is not handler and each not in sequence]
        repeatable = {each.key for each in ran if each.runs_again}
        again = [h for h in relations.distinct if self.key_of(h) in repeatable] if repeatable else []
        unfinished = _still_to_pass(found, others)
        found.companions = companions_of(handler, relations, found.siblings, lost_with, sequence, again, unfinished)
        needs = found.needs = (*found.companions.ahead, *found.companions.behind)
        if not found.profile.is_vouched_for:
            found.ran_without = [each for each in ran if each.key not in map(self.key_of, needs)]
        parts = [part for each in self.play.table.with_chains([handler, *needs]) for part in each.parts]
        found.can_be_spared = not any(part.failure_is_special or part.opaque for part in parts)
        owed = {each.handler for each in others}
        found.difference = next(
            (each.reason for each in found.differences if not self._is_supplied(each, found, owed)), None
        )

    def _is_supplied(self, difference: Difference, found: PlayCandidate, owed: set[Handler]) -> bool:
        """Whether a handler that runs ahead of it will set the variable as it did before.

        A look-up that has run before may find something else now, which is no ground to act on.
        """
        setters = (each for each in found.companions.ahead if difference.variable in names_set_by(each))
        return any(each in owed or each.facts or not difference.acting for each in setters)

    def _add_hindrances(self, found: PlayCandidate, others: list[PlayCandidate], notified: Collection[Handler]) -> None:
        debt, host, handler = found.debt, found.debt.host, found.handler
        # A restart applies every change that waits for it, the untested ones too.
        stops = (stop for each in found.applies for stop in each.own_unpassed if stop.was_reached or each is found)
        found.unpassed = tuple(dict.fromkeys(stops))
        # A new change runs the handler anyway, which settles a held debt. With payloads, that takes handing them over.
        together = (handler, *relations_in(self.play.table).sequence_of(handler))
        joins_a_change = handler in notified and any(
            each.reads_payloads and each.handler in together for each in others
        )
        was_held = any(each.debt.state is State.HELD and each.debt.act == debt.act for each in others)
        found.is_held_now = self._holds.is_held(host, handler, (each.handler for each in others))
        found.is_held = found.is_held_now or (was_held and not joins_a_change)
        found.objections = list(self._objections(found, others, notified))
        if self._run.delivery and (why := self._holds.given_by_command(host, [handler, *found.needs])):
            found.objections.insert(0, Keep(Condition.UNOPPOSED, why))
            found.is_forced = False
        if debt.is_on_demand:
            found.unpassed = ()
            found.objections += self._against_a_demand(found, others)

    def _against_a_demand(self, found: PlayCandidate, others: list[PlayCandidate]) -> Iterator[Keep]:
        """A handler that runs on demand also applies each change that it, or what runs with it, is owed for."""
        running = {found.handler, *found.needs, *found.sets_off}
        for each in (each for each in others if each.handler in running and not each.is_forced):
            if each.debt.is_in_use:
                yield Keep(Condition.UNOPPOSED, reason("in_use"))
            for stop in each.own_unpassed:
                yield Keep(Condition.PAST_THE_STOP, reason("run_behind_a_stop", task=stop.name, id=each.debt.id))

    def _objections(
        self, found: PlayCandidate, others: list[PlayCandidate], notified: Collection[Handler]
    ) -> Iterator[Keep]:
        debt, host, handler, run = found.debt, found.debt.host, found.handler, self._run
        relations = relations_in(self.play.table)
        for setter in () if found.profile.is_vouched_for or handler in notified else relations.setters_of(handler):
            if setter in notified and setter not in found.siblings:
                yield Keep(Condition.SAME_ACT, reason("about_to_be_reset", other=setter.label))
        for other in (*found.companions.ahead, *found.companions.behind):
            is_late_guard = other in found.companions.ahead and relations.is_before(handler, other)
            is_owed = any(each.handler is other for each in others)
            if not run.delivery and self._holds.has_any(host) and self._holds.is_held(host, other):
                yield Keep(Condition.WHOLE, reason("needs_what_is_held", other=other.label))
            elif not is_owed and profile_of(other, host, self.fingerprinter).barred:
                yield Keep(Condition.WHOLE, reason("needs_what_is_never_replayed", other=other.label))
            elif is_late_guard and not self._tracker.obeys_declarations:
                yield Keep(Condition.WHOLE, reason("guard_comes_too_late", other=other.label))
        if overtaker := self._overtaker_of(found, others):
            yield Keep(Condition.WHOLE, reason("would_run_out_of_order", other=overtaker.label))
        stops = [act for act in acts_of(notified) if act.verb == "stop" and not starts_what_stopped(notified, [act])]
        if self.would_start(handler, host, [*stops, *run.stopped[host]]):
            yield Keep(Condition.UNOPPOSED, reason("service_was_stopped"))
        # Only a run of all the tasks shows whether the playbook still wants the service stopped.
        elif debt.evidence.is_service_stopped and (run.delivery or self.play.outline.is_narrowed):
            yield Keep(Condition.UNOPPOSED, reason("service_was_left_stopped"))
        # On stock Ansible, that failure would have ended the rollout.
        if self.play.batch > 1 and debt.terms.handler.key in run.verdicts.failed:
            yield Keep(Condition.UNOPPOSED, reason("failed_in_an_earlier_batch"))

    def _overtaker_of(self, found: PlayCandidate, others: list[PlayCandidate]) -> Handler | None:
        """A replay waits for the normal flush, so a handler that was to run `immediately` would lose its lead."""

        def is_immediate(each: PlayCandidate) -> bool:
            name = self.names.notified_name(each.debt)
            return each.task is not None and each.task.declared.timing_of(name) == "immediately"

        if not (self._tracker.obeys_declarations and found.profile.role == "dependent" and is_immediate(found)):
            return None
        earlier = (
            each for each in others if each.debt.loss == found.debt.loss and each.profile.rank < found.profile.rank
        )
        # Sorting puts a known stop ahead of its start.
        stops = acts_of([found.handler]) if self.is_sorted else []
        return next(
            (e.handler for e in earlier if not (is_immediate(e) or starts_what_stopped([e.handler], stops))), None
        )

    def would_start(self, handler: Handler, host: str, acts: Collection[Act]) -> bool:
        """Whether it, or what it sets off, may start the service of one of these acts."""
        for each in self.play.table.with_chains([handler]) if acts else ():
            try:
                variables = self.play.variables(each, host)
            except BelfryError:
                variables = {}
            units = (act.unit for act in acts_of([each]) if act.unit.name and act.verb in (*STARTING_VERBS, "unknown"))
            if any(unit_on_host(unit, variables).may_be(act.unit) for unit in units for act in acts):
                return True
        return False


def _still_to_pass(found: PlayCandidate, others: list[PlayCandidate]) -> list[Handler]:
    """The owed handlers that may be the config test or the migration of a change that its replay would apply."""
    failed = {each.debt.queued_behind for each in found.applies}
    tasks = set() if found.debt.is_on_demand else {each.debt.terms.task for each in found.applies}

    def leads_to_it(other: PlayCandidate) -> bool:
        debt = other.debt
        # The decision judges the debts of its own loss as a whole.
        if debt.loss == found.debt.loss or debt.in_doubt or debt.is_on_demand or other.is_for_another_target:
            return False
        is_waiting = debt.state not in (State.HELD, State.PARKED, State.DIED)
        return (
            is_waiting and other.handler is not found.handler and (debt.terms.task in tasks or other in found.applies)
        )

    leading = [] if found.profile.is_vouched_for else [each for each in others if leads_to_it(each)]
    return [each.handler for each in others if each.debt.terms.handler.key in failed or each in leading]
