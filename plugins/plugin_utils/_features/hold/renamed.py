"""Follows a standing hold to the new name of its handler."""

from collections.abc import Iterator, Sequence

from ..._ledger.debt import Debt
from ..._model.reasons import Reason, reason
from ..._model.records import Handler, Outline
from ..._model.templates import could_render_as
from ..._replay.candidates import ReplayCandidates
from ..._replay.matching import identify


def successors(
    debt: Debt, target: str, candidates: ReplayCandidates, plays: Sequence[Outline], is_gone: bool
) -> Iterator[tuple[Handler, Reason | None]]:
    """The handlers that may be the held debt's. Each that the ledger cannot match to the debt comes with a problem.

    `is_gone` is whether the target names no handler at all in this run.
    """
    held, matched = debt.terms.handler, candidates.handlers_of(debt)
    others = (play for play in plays if play.uid != candidates.play.outline.uid)
    if not matched and any(identify(each, play).same_step(held, False) for play in others for each in play.handlers):
        # Another play has it, so it has not been renamed.
        return
    for handler in matched or _likeliest(debt, candidates, is_gone):
        # `restart {{ site }}` for another site is another handler, and so is the same text in another playbook.
        is_rendered_anew = handler.name != held.name and could_render_as(handler.source_name, held.name)
        may_be_another = is_rendered_anew or not (matched or candidates.is_its_play(debt))
        if not (may_be_another and _acts_on_other_values(handler, debt, candidates)):
            problem = reason("hold_outlives_its_name", target=target, handler=handler.label, id=debt.id)
            yield handler, None if matched else problem


def _acts_on_other_values(handler: Handler, debt: Debt, candidates: ReplayCandidates) -> bool:
    return any(each.variable and each.acting and each.certain for each in candidates.same_act.compare(debt, handler))


def _likeliest(debt: Debt, candidates: ReplayCandidates, is_gone: bool) -> set[Handler]:
    """Guesses by three signs: the same text, the same file, and being notified by the same task."""
    if not (lost := debt.evidence.fingerprint):
        return set()
    play, prints, names = candidates.play, candidates.fingerprinter.like(debt), candidates.names
    tasks = (task for task in play.outline.tasks if task.notify and names.of(task).key == debt.terms.task.key)
    notified = set(play.table.with_chains(handler for task in tasks for handler in play.table.notified_by(task)))
    in_its_file = {each for each in play.table.handlers if prints.home_of(each) == lost.home}
    twins = {each for each in play.table.handlers if lost.code and prints.code_of(each) == lost.code}
    guesses = [twins & in_its_file, twins & notified, notified & in_its_file]
    # One sign is enough, unless an include that could not be read may yet bring the handler under its old name.
    if is_gone and candidates.is_its_play(debt) and not any(task.opaque for task in play.outline.tasks):
        guesses += [twins, notified]
    return next(filter(None, guesses), set())
