"""The ledger's work in one batch of a play: passes each event to the parts that it concerns."""

from .._features.deliver.plan import DeliveryPlan
from .._features.hold.in_force import Holds
from .._features.rolling.progress import Progress
from .._model import events
from .._model.orders import Hold, Withdraw
from .._model.records import Handler, Step
from .._model.tracker import Tracker
from .._replay.candidates import ReplayCandidates
from .._replay.context import Context
from .._replay.fingerprinter import Fingerprinter
from .._replay.history_writer import entry_of
from .._replay.matching import Names
from .._replay.recorder import Recorder
from .._replay.replays import Replays
from .._replay.scheduler import ReplayScheduler, replayed
from .._replay.settler import Settler


class LedgerPlay:
    def __init__(
        self, run: Context, tracker: Tracker, names: Names, fingerprinter: Fingerprinter, checking: bool
    ) -> None:
        self._run, self._ledger, self._verdicts = run, run.ledger, run.verdicts
        self._tracker, self._names, self._fingerprinter, self._play = tracker, names, fingerprinter, names.play
        self._checking, self._kept_before = checking, dict(run.verdicts.kept)
        self._holds = holds = Holds(names.play, tracker, run)
        self._asks = run.asks
        run.asks.begin_play(tracker, names, fingerprinter, run.plays, holds.covers_name)
        self._recorder = recorder = Recorder(run.ledger, tracker, names, fingerprinter, holds)
        self._replays = replays = Replays(run.ledger, tracker, recorder)
        candidates = ReplayCandidates(run, names, fingerprinter, checking)
        self.scheduler = ReplayScheduler(run, tracker, candidates, replays, holds, checking)
        self._settler = Settler(run, tracker, names, fingerprinter, candidates, replays)
        self._progress = Progress(run.ledger, recorder, candidates, holds, tracker.emit)
        if run.delivery:
            run.delivery.play_begins()
        self._announced: set[Step] = set()
        self._turned_away: set[tuple[str, Handler]] = set()
        self._has_begun = False
        # Core names the hosts that failed in earlier plays only after the play has started, so wait for a task.
        if not names.play.outline.tasks:
            self._begin()

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.scheduler.play_begins(self._play.batch == 1)

    def hear(self, event: events.Event) -> None:
        if self._run.delivery:
            for order in self._orders_of(self._run.delivery, event):
                self._tracker.emit(order)
        recorder, scheduler, connected = self._recorder, self.scheduler, self._run.connected
        match event:
            case events.StepStarted():
                if event.step.declared.notify:
                    self._asks.step_started(event)
                recorder.step_started(event)
                changed = scheduler.step_started(event)
                if event.run and event.run.handler is event.step and event.step.declared.sequence:
                    self._progress.member_started(event.host, event.run.handler)
                if event.run and event.run.handler is event.step and not self._checking:
                    self._settler.handler_started(event.host, event.run.handler, changed)
            case events.Notified():
                recorder.notified(event)
                self._progress.keep_up(event.host)
                # Core has armed the handlers that a handler notifies before it tells of that handler's result.
                for handler in (match.handler for match in event.matches if event.notification.run):
                    if (event.host, handler) in self._turned_away:
                        self._tracker.emit(Hold(event.host, handler))
            case events.Armed():
                self._turned_away.discard((event.host, event.handler))
                if self._holds.is_held(event.host, event.handler):
                    self._holds.note_held(event.host, event.handler)
                    self._turned_away.add((event.host, event.handler))
                    self._tracker.emit(Hold(event.host, event.handler))
            case events.StepDropped():
                self._begin()
                scheduler.step_dropped(event.step)
            case events.StepFinished(result=result):
                if result.status == "failed" and not (result.ignored or event.step.in_handlers):
                    self._settler.task_failed(event.host, event.step)
                if result.spared and (run := self._tracker.host(event.host).run) and run.handler.includes:
                    self._settler.step_spared(event.host, run.handler)
                connected.update([event.host] * result.connected)
                self._holds.step_finished(event)
                if event.step.declared.notify:
                    self._asks.step_finished(event, event.host in connected)
                if result.changed:
                    self._warn_of_unread(event.step)
                recorder.step_finished(event, event.host in connected)
                scheduler.step_finished(event)
            case events.Outcome() if event.status != "not_notified":
                self._outcome(event)
            case events.ItemChanged():
                recorder.item_changed(event)
            case events.StepAnnounced():
                # Under `free`, each host announces the task anew.
                if event.step.notify and event.step not in self._announced:
                    self._announced.add(event.step)
                    self._ledger.new_task()
                self._begin()
            case events.FlushNear():
                self._holds.flush_near()
                if event.is_explicit:
                    self._asks.explicit_flush()
                scheduler.flush_near()
                self._progress.flush_near()
            case events.SectionEnded() if event.host not in self._play.removed:
                self._begin()
                self._holds.flush_near()
                scheduler.section_ended(event.host, self._asks.section_ended(event.host, event.section))
            case events.ItemReported():
                self._asks.item_reported(event)
                self._ledger.commit()
            case events.Asked() if self._run.delivery:
                self._run.delivery.also_visit(event.targets)
            case events.Cancelled() if not self._checking:
                self._asks.cancelled(event)
                self._settler.cancelled(event)
                self._ledger.commit()
            case events.Rolled():
                self._progress.rolled(event)
            case events.Redirected():
                recorder.redirected(event)
                self._replays.redirected(event)

    def _warn_of_unread(self, step: Step) -> None:
        for problem in (each for each in step.declared.problems if each.variable == "belfry_notify"):
            self._run.warn(f"{problem.message} ({step.place}), so NO OTHER HOST IS NOTIFIED; {problem.help}")

    def _orders_of(self, delivery: DeliveryPlan, event: events.Event) -> list[events.Event]:
        if isinstance(event, events.StepDropped) and event.step:
            return delivery.step_dropped(event.step, self._play)
        if isinstance(event, events.StepStarted):
            return delivery.step_due(event.step, [event.host], self._play, self._fingerprinter)
        if isinstance(event, events.StepAnnounced) and event.step.meta:
            return delivery.step_due(event.step, self._play.hosts, self._play, self._fingerprinter)
        return []

    def _outcome(self, outcome: events.Outcome) -> None:
        if outcome.status != "skipped" and not (outcome.simulated or outcome.is_hypothetical):
            self._ledger.chronicle(entry_of(outcome, self._names, self._replays, self._run.operator()))
        self._recorder.outcome(outcome)
        self.scheduler.outcome(outcome)
        if not self._checking and (
            self._ledger.standing.get(outcome.host) or self._replays.under_way.get(outcome.host)
        ):
            self._settler.outcome(outcome, self._recorder.failed_guard(outcome))
        # The losses at the end of a play share one commit.
        if outcome.status != "lost" or outcome.started:
            self._ledger.commit()

    def close(self) -> None:
        self._recorder.close()
        verdicts = self._verdicts
        verdicts.failed |= self._settler.failed
        for debt, why in verdicts.kept.items():
            if self._kept_before.get(debt) != why and debt in self._ledger.standing[debt.host]:
                self._tracker.emit(replayed(debt, "kept", why))
        verdicts.kept |= self._recorder.unreplayable
        self._ledger.commit(retry=True)
        self._ledger.release()

    def withdrawals(self) -> list[Withdraw]:
        """The orders that take back every replay."""
        under_way = ((host, each) for host, replays in self._replays.under_way.items() for each in replays)
        return [Withdraw(host, handler, [sent]) for host, each in under_way for handler, sent in each.waiting.items()]
