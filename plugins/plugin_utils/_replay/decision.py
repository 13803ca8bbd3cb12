"""Decides which of a host's debts are paid now, by five conditions.

It is a pure function of plain records, which a run, `--check`, `owed` and `deliver` all call.
docs/ledger.md explains the conditions.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from .._ledger.debt import Debt, State
from .._ledger.evidence import Profile, RanWithout, Stop
from .._model.options import Options
from .._model.reasons import Reason, reason
from .._model.text import listed
from .same_act import unprovable


class Condition(IntEnum):
    # The debt is waiting for its task, or a delivery cannot account for the play. That is none of the five.
    NONE = 0
    CERTAIN = 1
    PAST_THE_STOP = 2
    SAME_ACT = 3
    WHOLE = 4
    UNOPPOSED = 5


class Keep(NamedTuple):
    condition: Condition
    reason: Reason


class Deliver(NamedTuple):
    # Its failure is to let the run finish, and only then fail it.
    spares_the_run: bool = False
    # Why it would have been kept without `--force`.
    overrides: Keep | None = None


@dataclass(eq=False)
class Candidate:
    """A debt, with what is known of it now."""

    debt: Debt
    # Equal for the debts of one handler.
    handler: Hashable
    profile: Profile
    # Its notifying task has succeeded in this run, or a delivery has come to it.
    is_ready: bool = False
    unpassed: tuple[Stop, ...] = ()
    # Why it would not be the same act in the same place.
    difference: Reason | None = None
    # The handlers that run with it, whether or not they are owed.
    needs: Collection[Hashable] = ()
    # The handlers that it may notify in turn.
    sets_off: Collection[Hashable] = ()
    # The handlers that have run without it, and that do not run again with it.
    ran_without: Collection[RanWithout] = ()
    is_held: bool = False
    reads_payloads: bool = True
    # What only the playbook can tell against it.
    objections: list[Keep] = field(default_factory=list)
    # This run has already tried it, with this result.
    tried: Keep | None = None
    # Its failure can be kept from stopping the run.
    can_be_spared: bool = True
    # In a delivery: whether it is chosen, named by `--only`, or named by `--force`.
    is_chosen: bool = True
    is_named: bool = False
    is_forced: bool = False


@dataclass
class Situation:
    options: Options = field(default_factory=Options)
    now: float = 0
    # The handlers that this run's own changes have pending on the host.
    notified: Collection[Hashable] = ()
    is_delivery: bool = False
    # `deliver --yes`
    is_confirmed: bool = False


def from_record(debt: Debt, is_ready: bool) -> Candidate:
    """With what the ledger alone tells. A handler of an older release may be of any kind."""
    evidence, profile = debt.evidence, debt.evidence.profile or Profile()
    candidate = Candidate(debt, debt.terms.handler.key, profile, is_ready, is_held=debt.state is State.HELD)
    candidate.difference = unprovable(evidence.fingerprint, profile.is_vouched_for)
    if not profile.is_vouched_for:
        candidate.ran_without = [each for each in evidence.ran_without if not each.runs_again]
    candidate.reads_payloads = evidence.gap == "no_log"
    return candidate


def forecast(debts: Iterable[Debt], options: Options, now: float) -> dict[Debt, Keep]:
    """What would keep each debt from a rerun of its playbook or, if it is held, from a delivery."""
    hosts: dict[tuple[str, str], list[Debt]] = defaultdict(list)
    for debt in debts:
        hosts[debt.scope, debt.host].append(debt)
    kept: dict[Debt, Keep] = {}
    for some in hosts.values():
        for is_delivery in {debt.state is State.HELD for debt in some}:
            situation = Situation(options, now, is_delivery=is_delivery)
            # A rerun may well pass the task that the host stopped at, so any other obstacle is named first.
            for has_passed in (False, True):
                candidates = [from_record(debt, True) for debt in some]
                for each in () if has_passed else candidates:
                    each.unpassed = each.debt.evidence.failed_at
                verdicts = ((c.debt, v) for c, v in decide(candidates, situation).items() if c.is_held == is_delivery)
                kept |= {debt: verdict for debt, verdict in verdicts if isinstance(verdict, Keep)}
    return kept


def decide(candidates: list[Candidate], situation: Situation) -> dict[Candidate, Keep | Deliver]:
    """`candidates` are all the debts of one host."""
    objections = {each: each.tried or next(_objections(each, situation), None) for each in candidates}
    while True:
        allowed = [each for each in candidates if not objections[each] or (each.is_forced and not each.tried)]
        going = _with_needed([each for each in allowed if each.is_ready and each.is_chosen], allowed)
        running = {*situation.notified, *(each.handler for each in going)}
        stays = (each for each in candidates if each not in going and (each.handler not in running or each.difference))
        chained = {handler for each in going for handler in each.sets_off}
        staying = [each for each in stays if _is_part_of_its_loss(each, chained)]
        raised = {each: keep for each in going if not objections[each] and (keep := _left_out(each, staying, running))}
        if not raised:
            break
        objections |= raised
    # Once a replay has stopped a run, each further broken handler of the host would otherwise stop one more.
    has_stopped_a_run = any(each.debt.state is State.FAILING for each in candidates)
    verdicts: dict[Candidate, Keep | Deliver] = {}
    for each in candidates:
        spares = (has_stopped_a_run or each.debt.state is State.SUSPECT) and not situation.is_delivery
        waits = Keep(Condition.NONE, reason("waits_for_its_task", task=each.debt.terms.task.name))
        goes = Deliver(spares and each.can_be_spared, objections[each])
        verdicts[each] = goes if each in going else objections[each] or waits
    return verdicts


def _is_part_of_its_loss(candidate: Candidate, chained: Collection[Hashable]) -> bool:
    """Not if its handler has already run, or if a cut-off handler may have notified it: that replay will tell."""
    debt = candidate.debt
    is_of_a_handler = debt.terms.unresolved and debt.reason is not None and debt.reason.code == "task_cut_off"
    has_run = debt.state in (State.PARKED, State.DIED)
    return not has_run and not (debt.in_doubt and (is_of_a_handler or candidate.handler in chained))


def _with_needed(going: list[Candidate], allowed: list[Candidate]) -> dict[Candidate, None]:
    """A debt that another needs goes with it, without waiting for its own task."""
    for each in going:
        going += (
            [other for other in allowed if other.handler in each.needs and other not in going] if each.needs else []
        )
    return dict.fromkeys(going)


def _objections(candidate: Candidate, situation: Situation) -> Iterator[Keep]:
    """What speaks against the debt by itself. The first is the one that the operator is told."""
    debt, profile, options = candidate.debt, candidate.profile, situation.options
    evidence, task = debt.evidence, debt.terms.task.name
    if debt.is_in_use:
        yield Keep(Condition.UNOPPOSED, reason("in_use"))
    if not situation.is_delivery and candidate.is_held:
        yield Keep(Condition.UNOPPOSED, reason("held"))
    if not situation.is_delivery and (debt.state is State.DIED or evidence.is_down):
        yield Keep(Condition.UNOPPOSED, reason("died"))

    if candidate.reads_payloads and evidence.gap:
        yield Keep(Condition.CERTAIN, reason(f"payloads_{evidence.gap}", task=task, items=listed(evidence.payloads, 5)))
    if debt.is_uncertain and not options.replay_in_doubt:
        yield Keep(Condition.CERTAIN, reason("task_in_doubt" if debt.in_doubt else "handler_in_doubt", task=task))

    # These settings are against running a handler unasked, and `deliver --run` asks for it.
    is_wanted = debt.is_on_demand and profile.barred != "notifies_itself"
    if profile.barred and not (is_wanted or (profile.barred == "reboot" and candidate.is_named)):
        yield Keep(Condition.UNOPPOSED, reason(profile.barred))
    if options.replay == "never" and not is_wanted:
        yield Keep(Condition.UNOPPOSED, reason("replay_is_off"))
    if debt.has_expired(options.max_age, situation.now):
        yield Keep(Condition.UNOPPOSED, reason("expired"))
    if debt.state is State.PARKED:
        yield Keep(Condition.UNOPPOSED, reason("must_not_repeat"))

    for stop in candidate.unpassed:
        code = "stop_not_passed" if stop.was_reached else "notifier_not_reached"
        yield Keep(Condition.PAST_THE_STOP, reason(code, task=stop.name))
    if candidate.difference:
        yield Keep(Condition.SAME_ACT, candidate.difference)

    is_held = debt.state is State.HELD
    for other in candidate.ran_without:
        if not (is_held and other.is_earlier and situation.is_confirmed):
            code = "later_ran" if not other.is_earlier else "earlier_ran_when_held" if is_held else "earlier_ran"
            yield Keep(Condition.WHOLE, reason(code, other=other.label))
    yield from candidate.objections
    if debt.state is State.FAILING and not (situation.is_delivery or candidate.can_be_spared):
        yield Keep(Condition.UNOPPOSED, reason("failed_again_would_stop"))


def _waits_for_its_service(candidate: Candidate, restart: Candidate) -> bool:
    """What came behind a restart whose service is down may be an undrain."""
    one, other = candidate.debt, restart.debt
    if not other.evidence.is_down or candidate.profile.role != "dependent":
        return False
    return restart.profile.rank < candidate.profile.rank and (
        one.loss == other.loss or one.terms.task == other.terms.task
    )


def _left_out(candidate: Candidate, staying: list[Candidate], running: Collection[Hashable]) -> Keep | None:
    """Why the debt cannot go while these stay."""
    debt, profile = candidate.debt, candidate.profile
    for other in staying:
        if other.handler in candidate.needs and other.handler not in running:
            return Keep(Condition.WHOLE, reason("needs_what_stays", other=other.debt.terms.handler.label))
        if _waits_for_its_service(candidate, other):
            return Keep(Condition.WHOLE, reason("behind_a_failure", other=other.debt.terms.handler.label))
        # It may be the start that a later run has notified to undo this one's stop.
        is_lost_later = other.debt.process in debt.evidence.lost_again_in and not other.debt.in_doubt
        is_lost_with_it = other.debt.loss == debt.loss or (is_lost_later and not profile.goes_alone)
        if not is_lost_with_it or other.handler == candidate.handler:
            continue
        is_earlier = other.profile.role != "independent" and other.profile.rank <= profile.rank
        is_of_its_task = other.debt.terms.task == debt.terms.task
        # With `--only`, the operator has said that the handlers of other tasks are to wait.
        is_split = not profile.goes_alone and (is_of_its_task or other.is_chosen or not candidate.is_named)
        if is_split or (is_earlier and is_of_its_task):
            return Keep(Condition.WHOLE, reason("lost_with_what_stays", other=other.debt.terms.handler.label))
    return None
