"""Delivers the debts of earlier runs in one batch of a play."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from .._core.feed import PlayFeed
from .._model import events
from .._model.records import Handler, Place, Step
from .._model.resolver import HandlerTable
from .._options import Options
from .._render import stories
from .book import Book
from .debt import Debt, by_id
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
from .matching import Matcher, Names
from .recorder import Recorder
from .sequels import Sequel, sequels_of, stops_a_service


class Courier:
    def __init__(
        self, book: Book, feed: PlayFeed, names: Names, matcher: Matcher, recorder: Recorder, options: Options
    ) -> None:
        self._book, self._feed, self._names, self._recorder, self._options = book, feed, names, recorder, options
        self._handler_of, self._belongs_to = matcher.handler_of, matcher.belongs_to
        self._outline = feed.live.outline
        # Why a debt was not delivered, where this play can tell.
        self.kept: dict[Debt, str] = {}
        # Those of them that no option would deliver.
        self.barred: set[Debt] = set()
        self.delivered: list[Debt] = []
        self._under_way: dict[str, dict[Handler, list[tuple[Debt, events.Notifier]]]] = defaultdict(dict)
        self._reached: dict[str, set[Step]] = defaultdict(set)
        # Debts that exist only because another is being replayed, each with that other.
        self._sequels: dict[Debt, Debt] = {}

    @property
    def _table(self) -> HandlerTable:
        return self._feed.live.table()

    def _old(self, host: str) -> list[Debt]:
        """A run never delivers its own losses: without us, Ansible would not have."""
        debts = [debt for debt in self._book.standing.get(host, ()) if debt.process != self._book.process]
        sent = {debt for waiting in self._under_way.get(host, {}).values() for debt, _notifier in waiting}
        return [debt for debt in debts if debt not in sent and debt not in self.kept]

    def play_begins(self, first_batch: bool) -> None:
        """Deliver for the tasks that --start-at-task has passed, and under `all` in a play with no tasks."""
        tasks = self._outline.tasks
        passed = [step for step in tasks if first_batch and step.unreached == "start_at" and step.notify]
        nothing_to_wait_for = self._options.replay == "all" and not any(s.runs and not s.meta for s in tasks)
        for host in set(self._feed.live.hosts) - set(self._feed.live.removed_hosts()):
            for debt in self._old(host):
                step = next((step for step in passed if self._belongs_to(debt, step)), None)
                if step or nothing_to_wait_for:
                    self._deliver(debt, step)

    def step_finished(self, event: events.StepFinished) -> None:
        step, status = event.step, event.result.status
        if step.in_handlers:
            return
        hosts = [event.host]
        if event.result.run_once and self._feed.lockstep:
            hosts += sorted(
                self._book.standing.keys() & self._feed.live.hosts.keys() - {*hosts, *self._feed.live.removed_hosts()}
            )
        for host in hosts:
            for debt in self._old(host):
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
        if debt not in self._old(debt.host):
            return
        if held := held_by_options(debt, self._options):
            self._keep(debt, held)
        elif not debt.terms.unresolved:
            self._send(debt, step)
        elif step and named is not None:
            for resolved in self._resolve(debt, step, named):
                self._send(resolved, step)

    def _resolve(self, debt: Debt, step: Step, named: tuple[str, ...]) -> list[Debt]:
        """Now that the template is rendered, the doubt can name its handlers."""
        names = [name for name in named if self._feed.tracker.notifier(step, name).timing != "before"]
        resolved = [self._owe_instead(debt, handler) for handler in self._table.reached_by(names)]
        self._book.settle(debt.host, [debt])
        self._book.commit()
        return resolved

    def _send(self, debt: Debt, step: Step | None) -> None:
        handler = self._handler_of(debt)
        if handler is None:
            return
        order_is_enforced = self._feed.tracker.obeys_declarations
        is_sorted = order_is_enforced and self._options.for_play(self._outline.options).order != "defined"
        task = step or next((each for each in self._outline.tasks if self._belongs_to(debt, each)), None)
        unowed = self._unowed_with(debt, task)
        sequels = sequels_of(handler, self._table.notified_by(task) if task else [], self._table)
        starts = self._starts_lost_with(debt, handler)
        sequels += starts.values()
        if held := (
            held_by_handler(handler, self._table)
            or held_by_guards(handler, self._table, order_is_enforced)
            or held_by_later_runs(handler, unowed, self._table)
            or held_by_registers(handler, unowed, self._table)
            or next(filter(None, (held_by_options(each, self._options) for each in starts)), None)
            or held_by_sequels(sequels, self._table, is_sorted)
        ):
            self.barred.add(debt)
        # What it was queued behind goes first, if that is still owed.
        failed = [each for each in self._book.standing[debt.host] if each.terms.handler.key == debt.behind]
        if not held and failed and not self._is_under_way(failed[0]):
            # Two debts can each have been behind the other, in different runs.
            debt.behind, behind = "", debt.behind
            self._deliver(failed[0], step)
            debt.behind = behind
            if any(each is debt for each, _notifier in self._under_way[debt.host].get(handler, ())):
                return
            if not self._is_under_way(failed[0]):
                held = f"`{failed[0].terms.handler.label}` failed before it, and is not being delivered"
        if held:
            self._keep(debt, held)
            return
        for test in tests_of(handler, step, self._table):
            self._notify(debt, test, step)
        self._under_way[debt.host].setdefault(handler, []).append((debt, self._notify(debt, handler, step)))
        self._report(debt, "notified")
        for start in starts:
            self._deliver(start, step if step and self._belongs_to(start, step) else None)
        for sequel in sequels:
            in_turn = is_sorted or not sequel.too_early
            if in_turn and sequel.handler in unowed and not held_by_handler(sequel.handler, self._table):
                self._owe_again(debt, sequel.handler, step)

    def _starts_lost_with(self, debt: Debt, handler: Handler) -> dict[Debt, Sequel]:
        """If the handler stops a service, the other debts of its run that start it, whichever task they are of."""
        if not stops_a_service(handler, self._table):
            return {}
        return {
            other: sequel
            for other in self._book.standing[debt.host]
            if other.process == debt.process and (start := self._handler_of(other))
            for sequel in sequels_of(handler, [start], self._table)
            if sequel.revives and not sequel.too_early
        }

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
        self._sequels[again] = debt
        self._send(again, step)

    def _owe_instead(self, debt: Debt, handler: Handler) -> Debt:
        terms = replace(debt.terms, handler=self._names.of(handler), unresolved=False)
        fresh = self._book.add(debt.host, terms, debt.in_doubt)
        fresh.process, fresh.recorded = debt.process, debt.recorded
        self._book.standing[debt.host].append(fresh)
        return fresh

    def _is_under_way(self, debt: Debt) -> bool:
        return any(each.id == debt.id for waiting in self._under_way[debt.host].values() for each, _notifier in waiting)

    def _notify(self, debt: Debt, handler: Handler, step: Step | None) -> events.Notifier:
        task = debt.terms.task
        notifier = self._feed.tracker.notifier(
            step or Step("", task.name, "", Place(task.file, task.line)), "", "replayed"
        )
        notifier.shown, notifier.timing = debt.terms.notification, "delayed"
        self._recorder.replays[notifier] = debt.terms
        self._feed.notify_handler(debt.host, handler, notifier)
        return notifier

    def handlers_loaded(self) -> None:
        """A role that is loaded again brings a new copy of the handler, and only one copy may run."""
        for host, by_handler in self._under_way.items():
            for handler, waiting in list(by_handler.items()):
                if (
                    waiting
                    and self._handler_of(waiting[0][0]) is not handler
                    and self._feed.live.is_armed(handler, host)
                ):
                    for debt, notifier in self._withdraw(host, handler):
                        self._send(debt, notifier.step)

    def _withdraw(self, host: str, handler: Handler) -> list[tuple[Debt, events.Notifier]]:
        waiting = self._under_way[host].pop(handler)
        self._feed.withdraw(host, handler, [notifier for _debt, notifier in waiting])
        return waiting

    def outcome(self, outcome: events.Outcome) -> None:
        host, identity = outcome.host, self._names.of(outcome.handler)
        sent = [debt for debt, _notifier in self._under_way.get(host, {}).pop(outcome.handler, [])]
        if (outcome.status == "ran" or outcome.reason == "absorbed") and not outcome.simulated:
            same = (
                debt for debt in self._book.standing[host] if debt.terms.handler.same(identity, self._book.portable)
            )
            same = (debt for debt in same if not self._must_follow_a_stop(debt))
            settled = list(dict.fromkeys([*sent, *same, *self._absorbed_by(outcome)]))
            self._book.settle(host, settled)
            for first, *_rest in by_id(debt for debt in settled if debt.process != self._book.process).values():
                self.delivered.append(first)
                self._report(first, "delivered")
            return
        if outcome.status == "skipped" and not self._recorder.failed_guard(outcome):
            self._drop_sequels(host, sent)
            sent = [debt for debt in sent if debt not in self._sequels]
        for debt in sent:
            verb = "" if outcome.status == "failed" else f"was {outcome.status}: "
            why = self._names.mask(f"its replay {verb}{stories.why(outcome)}")
            behind = self._recorder.failed_guard(outcome)
            self._book.explain(debt, why, self._names.of(behind).key if behind else "")
            self._keep(debt, why)
        ignored = outcome.cause is not None and outcome.cause.kind == "ignored"
        if outcome.status == "failed" and not ignored:
            self._hold_back(host, outcome.handler, "failed")
        elif sent and outcome.status == "skipped":
            self._hold_back(host, outcome.handler, "was skipped")

    def _must_follow_a_stop(self, debt: Debt) -> bool:
        """A start stays owed for as long as the stop that was lost with it does."""
        stops = ((each, self._handler_of(each)) for each in self._book.standing[debt.host])
        is_old = debt.process != self._book.process
        return is_old and any(stop and debt in self._starts_lost_with(each, stop) for each, stop in stops)

    def _drop_sequels(self, host: str, skipped: list[Debt]) -> None:
        """A sequel that is skipped is not owed, and neither is that of a replay that is skipped."""
        dropped = [debt for debt, lead in self._sequels.items() if debt in skipped or lead in skipped]
        for handler, waiting in list(self._under_way[host].items()):
            if notifiers := [notifier for debt, notifier in waiting if debt in dropped]:
                self._feed.withdraw(host, handler, notifiers)
                waiting[:] = [each for each in waiting if each[0] not in dropped]
        self._book.settle(host, dropped)

    def _absorbed_by(self, outcome: events.Outcome) -> list[Debt]:
        """An old change came before this handler began, so under any strategy what it absorbs is no longer owed."""
        host, absorbed = outcome.host, self._table.reached_by(outcome.handler.declared.absorbs)
        if outcome.status != "ran" or not absorbed:
            return []
        if not self._feed.tracker.obeys_declarations:
            for handler in [each for each in absorbed if each in self._under_way[host]]:
                self._withdraw(host, handler)
        # Our strategies give those that are under way an outcome of their own.
        waiting = {handler for handler in absorbed if not self._under_way[host].get(handler)}
        old = (debt for debt in self._book.standing[host] if debt.process != self._book.process)
        return [debt for debt in old if self._handler_of(debt) in waiting]

    def _hold_back(self, host: str, test: Handler, fate: str) -> None:
        """After a rescue or under `force_handlers`, core would still run the replays behind it at its next flush."""
        identity = self._names.of(test)
        for handler, waiting in list(self._under_way.get(host, {}).items()):
            if any(
                debt.behind == identity.key or (fate == "failed" and test in tests_of(handler, sent.step, self._table))
                for debt, sent in waiting
            ):
                for debt, _notifier in self._withdraw(host, handler):
                    why = f"held back by `{identity.label}`, which {fate}"
                    self._book.explain(debt, why, identity.key)
                    self._keep(debt, why)

    def _keep(self, debt: Debt, why: str) -> None:
        self.kept[debt] = why
        self._report(debt, "kept", why)

    def _report(self, debt: Debt, action: str, why: str | None = None) -> None:
        handler = debt.terms.handler
        self._feed.emit(events.Replayed(debt.host, debt.id, handler.name, handler.role, action, debt.in_doubt, why))
