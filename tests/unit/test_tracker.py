"""The tracker, fed the calls that a run would make."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import (
    Cause,
    FlushStarted,
    InDoubt,
    Notification,
    Notified,
    Outcome,
    Redirected,
    Result,
    StepFinished,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.tracker import Tracker
from unit.builders import flush, handler, step, when


class Play:
    def __init__(self, *handlers, **options):
        self.table = HandlerTable([handlers])
        self.events = []
        self.tracker = Tracker(lambda: self.table, self.events.append, **options)

    def run(self, task, status="ok", host="web", changed=True, **fields):
        notify = tuple(entry.text for entry in task.notify)
        self.tracker.step_started(host, task)
        self.tracker.step_finished(host, task, Result(status, changed and status == "ok", notify, **fields))

    def loop(self, task, *items, status="ok"):
        self.tracker.step_started("web", task)
        for item in items:
            self.tracker.item_finished("web", task, item)
        self.tracker.step_finished("web", task, Result(status, any(item.changed for item in items)))

    def flush(self, *handlers, at=None, hosts=("web",)):
        self.tracker.flush_reached(at)
        for host in hosts:
            self.tracker.handler_armed(host)
        for each in handlers:
            self.run(each, host=hosts[0])

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def close(self, **how):
        self.tracker.close(**how)
        return [(each.host, each.handler.name, each.status, each.reason) for each in self.of(Outcome)]

    @property
    def last(self):
        return self.of(Outcome)[-1]


RELOAD, RESTART = handler("reload", listen=("config",)), handler("restart", listen=("config",))
WRITE, BOTH, OTHER = step("write", "restart"), step("write both", "config"), step("other")
RAN = ("web", "restart", "ran", None)


def notifiers(outcome):
    return [notification.step for notification in outcome.notifications]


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
    play.tracker.obey_declarations(obeyed)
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


def test_an_absorbed_handler_is_skipped(play):
    play.run(BOTH)
    play.flush(RESTART)
    play.tracker.absorb("web", RELOAD, RESTART)
    assert play.close() == [RAN, ("web", "reload", "skipped", "absorbed")]
    assert (play.last.cause, notifiers(play.last)) == (Cause("absorbed", RESTART), [BOTH])


def test_a_withheld_handler_is_lost_to_the_refusal(play):
    play.run(BOTH)
    play.flush(RELOAD)
    play.tracker.withhold("web", RESTART, RELOAD)
    assert play.close()[1:] == [("web", "restart", "lost", "interrupted")]
    assert play.last.cause == Cause("withheld", RELOAD)


@pytest.mark.parametrize(("status", "outcome"), [("ok", "ran"), ("failed", "failed"), (None, "lost")])
def test_run_once_covers_the_hosts_that_wait_for_it(play, status, outcome):
    play.run(WRITE)
    play.run(WRITE, host="db")
    play.run(OTHER, host="idle")
    play.flush(hosts=("web", "db"))
    play.tracker.step_started("web", RESTART)
    play.tracker.cover("web", ["web", "db", "idle", "unseen"])
    if status:
        play.tracker.step_finished("web", RESTART, Result(status, run_once=True))
    assert [each[::2] for each in play.close(interrupted=not status)] == [("web", outcome), ("db", outcome)]
    assert [each.source for each in play.last.notifications] == ["db"]
    assert play.last.ran_on == ("web" if status else None)


@pytest.mark.parametrize("also_notified", [False, True])
def test_withdrawing_leaves_other_notifications_pending(play, also_notified):
    replayed = Notification(OTHER, "restart", "restart", result="replayed", target="web", handler=RESTART)
    play.tracker.notify(replayed)
    if also_notified:
        play.run(WRITE)
    play.flush()
    assert play.tracker.withdraw("web", RESTART, [replayed]) is not also_notified
    play.close()
    assert [notifiers(each) for each in play.of(Outcome)] == ([[WRITE]] if also_notified else [])


def test_a_redirect_merges_what_was_pending_for_two_handlers(play):
    early = step("early", "reload")
    play.run(early)
    play.run(WRITE)
    play.flush()
    play.tracker.redirect("web", RELOAD, RESTART)
    play.run(RESTART)
    assert play.of(Redirected) == [Redirected("web", RELOAD, RESTART)]
    assert (play.close(), notifiers(play.last)) == ([RAN], [early, WRITE])


def test_a_partial_flush_leaves_the_other_handlers_pending(play):
    play.run(BOTH)
    play.tracker.announce_flush("web", "immediately", BOTH, [RESTART])
    play.run(RESTART)
    assert play.of(FlushStarted) == [FlushStarted("web", (1, "immediately", BOTH.place), [RESTART])]
    assert play.close() == [RAN, ("web", "reload", "lost", "no_flush")]


def test_an_expected_handler_is_accounted_for_without_a_notification(play):
    play.tracker.expect("web", [RESTART])
    assert (play.close(), play.last.notifications) == ([("web", "restart", "lost", "no_flush")], [])
