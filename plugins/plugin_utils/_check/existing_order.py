"""Finds handlers that are already in a safe order, such as stop before start, so that sorting keeps that order."""

from collections.abc import Iterator
from itertools import combinations

from .._model.effects import Act
from .._model.ordering import Edge
from .._steps.commands import tests_service
from .rules import restart_before_daemon_reload, stop_after_start, validate_after_apply
from .view import PlayView, acts_of


def existing_order(view: PlayView) -> Iterator[Edge]:
    everything = view.table.with_chains(handler for sender in view.task_senders for handler in sender.handlers())
    for sender in view.task_senders:
        own = [handler for handler in sender.handlers() if acts_of(handler)]
        pairs = list(combinations(own, 2))
        for unit in sender.step.effects.unit_files:
            users = [each for each in everything if any(unit.defines(act.unit) for act in acts_of(each))]
            reloads = [each for each in own if any(act.verb == "daemon-reload" for act in acts_of(each))]
            pairs += [(a, b) for a in reloads for b in users if view.table.rank[a] < view.table.rank[b]]
        for first, then in pairs:
            if rule := next(
                filter(None, (_rule_that_orders(a, b) for a in acts_of(first) for b in acts_of(then))), None
            ):
                yield Edge(first, then, then, rule)


def _rule_that_orders(first: Act, then: Act) -> str | None:
    if then.completes(first):
        return stop_after_start.RULE.id if first.verb == "stop" else restart_before_daemon_reload.RULE.id
    if first.verb == "test" and then.verb in ("restart", "reload") and tests_service(first.unit.name, then.unit.name):
        return validate_after_apply.RULE.id
    return None
