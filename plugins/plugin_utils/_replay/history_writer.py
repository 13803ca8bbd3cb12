"""Turns outcomes into entries of the history."""

import time
from collections.abc import Mapping
from typing import Any

from .._ledger.history import Entry, notifier_of
from .._model.events import Event, Outcome
from .._model.relays import RelayFolder
from .context import Context
from .matching import Names
from .replays import Replays


def entry_of(outcome: Outcome, names: Names, replays: Replays, operator: Mapping[str, Any]) -> Entry:
    notifiers = {}
    for root in (root for each in outcome.notifications for root in each.roots):
        debts = [replay.candidate.debt for replay in replays.behind([root])]
        debts = [debt for debt in debts if not debt.is_on_demand]
        task = debts[0].terms.task if debts else names.of(root.step)
        about = {"task": task.name, "file": task.file, "line": task.line, "notification": names.mask(root.shown)}
        # Two people may have changed the host with one task.
        author = debts[0].evidence.author if debts else None
        notifiers[task, root.shown, author] = notifier_of(debts[0]) | about if debts else about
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

    def hear(self, event: Event) -> None:
        for outcome, _parts in self._relays.hear(event):
            is_news = outcome.status not in ("skipped", "not_notified") or outcome.reason == "already_loaded"
            if is_news and not (outcome.simulated or outcome.is_hypothetical):
                self._run.ledger.add_to_history(entry_of(outcome, self._names, self._replays, self._run.operator()))
