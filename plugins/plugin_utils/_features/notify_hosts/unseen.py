"""Requests for hosts that their run could not see, as in a slice of an AWX job."""

from collections.abc import Callable
from dataclasses import replace

from ..._ledger.cache import LedgerCache
from ..._ledger.debt import UNSEEN_HOSTS
from ..._model.templates import is_template


def owe_to_visible_hosts(ledger: LedgerCache, hosts_matching: Callable[[str], list[str]], may_be_slice: bool) -> None:
    """Gives each host of the pattern a debt of its own. A slice cannot tell that those are all, so there it stays."""
    for debt in (each for each in ledger.old(UNSEEN_HOSTS) if not each.is_in_use):
        evidence = debt.evidence
        matching = [] if is_template(evidence.pattern) else hosts_matching(evidence.pattern)
        fresh = [host for host in matching if host not in evidence.passed_to]
        if not (fresh if may_be_slice else matching) or not ledger.claim([debt]):
            continue
        ledger.copy_to(debt, fresh)
        if may_be_slice:
            ledger.amend(debt, replace(evidence, passed_to=(*evidence.passed_to, *fresh)))
        else:
            ledger.settle(UNSEEN_HOSTS, [debt])
        ledger.commit()
    ledger.release()
