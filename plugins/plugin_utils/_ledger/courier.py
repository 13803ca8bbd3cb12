"""Delivers the debts of earlier runs in one batch of a play."""

from collections import defaultdict
from dataclasses import replace

from .._model import events
from .._model.options import Options
from .._model.orders import Arm
from .._model.records import Handler, Place, Step
from .._model.resolver import HandlerTable
from .debt import Debt
from .holds import (
    held_by_guards,
    held_by_handler,
    held_by_later_runs,
    held_by_options,
    held_by_registers,
    held_by_sequels,
    is_configured,
    tests_of,
)
from .matching import Names
from .recorder import Recorder
from .replays import Replays, Sent
from .sequels import sequels_of


class Courier:
    def __init__(self, replays: Replays, names: Names, recorder: Recorder, options: Options) -> None:
        self._replays, self._names, self._recorder, self._options = replays, names, recorder, options
        self._book, self._play, self._tracker = replays.book, replays.play, replays.tracker
        self._outline = replays.play.outline
        self._handler_of, self._belongs_to = replays.matcher.handler_of, replays.matcher.belongs_to
        self._reached: dict[str, set[Step]] = defaultdict(set)

    @property
    def _table(self) -> HandlerTable:
        return self._replays.table

    def _unsent(self, host: str) -> list[Debt]:
        sent = self._replays.sent(host)
        return [debt for debt in self._replays.old(host) if debt not in sent and debt not in self._replays.kept]

    def play_begins(self, first_batch: bool) -> None:
        """Deliver for the tasks that --start-at-task has passed, and under `all` in a play with no tasks."""
        tasks = self._outline.tasks
        passed = [step for step in tasks if first_batch and step.unreached == "start_at" and step.notify]
        nothing_to_wait_for = self._options.replay == "all" and not any(s.runs and not s.meta for s in tasks)
        for host in set(self._play.hosts) - set(self._play.removed):
            for debt in self._unsent(host):
                step = next((step for step in passed if self._belongs_to(debt, step)), None)
                if step or nothing_to_wait_for:
                    self._deliver(debt, step)

    def step_finished(self, event: events.StepFinished) -> None:
        step, status = event.step, event.result.status
        if step.in_handlers:
            return
        hosts = [event.host]
        if event.result.run_once and self._play.lockstep:
            hosts += sorted(self._book.standing.keys() & {*self._play.hosts} - {*hosts, *self._play.removed})
        for host in hosts:
            for debt in self._unsent(host):
                self._reached[host].add(step)
                if status == "ok" and step.notify and self._belongs_to(debt, step, event.named):
                    self._deliver(debt, step, event.named)
                elif self._options.replay == "all" and status in ("ok", "skipped") and self._has_waited(debt, step):
                    self._deliver(debt, None)

    def _has_waited(self, debt: Debt, step: Step) -> bool:
        handler = self._handler_of(debt)
        return handler is not None and is_configured(
            handler, step, self._reached[debt.host], self._outline, self._table
        )

    def _deliver(self, debt: Debt, step: Step | None, named: tuple[str, ...] | None = None) -> None:
        if debt not in self._unsent(debt.host):
            return
        if held := held_by_options(debt, self._options):
            self._replays.keep(debt, held)
        elif not debt.terms.unresolved:
            self._send(debt, step)
        elif step and named is not None:
            for resolved in self._resolve(debt, step, named):
                self._send(resolved, step)

    def _resolve(self, debt: Debt, step: Step, named: tuple[str, ...]) -> list[Debt]:
        """Now that the template is rendered, the doubt can name its handlers."""
        names = [name for name in named if self._tracker.notification(step, name).timing != "before"]
        resolved = [self._owe_instead(debt, handler) for handler in self._table.reached_by(names)]
        self._book.settle(debt.host, [debt])
        self._book.commit()
        return resolved

    def _send(self, debt: Debt, step: Step | None) -> None:
        handler = self._handler_of(debt)
        if handler is None:
            return
        order_is_enforced = self._tracker.obeys_declarations
        is_sorted = order_is_enforced and self._options.for_play(self._outline.options).order != "defined"
        task = step or next((each for each in self._outline.tasks if self._belongs_to(debt, each)), None)
        unowed = self._unowed_with(debt, task)
        sequels = sequels_of(handler, self._table.notified_by(task) if task else [], self._table)
        starts = self._replays.starts_lost_with(debt)
        sequels += starts.values()
        if held := (
            held_by_handler(handler, self._table)
            or held_by_guards(handler, self._table, order_is_enforced)
            or held_by_later_runs(handler, unowed, self._table)
            or held_by_registers(handler, unowed, self._table)
            or held_by_sequels(sequels, self._table, is_sorted)
        ):
            self._replays.barred.add(debt)
        else:
            held = next(filter(None, (held_by_options(each, self._options) for each in starts)), None)
        held = held or self._send_what_failed_before(debt, step)
        if debt in self._replays.sent(debt.host):
            return
        if held:
            self._replays.keep(debt, held)
            return
        for test in tests_of(handler, step, self._table):
            self._notify(debt, test, step)
        sent = Sent(debt, self._notify(debt, handler, step))
        self._replays.under_way[debt.host].setdefault(handler, []).append(sent)
        self._replays.report(debt, "notified")
        for start in starts:
            self._deliver(start, step if step and self._belongs_to(start, step) else None)
        for sequel in sequels:
            in_turn = is_sorted or not sequel.too_early
            if in_turn and sequel.handler in unowed and not held_by_handler(sequel.handler, self._table):
                self._owe_again(debt, sequel.handler, step)

    def _send_what_failed_before(self, debt: Debt, step: Step | None) -> str | None:
        """What the debt was queued behind goes first, if that is still owed. Says why if it cannot."""
        failed = next((each for each in self._book.standing[debt.host] if each.terms.handler.key == debt.behind), None)
        if failed is None or self._is_under_way(failed):
            return None
        # Two debts can each have been behind the other, in different runs.
        debt.behind, behind = "", debt.behind
        self._deliver(failed, step)
        debt.behind = behind
        if self._is_under_way(failed):
            return None
        return f"`{failed.terms.handler.label}` failed before it, and is not being delivered"

    def _unowed_with(self, debt: Debt, task: Step | None) -> list[Handler]:
        """The handlers that the debt's task notifies and is owed nothing for."""
        others = (each for each in self._book.standing[debt.host] if each.terms.task.same(debt.terms.task, True))
        owed = set(map(self._handler_of, others))
        notified = self._table.notified_by(task) if task else []
        return [handler for handler in notified if owed.isdisjoint(self._table.with_chains([handler]))]

    def _owe_again(self, debt: Debt, sequel: Handler, step: Step | None) -> None:
        """It is recorded before the replay runs, so that a stopped service is still owed its start after a crash."""
        again = self._owe_instead(debt, sequel)
        again.reason = f"it must follow the replay of `{debt.terms.handler.label}`"
        self._book.commit()
        self._replays.sequels[again] = debt
        self._send(again, step)

    def _owe_instead(self, debt: Debt, handler: Handler) -> Debt:
        terms = replace(debt.terms, handler=self._names.of(handler), unresolved=False)
        fresh = self._book.add(debt.host, terms, debt.in_doubt)
        fresh.process, fresh.recorded = debt.process, debt.recorded
        self._book.standing[debt.host].append(fresh)
        return fresh

    def _is_under_way(self, debt: Debt) -> bool:
        return any(each.id == debt.id for each in self._replays.sent(debt.host))

    def _notify(self, debt: Debt, handler: Handler, step: Step | None) -> events.Notification:
        task = debt.terms.task
        notification = self._tracker.notification(
            step or Step("", task.name, "", Place(task.file, task.line)), "", "replayed"
        )
        notification.shown, notification.timing = debt.terms.notification, "delayed"
        self._recorder.replays[notification] = debt.terms
        notification.source, notification.target, notification.handler = debt.host, debt.host, handler
        self._tracker.emit(Arm(notification))
        return notification
