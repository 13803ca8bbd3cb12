"""The ledger's work in one batch of a play: passes each event to the parts that it concerns."""

from .._model import events
from .._model.options import Options
from .._model.orders import Withdraw
from .._model.records import Outline, Step
from .._model.tracker import Tracker
from .book import Book
from .courier import Courier, Verdicts, replayed
from .inquiry import Inquiry
from .matching import Names
from .recorder import Recorder
from .replays import Replays
from .settler import Settler
from .witness import Witness


class Batch:
    def __init__(
        self,
        book: Book,
        tracker: Tracker,
        names: Names,
        witness: Witness,
        plays: list[Outline],
        verdicts: Verdicts,
        options: Options,
        checking: bool,
    ) -> None:
        self._book, self._tracker, self._play, self._verdicts = book, tracker, names.play, verdicts
        self._checking, self._kept_before = checking, dict(verdicts.kept)
        self._recorder = recorder = Recorder(book, tracker, names, witness)
        self._replays = replays = Replays(book, tracker, recorder)
        inquiry = Inquiry(book, names, witness, plays, options)
        self.courier = Courier(book, names.play, tracker, inquiry, replays, verdicts, options, checking)
        self._settler = Settler(book, tracker, names, witness, inquiry, replays, verdicts)
        self._announced: set[Step] = set()
        self._has_begun = False
        # Core names the hosts that failed in earlier plays only after the play has started, so wait for a task.
        if not names.play.outline.tasks:
            self._begin()

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.courier.play_begins(self._play.batch == 1)

    def hear(self, event: events.Event, connected: set[str]) -> None:
        """`connected` are the hosts that have answered in this run."""
        recorder, courier = self._recorder, self.courier
        match event:
            case events.StepStarted():
                recorder.step_started(event)
                changed = courier.step_started(event)
                if event.run and event.run.handler is event.step and not self._checking:
                    self._settler.handler_started(event.host, event.run.handler, changed)
            case events.Notified():
                recorder.notified(event)
            case events.StepFinished(result=result):
                if result.status == "failed" and not (result.ignored or event.step.in_handlers):
                    self._settler.task_failed(event.host, event.step)
                recorder.step_finished(event, event.host in connected)
                courier.step_finished(event)
            case events.Outcome() if event.status != "not_notified":
                self._outcome(event)
            case events.ItemChanged():
                recorder.item_changed(event)
            case events.StepAnnounced():
                # Under `free`, each host announces the task anew.
                if event.step.notify and event.step not in self._announced:
                    self._announced.add(event.step)
                    self._book.new_task()
                self._begin()
            case events.FlushNear():
                courier.flush_near()
            case events.Redirected():
                recorder.redirected(event)
                self._replays.redirected(event)

    def _outcome(self, outcome: events.Outcome) -> None:
        self._recorder.outcome(outcome)
        self.courier.outcome(outcome)
        if not self._checking and (self._book.standing.get(outcome.host) or self._replays.under_way.get(outcome.host)):
            self._settler.outcome(outcome, self._recorder.failed_guard(outcome))
        # The losses at the end of a play share one commit.
        if outcome.status != "lost" or outcome.started:
            self._book.commit()

    def close(self) -> None:
        self._recorder.close()
        verdicts = self._verdicts
        verdicts.failed |= self._settler.failed
        for debt, why in verdicts.kept.items():
            if self._kept_before.get(debt) != why and debt in self._book.standing[debt.host]:
                self._tracker.emit(replayed(debt, "kept", why))
        verdicts.kept |= self._recorder.unreplayable
        self._book.commit(retry=True)
        self._book.release()

    def withdrawals(self) -> list[Withdraw]:
        """The orders that take back every replay."""
        under_way = ((host, each) for host, replays in self._replays.under_way.items() for each in replays)
        return [Withdraw(host, handler, [sent]) for host, each in under_way for handler, sent in each.waiting.items()]
