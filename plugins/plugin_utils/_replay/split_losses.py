"""Notes on a debt each handler that belongs with it and has run without it, for condition 4 of a later replay."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt
from .._model import events
from .._model.records import Handler
from .candidates import ReplayCandidates
from .companions import ran_without
from .recorder import Recorder
from .relations import changes_nothing, is_independent, relations_in
from .replays import Replays


class SplitLosses:
    def __init__(self, ledger: LedgerCache, candidates: ReplayCandidates, recorder: Recorder, replays: Replays) -> None:
        self._ledger, self._candidates, self._recorder, self._replays = ledger, candidates, recorder, replays

    def handler_ran(self, outcome: events.Outcome, paid: Collection[Debt]) -> None:
        """`paid` are the debts that it was run for or has settled, of this run and of earlier ones."""
        done, relations = outcome.handler, relations_in(self._candidates.play.table)
        if changes_nothing(done) and is_independent(done) and not any(part.notify for part in done.parts):
            return
        tasks, losses = {(d.process, d.terms.task) for d in paid}, {debt.loss for debt in paid}
        for debt, owed, is_earlier in self._others(outcome, paid):
            is_of_its_task = (debt.process, debt.terms.task) in tasks or (
                is_earlier
                and any(debt.terms.task == task for _process, task in tasks)
                and debt.process == self._ledger.process
            )
            if not (is_of_its_task or debt.loss in losses) or owed.definition == done.definition:
                continue
            key = self._candidates.key_of(done)
            if not (mark := ran_without(done, owed, debt, key, relations, is_earlier, is_of_its_task)):
                continue
            mark = mark._replace(label=self._candidates.names.mask(mark.label))
            if mark not in debt.evidence.ran_without:
                self._ledger.amend(debt, replace(debt.evidence, ran_without=(*debt.evidence.ran_without, mark)))

    def _others(self, outcome: events.Outcome, paid: Collection[Debt]) -> Iterator[tuple[Debt, Handler, bool]]:
        """Each debt that is left, with its handler and whether the one that has run comes earlier."""
        host, done, rank = outcome.host, outcome.handler, self._candidates.play.table.rank
        for task in () if is_independent(done) else {debt.terms.task for debt in paid}:
            for debt, handler in self._recorder.pending_of_task(host, task):
                yield debt, handler, True
        coming = {each.candidate.debt for each in self._replays.under_way[host]} if self._candidates.is_sorted else ()
        for debt in self._ledger.standing.get(host, ()):
            for handler in self._candidates.handlers_of(debt)[:1]:
                yield debt, handler, debt in coming or rank[done] < rank[handler]
