"""What the parts of the replay share for the length of a run, and what they ask of the features."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .._ledger.cache import LedgerCache
from .._ledger.debt import Debt
from .._model.effects import Act
from .._model.options import Options
from .._model.play import RunningPlay
from .._model.reasons import Reason
from .._model.records import Handler, Outline, Step
from .decision import Keep
from .same_act import Difference


class Holds(Protocol):
    def has_any(self, host: str) -> bool: ...

    def is_held(self, host: str, handler: Handler, beside: Iterable[Handler] = ()) -> bool: ...

    def covers_name(self, host: str, name: str) -> bool: ...

    def given_by_command(self, host: str, handlers: Sequence[Handler]) -> Reason | None: ...


class Delivery(Protocol):
    is_confirmed: bool
    is_narrowed: bool

    def is_chosen(self, debt: Debt) -> bool: ...

    def is_asked_for(self, debt: Debt) -> bool: ...

    def is_forced(self, debt: Debt) -> bool: ...

    def set_only_in_a_real_run(self, play: RunningPlay) -> frozenset[str]: ...

    def objection(
        self, debt: Debt, handlers: Sequence[Handler], task: Step | None, differences: Iterable[Difference]
    ) -> Reason | None: ...


@dataclass
class Verdicts:
    """What one run has made of the debts of earlier ones."""

    kept: dict[Debt, Keep] = field(default_factory=dict)
    # Those of them that this run has tried, and will not try again.
    tried: dict[Debt, Keep] = field(default_factory=dict)
    delivered: list[Debt] = field(default_factory=list)
    # Those that are settled because the host showed that no restart was needed.
    not_needed: dict[Debt, Reason] = field(default_factory=dict)
    # Under --check.
    would_deliver: dict[Debt, None] = field(default_factory=dict)
    # By their keys, the handlers whose replay has failed in a batch that is over.
    failed: set[str] = field(default_factory=set)
    # What `--force` has set aside.
    overridden: dict[Debt, Keep] = field(default_factory=dict)
    # A replay has failed without stopping the run, which must still not exit 0.
    has_spared_a_failure: bool = False

    def give_up(self, debt: Debt, keep: Keep) -> None:
        self.kept[debt] = self.tried[debt] = keep


@dataclass
class Context:
    ledger: LedgerCache
    options: Options
    # Each warning is shown once.
    warn: Callable[[Reason], None]
    # Who has started the run, for the history.
    operator: Callable[[], Mapping[str, str | None]]
    began: float = field(default_factory=time.time)
    delivery: Delivery | None = None
    plays: list[Outline] = field(default_factory=list)
    verdicts: Verdicts = field(default_factory=Verdicts)
    # By host, the services that a step of this run has put or found in the stopped state, and none has started since.
    stopped: dict[str, list[Act]] = field(default_factory=lambda: defaultdict(list))
