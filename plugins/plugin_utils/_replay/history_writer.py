"""Turns outcomes into entries of the history."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from .._ledger.debt import Debt
from .._ledger.history import Entry, notifier_of
from .._model.events import Event, Outcome
from .._model.records import Handler
from .._model.relays import RelayFolder
from .context import Context
from .matching import Names
from .replays import Replays


def entry_of(
    outcome: Outcome, names: Names, replays: Replays, paid: Iterable[Debt], operator: Mapping[str, Any]
) -> Entry:
    """`paid` are the debts of earlier runs that it has settled, whether or not it was replayed for them."""
    notifiers = {}
    for root in (root for each in outcome.notifications for root in each.roots):
        debts = [replay.candidate.debt for replay in replays.behind([root])]
        debts = [debt for debt in debts if not debt.is_on_demand]
        task = debts[0].terms.task if debts else names.of(root.step)
        about = {"task": task.name, "file": task.file, "line": task.line, "notification": names.mask(root.shown)}
        # Two people may have changed the host with one task.
        author = debts[0].evidence.author if debts else None
        notifiers[task, root.shown, author] = notifier_of(debts[0]) | about if debts else about
    told = {(task.key, author) for task, _name, author in notifiers}
    for debt in (each for each in paid if (each.terms.task.key, each.evidence.author) not in told):
        notifiers[debt.terms.task, debt.terms.notification, debt.evidence.author] = notifier_of(debt)
    handler, duration = names.of(outcome.handler), outcome.duration and round(outcome.duration, 3)
    return Entry(
        outcome.host,
        outcome.began or time.time(),
        duration,
        handler.name,
        handler.role,
        outcome.handler.listen,
        outcome.status,
        list(notifiers.values()),
        playbook=names.playbook,
        **operator,
    )


class HistoryWriter:
    """For one batch of a play. A relay and the handlers that it sets off get one entry."""

    def __init__(self, run: Context, names: Names, replays: Replays) -> None:
        self._run, self._names, self._replays = run, names, replays
        self._relays = RelayFolder(lambda: names.play.table)
        self._paid: dict[tuple[str, Handler], list[Debt]] = {}

    def handler_ended(self, outcome: Outcome, debts: list[Debt]) -> None:
        """`debts` are those that it was run for or has settled."""
        earlier = [debt for debt in debts if debt.process != self._run.ledger.process and not debt.is_on_demand]
        if earlier and outcome.has_run:
            self._paid[outcome.host, outcome.handler] = earlier
        self.hear(outcome)

    def hear(self, event: Event) -> None:
        for outcome, parts in self._relays.hear(event):
            paid = [debt for part in parts for debt in self._paid.pop((part.host, part.handler), ())]
            is_news = outcome.status not in ("skipped", "not_notified") or outcome.reason == "already_loaded"
            if is_news and not (outcome.simulated or outcome.is_hypothetical):
                self._run.ledger.add_to_history(
                    entry_of(outcome, self._names, self._replays, paid, self._run.operator())
                )
