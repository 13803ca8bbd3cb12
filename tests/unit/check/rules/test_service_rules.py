"""The rules on what handlers do to services."""

import pytest
from unit.builders import OURS, SORTED, command, flush, flush_started, outline, service, step, verdicts, when

START, STOP = service("start", "started"), service("stop", "stopped")
RESTART, RELOAD = service("restart", "restarted"), service("reload", "reloaded")
DAEMON_RELOAD = command("daemon-reload", "systemctl daemon-reload")
TEST = command("test", "nginx -t")
UNIT_FILE = "/etc/systemd/system/nginx.service"


def notifying_all(handlers, **of_play):
    return outline([step("write", *(each.name for each in handlers))], handlers, **of_play)


def write(path, *notify):
    return step("write", *notify, action="template", args={"dest": path})


@pytest.mark.parametrize(
    ("handlers", "severity"),
    [
        pytest.param([START, STOP], "error", id="start, stop"),
        pytest.param([command("restart", "systemctl restart nginx.service"), STOP], "error", id="by command"),
        pytest.param([START, STOP, service("any", "started", unit="{{ app }}")], "warning", id="may start again"),
        pytest.param([STOP, START], None, id="stop, start"),
        pytest.param([START, STOP, RESTART], None, id="started again"),
        pytest.param([START, STOP, service("socket", "started", unit="nginx.socket")], None, id="on demand"),
        pytest.param([service("start", "started", unit="redis"), STOP], None, id="another service"),
        pytest.param([START, service("stop", "stopped", conditions=when("retired"))], None, id="conditional"),
    ],
)
def test_stop_after_start(handlers, severity):
    assert verdicts("stop-after-start", notifying_all(handlers)) == ([(severity, STOP.place)] if severity else [])


def test_stop_after_start_spares_a_stop_that_notifies_a_start():
    play = outline([step("write", "start", "stop")], [START, service("stop", "stopped", "restart"), RESTART])
    assert verdicts("stop-after-start", play) == []


def test_stop_after_start_from_two_tasks_waits_for_the_flush():
    play = outline([step("a", "start"), step("b", "stop")], [START, STOP])
    assert verdicts("stop-after-start", play) == []
    assert verdicts("stop-after-start", play, flush_started(START, STOP)) == [("warning", STOP.place)]
    assert verdicts("stop-after-start", play, flush_started(STOP)) == []


@pytest.mark.parametrize(
    ("tasks", "fires"),
    [
        pytest.param([write(UNIT_FILE, "daemon-reload", "restart")], True, id="unit file"),
        pytest.param([write(f"{UNIT_FILE}.d/limits.conf", "daemon-reload", "restart")], True, id="drop-in"),
        pytest.param([write(UNIT_FILE, "daemon-reload"), step("b", "restart")], True, id="two tasks"),
        pytest.param([write(UNIT_FILE, "daemon-reload"), flush(), step("b", "restart")], False, id="flush between"),
        pytest.param([write("/etc/nginx/nginx.conf", "daemon-reload", "restart")], False, id="no unit file"),
        pytest.param([write("/etc/systemd/system/db.service", "daemon-reload", "restart")], False, id="another unit"),
        pytest.param(
            [write(UNIT_FILE, "daemon-reload", "restart"), step("b", action="systemd", args={"daemon_reload": True})],
            False,
            id="a task reloads",
        ),
    ],
)
def test_restart_before_daemon_reload(tasks, fires):
    play = outline(tasks, [RESTART, DAEMON_RELOAD])
    assert verdicts("restart-before-daemon-reload", play) == [("warning", RESTART.place)] * fires


@pytest.mark.parametrize(
    "handlers",
    [
        [DAEMON_RELOAD, RESTART],
        [command("restart", "systemctl daemon-reload && systemctl restart nginx"), DAEMON_RELOAD],
        [RESTART, command("daemon-reload", "systemctl daemon-reload", "restart")],
    ],
    ids=["reload first", "reloads itself", "restarted again"],
)
def test_restart_before_daemon_reload_spares(handlers):
    play = outline([write(UNIT_FILE, "daemon-reload", "restart")], handlers)
    assert verdicts("restart-before-daemon-reload", play) == []


@pytest.mark.parametrize(
    ("handlers", "fires"),
    [
        pytest.param([RELOAD, TEST], True, id="reload, test"),
        pytest.param([RESTART, TEST], True, id="restart, test"),
        pytest.param([TEST, RELOAD], False, id="test, reload"),
        pytest.param([command("test first", "nginx -t"), RELOAD, TEST], False, id="tested before too"),
        pytest.param([service("other", "restarted", unit="nginx-exporter"), TEST], False, id="another service"),
        pytest.param([RELOAD, command("test", "nginx -t && nginx -s reload")], False, id="applies it again"),
    ],
)
def test_validate_after_apply(handlers, fires):
    assert verdicts("validate-after-apply", notifying_all(handlers)) == [("warning", TEST.place)] * fires


@pytest.mark.parametrize(
    ("rule", "handlers"),
    [
        ("stop-after-start", [START, STOP]),
        ("restart-before-daemon-reload", [RESTART, DAEMON_RELOAD]),
        ("validate-after-apply", [RELOAD, TEST]),
    ],
)
def test_a_sorted_order_mends_the_fault(rule, handlers):
    tasks = [write(UNIT_FILE, *(each.name for each in handlers))]
    assert len(verdicts(rule, outline(tasks, handlers, strategy=OURS))) == 1
    assert verdicts(rule, outline(tasks, handlers, **SORTED)) == []


@pytest.mark.parametrize(
    ("fields", "strategy", "fires"),
    [
        ({}, OURS, True),
        ({"belfry_absorbs": "reload"}, "linear", True),
        ({"belfry_absorbs": "reload"}, OURS, False),
        ({"unit": "redis"}, OURS, False),
        ({"conditions": when("upgraded")}, OURS, False),
    ],
)
def test_restart_and_reload(fields, strategy, fires):
    play = notifying_all([service("restart", "restarted", **fields), RELOAD], strategy=strategy)
    assert verdicts("restart-and-reload", play) == [("note", RELOAD.place)] * fires


def test_restart_and_reload_from_two_tasks_waits_for_the_flush():
    play = outline([step("a", "restart"), step("b", "reload")], [RESTART, RELOAD])
    assert verdicts("restart-and-reload", play) == []
    assert verdicts("restart-and-reload", play, flush_started(RESTART, RELOAD)) == [("note", RELOAD.place)]


@pytest.mark.parametrize(
    ("state", "name", "fires"),
    [
        ("latest", "restart", True),
        ("latest", "build", True),
        ("latest", "reload", False),
        ("present", "restart", False),
    ],
)
def test_unpinned_notifier(state, name, fires):
    task = step("install", name, action="apt", args={"name": "nginx", "state": state})
    play = outline([task], [command("build", "make", "restart"), RESTART, RELOAD])
    assert verdicts("unpinned-notifier", play) == [("note", task.place)] * fires
