"""Passes events to the features that work through the ledger. Each is imported only once the run needs it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._ansible import environment
from .._ledger.debt import Debt
from .._model import events
from .._model.orders import EnterRollout
from .._model.records import Handler
from .._replay.context import Context
from .._replay.parts import PlayParts

if TYPE_CHECKING:
    from .._features.host_evidence.debts import HostDebts
    from .._features.notify_hosts.requests import Requests
    from .._features.rolling.claims import Claims
    from .._features.rolling.progress import Progress


class LedgerFeatures:
    """Lasts for the run. It hears an event once the recorder has, and before the ledger's commit."""

    def __init__(self, run: Context) -> None:
        self._run = run
        self._requests: Requests | None = None
        self._progress: Progress | None = None
        self._claims: Claims | None = None
        self.host_debts: HostDebts | None = None

    def begin_play(self, parts: PlayParts) -> None:
        self._parts, self._progress = parts, None
        play, standing = parts.candidates.play, self._run.ledger.standing
        self._earlier_debts, self.host_debts = self.host_debts, None
        self._load_host_debts(play.table.handlers)
        if self._requests:
            self._requests.begin_play(parts)
        elif play.outline.addresses or any(d.evidence.asked_by for host in play.hosts for d in standing.get(host, ())):
            self._load_requests()
        if self._claims:
            self._claims.play_begins(play)
        if any(debt.evidence.half_done for debts in standing.values() for debt in debts):
            self._load_progress()

    def _load_host_debts(self, handlers: Iterable[Handler]) -> None:
        is_wanted = self._run.options.ask_hosts and not (self.host_debts or self._parts.is_checking)
        if is_wanted and any(part.restarts_a_service for handler in handlers for part in handler.parts):
            from .._features.host_evidence.debts import HostDebts

            self.host_debts = HostDebts(self._parts, self._earlier_debts)

    def _load_requests(self) -> None:
        from .._features.notify_hosts.requests import Requests

        self._requests = Requests(self._run, environment.may_be_awx_slice())
        self._requests.begin_play(self._parts)

    def _load_progress(self) -> None:
        from .._features.rolling.claims import Claims
        from .._features.rolling.progress import Progress

        self._claims = self._claims or Claims(self._run, self._parts.candidates.play)
        self._progress = self._progress or Progress(self._parts, self._claims)

    def hear(self, event: events.Event) -> None:
        match event:
            case events.StepStarted(step=step):
                if step.declared.notify and not self._requests:
                    self._load_requests()
                if step.declared.sequence:
                    self._load_progress()
            case events.HandlersLoaded():
                self._load_host_debts(event.handlers)
            case EnterRollout() | events.Rolled():
                self._load_progress()
            case events.Cancelled() if not self._parts.is_checking:
                from .._features.cancel.debts import settle_cancelled

                settle_cancelled(event, self._parts.settler, self._parts.candidates)
                self._run.ledger.commit()
        if self._requests:
            self._requests.hear(event)
        if self._progress:
            self._progress.hear(event)
        if self.host_debts:
            self.host_debts.hear(event)

    def handler_ended(self, outcome: events.Outcome, debts: list[Debt]) -> None:
        if self.host_debts:
            self.host_debts.handler_ended(outcome, debts)

    def end_run(self) -> None:
        if self._claims:
            self._claims.release_all()
        if self._requests:
            self._requests.close()

    @property
    def has_fallen_short(self) -> bool:
        return bool(self._requests and self._requests.has_fallen_short)
