"""The ledger's work in one batch of a play: passes each event to the parts that it concerns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._model import events
from .._model.orders import Withdraw
from .._model.records import Step
from .._model.tracker import Tracker
from .._output.commands import Commands
from .._output.reasons import sentence
from .._replay.candidates import ReplayCandidates
from .._replay.context import Context
from .._replay.fingerprinter import Fingerprinter
from .._replay.history_writer import HistoryWriter
from .._replay.matching import Names
from .._replay.parts import PlayParts
from .._replay.recorder import Recorder
from .._replay.replays import Replays
from .._replay.scheduler import ReplayScheduler, replayed
from .._replay.settler import Settler
from .._replay.split_losses import SplitLosses
from .._replay.stop_recorder import StopRecorder
from .._steps.modules import module_of
from .holds import HoldWatch
from .ledger_features import LedgerFeatures

if TYPE_CHECKING:
    from .._features.deliver.plan import DeliveryPlan


class LedgerPlay:
    def __init__(
        self,
        run: Context,
        tracker: Tracker,
        names: Names,
        fingerprinter: Fingerprinter,
        features: LedgerFeatures,
        delivery: DeliveryPlan | None,
        holds: HoldWatch,
        checking: bool,
    ) -> None:
        self._run, self._ledger, self._verdicts = run, run.ledger, run.verdicts
        self._tracker, self._names, self._fingerprinter, self._play = tracker, names, fingerprinter, names.play
        self._checking, self._kept_before = checking, dict(run.verdicts.kept)
        self._features, self._delivery = features, delivery
        self._holds = holds
        self._recorder = recorder = Recorder(run.ledger, tracker, names, fingerprinter, holds)
        self._replays = replays = Replays(run.ledger, tracker, recorder)
        self._candidates = candidates = ReplayCandidates(run, tracker, names, fingerprinter, holds)
        holds.begin_batch(run, candidates, recorder)
        self._scheduler = ReplayScheduler(run, tracker, candidates, replays, checking)
        self._settler = Settler(run, tracker, candidates, replays)
        self._stops = StopRecorder(run.ledger, names, recorder, candidates.passed)
        self._history = HistoryWriter(run, names, replays)
        self._splits = SplitLosses(run.ledger, candidates, recorder, replays)
        features.begin_play(
            PlayParts(run, tracker, recorder, candidates, replays, self._scheduler, self._settler, holds, checking)
        )
        if delivery:
            from .ledger_delivery import begin_play

            begin_play(run, delivery, candidates)
        self._announced: set[Step] = set()
        self._has_begun = False
        # Core names the hosts that failed in earlier plays only after the play has started, so wait for a task.
        if not names.play.outline.tasks:
            self._begin()

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._scheduler.play_begins()

    def _commit(self, host: str) -> None:
        self._stops.write_position(host)
        self._ledger.commit()

    def hear(self, event: events.Event) -> None:
        if self._delivery:
            for order in self._delivery.orders_for(event):
                self._tracker.emit(order)
        if not isinstance(event, events.Outcome):
            self._history.hear(event)
        recorder, scheduler, features = self._recorder, self._scheduler, self._features
        match event:
            case events.StepStarted():
                self._step_started(event)
            case events.Notified():
                recorder.notified(event)
                features.hear(event)
                self._holds.notified(event)
                # A task's own notifications go in one commit with its result.
                if event.again or event.notification.result == "predicted":
                    self._commit(event.host)
            case events.FlushStarted() if event.flush.kind not in ("immediately", "before"):
                self._stops.flush_reached(event.host)
                self._ledger.commit()
            case events.Armed() if not self._tracker.obeys_declarations:
                # A stock strategy shows its flush only by this, until the host's first handler starts.
                self._stops.flush_reached(event.host)
                self._ledger.commit()
            case events.StepDropped():
                self._begin()
                scheduler.step_dropped(event.step)
            case events.StepFinished():
                self._step_finished(event)
            case events.Outcome(status="died"):
                self._history.handler_ended(event, [])
                features.handler_ended(event, [])
                self._ledger.commit()
            case events.Outcome() if event.status != "not_notified":
                self._outcome(event)
            case events.ItemChanged():
                recorder.item_changed(event)
                self._commit(event.host)
            case events.StepAnnounced():
                # Under `free`, each host announces the task anew.
                if event.step.notify and event.step not in self._announced:
                    self._announced.add(event.step)
                    self._ledger.new_task()
                if event.step.meta:
                    self._fingerprinter.places.variables_changed()
                self._begin()
                scheduler.meta_announced(event.step)
            case events.FlushNear():
                features.hear(event)
                scheduler.flush_near()
            case events.SectionEnded() if event.host not in self._play.removed:
                self._begin()
                features.hear(event)
                scheduler.section_ended(event.host)
            case events.HostStopped():
                recorder.host_stopped(event.host)
                if self._checking:
                    self._stops.host_stopped(event, (), ())
                else:
                    self._stops.host_stopped(event, self._replays.sent, self._candidates.readiness.turns[event.host])
            case events.Redirected():
                recorder.redirected(event)
                self._replays.redirected(event)
            case _:
                features.hear(event)

    def _step_started(self, event: events.StepStarted) -> None:
        self._stops.step_started(event)
        self._recorder.step_started(event)
        changed = self._scheduler.step_started(event)
        self._features.hear(event)
        if event.run and (handler := event.run.handler) is event.step and not self._checking:
            self._settler.handler_started(event.host, handler, changed)
            # A `run_once` handler stands for every host that waits for it.
            others = self._play.hosts if handler.runs_once and self._play.lockstep else ()
            for host in {event.host, *(each for each in others if each not in self._play.removed)}:
                self._recorder.write_ahead(host, handler)
                self._settler.write_ahead(host, handler)
        self._commit(event.host)

    def _step_finished(self, event: events.StepFinished) -> None:
        host, step, result = event.host, event.step, event.result
        if result.sets_variables or step.includes:
            for_all = step.includes or result.run_once or result.delegated or module_of(step.action).changes_inventory
            self._fingerprinter.places.variables_changed(None if for_all else host)
        if result.status == "failed" and not (result.ignored or step.in_handlers):
            self._settler.task_failed(host, step)
        if result.spared and (run := self._tracker.host(host).run) and run.handler.includes:
            self._settler.step_spared(host, run)
        self._stops.step_finished(event)
        self._recorder.step_finished(event)
        self._features.hear(event)
        self._commit(host)
        if self._delivery and self._delivery.has_left_out(step, host):
            self._scheduler.step_dropped(step)
        else:
            self._scheduler.step_finished(event)

    def _outcome(self, outcome: events.Outcome) -> None:
        host, is_real = outcome.host, not (outcome.simulated or outcome.is_hypothetical)
        debts = self._recorder.outcome(outcome)
        if not self._checking and (self._ledger.standing.get(host) or self._replays.under_way.get(host)):
            debts += self._settler.outcome(outcome, self._recorder.failed_guard(outcome))
        if is_real and (outcome.has_run or (outcome.cause and outcome.cause.kind == "ignored")):
            self._splits.handler_ran(outcome, debts)
        self._history.handler_ended(outcome, debts)
        self._features.handler_ended(outcome, debts)
        # The losses at the end of a play share one commit.
        if outcome.status != "lost" or outcome.started:
            self._commit(host)

    def close(self) -> None:
        self._recorder.close()
        self._stops.close(is_real=not self._checking)
        self._verdicts.failed |= self._settler.failed
        if self._delivery and self._delivery.on_demand:
            self._delivery.on_demand.play_ends(self._run)
        for debt, keep in self._verdicts.kept.items():
            if self._kept_before.get(debt) != keep and debt in self._ledger.standing[debt.host]:
                self._tracker.emit(
                    replayed(debt, "kept", sentence(keep.reason, Commands(playbook=debt.terms.playbook)))
                )
        self._ledger.commit(retry=True)
        self._ledger.release()

    def withdrawals(self) -> list[Withdraw]:
        """The orders that take back every replay."""
        under_way = ((host, each) for host, replays in self._replays.under_way.items() for each in replays)
        return [Withdraw(host, handler, [sent]) for host, each in under_way for handler, sent in each.waiting.items()]
