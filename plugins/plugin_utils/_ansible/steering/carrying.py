"""Hands payloads to handlers, and keeps cancelled ones from running. The ledger or a strategy is enough for it."""

import json
import os
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler

from ..._model import events
from ..._model.dispatch import Guard
from ..._model.orders import Arm, MarkSections
from ..._model.payloads import VARIABLE, names_payloads, payloads_of, reads_payloads
from ..._model.records import Handler
from ..._model.results import Notification
from ..compat import as_data, name_of
from ..following.feed import PlayFeed
from ..following.follower import Follower
from ..following.results import runs_once
from .adjusting import hide_output
from .marks import mark_end
from .rendering import render_payloads_in_workers


class Carrier:
    def __init__(self, follower: Follower, guard: Guard, has_ledger: bool) -> None:
        self._follower, self._guard, self._has_ledger = follower, guard, has_ledger
        self._feed: PlayFeed | None = None
        self._is_watching = self._hands_over = False
        # By their uids, the sections that our marks end.
        self._marks: dict[str, str] = {}

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.PlayStarted):
            self._feed = self._follower.feed if self._has_ledger or event.play.outline.has_our_strategy else None
            if self._feed:
                self._feed.tracker.obeys_cancels = True
                self._expect_payloads(self._feed, any(map(names_payloads, event.play.table.handlers)))
        elif self._feed:
            self._hear_in_play(event, self._feed)

    def _hear_in_play(self, event: events.Event, feed: PlayFeed) -> None:
        match event:
            case events.StepStarted(host=host, run=run):
                if event.step.declared.payload:
                    render_payloads_in_workers()
                    self._expect_payloads(feed)
                if run and self._hands_over:
                    answered = self._answered_by(feed, host, event.step, feed.live.core_task(event.step))
                    is_secret = any(each.is_secret for each in payloads_of(answered))
                    if is_secret and reads_payloads(run.handler, feed.live, host):
                        hide_output(feed, event.step)
            case events.HandlersLoaded():
                self._expect_payloads(feed, any(map(names_payloads, event.handlers)))
            case Arm():
                self._expect_payloads(feed, bool(event.notification.payloads))
            case events.Outcome(reason="cancelled"):
                self._disarm(feed, event.host, event.handler)
            case events.Armed():
                # Core keeps a task's notifications as text, and arms their handlers only at the flush.
                log = feed.tracker.host(event.host)
                if event.handler.definition in log.cancelled and event.handler not in log.due and not log.attempt.step:
                    self._disarm(feed, event.host, event.handler)
            case MarkSections():
                self._marks |= {mark_end(feed.live.core, section): section for section in ("tasks", "post_tasks")}
                self._watch_variables(feed)
            case events.PlayEnded():
                self._feed = None

    def _disarm(self, feed: PlayFeed, host: str, handler: Handler) -> None:
        feed.live.disarm(handler, host)
        feed.note_disarmed(handler, host)

    def _expect_payloads(self, feed: PlayFeed, are_coming: bool = True) -> None:
        if are_coming:
            self._hands_over = True
            self._watch_variables(feed)

    def _watch_variables(self, feed: PlayFeed) -> None:
        """Core asks for a task's variables just before it runs it, and that is the one place that names the host."""
        if self._is_watching:
            return
        self._is_watching, manager, controller = True, feed.live.core.get_variable_manager(), os.getpid()
        stock = manager.get_vars

        def get_vars(play: Any = None, host: Any = None, task: Any = None, *args: Any, **kwargs: Any) -> Any:
            variables = stock(play, host, task, *args, **kwargs)
            if task is not None and self._feed and os.getpid() == controller and not self._guard.failed:
                with self._follower.dispatcher.guarded(self._guard):
                    self._see(self._feed, host and name_of(host), task, variables)
            return variables

        manager.get_vars = get_vars

    def _see(self, feed: PlayFeed, host: str | None, task: Any, variables: dict[str, Any]) -> None:
        if host and task._uuid in self._marks:
            feed.catch_up()
            feed.emit(events.SectionEnded(host, self._marks[task._uuid]))
        elif self._hands_over and isinstance(task, CoreHandler):
            step = feed.live.step(task) if feed.live.knows(task) else None
            answered = self._answered_by(feed, host, step, task) if host else []
            variables[VARIABLE] = as_data([json.loads(each.text) for each in payloads_of(answered)])

    def _answered_by(self, feed: PlayFeed, host: str, step: object, task: Any) -> list[Notification]:
        """What the step's handler is about to run for, or is running for."""
        table, log = feed.live.table, feed.tracker.host(host)
        is_running = log.run is not None and (log.attempt.step is step or not log.awaits(log.run.handler, table))
        runs = [log.run, *log.run.covered.values()] if log.run else []
        if not isinstance(step, Handler) or step not in table.rank:
            if log.run and feed.live.lockstep and runs_once(task):
                runs += [each.run for each in feed.tracker.hosts if each.run and each.run.handler is log.run.handler]
            return [each for run in runs for each in run.notifications]
        own = [each for run in runs if is_running and run.handler is step for each in run.notifications]
        task = feed.live.core_handler(step)
        hosts = (
            [*map(name_of, task.notified_hosts)] if feed.live.lockstep and feed.live.runs_once_on(step, host) else []
        )
        waiting = (
            feed.tracker.host(name)
            for name in dict.fromkeys([host, *hosts])
            if name == host or name not in feed.live.removed
        )
        return own + [each for other in waiting for each in other.pending_for(step, table)]
