"""The ledger as a verb that writes to it needs it: with its scope, who is acting, and `--check`."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from .._ansible import environment
from .._ansible.caller import Caller
from .._ansible.compat import mask_secrets
from .._ansible.operator import operator_of_run
from .._ledger.debt import Debt, by_relay
from .._ledger.history import Entry, debt_entry
from .._ledger.location import choose_store
from .._ledger.store import Store
from .._model.scope import Scope
from .._model.verbs import Argument
from .._output.debts import most_telling
from .._output.operator import refusal

REASON = Argument("reason", "Why, for your colleagues and the history.", metavar="TEXT", version_added="0.3.0")


def note_of(reason: str | None) -> str | None:
    return mask_secrets(" ".join((reason or "").split())) or None


def debt_entries(status: str, debts: Iterable[Debt], **more: Any) -> list[tuple[str, Entry]]:
    """One entry for each id, with its scope."""
    now, who = time.time(), operator_of_run()
    return [
        (some[0].scope, debt_entry(status, some, now, id=most_telling(some).id, **who, **more))
        for some in by_relay(debts)
    ]


@dataclass
class OperatorLedger:
    store: Store
    scope: Scope
    is_checking: bool

    def write(self, **changes: Any) -> None:
        """One transaction, with the arguments of `Store.apply`."""
        if not self.is_checking:
            self.store.apply(durable=True, **changes)


@contextmanager
def operator_ledger(caller: Caller) -> Iterator[OperatorLedger]:
    if environment.has_empty_limit():
        raise refusal("empty_limit")
    options = environment.configured_options()
    scope = environment.scope(options, caller.inventory)
    with closing(choose_store(options, scope)) as store:
        yield OperatorLedger(store, scope, caller.check_mode)
