"""The rules on the order in which handlers run."""

import pytest
from unit.builders import OURS, SORTED, findings, flush, flush_started, handler, outline, step, verdicts

BOTH = step("write", "restart", "migrate")


@pytest.mark.parametrize(
    ("tasks", "of_play", "severity"),
    [
        ([BOTH], {}, "error"),
        ([BOTH], {"options": {"order": "sorted"}}, "error"),
        ([BOTH], SORTED, None),
        ([step("a", "restart"), step("b", "migrate")], {}, "error"),
        ([step("a", "restart"), flush(unreached="when"), step("b", "migrate")], {}, "warning"),
        ([step("a", "migrate"), flush(), step("b", "restart")], {}, None),
        ([step("a", "migrate"), step("b", "restart", section="post_tasks")], {}, None),
        ([step("a", "migrate", belfry_timing="immediately"), step("b", "restart")], {"strategy": OURS}, None),
    ],
    ids=["one task", "not our strategy", "sorted", "two tasks", "may flush", "flush", "sections", "immediately"],
)
def test_order_violation_needs_both_handlers_in_one_flush(tasks, of_play, severity):
    restart = handler("restart", belfry_after="migrate")
    play = outline(tasks, [restart, handler("migrate")], **of_play)
    assert verdicts("order-violation", play) == ([(severity, restart.place)] if severity else [])


def test_order_violation_is_reported_at_the_declaration():
    restart, migrate = handler("restart"), handler("migrate", belfry_before="restart")
    assert verdicts("order-violation", outline([BOTH], [restart, migrate])) == [("error", migrate.place)]
    assert verdicts("order-violation", outline([BOTH], [migrate, restart])) == []


def test_order_violation_in_a_flush():
    restart, migrate = handler("restart", belfry_after="migrate"), handler("migrate")
    play = outline([], [restart, migrate])
    assert verdicts("order-violation", play, flush_started(restart, migrate)) == [("error", restart.place)]
    assert verdicts("order-violation", play, flush_started(restart)) == []


def test_order_cycle_is_reported_once_at_its_first_handler():
    handlers = [handler("a", belfry_before="b"), handler("b", belfry_before="c"), handler("c", belfry_before="a")]
    (finding,) = findings("order-cycle", outline([], handlers))
    assert (finding.severity, finding.place) == ("error", handlers[0].place)
    assert "`a` -> `b` -> `c` -> `a`" in finding.message


@pytest.mark.parametrize(
    "handlers",
    [
        [handler("a", belfry_before="b"), handler("b", belfry_after="a")],
        [handler("a", listen=("config",), belfry_after="config"), handler("b", listen=("config",))],
    ],
    ids=["declared on both", "its own topic"],
)
def test_order_cycle_spares(handlers):
    assert verdicts("order-cycle", outline([], handlers)) == []


@pytest.mark.parametrize(
    ("target", "fields", "of_play", "fires"),
    [
        ("above", {}, {}, True),
        ("source", {}, {}, True),
        ("source", {}, SORTED, True),
        ("above", {}, SORTED, False),
        ("below", {}, {}, False),
        ("above", {"changed_when": [False]}, {}, False),
    ],
)
def test_backward_notify(target, fields, of_play, fires):
    source = handler("source", target, **fields)
    play = outline(
        [step("write", "source", section="post_tasks")], [handler("above"), source, handler("below")], **of_play
    )
    assert verdicts("backward-notify", play) == [("warning", source.place)] * fires


@pytest.mark.parametrize(
    ("task", "of_play", "fires"),
    [
        (step("reversed", "c", "b", "a"), {}, True),
        (step("in order", "a", "c"), {}, False),
        (step("a topic on both sides", "b", "outer"), {}, False),
        (step("as notified", "b", "a"), {"strategy": OURS, "options": {"order": "notified"}}, False),
        (step("timed", "b", "a", belfry_timing={"b": "immediately"}), {"strategy": OURS}, False),
    ],
)
def test_notify_order_ignored(task, of_play, fires):
    handlers = [handler("a", listen=("outer",)), handler("b"), handler("c", listen=("outer",))]
    assert verdicts("notify-order-ignored", outline([task], handlers, **of_play)) == [("note", task.place)] * fires
