"""Makes core run a flush in another order than its own, for some handlers only, or for some hosts at a time.

`play.handlers` is never touched, because it decides which duplicate wins. Instead, each time core is about to pick
a host's next handler, it is given a list that holds only the one that we chose.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ansible.executor.play_iterator import IteratingStates
from ansible.playbook.handler import Handler as CoreHandler

from ..._check.review import Review
from ..._model.records import Handler, Step
from ..._model.steering import merge_copies
from ..compat import name_of
from ..following.followed_play import FollowedPlay
from ..following.results import runs_once

if TYPE_CHECKING:
    from ..._features.ordering.flush_order import FlushOrder
    from ..._features.rolling.gates import RolloutGates


class Flushes:
    """`order` and `gates` stay None until the play needs them."""

    def __init__(self, iterator: Any, followed: FollowedPlay, review: Review) -> None:
        self._iterator, self._review = iterator, review
        self._play, self._tracker = followed.play, followed.tracker
        self._reorders = review.view.options.order != "defined"
        self.order: FlushOrder | None = None
        self.gates: RolloutGates | None = None
        # The hosts whose last flush was for some handlers only.
        self._partly_flushed: set[str] = set()
        # Core's `run_once` handler, with each host that we have taken off it for the time of one step.
        self._hidden: list[tuple[Any, Any]] = []
        if self._reorders:
            self.need_order()

    def need_order(self) -> FlushOrder:
        if self.order is None:
            from ..._check.order_rules import RunOrderRules
            from ..._features.ordering.flush_order import FlushOrder

            rules = RunOrderRules(self._review, self._play)
            self.order = FlushOrder(self._play, self._tracker, self._review.view.options.order, rules)
        return self.order

    @property
    def active_gates(self) -> RolloutGates | None:
        """None while no handler rolls. A templated size may say so only at a flush."""
        return self.gates if self.gates and self.gates.units else None

    @property
    def is_steering(self) -> bool:
        """Whether any host is in a flush whose handlers we choose."""
        return bool(self.order and self.order.agendas)

    def begin(self, host: str, kind: str | None, step: Step | None, only: Collection[Handler] | None) -> None:
        """Core has just put this host into a flush."""
        if self.gates:
            self.gates.flush_begins()
            if only is not None and kind != "before":
                only = self.gates.with_whole_units(only)
        is_special = self._reorders or only is not None
        if is_special or self.active_gates or host in self._partly_flushed:
            merge_copies(self._play, self._tracker, host, self._tracker.host(host).due, self._play.table)
        (self._partly_flushed.discard if only is None else self._partly_flushed.add)(host)
        # This has templated sizes rendered, so `active_gates` may change.
        self._tracker.announce_flush(host, kind, step, only)
        if is_special or self.active_gates:
            self._tracker.expect(host, self._play.armed_on(host))
            self.need_order().begin(host, only)
            self._offer(host, [])
        elif self.order:
            self.order.agendas.pop(host, None)

    def _offer(self, host: str, handlers: list[Any]) -> None:
        state = self._iterator.get_state_for_host(host)
        state.handlers, state.cur_handlers_task, state.update_handlers = handlers, 0, False

    def offer_next_handler(self, host: Any) -> None:
        """Call this before core picks the host's next task."""
        name, play = name_of(host), self._play
        order = self.order if self.order and name in self.order.agendas else None
        if order is None and self._tracker.host(name).run is None:
            return
        state = self._iterator.get_state_for_host(name)
        if state.run_state != IteratingStates.HANDLERS:
            if order:
                del order.agendas[name]
                # After a failure, core would resume the next flush at this position.
                state.cur_handlers_task = 0
            return
        ahead = state.handlers[state.cur_handlers_task :]
        included = [task for task in ahead if task.is_host_notified(host) and play.step(task) not in play.table.rank]
        if not included:
            self._tracker.finish_include(name)
        if order:
            limits = (gates.must_wait, gates.turns_away) if (gates := self.active_gates) else ()
            handler = None if included else order.next_handler(name, *limits)
            self._offer(name, [play.core_handler(handler)] if handler else included)

    def next_in_lockstep(self, upcoming: list[tuple[Any, Any, Any]]) -> list[tuple[Any, Any]] | None:
        """Given each host with its next state and task, returns the hosts that run a handler now, with that handler.

        None means that the hosts' next tasks have changed, and must be looked at again. Core's own cursor knows only
        the order of definition, and stays where it is.
        """
        order, heads = self.need_order(), {name_of(e[0]): e for e in upcoming if isinstance(e[2], CoreHandler)}
        steps = {name: self._play.step(task) for name, (_host, _state, task) in heads.items()}
        if gates := self.active_gates:
            if (allowed := gates.pass_in_lockstep(steps, order.first_of)) is None:
                return None
            steps = allowed
        if not steps or not order.agendas:
            return []
        chosen = order.first_of(steps)
        served = [heads[name] for name, step in steps.items() if step is chosen]
        if gates and gates.inside:
            if isinstance(chosen, Handler) and chosen in self._play.table.rank:
                self._hide_later_batches(self._play.core_handler(chosen), gates.inside)
            else:
                self._hide_later_batches(served[0][2], gates.inside)
        for host, state, _task in served:
            self._iterator.set_state_for_host(host.name, state)
        return [(host, task) for host, _state, task in served]

    def _hide_later_batches(self, task: Any, batch: Collection[str]) -> None:
        """Core takes a `run_once` handler away from every host, but each batch of a rollout is to run it once."""
        if runs_once(task):
            self._hidden = [(task, host) for host in task.notified_hosts if host.name not in batch]
            for _task, host in self._hidden:
                task.remove_host(host)

    def restore_later_batches(self) -> None:
        while self._hidden:
            task, host = self._hidden.pop()
            task.notify_host(host)
