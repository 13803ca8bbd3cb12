"""Seeded property tests of the ordering."""

import random

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.ordering.agenda import Agenda, Planner
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.ordering.constraints import Constraints
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.ordering.declared import split_cycles
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.ordering import Edge
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Handler, Notify, Place
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Flush, Notification, Run


def make(count):
    return [Handler(str(n), f"h{n}", "debug", Place("site.yml", n)) for n in range(count)]


def random_play(seed):
    """Handlers, and edges that some order meets."""
    rng = random.Random(seed)
    handlers = make(rng.randint(2, 9))
    hidden = rng.sample(handlers, len(handlers))
    pairs = [sorted(rng.sample(range(len(hidden)), 2)) for _ in range(rng.randint(0, 8))]
    return rng, handlers, [Edge(hidden[a], hidden[b], hidden[rng.choice((a, b))], "why") for a, b in pairs]


def test_every_edge_is_met_and_every_move_has_a_reason():
    for seed in range(1500):
        rng, handlers, edges = random_play(seed)
        constraints = Constraints(edges)
        pending = [handler for handler in handlers if rng.random() < 0.8]
        order, moves = constraints.arrange(pending)
        assert sorted(order, key=handlers.index) == pending, seed
        assert all(order.index(e.first) < order.index(e.then) for e in edges if {e.first, e.then} <= {*pending}), seed
        assert constraints.arrange(order) == (order, []), seed
        moved = {move.handler for move in moves}
        assert [h for h in order if h not in moved] == [h for h in pending if h not in moved], seed


def test_one_broken_edge_moves_one_handler_just_far_enough():
    a, b, c, d = handlers = make(4)
    assert Constraints([Edge(c, a, a, "belfry_after")]).arrange(handlers)[0] == [b, c, a, d]
    assert Constraints([Edge(d, b, d, "belfry_before")]).arrange(handlers)[0] == [a, d, b, c]


def test_order_carries_through_a_handler_that_does_not_run():
    a, b, c = make(3)
    assert Constraints([Edge(c, b, b, "why"), Edge(b, a, a, "why")]).arrange([a, c])[0] == [c, a]


def test_a_cycle_is_taken_out_whole():
    a, b, c, d = make(4)
    cycle, other = [Edge(a, b, a, ""), Edge(b, c, b, ""), Edge(c, a, c, "")], Edge(c, d, c, "")
    remaining, (found,) = split_cycles([*cycle, other])
    assert (remaining, set(found)) == ([other], set(cycle))


def test_two_thousand_declarations_in_one_chain():
    handlers = make(2000)
    edges = [Edge(later, earlier, earlier, "why") for earlier, later in zip(handlers, handlers[1:], strict=False)]
    assert split_cycles(edges)[1] == []
    assert Constraints(edges).arrange(handlers)[0] == handlers[::-1]
    assert Constraints(edges).arrange([handlers[0], handlers[-1]])[0] == [handlers[-1], handlers[0]]


@pytest.mark.parametrize("order", ["sorted", "notified"])
def test_two_thousand_backward_notifications_end_in_a_loop(order):
    handlers = make(2000)
    for index, handler in enumerate(handlers):
        handler.notify = (Notify(handlers[index - 1].name),)
    table, flush = HandlerTable([handlers]), Flush(1, "tasks")
    agenda, due, ran = Agenda(Planner(table, order, [], []), flush, None), {handlers[-1]: []}, []
    while not (loop := agenda.loop_through(handler := agenda.next(due), due)):
        run = Run(handler, due.pop(handler), flush, 0)
        agenda.start(run)
        ran.append(handler)
        due[table.notified_by(handler)[0]] = [Notification(handler, "", "", run=run)]
    assert ran == loop == handlers[::-1]
