"""The rules on `belfry_*` variables."""

import pytest
from unit.builders import OURS, findings, flush, handler, outline, place, step, verdicts


@pytest.mark.parametrize(
    ("task", "severity", "words"),
    [
        (step("write", "restart", belfry_timming="before"), "error", "did you mean `belfry_timing`"),
        (step("write", "restart", belfry_timing="soon"), "error", "has a wrong value"),
        (step("write", "restart", belfry_after="restart"), "error", "does nothing on a task"),
        (step("write", "restart", belfry_timing={"reload": "before"}), "error", "does not notify"),
        (step("write", belfry_ignore="never-fire"), "error", "did you mean `never-fires`"),
        (step("write", "restart", belfry_timing="{{ timing }}"), "warning", "cannot be rendered"),
        (step("write", belfry_timing="before"), "warning", "notifies nothing"),
        (flush(belfry_only="restrat"), "warning", "did you mean `restart`"),
    ],
)
def test_bad_declaration_on_a_task(task, severity, words):
    (finding,) = findings("bad-declaration", outline([task], [handler("restart")]))
    assert (finding.severity, finding.place) == (severity, task.place)
    assert words in f"{finding.message} {finding.help}"


@pytest.mark.parametrize(
    "task",
    [
        step("write", "restart", belfry_timing="immediately", belfry_ignore="never-fires, lost-handler"),
        step("write", "restart {{ app }}", belfry_timing={"restart web": "before"}),
        flush(belfry_only="restart"),
    ],
)
def test_bad_declaration_spares(task):
    assert verdicts("bad-declaration", outline([task], [handler("restart")])) == []


@pytest.mark.parametrize("opaque", [False, True])
def test_bad_declaration_misses_a_target_unless_an_include_may_load_it(opaque):
    restart = handler("restart", belfry_after="migrate")
    play = outline([step("include", opaque=opaque)], [restart])
    assert verdicts("bad-declaration", play) == ([] if opaque else [("warning", restart.place)])


@pytest.mark.parametrize(("order", "severity"), [("random", "error"), ("{{ order }}", "warning"), ("sorted", None)])
def test_bad_declaration_on_a_play(order, severity):
    play = outline([], options={"order": order})
    assert verdicts("bad-declaration", play) == ([(severity, play.place)] if severity else [])


def test_bad_declaration_on_a_block():
    block = place()
    assert verdicts("bad-declaration", outline([], strays=[("belfry_timing", block)])) == [("warning", block)]


@pytest.mark.parametrize(
    ("declared", "of_play", "fires"),
    [
        ({"belfry_timing": "immediately"}, {}, True),
        ({"belfry_changed_items_only": True}, {}, True),
        ({}, {"options": {"order": "sorted"}}, True),
        ({"belfry_timing": "delayed"}, {}, False),
        ({"belfry_timing": "immediately"}, {"strategy": OURS}, False),
        ({"belfry_timing": "immediately"}, {"pins_strategy": False}, False),
        ({"belfry_timing": "immediately", "belfry_ignore": "inert-declaration"}, {}, False),
    ],
)
def test_inert_declaration(declared, of_play, fires):
    of_play = {"strategy": "free", "pins_strategy": True} | of_play
    play = outline([step("write", "restart", **declared)], [handler("restart")], **of_play)
    assert verdicts("inert-declaration", play) == [("warning", play.place)] * fires
