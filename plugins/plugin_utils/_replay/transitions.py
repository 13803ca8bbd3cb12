"""What a handler's outcome means for a debt that it leaves unpaid."""

from dataclasses import replace

from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt, Transition
from .._model.events import Outcome
from .._model.records import Handler
from .relations import CHANGES_NOTHING, kinds_of


def is_only_a_replay(outcome: Outcome) -> bool:
    """Without the ledger, the handler would not have been notified in this run."""
    roots = [root for each in outcome.notifications for root in each.roots]
    return bool(roots) and all(root.result == "replayed" for root in roots)


def _is_unsafe_to_repeat(handler: Handler) -> bool:
    """The author of a sequence has said that its steps may repeat."""
    return "opaque" in kinds_of(handler) and not (handler.declared.sequence or handler.declared.replay == "always")


def note_beginning(ledger: LedgerCache, debt: Debt, handler: Handler) -> None:
    """Until it reports, a handler that is unsafe to repeat counts as cut off."""
    if (is_unsafe := _is_unsafe_to_repeat(handler)) or handler.includes:
        ledger.amend(debt, replace(debt.evidence, has_begun=True, handler_cut_off=is_unsafe))


def note_ending(ledger: LedgerCache, debt: Debt, outcome: Outcome) -> None:
    """A known handler may cut its own connection, as a restart of the network does, and would in each replay."""
    handler = outcome.handler
    is_its_habit = handler.ignores_unreachable or (is_only_a_replay(outcome) and not handler.declared.sequence)
    may_have_cut_it = outcome.reason == "unreachable" and not kinds_of(handler) <= CHANGES_NOTHING
    is_doubtful = _is_unsafe_to_repeat(handler) or (may_have_cut_it and is_its_habit)
    if outcome.is_cut_off or (outcome.started and debt.evidence.handler_cut_off):
        ledger.amend(debt, replace(debt.evidence, handler_cut_off=outcome.is_cut_off and is_doubtful))


def transition_of(outcome: Outcome) -> Transition:
    kind, replayed = outcome.cause.kind if outcome.cause else "", is_only_a_replay(outcome)
    if outcome.status != "failed":
        return "lost"
    if kind == "ignored" or (kind == "rescued" and replayed):
        return "must not repeat"
    return "replay failed" if replayed else "lost"
