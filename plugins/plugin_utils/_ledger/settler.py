"""Decides what a handler's outcome means for the debts that stand on its host."""

from .._model import explanations
from .._model.events import Outcome
from .._model.records import Handler, Step
from .debt import Debt, by_id
from .holds import tests_of
from .matching import Names
from .replays import Replays


class Settler:
    def __init__(self, replays: Replays, names: Names) -> None:
        self._replays, self._book, self._names = replays, replays.book, names

    def outcome(self, outcome: Outcome, failed_guard: Step | None) -> None:
        sent = [each.debt for each in self._replays.under_way.get(outcome.host, {}).pop(outcome.handler, [])]
        if (outcome.status == "ran" or outcome.reason == "absorbed") and not outcome.simulated:
            self._settle(outcome, sent)
        else:
            self._keep(outcome, sent, failed_guard)

    def _settle(self, outcome: Outcome, sent: list[Debt]) -> None:
        book, replays, identity = self._book, self._replays, self._names.of(outcome.handler)
        # A start stays owed for as long as the stop that was lost with it does.
        behind_a_stop = {start for debt in replays.old(outcome.host) for start in replays.starts_lost_with(debt)}
        standing = (debt for debt in book.standing[outcome.host] if debt not in behind_a_stop)
        same = [debt for debt in standing if debt.terms.handler.same(identity, book.portable)]
        settled = list(dict.fromkeys([*sent, *same, *self._absorbed_by(outcome)]))
        book.settle(outcome.host, settled)
        for first, *_rest in by_id(debt for debt in settled if debt.process != book.process).values():
            replays.delivered.append(first)
            replays.report(first, "delivered")

    def _absorbed_by(self, outcome: Outcome) -> list[Debt]:
        """An old change came before this handler began, so under any strategy what it absorbs is no longer owed."""
        replays, host = self._replays, outcome.host
        absorbed = replays.table.reached_by(outcome.handler.declared.absorbs)
        if outcome.status != "ran" or not absorbed:
            return []
        if not replays.tracker.obeys_declarations:
            for handler in [each for each in replays.under_way[host] if replays.table.latest(each) in absorbed]:
                replays.withdraw(host, handler)
        # Our strategies give those that are under way an outcome of their own.
        waiting = {*absorbed} - {*map(replays.table.latest, replays.under_way[host])}
        return [debt for debt in replays.old(host) if replays.matcher.handler_of(debt) in waiting]

    def _keep(self, outcome: Outcome, sent: list[Debt], failed_guard: Step | None) -> None:
        if outcome.status == "skipped" and not failed_guard:
            self._drop_sequels(outcome.host, sent)
            sent = [debt for debt in sent if debt not in self._replays.sequels]
        for debt in sent:
            verb = "" if outcome.status == "failed" else f"was {outcome.status}: "
            why = self._names.mask(f"its replay {verb}{explanations.why(outcome)}")
            self._book.explain(debt, why, self._names.of(failed_guard).key if failed_guard else "")
            self._replays.keep(debt, why)
        ignored = outcome.cause is not None and outcome.cause.kind == "ignored"
        if outcome.status == "failed" and not ignored:
            self._hold_back(outcome.host, outcome.handler, "failed")
        elif sent and outcome.status == "skipped":
            self._hold_back(outcome.host, outcome.handler, "was skipped")

    def _drop_sequels(self, host: str, skipped: list[Debt]) -> None:
        """A sequel that is skipped is not owed, and neither is that of a replay that is skipped."""
        dropped = [debt for debt, lead in self._replays.sequels.items() if debt in skipped or lead in skipped]
        for handler in list(self._replays.under_way[host]):
            self._replays.withdraw(host, handler, dropped)
        self._book.settle(host, dropped)

    def _hold_back(self, host: str, test: Handler, fate: str) -> None:
        """After a rescue or under `force_handlers`, core would still run the replays behind it at its next flush."""
        replays, table, identity = self._replays, self._replays.table, self._names.of(test)
        for handler, waiting in list(replays.under_way.get(host, {}).items()):
            queued_behind = any(each.debt.behind == identity.key for each in waiting)
            tests = (one for each in waiting for one in tests_of(table.latest(handler), each.notification.step, table))
            if queued_behind or (fate == "failed" and table.latest(test) in tests):
                for debt, _notification in replays.withdraw(host, handler):
                    why = f"held back by `{identity.label}`, which {fate}"
                    self._book.explain(debt, why, identity.key)
                    replays.keep(debt, why)
