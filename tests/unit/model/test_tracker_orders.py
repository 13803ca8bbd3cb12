"""The tracker, where a strategy, the ledger or core changes what is pending."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import FlushStarted, Outcome, Redirected
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Cause, Notification, Result
from unit.builders import step
from unit.tracked_play import BOTH, OTHER, RAN, RELOAD, RESTART, WRITE, Play, notifiers


@pytest.fixture
def play():
    return Play(RELOAD, RESTART)


def test_an_absorbed_handler_is_skipped(play):
    play.run(BOTH)
    play.flush(RESTART)
    play.tracker.absorb("web", RELOAD, RESTART)
    assert play.close() == [RAN, ("web", "reload", "skipped", "absorbed")]
    assert (play.last.cause, notifiers(play.last)) == (Cause("absorbed", RESTART), [BOTH])


def test_a_withheld_handler_is_lost_to_the_refusal(play):
    play.run(BOTH)
    play.flush(RELOAD)
    play.tracker.withhold("web", RESTART, Cause("withheld", RELOAD))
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


@pytest.mark.parametrize("notified_again", [False, True])
def test_a_refresh_drops_only_what_core_had_marked(play, notified_again):
    refresh = step("reread", action="meta", meta="refresh_inventory")
    play.run(WRITE)
    play.flush()
    play.tracker.inventory_refreshed(refresh)
    if notified_again:
        play.run(WRITE)
        play.run(OTHER, "failed")
    play.close()
    assert play.last.cause == (Cause("host_failed", OTHER) if notified_again else Cause("refreshed", refresh))
