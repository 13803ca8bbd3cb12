"""The tracker, fed the calls that a run would make."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import (
    FlushStarted,
    InDoubt,
    Notified,
    Outcome,
    StepFinished,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Cause, Result
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.tracker import Tracker
from unit.builders import flush, handler, step, when
from unit.tracked_play import BOTH, OTHER, RAN, RELOAD, RESTART, WRITE, Play, notifiers


@pytest.fixture
def play():
    return Play(RELOAD, RESTART)


def test_a_notified_handler_runs_and_the_other_has_no_outcome(play):
    play.run(WRITE)
    play.flush(RESTART)
    assert play.close() == [RAN]
    assert (notifiers(play.last), play.last.flush.kind, play.last.changed) == ([WRITE], "tasks", True)


def test_a_topic_reaches_every_listener(play):
    play.run(BOTH)
    play.flush(RELOAD, RESTART)
    assert [event.handlers for event in play.of(FlushStarted)] == [[RELOAD, RESTART]]
    assert play.close() == [("web", "reload", "ran", None), RAN]


def test_many_notifications_make_one_run(play):
    twice = step("twice", "restart", "restart")
    play.run(WRITE)
    play.run(twice)
    play.flush(RESTART)
    assert play.close() == [RAN]
    assert notifiers(play.last) == [WRITE, twice]


def test_each_flush_has_a_run_of_its_own(play):
    meta, late = flush(), step("late", "restart", section="post_tasks")
    play.run(WRITE)
    play.flush(RESTART, at=meta)
    play.run(late)
    play.flush(RESTART)
    assert [(each.flush, notifiers(each)) for each in play.of(Outcome)] == [
        ((1, "explicit", meta.place), [WRITE]),
        ((2, "post_tasks", None), [late]),
    ]


@pytest.mark.parametrize(
    ("statuses", "reason"),
    [
        (["ok"], "unchanged"),
        (["skipped"], "task_skipped"),
        (["failed"], "task_failed"),
        (["unreachable"], "task_failed"),
        (["skipped", "ok"], "unchanged"),
        (["ok", "failed"], "task_failed"),
    ],
)
def test_a_handler_that_was_not_notified_has_the_most_telling_reason(play, statuses, reason):
    for status in statuses:
        play.run(step("write", "restart"), status, changed=False)
    assert play.close() == [("web", "restart", "not_notified", reason)]


def test_a_handler_that_ran_is_not_also_reported_as_not_notified(play):
    play.run(BOTH, changed=False)
    play.run(WRITE)
    play.flush(RESTART)
    assert play.close() == [RAN, ("web", "reload", "not_notified", "unchanged")]


@pytest.mark.parametrize(("status", "reason"), [("failed", "host_failed"), ("unreachable", "unreachable")])
def test_a_host_that_drops_out_loses_its_handlers_alone(play, status, reason):
    play.run(WRITE)
    play.run(WRITE, host="db")
    play.run(OTHER, status, host="db")
    play.flush(RESTART)
    assert play.close() == [RAN, ("db", "restart", "lost", reason)]
    assert (play.last.cause, play.last.host_failed) == (Cause(reason, OTHER), True)


@pytest.mark.parametrize(
    ("how", "host_failed"),
    [({"ignored": True}, False), ({"rescued": True}, False), ({}, True)],
    ids=["ignored", "rescued", "forced"],
)
def test_a_handler_can_run_after_a_failure(play, how, host_failed):
    play.run(WRITE)
    play.run(OTHER, "failed", **how)
    play.flush(RESTART)
    assert play.close() == [RAN]
    assert play.last.host_failed is host_failed


def test_clearing_errors_keeps_the_cause_of_a_loss(play):
    play.run(WRITE)
    play.run(OTHER, "failed")
    play.tracker.errors_cleared()
    assert play.close() == [("web", "restart", "lost", "host_failed")]
    assert not play.last.host_failed


@pytest.mark.parametrize(
    ("end", "reason", "cause"),
    [
        (lambda tracker: tracker.host_ended("web", OTHER), "ended", Cause("ended", OTHER)),
        (lambda tracker: tracker.play_ended(OTHER), "ended", Cause("ended", OTHER)),
        (Tracker.play_aborted, "play_aborted", Cause("play_aborted")),
        (lambda tracker: None, "no_flush", Cause("no_flush")),
    ],
    ids=["end_host", "end_play", "abort", "no flush"],
)
def test_an_end_before_the_flush_loses_the_handler(play, end, reason, cause):
    play.run(WRITE)
    end(play.tracker)
    assert play.close() == [("web", "restart", "lost", reason)]
    assert (play.last.cause, play.last.host_failed) == (cause, False)


def test_a_loss_is_put_down_to_filtered_flushes():
    play = Play(RESTART, implicit_flushes=False)
    play.run(WRITE)
    assert play.close() == [("web", "restart", "lost", "no_flush")]
    assert play.last.cause.kind == "flush_filtered"


def test_a_fatal_failure_is_blamed_for_the_losses_of_other_hosts(play):
    play.run(WRITE)
    play.run(OTHER, "failed", host="db", fatal_for_all=True)
    assert play.close(removed=["web", "db"]) == [("web", "restart", "lost", "play_aborted")]
    assert play.last.cause == Cause("play_aborted", OTHER, "db")


def test_an_interrupt_loses_what_is_pending_and_doubts_what_is_in_flight(play):
    play.run(WRITE)
    play.tracker.step_started("web", BOTH)
    assert play.tracker.in_flight() == {BOTH: ["web"]}
    assert play.close(interrupted=True) == [("web", "restart", "lost", "interrupted")]
    assert play.last.cause.step is BOTH
    assert play.of(InDoubt) == [InDoubt("web", BOTH, [RELOAD])]


@pytest.mark.parametrize(
    ("notify", "rendered", "doubted"),
    [("rest{{ x }}", None, [RESTART]), ("{{ x }}", None, []), ("re{{ x }}", ("reload",), [RELOAD])],
    ids=["by its shape", "no shape", "rendered"],
)
def test_an_interrupted_step_of_an_include_doubts_what_its_template_reaches(notify, rendered, doubted):
    part = handler("compile", notify)
    include = handler("build", includes=True, steps=(part,))
    play = Play(include, RELOAD, RESTART)
    play.run(step("fetch", "build"))
    play.flush(include)
    play.tracker.step_started("web", part)
    if rendered:
        play.tracker.notify_rendered("web", rendered)
    play.close(interrupted=True)
    assert play.of(InDoubt) == ([InDoubt("web", part, doubted)] if doubted else [])


def test_a_task_that_never_changes_leaves_no_doubt(play):
    play.tracker.step_started("web", step("look", "restart", changed_when=[False]))
    assert play.close(interrupted=True) == []
    assert play.of(InDoubt) == []


def test_a_handler_that_never_reports_is_lost(play):
    play.run(WRITE)
    play.flush()
    play.tracker.step_started("web", RESTART)
    assert play.close(interrupted=True) == [("web", "restart", "lost", "interrupted")]
    assert notifiers(play.last) == [WRITE]


@pytest.mark.parametrize(
    ("result", "status", "reason", "cause"),
    [
        ({"status": "failed"}, "failed", None, "failed"),
        ({"status": "failed", "ignored": True}, "failed", None, "ignored"),
        ({"status": "failed", "rescued": True}, "failed", None, "rescued"),
        ({"status": "unreachable"}, "lost", "unreachable", "unreachable"),
        ({"status": "skipped", "false_conditions": when("ready")}, "skipped", "condition", None),
        ({"simulated": True}, "lost", "check_mode", "check_mode"),
    ],
)
def test_the_result_of_a_handler_decides_its_outcome(play, result, status, reason, cause):
    play.run(WRITE)
    play.flush()
    play.run(RESTART, **result)
    assert play.close() == [("web", "restart", status, reason)]
    assert (play.last.cause and play.last.cause.kind) == cause
    assert play.last.conditions == result.get("false_conditions", ())


@pytest.mark.parametrize(("status", "outcome"), [("ok", ("ran", None)), ("skipped", ("skipped", "check_mode"))])
def test_a_simulated_change_is_neither_lost_nor_owed(play, status, outcome):
    play.run(WRITE, simulated=True)
    play.flush()
    play.run(RESTART, status, simulated=True, skip_reason="check_mode")
    assert play.close() == [("web", "restart", *outcome)]
    assert not play.last.can_be_owed


@pytest.mark.parametrize(
    ("rescued", "reason", "cause"), [(False, "handler_failed", "host_failed"), (True, "no_flush", "passed_over")]
)
def test_a_failed_handler_is_blamed_for_those_behind_it(play, rescued, reason, cause):
    play.run(BOTH)
    play.flush()
    play.run(RELOAD, "failed", rescued=rescued)
    assert play.close() == [("web", "reload", "failed", None), ("web", "restart", "lost", reason)]
    assert play.last.cause == Cause(cause, RELOAD)


def test_a_forward_notify_runs_in_the_same_flush_and_keeps_its_origin():
    build, task = handler("build", "restart"), step("fetch", "build")
    play = Play(build, RESTART)
    play.run(task)
    play.flush(build, RESTART)
    assert play.close() == [("web", "build", "ran", None), RAN]
    (notification,) = play.last.notifications
    assert (notification.step, [root.step for root in notification.roots]) == (build, [task])
    assert [each.flush.number for each in play.of(Outcome)] == [1, 1]


@pytest.mark.parametrize("flushes_again", [False, True])
def test_a_backward_notify_needs_another_flush(flushes_again):
    build = handler("build", "restart")
    play = Play(RESTART, build)
    play.run(step("fetch", "build"))
    play.flush(build)
    if flushes_again:
        play.flush(RESTART)
        assert (play.close()[1:], play.last.flush.number) == ([RAN], 2)
    else:
        assert play.close()[1:] == [("web", "restart", "lost", "no_flush")]
        assert play.last.cause == Cause("backward", build)


def test_a_handler_loaded_before_the_flush_takes_the_name_over(play):
    later = handler("restart")
    play.run(WRITE)
    play.table = HandlerTable([[RESTART], [later]])
    play.flush(later)
    assert [(each.matches[0].handler, each.again) for each in play.of(Notified)] == [(RESTART, False), (later, True)]
    assert (play.close(), play.last.handler, notifiers(play.last)) == ([RAN], later, [WRITE])


@pytest.mark.parametrize(
    ("obeyed", "fired", "idle"), [(False, ["reload", "restart"], ("reload",)), (True, ["restart"], ())]
)
def test_an_unchanged_item_notifies_unless_our_strategy_is_told_otherwise(play, obeyed, fired, idle):
    play.tracker.obeys_declarations = obeyed
    task = step("loop", "{{ item }}", belfry_changed_items_only=True)
    play.loop(task, Result("ok", False, ("reload",)), *[Result("ok", True, ("restart",))] * 2)
    assert [event.notification.name for event in play.of(Notified)] == fired
    assert play.of(StepFinished)[0].idle == idle


@pytest.mark.parametrize("notified_again", [False, True])
def test_the_change_of_a_failed_loop_is_lost_unless_the_handler_runs_anyway(play, notified_again):
    task = step("loop", "restart")
    play.loop(task, Result("ok", True, ("restart",)), Result("failed"), status="failed")
    if notified_again:
        play.run(WRITE)
        play.flush(RESTART)
    assert play.close() == [RAN if notified_again else ("web", "restart", "lost", "loop_failed")]
    assert task in notifiers(play.last)


def test_no_log_hides_a_rendered_name(play):
    notification = play.tracker.notification(step("write", "restart {{ secret }}", no_log=True), "restart hunter2")
    assert (notification.name, notification.shown) == ("restart hunter2", "restart {{ secret }}")


@pytest.mark.parametrize(
    ("statuses", "interrupted", "outcome"),
    [
        (["ok", "skipped"], False, ("ran", None)),
        (["skipped", "skipped"], False, ("skipped", "condition")),
        (["failed"], False, ("failed", None)),
        (["ok"], True, ("lost", "interrupted")),
        (["ok", "ok"], True, ("ran", None)),
    ],
)
def test_an_included_handler_is_judged_by_its_steps(statuses, interrupted, outcome):
    include = handler("restart", includes=True, steps=(handler("stop"), handler("start")))
    play = Play(include)
    play.run(WRITE)
    play.flush(include)
    for part, status in zip(include.steps, statuses, strict=False):
        play.run(part, status)
    assert play.close(interrupted=interrupted) == [("web", "restart", *outcome)]
