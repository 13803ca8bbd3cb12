"""Hands payloads to handlers, keeps cancelled ones from running, and reports the end of a section of tasks."""

import json
import os
from functools import partial
from typing import Any

from ansible.playbook.handler import Handler as CoreHandler

from ..._model import events
from ..._model.dispatch import Guard
from ..._model.orders import Arm, MarkSections
from ..._model.payloads import VARIABLE, names_payloads, payloads_of
from ..._model.records import Handler, Step
from ..._model.results import Notification
from ..._model.templates import holds_template
from ..._replay.payload_readers import reads_payloads
from .. import patches
from ..compat import as_data, as_list, name_of, plain, text
from ..following.followed_play import FollowedPlay
from ..following.follower import Follower
from ..following.results import runs_once
from .adjustments import hide_output
from .in_workers import refuse_requests, render_cancels, render_in_worker, render_requests
from .noop_tasks import add_noop_at_end
from .setters import Setter, Setters


class NotificationSteering:
    """Active in a play that has the ledger or one of our strategies."""

    def __init__(self, follower: Follower, guard: Guard, has_ledger: bool) -> None:
        self._follower, self._guard, self._has_ledger = follower, guard, has_ledger
        self._followed: FollowedPlay | None = None
        self._is_wrapped = self._hands_over = False
        # By the uid of a no-op that we have added, the section that it ends.
        self._section_ends: dict[str, str] = {}
        self._setters = Setters()
        # Private prompts, and the variables that a handler has set while it had a secret payload.
        self._secret_names: set[str] = set()

    def hear(self, event: events.Event) -> None:
        if isinstance(event, events.PlayStarted):
            self._followed = (
                self._follower.followed if self._has_ledger or event.play.outline.has_our_strategy else None
            )
            if self._followed:
                prompts = as_list(self._followed.play.core.vars_prompt)
                self._secret_names |= {text(each.get("name")) for each in prompts if each.get("private", True)}
                self._expect_payloads(self._followed, any(map(names_payloads, event.play.table.handlers)))
        elif self._followed:
            self._hear_in_play(event, self._followed)

    def _hear_in_play(self, event: events.Event, followed: FollowedPlay) -> None:
        match event:
            case events.StepStarted():
                self._step_started(event, followed)
            case events.StepFinished():
                self._setters.finished(Setter(followed.play, event.step, event.host))
            case events.HandlersLoaded():
                self._expect_payloads(followed, any(map(names_payloads, event.handlers)))
            case Arm():
                self._expect_payloads(followed, bool(event.notification.payloads))
            case events.Outcome(reason="cancelled"):
                followed.play.disarm(event.handler, event.host)
            case events.Armed():
                # Core keeps a task's notifications as text, and arms their handlers only at the flush.
                log = followed.tracker.host(event.host)
                if event.handler.definition in log.cancelled and event.handler not in log.due and not log.attempt.step:
                    followed.play.disarm(event.handler, event.host)
            case MarkSections():
                self._section_ends |= {
                    add_noop_at_end(followed.play.core, section): section for section in ("tasks", "post_tasks")
                }
                self._wrap_get_vars(followed)
            case events.PlayEnded():
                self._followed = None

    def _step_started(self, event: events.StepStarted, followed: FollowedPlay) -> None:
        host, step, run = event.host, event.step, event.run
        if step.meta:
            return
        task, has_secret = followed.play.core_task(step), False
        if run and self._hands_over:
            has_secret = any(each.is_secret for each in payloads_of(self._answered_by(followed, host, step, task)))
            # `debug` and `assert` take expressions without braces, which no scan of templates sees.
            if has_secret and (reads_payloads(run.handler, followed.play, host) or VARIABLE in str(plain(task.args))):
                hide_output(followed, step)
                self._secret_names |= step.sets
        self._setters.started(Setter(followed.play, step, host))
        if step.declared.payload:
            from .payloads import render_payload

            secret_names = self._secret_names | {VARIABLE} if has_secret else self._secret_names
            render = partial(render_payload, followed.play.core, self._setters, secret_names)
            render_in_worker(task, "belfry_payload", render)
            self._expect_payloads(followed)
        if "belfry_notify" in task.vars and not step.includes:
            self._expect_requests(step, task)
        if step.declared.cancels:
            from ..._features.cancel.pending import cancel_pending

            followed.tracker.cancel = cancel_pending
            if holds_template(task.vars["belfry_cancels"]):
                render_in_worker(task, "belfry_cancels", render_cancels)

    def _expect_requests(self, step: Step, task: Any) -> None:
        """Without the ledger, a task with `belfry_notify` fails before it changes anything."""
        if not self._has_ledger:
            render_in_worker(task, "belfry_notify", refuse_requests)
        elif holds_template(task.vars["belfry_notify"]) or not step.declared.notify:
            render_in_worker(task, "belfry_notify", render_requests)

    def _expect_payloads(self, followed: FollowedPlay, are_coming: bool = True) -> None:
        if are_coming:
            self._hands_over = True
            self._wrap_get_vars(followed)

    def _wrap_get_vars(self, followed: FollowedPlay) -> None:
        """Core asks for a task's variables just before it runs it, and that is the one place that names the host."""
        if self._is_wrapped:
            return
        self._is_wrapped, manager, controller = True, followed.play.core.get_variable_manager(), os.getpid()

        def get_vars(
            stock: Any, play: Any = None, host: Any = None, task: Any = None, *args: Any, **kwargs: Any
        ) -> Any:
            variables = stock(play, host, task, *args, **kwargs)
            if task is not None and self._followed and os.getpid() == controller and not self._guard.failed:
                with self._follower.dispatcher.guarded(self._guard):
                    self._before_task(self._followed, host and name_of(host), task, variables)
            return variables

        patches.wrap(manager, "get_vars", get_vars, "payloads and other hosts")

    def _before_task(self, followed: FollowedPlay, host: str | None, task: Any, variables: dict[str, Any]) -> None:
        if host and task._uuid in self._section_ends:
            followed.catch_up()
            followed.emit(events.SectionEnded(host, self._section_ends[task._uuid]))
        elif self._hands_over and isinstance(task, CoreHandler):
            step = followed.play.step(task) if followed.play.knows(task) else None
            payloads = payloads_of(self._answered_by(followed, host, step, task) if host else [])
            variables[VARIABLE] = as_data([json.loads(each.text) for each in payloads])
            if task.name and step not in followed.play.table.rank and any(each.is_secret for each in payloads):
                # Core would print an included step's rendered name, even under `no_log`.
                task.name = as_data(text(task.name))

    def _answered_by(self, followed: FollowedPlay, host: str, step: object, task: Any) -> list[Notification]:
        """The notifications that the step's handler is about to answer, or is answering."""
        table, log = followed.play.table, followed.tracker.host(host)
        is_running = log.run is not None and (log.attempt.step is step or not log.awaits(log.run.handler, table))
        runs = [log.run, *log.run.covered.values()] if log.run else []
        if not isinstance(step, Handler) or step not in table.rank:
            if log.run and followed.play.lockstep and runs_once(task):
                runs += [
                    each.run for each in followed.tracker.hosts if each.run and each.run.handler is log.run.handler
                ]
            return [each for run in runs for each in run.notifications]
        own = [each for run in runs if is_running and run.handler is step for each in run.notifications]
        task = followed.play.core_handler(step)
        hosts = (
            [*map(name_of, task.notified_hosts)]
            if followed.play.lockstep and followed.play.runs_once_on(step, host)
            else []
        )
        waiting = (
            followed.tracker.host(name)
            for name in dict.fromkeys([host, *hosts])
            if name == host or name not in followed.play.removed
        )
        return own + [each for other in waiting for each in other.pending_for(step, table)]
