"""Follows a standing hold to the new name of its handler."""

from collections.abc import Iterator

from ..._ledger.debt import Debt
from ..._model.reasons import Reason, reason
from ..._model.records import Handler
from ..._replay.candidates import ReplayCandidates


def successors(
    debt: Debt, target: str, candidates: ReplayCandidates, is_gone: bool
) -> Iterator[tuple[Handler, Reason | None]]:
    """The handlers that may be the held debt's. Each that the ledger cannot match to the debt comes with a problem.

    `is_gone` is whether the target names no handler at all in this run.
    """
    if matched := candidates.handlers_of(debt):
        yield from ((handler, None) for handler in matched)
    elif lost := debt.evidence.fingerprint:
        play, prints, names = candidates.play, candidates.fingerprinter.like(debt), candidates.names
        tasks = (task for task in play.outline.tasks if task.notify and names.of(task).key == debt.terms.task.key)
        notified = set(play.table.with_chains(handler for task in tasks for handler in play.table.notified_by(task)))
        in_its_file = {each for each in play.table.handlers if prints.home_of(each) == lost.home}
        twins = {each for each in play.table.handlers if lost.code and prints.code_of(each) == lost.code}
        guesses = [twins & in_its_file, twins & notified, notified & in_its_file]
        # An include that could not be read may yet bring the handler under its old name.
        if is_gone and candidates.is_its_play(debt) and not any(task.opaque for task in play.outline.tasks):
            guesses += [twins, notified]
        for handler in next(filter(None, guesses), ()):
            yield handler, reason("hold_outlives_its_name", target=target, handler=handler.label, id=debt.id)
