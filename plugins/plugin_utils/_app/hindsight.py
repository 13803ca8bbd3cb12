"""Findings about a run that has stopped already. They need no review, and refuse nothing."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from .._model.errors import BelfryError, required
from .._model.events import Emit, Event, FailedAgain, Found, PlayStarted
from .._model.options import Options
from .._model.records import Outline
from .._trace.unread_facts import FlagUnread

if TYPE_CHECKING:
    from .._check.checker import Checker


class Hindsight:
    def __init__(self, options: Options, playbook_folder: str, emit: Emit) -> None:
        self._options, self._folder, self._emit = options, playbook_folder, emit
        self._outline: Outline | None = None

    def hear(self, event: Event) -> None:
        if isinstance(event, PlayStarted):
            self._outline = event.play.outline
        elif isinstance(event, (FailedAgain, FlagUnread)):
            view = self._checker.view(event.outline if isinstance(event, FlagUnread) else required(self._outline))
            for finding in self._checker.unreported(self._checker.observe(event, view)):
                self._emit(Found(finding))

    @cached_property
    def _checker(self) -> Checker:
        # With the ledger alone, a run that goes well never loads the rules.
        from .._check.baseline import Baseline, load_baseline
        from .._check.checker import Checker

        try:
            baseline = load_baseline(self._options.baseline, self._folder)
        except BelfryError:
            baseline = Baseline()
        return Checker(self._options, baseline, for_run=True)
