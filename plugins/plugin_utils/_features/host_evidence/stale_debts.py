"""`belfry stale --record`: stores what a stale unit is owed, as a run that held the handler would have."""

import time
from collections.abc import Iterable

from ..._ledger.cache import LedgerCache
from ..._ledger.debt import Debt, State
from ..._ledger.evidence import Evidence
from ..._model.reasons import reason
from ..._replay.fingerprinter import Fingerprinter
from ..._replay.matching import Names
from ..._replay.profiles import profile_of
from .secret_paths import may_store_paths
from .services import Owing


def record(
    ledger: LedgerCache, names: Names, fingerprinter: Fingerprinter, host: str, owing: Iterable[Owing], max_age: float
) -> set[str]:
    """The caller commits. Returns the labels of the handlers that were owed already, and so are not held."""
    ledger.read([host])
    now = time.time()
    owed: set[str] = set()
    held: set[str] = set()
    for step, (notification, handler, _uses), paths in owing:
        evidence = Evidence(
            fingerprinter.fingerprint(handler, host),
            profile=profile_of(handler, host, fingerprinter),
            paths=paths if may_store_paths(step, host, fingerprinter) else (),
        )
        terms = names.terms(names.of(handler), step, notification)
        debt = ledger.add(host, terms, evidence, State.HELD, reason=reason("found_stale"))
        same = [old for old in ledger.standing[host] if _covers(old, debt) and not old.has_expired(max_age, now)]
        if same:
            ledger.remove([debt])
        (owed if same and all(old.state is not State.HELD for old in same) else held).add(handler.label)
    return owed - held


def _covers(old: Debt, new: Debt) -> bool:
    """A debt for other files would not do, since it is settled once the unit has loaded those."""
    has_its_paths = not old.evidence.paths or set(old.evidence.paths) >= set(new.evidence.paths or [""])
    is_same = old.act == new.act and old.terms.task.key == new.terms.task.key
    return is_same and has_its_paths and not old.is_uncertain and old.state is not State.PARKED
