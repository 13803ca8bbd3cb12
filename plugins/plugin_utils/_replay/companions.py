"""Condition 4 of a replay: which handlers must run with an owed one, and which have already run without it."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from .._ledger.debt import Debt, State
from .._ledger.evidence import RanWithout
from .._model.records import Handler
from .._model.templates import is_template
from .relations import (
    Relations,
    acts_of,
    changes_nothing,
    is_config_test,
    is_independent,
    kinds_of,
    only_restarts,
    starts_what_stopped,
)


class Companions(NamedTuple):
    ahead: tuple[Handler, ...] = ()
    behind: tuple[Handler, ...] = ()


def companions_of(
    handler: Handler,
    relations: Relations,
    siblings: Collection[Handler],
    lost_with: Collection[Handler],
    sequence: Collection[Handler],
    again: Collection[Handler],
    unfinished: Collection[Handler],
) -> Companions:
    """`siblings` are notified by its task, `again` are safe to repeat behind it, and `unfinished` must pass first."""
    setters = relations.setters_of(handler)
    is_stop = starts_what_stopped(relations.table.with_chains(lost_with), acts_of([handler]))
    ahead = [
        *(each for each in siblings if is_config_test(each) or (each in setters and is_safe_setter(each))),
        *(each for each in lost_with if each in setters or relations.role_of(each) == "prerequisite"),
        *(each for each in unfinished if not only_restarts(each)),
        *sequence,
    ]
    ahead = [each for each in ahead if relations.is_before(each, handler)]
    guards = [guard for each in (handler, *sequence) for guard in relations.guards_of(each) if guard is not handler]
    starts = [each for each in lost_with if is_stop and starts_what_stopped([each], acts_of([handler]))]
    behind = [each for each in (*sequence, *starts, *again) if relations.is_before(handler, each)]
    return Companions(tuple(dict.fromkeys((*ahead, *guards))), tuple(dict.fromkeys(behind)))


def is_safe_setter(handler: Handler) -> bool:
    """It only sets variables and sets nothing off, so it may run again for a replay that reads them."""
    return changes_nothing(handler) and all(part.includes or part.effects.never_changes for part in handler.parts)


def ran_without(
    done: Handler, owed: Handler, debt: Debt, key: str, relations: Relations, is_earlier: bool, is_of_its_task: bool
) -> RanWithout | None:
    """`done` has run, and `owed`, which was notified or lost with it, has not. None if that is of no consequence."""
    is_in_sequence = done.declared.sequence and done.declared.sequence == owed.declared.sequence
    is_repeated = debt.evidence.half_done and key in debt.evidence.ran_with
    if is_in_sequence or is_repeated or done in relations.guards_of(owed):
        return None
    if is_earlier:
        # It may have been a drain or a flag that has lapsed since. After a known stop, the start is what is wanted.
        matters = is_of_its_task and not is_independent(done) and not starts_what_stopped([owed], acts_of([done]))
        return RanWithout(key, done.label, True) if matters else None
    # The owed one may be a stop or a drain that `done` would have undone, or prepare what `done` has now missed.
    # Either may only pass the work on to other handlers, so each is judged with what it sets off.
    first, then = relations.table.with_chains([owed]), relations.table.with_chains([done])
    reloads_units = any("daemon-reload" in kinds_of(each) for each in first)
    has_sequels = relations.role_of(owed) == "dependent" or (is_of_its_task and reloads_units)
    restarts = starts_what_stopped(then, acts_of(first))
    is_dependent = relations.role_of(done) == "dependent"
    matters = restarts or is_dependent or (is_of_its_task and not all(map(changes_nothing, then)))
    if debt.state is State.HELD or not (has_sequels and matters):
        return None
    # Its variables were not kept, so it can run again only if it names its service outright.
    reads_variables = any(is_template(act.unit.name) for act in acts_of(then))
    runs_again = restarts or done.declared.replay == "always" or not (is_dependent or reads_variables)
    return RanWithout(key, done.label, False, runs_again)


def inferred_to_have_run(
    handler: Handler,
    relations: Relations,
    siblings: Iterable[Handler],
    lost_with: Collection[Handler],
    key_of: Callable[[Handler], str],
    debt: Debt,
) -> list[RanWithout]:
    """Releases before 0.3 did not record what had run. An earlier handler of the task that is not owed probably has."""
    coming = relations.table.with_chains([handler, *lost_with])
    earlier = (each for each in siblings if relations.is_before(each, handler) and each not in coming)
    return list(
        filter(None, (ran_without(each, handler, debt, key_of(each), relations, True, True) for each in earlier))
    )
