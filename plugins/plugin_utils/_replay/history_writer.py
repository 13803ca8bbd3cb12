"""Turns outcomes into entries of the history."""

import time
from collections.abc import Mapping
from typing import Any

from .._ledger.history import Entry
from .._model.events import Outcome
from .matching import Names
from .replays import Replays


def entry_of(outcome: Outcome, names: Names, replays: Replays, operator: Mapping[str, Any]) -> Entry:
    notifiers = {}
    for root in (root for each in outcome.notifications for root in each.roots):
        debts = [replay.candidate.debt for replay in replays.behind([root])]
        task = debts[0].terms.task if debts else names.of(root.step)
        about = {"task": task.name, "file": task.file, "line": task.line, "notification": names.mask(root.shown)}
        notifiers[task, root.shown] = {**about, "owed_since": debts[0].recorded} if debts else about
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
