"""Condition 3 once more, as a replayed step starts. Any module may have returned a fact that chooses its delegate."""

from dataclasses import replace

from .._ledger.cache import LedgerCache
from .._ledger.fingerprint import UNKNOWN
from .._model.reasons import reason
from .._model.records import Handler, Step
from .candidates import ReplayCandidates
from .replays import Replay

REFUSAL = "belfry refused to replay this step, because its delegate has changed during the flush"


def note_moved(
    ledger: LedgerCache, candidates: ReplayCandidates, handler: Handler, step: Step, replays: list[Replay]
) -> bool:
    """Marks each replay whose debt has another delegate for this step of the handler. Returns whether any has."""
    replays = [each for each in replays if not each.candidate.is_forced]
    # Core renders an include's `apply` before it loads the steps, so only those that were read ahead have its text.
    written = {part.inputs.delegate for part in handler.parts if part.place == step.place} - {""} if replays else set()
    if not written:
        return False
    candidates.fingerprinter.places.variables_changed()
    has_moved = False
    for replay in replays:
        found, debt = replay.candidate, replay.candidate.debt
        differences = candidates.same_act.compare(debt, found.handler, found.changed)
        for delegate in written & {dict(each.reason.fields).get("delegate") for each in differences}:
            replay.moved, has_moved = reason("unknown_delegate_address", delegate=delegate), True
            replay.spares_the_run |= found.can_be_spared
            # So that later runs keep the whole loss, and do not begin it again.
            if (lost := debt.evidence.fingerprint) and debt in ledger.standing[debt.host]:
                unknown = replace(lost, addresses={**lost.addresses, delegate: UNKNOWN})
                ledger.amend(debt, replace(debt.evidence, fingerprint=unknown))
    return has_moved
