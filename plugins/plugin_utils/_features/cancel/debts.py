"""`belfry_cancels`: settles the debts whose work a step has done."""

from ..._ledger.debt import Debt
from ..._model.events import Cancelled
from ..._model.payloads import names_payloads
from ..._model.records import Handler
from ..._replay.candidates import ReplayCandidates
from ..._replay.relations import relations_in
from ..._replay.settler import Settler
from .pending import names_the_work


def settle_cancelled(event: Cancelled, settler: Settler, candidates: ReplayCandidates) -> None:
    """Also settles what the handler had notified in an earlier run, such as the steps of our service role."""
    table = candidates.play.table

    def is_covered(debt: Debt, handler: Handler) -> bool:
        evidence = debt.evidence
        if evidence.is_mid_sequence or evidence.asked_by:
            return False
        reads_payloads = names_payloads(handler) or candidates.hands_payloads_to(debt, handler)
        if reads_payloads and (evidence.gap or not names_the_work(event.payloads, evidence.payloads, True)):
            return False
        return handler is event.handler or table.reached_by([candidates.names.notified_name(debt)]) == [event.handler]

    paid = (
        debt
        for handler in (event.handler, *relations_in(table).set_off_by(event.handler))
        for debt in settler.owed_to(event.host, handler)
        if is_covered(debt, handler) and settler.is_paid_by(debt, handler)
    )
    settler.settle_without_a_replay(event.host, list(dict.fromkeys(paid)))
