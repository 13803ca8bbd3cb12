"""The rules that only a run can set off."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import Outcome, Recurred
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Cause, Notification
from unit.builders import findings, handler, outline, step, step_finished, verdicts

BUILD, RESTART = handler("build", "restart"), handler("restart", listen=("config",))
WRITE = step("write", "{{ item }}")
PLAY = outline([WRITE], [BUILD, RESTART])


@pytest.mark.parametrize(
    ("status", "reason", "host_failed", "fires"),
    [
        ("lost", "no_flush", False, True),
        ("lost", "ended", False, True),
        ("lost", "host_failed", True, False),
        ("lost", "interrupted", False, False),
        ("not_notified", "unchanged", False, False),
    ],
)
def test_lost_handler(status, reason, host_failed, fires):
    notifications = [Notification(WRITE, "restart", "restart")]
    event = Outcome("web", RESTART, status, reason, notifications, cause=Cause(reason, WRITE), host_failed=host_failed)
    assert verdicts("lost-handler", PLAY, event) == [("warning", RESTART.place)] * fires


@pytest.mark.parametrize(
    ("named", "cosmetic", "fires"),
    [(["restart"], ("line endings",), True), (["restart"], (), False), ([], ("line endings",), False)],
    ids=["whitespace", "a real change", "fires nothing"],
)
def test_cosmetic_change(named, cosmetic, fires):
    event = step_finished(WRITE, *named, cosmetic=cosmetic)
    assert verdicts("cosmetic-change", PLAY, event) == [("warning", WRITE.place)] * fires


@pytest.mark.parametrize(
    ("idle", "fires"),
    [(("build",), True), ((), False), (("config",), False)],
    ids=["needless", "all changed", "wanted under another name"],
)
def test_unchanged_item_notified(idle, fires):
    event = step_finished(WRITE, "restart", *idle, idle=idle)
    assert verdicts("unchanged-item-notified", PLAY, event) == [("note", WRITE.place)] * fires


def test_fires_every_run_names_the_whole_chain():
    (finding,) = findings("fires-every-run", PLAY, Recurred(WRITE, BUILD))
    assert (finding.severity, finding.place) == ("warning", WRITE.place)
    assert [each.step for each in finding.mentions] == [WRITE, BUILD, RESTART]


def test_fires_every_run_spares_a_single_firing_and_a_task_that_ignores_it():
    assert verdicts("fires-every-run", PLAY, step_finished(WRITE, "build")) == []
    meant = step("write", "build", belfry_ignore="fires-every-run")
    assert verdicts("fires-every-run", PLAY, Recurred(meant, BUILD)) == []
