"""What the ledger's parts share for the length of a run."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .._features.deliver.plan import DeliveryPlan
from .._features.notify_hosts.requests import Asks
from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt
from .._model.effects import Act
from .._model.options import Options
from .._model.records import Outline


@dataclass
class Verdicts:
    """What one run has made of the debts of earlier ones."""

    kept: dict[Debt, str] = field(default_factory=dict)
    # Those of them that this run will not take up again.
    spent: dict[Debt, str] = field(default_factory=dict)
    delivered: list[Debt] = field(default_factory=list)
    # Under --check.
    would_deliver: dict[Debt, None] = field(default_factory=dict)
    # By their keys, the handlers whose replay has failed in a batch that is over.
    failed: set[str] = field(default_factory=set)
    # The caution that `--force` has set aside.
    overridden: dict[Debt, str] = field(default_factory=dict)

    def spend(self, debt: Debt, why: str) -> None:
        self.kept[debt] = self.spent[debt] = why


@dataclass
class Context:
    ledger: LedgerCache
    options: Options
    # Each message is shown once.
    warn: Callable[[str], None]
    # Who has started the run, for the history.
    operator: Callable[[], Mapping[str, str | None]]
    asks: Asks
    delivery: DeliveryPlan | None = None
    plays: list[Outline] = field(default_factory=list)
    verdicts: Verdicts = field(default_factory=Verdicts)
    # By host, the services that this run has stopped and not started again.
    stopped: dict[str, list[Act]] = field(default_factory=lambda: defaultdict(list))
    # The hosts that have answered.
    connected: set[str] = field(default_factory=set)
