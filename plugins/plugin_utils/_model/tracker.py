"""Follows one batch of one play, and gives every handler on every host its outcome."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import count

from .doubts import doubts_at_close, note_doubt, possibly_notified
from .events import (
    Emit,
    Event,
    FlushStarted,
    HostStopped,
    ItemChanged,
    ItemReported,
    Notified,
    Outcome,
    Redirected,
    StepFinished,
    StepStarted,
)
from .hosts import Attempt, Ending, HostLog, requeue_unfinished
from .notifications import shown_text, source_text
from .outcomes import outcomes_at_close, outcomes_of_run, result_of_steps, skipped_as_absorbed
from .records import SECTIONS, Handler, Step
from .resolver import HandlerTable, Match
from .results import Cause, Flush, Notification, Result, Run

_WHY_NOT_NOTIFIED = {
    "ok": "unchanged",
    "skipped": "task_skipped",
    "failed": "task_failed",
    "unreachable": "task_failed",
}
# Counts events, so that notifications, payloads and handler runs can be put in order.
_clock = count(1)


class Tracker:
    def __init__(
        self, table: Callable[[], HandlerTable], emit: Emit, implicit_flushes: bool = True, is_check_run: bool = False
    ) -> None:
        self.table = table
        self.emit = emit
        self._is_check_run = is_check_run
        self.ending = Ending(implicit_flushes=implicit_flushes)
        # Only our strategies act on `belfry_timing` and `belfry_changed_items_only`.
        self.obeys_declarations = False
        # Applies `belfry_cancels`. It is set only in a run that obeys that declaration.
        self.cancel: Callable[[HostLog, Step, Result, Attempt, HandlerTable], Iterable[Event]] | None = None
        self._hosts: dict[str, HostLog] = {}
        self._last_flush: Step | None = None
        self._not_notified: dict[tuple[Step, str, str], Notification] = {}
        self._including: dict[HostLog, None] = {}

    @property
    def hosts(self) -> list[HostLog]:
        return list(self._hosts.values())

    def host(self, name: str) -> HostLog:
        if name not in self._hosts:
            self._hosts[name] = HostLog(name)
        return self._hosts[name]

    def step_started(self, name: str, step: Step, simulated: bool = False) -> None:
        host = self.host(name)
        if not step.in_handlers:
            self.finish_include(name)
            if host.flushes.ahead:
                self._begin_flush(host)
            host.flushes.current = None
            host.flushes.section = max(host.flushes.section, SECTIONS.index(step.section))
        elif isinstance(step, Handler) and step in self.table().rank:
            self.finish_include(name)
            host.run = self._take(host, step)
        host.attempt = Attempt(step, simulated, next(_clock))
        self.emit(StepStarted(name, step, simulated, host.run))

    def item_finished(self, name: str, step: Step, result: Result) -> None:
        host = self.host(name)
        host.attempt.items.append(result)
        if result.status == "ok" and result.changed:
            host.attempt.retried -= set(result.notify)
            self._note_early_change(host, step, result)

    def change_retried(self, name: str, step: Step, result: Result) -> None:
        """An attempt has changed the host, and `until` repeats it. Core keeps only the last attempt's result."""
        host = self.host(name)
        if not result.simulated:
            host.attempt.retried |= set(result.notify) - host.attempt.of_items.keys()
            self._note_early_change(host, step, result)

    def _note_early_change(self, host: HostLog, step: Step, result: Result) -> None:
        """Records a change by a loop item or a retried attempt, so that it is not missed if the step later fails."""
        if step.declared.notify:
            self.emit(ItemReported(host.name, step, result))
        for notification in (each for text, each in host.attempt.of_items.items() if text in result.notify):
            if result.payload and result.simulated == notification.simulated:
                notification.payloads.append(result.payload._replace(sequence=next(_clock)))
                self.emit(ItemChanged(host.name, notification, self.table().resolve(notification.name)))
        # `check_mode` can differ between items. A real change replaces the notification of a simulated one.
        known = [text for text, each in host.attempt.of_items.items() if result.simulated or not each.simulated]
        for notification in self._notifications(host, step, result, but=known):
            host.attempt.of_items[notification.name] = notification
            matches = host.attempt.reached[notification] = self.table().resolve(notification.name)
            self.emit(ItemChanged(host.name, notification, matches))

    def step_finished(self, name: str, step: Step, result: Result) -> None:
        host = self.host(name)
        attempt, items, of_items = host.attempt, host.attempt.items, host.attempt.of_items
        host.attempt = Attempt()
        named = tuple(dict.fromkeys(text for each in items or [result] for text in each.notify))
        fired: dict[str, Notification] = {}
        result.merge_items(items)
        if result.status == "ok" and result.changed:
            only_changed = bool(items) and self.obeys_declarations and step.declared.changed_items_only
            for source in (each for each in items or [result] if each.status == "ok" and not only_changed):
                fired |= {each.name: each for each in self._notifications(host, step, source, but=of_items | fired)}
            fired |= {text: each for text, each in of_items.items() if not (only_changed and text in attempt.retried)}
            fired = {text: fired[text] for text in named if text in fired}
            for notification in fired.values():
                self.notify(notification)
            if self.obeys_declarations and step.declared.times("before") and host.predicted is not step:
                self._note_unforeseen(host, step, [item for item in items if item.changed] or [result])
        host.note_unsent_items(attempt, result, but=fired)
        if result.is_cut_off and not result.simulated:
            cut_off = [item for item in items if item.is_cut_off] or items or [result]
            self._doubt(host, step, (text for each in cut_off for text in each.notify if text not in fired))
        for text in named:
            if text not in fired and text not in of_items:
                skipped = bool(items) and all(i.status == "skipped" for i in items if text in i.notify)
                self._note_not_notified(
                    host, step, text, "task_skipped" if skipped else _WHY_NOT_NOTIFIED[result.status]
                )
        if result.status in ("failed", "unreachable") and not result.ignored:
            self.ending.note_failure(host, step, result)
        if host.problems.stop:
            host.pin_queue(self.table())
        if step.in_handlers and host.run:
            self._advance_run(host, host.run, step, result)
        idle = tuple(text for text in fired if text not in of_items) if items else ()
        self.emit(StepFinished(name, step, result, named, tuple(fired.values()), idle, tuple(items or [result])))
        if step.declared.cancels and self.cancel:
            for event in self.cancel(host, step, result, attempt, self.table()):
                self.emit(event)

    def _note_unforeseen(self, host: HostLog, step: Step, changes: list[Result]) -> None:
        for text in dict.fromkeys(text for change in changes for text in change.notify):
            notification = self.notification(step, text, simulated=changes[0].simulated)
            if notification.timing == "before":
                host.note_unsent(notification, Cause("unforeseen", step), self.table().resolve(text))
                host.fired.add(text)

    def notification(self, step: Step, name: str, result: str = "changed", simulated: bool = False) -> Notification:
        source = source_text(step, name) if step.declared.timing else name
        timing = step.declared.timing_of(name, source) if self.obeys_declarations else "delayed"
        return Notification(step, name, shown_text(step, name, self.table()), next(_clock), result, simulated, timing)

    def _notifications(self, host: HostLog, step: Step, result: Result, but: Iterable[str] = ()) -> list[Notification]:
        names = [text for text in dict.fromkeys(result.notify) if text not in but]
        notifications = [self.notification(step, text, simulated=result.simulated) for text in names]
        for notification in notifications:
            notification.source = notification.target = host.name
            notification.delegate = result.delegate
            if result.payload and result.changed:
                notification.payloads.append(result.payload._replace(sequence=next(_clock)))
            if step.in_handlers and host.run:
                notification.run, notification.origins = host.run, host.run.origins
        return [notification for notification in notifications if notification.timing != "before"]

    def _note_not_notified(self, host: HostLog, step: Step, name: str, reason: str) -> None:
        # All hosts share one record, to save memory.
        if (step, name, reason) not in self._not_notified:
            self._not_notified[step, name, reason] = self.notification(step, name, reason)
        host.not_notified[self._not_notified[step, name, reason]] = None

    def notify(self, notification: Notification) -> None:
        host, handler = self.host(notification.target), notification.handler
        matches = (Match(handler, "name"),) if handler else self.table().resolve(notification.name)
        if handler or notification.run:
            host.make_due(notification, matches)
        else:
            host.queued.append((notification, matches))
        if notification.result == "predicted":
            host.predicted = notification.step
        host.fired.add(notification.name)
        self.emit(Notified(host.name, notification, matches))

    def _resolve_queue(self, host: HostLog, is_flushing: bool = True) -> None:
        queued, host.queued = host.queued, []
        # A failed host can still flush, as under `force_handlers`. Core then looks the names up afresh, and so do we.
        pinned = {} if is_flushing else host.pinned
        for notification, earlier in queued:
            matches = pinned.get(notification, self.table().resolve(notification.name))
            if matches is not earlier and [m.handler for m in matches] != [m.handler for m in earlier]:
                self.emit(Notified(host.name, notification, matches, again=True))
            host.make_due(notification, matches)

    def flush_reached(self, step: Step | None) -> None:
        """Core has reached a flush, without saying on which host. `step` is None for an implicit flush."""
        self._last_flush = step

    def handler_armed(self, name: str) -> None:
        """Core has marked a handler to run. If the host is not running a step, this means that it has begun a flush."""
        host = self.host(name)
        if host.attempt.step is None:
            host.flushes.ahead = (self._last_flush,)
            # Under `free`, another host's include can take a name over before this host's first handler starts.
            self._resolve_queue(host)

    def announce_flush(self, name: str, kind: str | None, step: Step | None, only: Collection[Handler] | None) -> None:
        """Our strategy has begun a flush on this host."""
        host = self.host(name)
        self.finish_include(name)
        host.flushes.ahead = (step or self._last_flush,)
        self._begin_flush(host, kind, only)
        host.flushes.is_announced = True

    def _begin_flush(self, host: HostLog, kind: str | None = None, only: Collection[Handler] | None = None) -> None:
        kind, step = host.flushes.begin(kind, self._last_flush)
        self._resolve_queue(host)
        if pending := [handler for handler in host.due if only is None or handler in only]:
            host.flushes.count += 1
            host.flushes.current = Flush(host.flushes.count, kind, step.place if step else None)
            self.emit(FlushStarted(host.name, host.flushes.current, sorted(pending, key=self.table().rank.__getitem__)))

    def _take(self, host: HostLog, handler: Handler) -> Run:
        rank = self.table().rank[handler]
        if host.flushes.is_over_before(rank):
            self._begin_flush(host)
        host.flushes.last_rank = rank
        notifications = host.begin(handler, self.table())
        return Run(
            handler, notifications, host.flushes.current, next(_clock), host.problems.stop, self.ending.last_failure
        )

    def cover(self, name: str, others: Iterable[str]) -> None:
        """Counts the `run_once` handler that is running on this host as running for the other hosts too."""
        if run := self.host(name).run:
            for other in others:
                # With a templated `run_once` that came out false, the others have run it themselves.
                if other != name and other in self._hosts and self._hosts[other].awaits(run.handler, self.table()):
                    self.finish_include(other)
                    run.covered[other] = self._take(self._hosts[other], run.handler)

    def _advance_run(self, host: HostLog, run: Run, step: Step, result: Result) -> None:
        run.ended = time.time()
        if step is not run.handler:
            run.steps.append((step, result))
            if result.status in ("ok", "skipped") or (result.status == "failed" and result.ignored):
                return
        elif step.includes and result.status == "ok":
            run.included = result
            self._including[host] = None
            return
        self._end_run(host, step, result)

    def _end_run(self, host: HostLog, step: Step, result: Result) -> None:
        run, host.run = host.run, None
        self._including.pop(host, None)
        for outcome in outcomes_of_run(host, run, step, result, self._is_check_run) if run else ():
            self.emit(outcome)

    def finish_include(self, name: str) -> None:
        """Ends the host's running `include_tasks` handler. Core reports no end, so the host's next step calls this."""
        host = self.host(name)
        if host.run and host.run.included:
            self._end_run(host, *result_of_steps(host.run, host.run.included))

    def finish_includes(self) -> None:
        for host in list(self._including):
            self.finish_include(host.name)

    def redirect(self, name: str, old: Handler, new: Handler) -> None:
        due = self.host(name).due
        due[new] = [*due.pop(old), *due.get(new, ())]
        self.emit(Redirected(name, old, new))

    def expect(self, name: str, handlers: Iterable[Handler]) -> None:
        """Core will run these on the host, whether or not a notification of them was seen."""
        for handler in handlers:
            self.host(name).due.setdefault(handler, [])

    def withdraw(self, name: str, handler: Handler, notifications: Collection[Notification]) -> bool:
        """Takes back these notifications. Returns True if the handler is then no longer pending."""
        due = self.host(name).due
        due[handler] = [each for each in due.get(handler, ()) if each not in notifications]
        if not due[handler]:
            del due[handler]
        return handler not in due

    def withhold(self, name: str, handler: Handler, cause: Cause) -> None:
        """A refusal or a halted rollout keeps this pending handler from running."""
        self.host(name).problems.withheld[handler] = cause

    def absorb(self, name: str, handler: Handler, by: Handler) -> None:
        host = self.host(name)
        self.emit(skipped_as_absorbed(host, handler, host.due.pop(handler, []), by))

    def hold(self, name: str, handler: Handler) -> None:
        """`belfry_hold` keeps this pending handler from running."""
        host = self.host(name)
        if notifications := host.due.pop(handler, None):
            self.emit(Outcome(name, handler, "held", None, notifications, host.flushes.current))

    def host_ended(self, name: str, step: Step) -> None:
        self.host(name).problems.stop = Cause("ended", step)
        self.host(name).pin_queue(self.table())

    def play_ended(self, step: Step) -> None:
        self.ending.ended = Cause("ended", step)

    def inventory_refreshed(self, step: Step) -> None:
        for host in self._hosts.values():
            host.drop_armed(step)

    def play_aborted(self) -> None:
        self.ending.all_aborted = True

    def errors_cleared(self) -> None:
        for host in self._hosts.values():
            host.problems.failed = False

    def in_flight(self) -> dict[Step, list[str]]:
        steps = defaultdict(list)
        for host in self._hosts.values():
            if host.attempt.step:
                steps[host.attempt.step].append(host.name)
        return steps

    def notify_rendered(self, name: str, names: tuple[str, ...]) -> None:
        """Records the rendered `notify` of the step that the host is running, in case that step never reports."""
        self.host(name).attempt.rendered = names

    def close(self, interrupted: bool = False, removed: Iterable[str] = ()) -> None:
        self.ending.interrupted, self.ending.removed = interrupted, frozenset(removed)
        for host in self._hosts.values():
            if not self.ending.cuts_into_run(host):
                self.finish_include(host.name)
        cut_off = requeue_unfinished(self._hosts, self.ending)
        for host in self._hosts.values():
            self._resolve_queue(host, is_flushing=False)
            for notification in host.attempt.of_items.values():
                host.make_due(notification, host.attempt.reached[notification])
            if host.attempt.step:
                self._doubt(host, host.attempt.step, possibly_notified(host.attempt, self.table()))
            outcomes = [*outcomes_at_close(host, self.table(), self.ending, cut_off.get(host.name))]
            for event in (*doubts_at_close(host), *outcomes):
                self.emit(event)
            if cut := self.ending.cut_short(host):
                self.emit(HostStopped(host.name, cut[1]))
        self._hosts = {}

    def _doubt(self, host: HostLog, step: Step, names: Iterable[str]) -> None:
        note_doubt(host, step, (n for n in names if self.notification(step, n).timing != "before"), self.table())
