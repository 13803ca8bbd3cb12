"""The one decision: of each debt on a host, deliver it with these others, or keep it for this reason.

It is a pure function of records. Every reason says what to do.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .._ledger.debt import HELD_BACK, Debt, State
from .._model.options import Options
from .._model.records import Handler, Step
from .._model.text import listed
from .relations import Relations, Sequel, is_config_test, is_look_up, is_reboot, names_set_by, natures
from .same_act import Difference

BY_HAND = "run it by hand, then forget it"
_OR_ALWAYS = f"{BY_HAND}, or declare `belfry_replay: always`"


@dataclass(eq=False)
class Candidate:
    """A debt, with what this play has shown about it."""

    debt: Debt
    handler: Handler
    # Its task has come round.
    is_ready: bool = False
    task: Step | None = None
    # All that its task notifies.
    siblings: list[Handler] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    # The results that its replay is to see as changed.
    changed: frozenset[str] = frozenset()
    # The handler's `belfry_replay`, with the play's and the inventory's taken into account.
    replay: str | None = None
    # The task that the host failed at, if it is being skipped for want of a change.
    gate: str | None = None
    # Why this run is done with it.
    spent: str | None = None
    # `belfry_hold` covers it now.
    is_held: bool = False
    # In a delivery: what speaks against it there, and whether `--only` or `--force` names it.
    caution: str | None = None
    is_asked_for: bool = False
    is_forced: bool = False
    reads_payloads: bool = False
    # The members of its sequence that had begun when it was lost.
    ran_with: list[Handler] = field(default_factory=list)


@dataclass
class Situation:
    relations: Relations
    cases: list[Candidate]
    options: Options = field(default_factory=Options)
    now: float = 0
    # What this run's own changes have pending on the host, and what has run there in this play.
    notified: Collection[Handler] = ()
    ran: list[Handler] = field(default_factory=list)
    # The labels of the failed handlers, by key, that are owed on the host and that this play does not have.
    absent: dict[str, str] = field(default_factory=dict)
    order_is_enforced: bool = False
    is_sorted: bool = False
    is_delivery: bool = False
    # The handlers that `belfry_hold` covers now.
    held: Collection[Handler] = ()
    # Those whose work a task of this play has done.
    cancelled: Collection[Handler] = ()


class Keep(NamedTuple):
    why: str


class Deliver(NamedTuple):
    """`ahead` and `behind` run with it. If one of `needs` fails, it does not run."""

    ahead: tuple[Handler, ...] = ()
    behind: tuple[Handler, ...] = ()
    needs: frozenset[Handler] = frozenset()
    # Its failure is not to fail the host.
    spares_the_run: bool = False
    # Why it would have been kept, had it not been forced.
    overrides: str | None = None


def decide(situation: Situation) -> dict[Candidate, Keep | Deliver]:
    """A debt whose task has not come round gets no verdict, unless another takes it along."""
    judge = _Judge(situation)
    while True:
        going = judge.going()
        if not judge.keep({case: next(judge.circumstances(case, going), None) for case in going}):
            break
    verdicts: dict[Candidate, Keep | Deliver] = {case: Keep(why) for case, why in judge.kept.items() if case.is_ready}
    return verdicts | {case: judge.delivery(case, going) for case in going}


def objection_of_options(debt: Debt, options: Options, now: float) -> str | None:
    if options.replay == "never":
        return "`replay` is `never`; change that to deliver it"
    if debt.in_doubt and not options.replay_in_doubt:
        return "`replay_in_doubt` is off; turn it on to deliver it"
    if debt.has_expired(options.max_age, now):
        return "it is older than `max_age`; raise that to deliver it"
    return None


def never_replayed(
    handler: Handler, relations: Relations, replay: str | None = None, asked: bool = False
) -> str | None:
    """Why no run would replay the handler, whatever its debt."""
    set_off = relations.set_off_by(handler)
    words = {replay, *(part.declared.replay for each in (handler, *set_off) for part in each.parts)}
    if "never" in words:
        return "`belfry_replay` is `never`"
    if "unclear" in words:
        return "a `belfry_replay` on or around it is not understood"
    if relations.table.latest(handler) in set_off:
        return "it notifies itself"
    if not asked and any(is_reboot(each) and each.declared.replay != "always" for each in (handler, *set_off)):
        return "a reboot is replayed only with `belfry_replay: always` or `deliver --only`"
    return None


def _gap_in_payloads(debt: Debt) -> str | None:
    task, suspects = debt.terms.task.name, listed(debt.evidence.payloads, 5)
    return {
        "no_log": f'"{task}" is `no_log`, so its payloads were not stored; {BY_HAND}',
        "cut_off": f'"{task}" was cut off, and may have changed items whose payloads are not known; {BY_HAND}',
        "suspected": f'"{task}" was cut off, and may have changed {suspects}; use `deliver --force`, or forget it',
    }.get(debt.evidence.gap)


class _Judge:
    def __init__(self, situation: Situation) -> None:
        self._at, self._relations, self._cases = situation, situation.relations, situation.cases
        self.kept = {case: case.spent for case in self._cases if case.spent}
        self._overridden: dict[Candidate, str] = {}
        self.keep({case: self._objection(case) for case in self._cases if not case.spent})

    def keep(self, objections: Mapping[Candidate, str | None]) -> bool:
        """Whether any of them counted."""
        raised = {case: why for case, why in objections.items() if why}
        self._overridden = {case: why for case, why in raised.items() if case.is_forced} | self._overridden
        self.kept |= {case: why for case, why in raised.items() if not case.is_forced}
        return not all(case.is_forced for case in raised)

    def _objection(self, case: Candidate) -> str | None:
        """What speaks against the debt by itself."""
        debt = case.debt
        held = (each for each in self._cases if each.debt.state is State.HELD and each.debt.id == debt.id)
        # A new change runs the handler anyway, which settles a held debt. With payloads, that takes handing them over.
        together = (case.handler, *self._relations.sequence_of(case.handler))
        joins_a_change = case.handler in self._at.notified and any(
            each.reads_payloads and each.handler in together for each in self._cases
        )
        if not self._at.is_delivery and (case.is_held or (any(held) and not joins_a_change)):
            return HELD_BACK
        if case.reads_payloads and (why := _gap_in_payloads(debt)):
            return why
        if why := never_replayed(case.handler, self._relations, case.replay, case.is_asked_for):
            return f"{why}; {BY_HAND}"
        if why := case.caution or objection_of_options(debt, self._at.options, self._at.now):
            return why
        if debt.state is State.PARKED:
            return f"{debt.why}, so it is not repeated; {BY_HAND}"
        if gate := next((each.gate for each in self._cases if each.gate and each.handler is case.handler), None):
            return f'the host failed at "{gate}", which has not passed since; make that task run'
        return None

    def going(self) -> list[Candidate]:
        going = [case for case in self._cases if case.is_ready and case not in self.kept]
        for case in going:
            going += [each for each in self._taken_along(case) if each not in going and each not in self.kept]
        return going

    def _taken_along(self, case: Candidate) -> list[Candidate]:
        """What it was queued behind, the start that was lost with it, and the rest of its sequence."""
        others = {*self._relations.sequence_of(case.handler)}
        starts = {each.handler for each in self._sequels(case) if each.revives and not each.too_early}
        return [
            each
            for each in self._cases
            if self._failed_before(each, case)
            or each.handler in others
            or (each.handler in starts and each.debt.process == case.debt.process)
        ]

    def _sequence(self, case: Candidate) -> list[Handler]:
        """The rest of its sequence. A member that was never notified is no part of the lost act."""
        notified = {*case.siblings, *case.ran_with, *(each.handler for each in self._cases)}
        done = () if case.debt.evidence.is_begun else self._at.cancelled
        return [each for each in self._relations.sequence_of(case.handler) if each in notified and each not in done]

    def _failed_before(self, first: Candidate, case: Candidate) -> bool:
        """Another service's restart may fail without bearing on this one."""
        is_behind = first.debt.terms.handler.key == case.debt.behind and first.handler is not case.handler
        return is_behind and natures(first.handler) != {"refreshes"}

    def _sequels(self, case: Candidate) -> list[Sequel]:
        lost_with_it = (each.handler for each in self._cases if each.debt.process == case.debt.process)
        found = self._relations.sequels_of(case.handler, dict.fromkeys((*case.siblings, *lost_with_it)))
        return [each for each in found if each.revives or each.handler in case.siblings]

    def _leads(self, case: Candidate) -> list[Candidate]:
        """The stops and daemon-reloads that were lost with it, and that it must follow."""
        others = (each for each in self._cases if each.debt.process == case.debt.process and each is not case)
        return [
            each for each in others if any(s.handler is case.handler and not s.too_early for s in self._sequels(each))
        ]

    def _ahead(self, case: Candidate) -> list[Handler]:
        """Its guards and config tests, the look-ups whose results it reads, and the first part of its sequence."""
        relations, handler = self._relations, case.handler
        look_ups = [each for each in relations.setters_of(handler) if is_look_up(each)]
        harmless = (each for each in case.siblings if is_config_test(each) or each in look_ups)
        earlier = [
            each for each in harmless if relations.is_before(each, handler) and not never_replayed(each, relations)
        ]
        sequence = self._sequence(case)
        guards = [guard for each in (handler, *sequence) for guard in relations.guards_of(each) if guard is not handler]
        return list(dict.fromkeys((*earlier, *guards, *(h for h in sequence if relations.is_before(h, handler)))))

    def _behind(self, case: Candidate) -> list[Handler]:
        relations, owed = self._relations, {each.handler for each in self._cases}
        sequels = [
            sequel.handler
            for sequel in self._sequels(case)
            if (self._at.is_sorted or not sequel.too_early)
            and owed.isdisjoint(relations.table.with_chains([sequel.handler]))
            and not never_replayed(sequel.handler, relations)
            # A start is of the very service that is being stopped. Nothing shows which one a restart was of.
            and (sequel.revives or sequel.handler.declared.replay == "always" or not sequel.handler.inputs.acting.paths)
        ]
        later = (each for each in self._sequence(case) if relations.is_before(case.handler, each))
        return list(dict.fromkeys((*sequels, *later)))

    def circumstances(self, case: Candidate, going: list[Candidate]) -> Iterator[str]:
        """What speaks against delivering the debt together with these."""
        running = {*self._ahead(case), *self._behind(case), *(each.handler for each in going)}
        for handler in (each for each in (*self._ahead(case), *self._behind(case)) if each in self._at.held):
            yield f"`{handler.label}` must run with it, and is held"
        yield from self._other_act(case, running)
        yield from self._unguarded(case)
        yield from self._left_stopped(case, going)
        yield from self._out_of_turn(case, going, running)
        if case.replay != "always":
            yield from self._lapsed(case, running | {*self._at.notified})
        if case.debt.state is State.FAILING and not self._at.is_delivery and not self._can_spare(case):
            yield f"{case.debt.why}, and another failure would stop the run; use `belfry deliver`"

    def _other_act(self, case: Candidate, running: set[Handler]) -> Iterator[str]:
        setters = self._relations.setters_of(case.handler)
        owed = {each.handler for each in self._cases}
        for difference in case.differences:
            sources = [each for each in setters if difference.variable in names_set_by(each)]
            # A look-up that has run before may find something else now, which is no ground to act on.
            if any(h in running and (h in owed or h.facts or not difference.acting) for h in sources):
                continue
            if sources:
                yield f"it needs what `{sources[0].label}` registers, which is not being delivered; {_OR_ALWAYS}"
            elif difference.certain:
                yield f"{difference.reason.text}; run with the earlier value, or {BY_HAND}"
            else:
                yield f"{difference.reason.text}; {_OR_ALWAYS}"
        read = [each for each in setters if each in self._at.notified and each not in case.siblings]
        if read and case.replay != "always" and case.handler not in self._at.notified:
            yield f"`{read[0].label}` is about to change what it reads; run again"

    def _unguarded(self, case: Candidate) -> Iterator[str]:
        relations = self._relations
        for guard in relations.guards_of(case.handler):
            if why := never_replayed(guard, relations):
                yield f"its guard `{guard.label}` cannot be replayed, because {why}; {BY_HAND}"
            if not relations.is_before(guard, case.handler) and not self._at.order_is_enforced:
                yield f"its guard `{guard.label}` is defined after it, and would run too late; define it first"
        for member in self._sequence(case):
            kept = (
                why for each, why in self.kept.items() if each.handler is member and each.debt.state != State.PARKED
            )
            if why := never_replayed(member, relations) or next(kept, None):
                yield f"its sequence is replayed whole, and `{member.label}` cannot be: {why}"

    def _left_stopped(self, case: Candidate, going: list[Candidate]) -> Iterator[str]:
        for start in (each for each in self._sequels(case) if each.revives):
            owed = [each for each in self._cases if each.handler is start.handler]
            stays = f"the service would stay stopped: `{start.handler.label}`"
            if why := never_replayed(start.handler, self._relations):
                yield f"{stays} cannot be replayed, because {why}; {BY_HAND}"
            if start.too_early and not self._at.is_sorted:
                yield f"{stays} is defined above it; define it below"
            if owed and not any(each in going for each in owed):
                yield f"{stays} is kept, as {self.kept.get(owed[0], 'its task has not come round')}"
            if start.needs_change - case.changed.union(*(each.changed for each in owed)):
                yield f"{stays} runs only after a change; {BY_HAND}"

    def _out_of_turn(self, case: Candidate, going: list[Candidate], running: set[Handler]) -> Iterator[str]:
        failed = [each.handler for each in self._cases if self._failed_before(each, case)]
        labels = [*(each.label for each in failed if each not in running), self._at.absent.get(case.debt.behind)]
        for label in filter(None, labels):
            yield f"`{label}` failed before it, and is not being delivered; deliver or forget that first"
        for lead in (each.handler for each in self._leads(case) if each.handler not in running):
            yield f"it must follow `{lead.label}`, which is not being delivered; deliver or forget that first"

    def _lapsed(self, case: Candidate, running: set[Handler]) -> Iterator[str]:
        relations, handler = self._relations, case.handler
        earlier = [each for each in case.siblings if relations.is_before(each, handler)]
        later = [each for each in case.siblings if relations.is_before(handler, each)]
        owed, advice = {each.handler for each in self._cases}, f"give them one `belfry_sequence`, or {BY_HAND}"
        for first in (each for each in earlier if each not in running):
            # One that is still owed has not lapsed. It only holds this one back where it is plainly a precondition.
            undoes = relations.undoes if first in owed else relations.may_undo
            for last in (each for each in later if undoes(each, first) and not self._is_in_force(first, each)):
                yield f"`{first.label}` comes before it and `{last.label}` may undo that; {advice}"
        for last in (each for each in later if relations.undoes(each, handler)):
            if last not in running:
                yield f"`{last.label}` undoes it, and is not being delivered; {advice}"
            for inner in (each for each in later if each in owed - running and relations.is_before(each, last)):
                yield f"it prepares for `{inner.label}`, which is not being delivered; deliver or forget that first"
        for first in (each for each in earlier if each in owed - running and relations.undoes(handler, each)):
            yield f"it undoes `{first.label}`, which is not being delivered; deliver or forget that first"

    def _is_in_force(self, first: Handler, last: Handler) -> bool:
        return next((each for each in reversed(self._at.ran) if each in (first, last)), None) is first

    def _can_spare(self, case: Candidate) -> bool:
        involved = self._relations.table.with_chains([case.handler, *self._ahead(case), *self._behind(case)])
        return not any(part.failure_is_special or part.opaque for each in involved for part in each.parts)

    def delivery(self, case: Candidate, going: list[Candidate]) -> Deliver:
        relations, handler, ahead = self._relations, case.handler, self._ahead(case)
        needs = {
            *ahead,
            *relations.setters_of(handler),
            *(each.handler for each in (*self._leads(case), *(c for c in going if self._failed_before(c, case)))),
            *(each for each in case.siblings if relations.is_before(each, handler) and "other" in natures(each)),
        }
        # Or each handler that stays broken would cost the host one more run.
        has_cost_a_run = case.debt.state is State.SUSPECT or any(c.debt.state is State.FAILING for c in self._cases)
        spares = has_cost_a_run and self._can_spare(case)
        about = (spares and not self._at.is_delivery, self._overridden.get(case))
        return Deliver(tuple(ahead), tuple(self._behind(case)), frozenset(needs), *about)
