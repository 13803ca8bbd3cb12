"""The mixin behind our strategies. It wraps a few of core's methods and never copies its loop."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from .._model.records import Outline, Step
from .._render.diagnostics import tally
from .._session import Session, current_session
from . import environment
from .callback import SessionCallback
from .compat import meta_of, missing_hooks, text
from .conductor import Conductor
from .savings import freeze_heap, release_memory

_WAYS_OUT = "fix it, or see `belfry_ignore` and `fail_on`"

if TYPE_CHECKING:
    Base = Any
else:
    Base = object


class BelfryStrategy(Base):  # type: ignore[misc]
    _conductor: Conductor | None = None

    def run(self, iterator: Any, play_context: Any) -> Any:
        session = current_session()
        if problem := missing_hooks(self):
            if session.options.fail_on != "never":
                session.terminal.error(f"{problem}. Use a stock strategy, or set `fail_on = never`.")
                return self._tqm.RUN_FAILED_BREAK_PLAY
            session.terminal.warn(f"{problem}. This play runs unchecked.")
            return super().run(iterator, play_context)
        with session.guard():
            self._join(session, iterator._play)
            self._go_by_stock_name(iterator._play)
        if session.feed is None or session.review is None:
            return super().run(iterator, play_context)
        outline = session.feed.live.outline
        if session.config_errors:
            return self._refuse(session, iterator, "its configuration is wrong, as said above")
        if stopping := session.review.stopping(outline, and_later=True):
            found = tally({finding.cause: finding for finding in stopping}.values())
            return self._refuse(session, iterator, f"{found} above. No task of this play has run; {_WAYS_OUT}")
        if environment.argument("step") and (timed := _first_timed_before(session.review.outlines)):
            why = f"with --step, the `before` handlers of {timed.place} would run before you are asked about the task"
            return self._refuse(session, iterator, why)
        freeze_heap()
        release_memory()
        self._conductor = Conductor(self, iterator, play_context, session)
        session.listeners.append(self._conductor.hear)
        try:
            result = super().run(iterator, play_context)
        finally:
            self._conductor.stop_forking()
            session.listeners.remove(self._conductor.hear)
        with session.guard():
            session.end_play()
        if stopping := session.review.stopping(outline):
            rules = ", ".join(dict.fromkeys(finding.rule for finding in stopping))
            return self._refuse(session, iterator, f"the run has revealed {rules}; {_WAYS_OUT}")
        return result

    def _join(self, session: Session, play: Any) -> None:
        if session.source is None:
            SessionCallback().attach(self._tqm)
            session.begin_run(environment.playbook_of(play))
            session.begin_play(play)
        if session.feed:
            session.start_review()

    def _go_by_stock_name(self, play: Any) -> None:
        """Callbacks and core's debugger tell strategies apart by name. This play is a copy for one batch."""
        play.strategy = text(self._load_name).rpartition(".")[2]
        for callback in (getattr(self._tqm, "_stdout_callback", None), *self._tqm._callback_plugins):
            # ansible.posix.json and jsonl have already read the name.
            if hasattr(callback, "_is_lockstep"):
                setattr(callback, "_is_lockstep", play.strategy == "linear")  # noqa: B010

    def _refuse(self, session: Session, iterator: Any, why: str) -> Any:
        session.refused = True
        session.terminal.error(f"refused: {why}")
        # After `end_play`, core would disregard the result and start the next play.
        iterator.end_play = False
        return self._tqm.RUN_FAILED_BREAK_PLAY

    def search_handlers_by_notification(self, notification: Any, iterator: Any) -> Any:
        stock = super().search_handlers_by_notification(notification, iterator)
        return self._conductor.search(notification, stock) if self._conductor else stock

    def _execute_meta(self, task: Any, play_context: Any, iterator: Any, target_host: Any) -> Any:
        execute = super()._execute_meta
        if self._conductor and meta_of(task) == "flush_handlers":
            return self._conductor.flush(task, target_host, lambda: execute(task, play_context, iterator, target_host))
        return execute(task, play_context, iterator, target_host)

    def _queue_task(self, host: Any, task: Any, task_vars: Any, play_context: Any) -> Any:
        if self._conductor:
            self._conductor.before_fork()
        return super()._queue_task(host, task, task_vars, play_context)

    def _wait_on_pending_results(self, iterator: Any) -> Any:
        if self._conductor:
            self._conductor.stop_forking()
        return super()._wait_on_pending_results(iterator)

    def _get_next_task_lockstep(self, hosts: list[Any], iterator: Any) -> Any:
        stock = partial(super()._get_next_task_lockstep, hosts, iterator)
        return self._conductor.lockstep(hosts, stock) if self._conductor else stock()


def _first_timed_before(outlines: list[Outline]) -> Step | None:
    ours = (step for outline in outlines if outline.has_our_strategy for step in outline.tasks)
    return next((step for step in ours if step.runs and step.declared.times("before")), None)
