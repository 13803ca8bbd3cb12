"""The rules that judge by what a step probably does. tests/rules has the near misses that need real playbooks."""

import pytest
from unit.builders import command, findings, flush, handler, outline, role, service, step, verdicts

RESTART = service("restart", "restarted")
DAEMON_RELOAD = command("daemon-reload", "systemctl daemon-reload")
UNIT_FILE = "/etc/systemd/system/nginx.service"


def write(path, *notify, **fields):
    return step("write", *notify, action="template", args={"dest": path}, **fields)


def put(state, *notify, args=(), **fields):
    return step(state, *notify, action="service", args={"name": "nginx", "state": state, **dict(args)}, **fields)


def gated(*conditions):
    return {"gates": frozenset(conditions)}


@pytest.mark.parametrize(
    ("tasks", "fires"),
    [
        pytest.param([write(UNIT_FILE, "restart")], True, id="unit"),
        pytest.param([write("{{ folder }}/{{ name }}.service", "restart")], True, id="unknown variables"),
        pytest.param([step("a", "daemon-reload"), write(UNIT_FILE, "restart")], True, id="another task's reload"),
        pytest.param(
            [write(UNIT_FILE, "restart"), flush(), step("b", args={"cmd": "systemctl daemon-reload"})],
            True,
            id="reloaded too late",
        ),
        pytest.param([write(UNIT_FILE, "daemon-reload", "restart")], False, id="notified"),
        pytest.param(
            [write(UNIT_FILE, "restart", registers={"unit"}), step("b", "daemon-reload", **gated("unit.changed"))],
            False,
            id="notified on its behalf",
        ),
        pytest.param([write(UNIT_FILE, "restart", "the caller's")], False, id="a handler that we lack"),
        pytest.param([write(UNIT_FILE, "restart"), step("include", opaque=True)], False, id="hidden tasks"),
        pytest.param([write("/etc/systemd/system/db.service", "restart")], False, id="another unit"),
        pytest.param([write("/etc/systemd/user/nginx.service", "restart")], False, id="a user's unit"),
    ],
)
def test_missing_daemon_reload(tasks, fires):
    assert len(verdicts("missing-daemon-reload", outline(tasks, [DAEMON_RELOAD, RESTART]))) == fires


@pytest.mark.parametrize(
    ("task", "handlers", "stops_a_run"),
    [
        (write(UNIT_FILE, "daemon-reload", "restart"), [RESTART, DAEMON_RELOAD], True),
        (write("{{ to }}", "daemon-reload", "restart", values={"to": UNIT_FILE}), [RESTART, DAEMON_RELOAD], False),
        (write(UNIT_FILE, "both"), [DAEMON_RELOAD, handler("both", "daemon-reload", "restart"), RESTART], False),
    ],
    ids=["plain", "through a variable", "notified backwards"],
)
def test_only_a_plain_restart_before_daemon_reload_stops_a_run(task, handlers, stops_a_run):
    (finding,) = findings("restart-before-daemon-reload", outline([task], handlers))
    assert (finding.stops("warning"), finding.stops_run("warning")) == (True, stops_a_run)


@pytest.mark.parametrize(
    ("tasks", "of_play", "severity"),
    [
        ([step("write", "middle")], {}, "note"),
        ([step("write", "middle", section="post_tasks")], {}, "warning"),
        ([step("write", "middle", section="post_tasks"), flush(section="post_tasks")], {}, "note"),
        ([step("write", "middle", section="post_tasks"), flush(section="post_tasks", **gated("x"))], {}, "warning"),
        ([step("write", "last")], {}, "warning"),
        ([step("write", "last", section="pre_tasks")], {}, "note"),
        ([step("write", "middle")], {"implicit_flushes": False}, "warning"),
        ([step("write", "middle"), step("include", opaque=True, section="post_tasks")], {}, "warning"),
    ],
)
def test_a_backward_notify_is_a_note_where_enough_flushes_follow(tasks, of_play, severity):
    middle = handler("middle", "first")
    play = outline(tasks, [handler("first"), middle, handler("last", "middle")], **of_play)
    assert (severity, middle.place) in verdicts("backward-notify", play)


CONFIG = write("/etc/nginx/nginx.conf", "restart")


@pytest.mark.parametrize(
    ("tasks", "restart", "fires"),
    [
        pytest.param([CONFIG, put("stopped")], RESTART, True, id="stopped"),
        pytest.param([CONFIG, put("stopped")], service("restart", "reloaded"), True, id="a reload starts it too"),
        pytest.param([put("stopped", args={"enabled": False}), CONFIG], RESTART, True, id="disabled first"),
        pytest.param(
            [CONFIG, put("stopped")],
            service("restart", "restarted", **gated("not ansible_check_mode")),
            True,
            id="idle",
        ),
        pytest.param([CONFIG, put("stopped")], command("restart", "systemctl try-restart nginx"), False, id="try"),
        pytest.param(
            [CONFIG, put("stopped")],
            service("restart", "restarted", **gated("ansible_local.enabled")),
            False,
            id="fact",
        ),
        pytest.param([CONFIG, flush(), put("stopped")], RESTART, False, id="flushed"),
        pytest.param([CONFIG, put("stopped"), put("started")], RESTART, False, id="started again"),
        pytest.param([CONFIG, put("stopped", "restart")], RESTART, False, id="notifies it"),
        pytest.param([CONFIG, put("stopped", unreached="rescue")], RESTART, False, id="in a rescue"),
        pytest.param([CONFIG, put("{{ wanted }}")], service("restart", "{{ how }}"), False, id="its own variable"),
        pytest.param(
            [write("/etc/a", "restart", **gated("wanted == 'started'")), put("{{ wanted }}")],
            RESTART,
            False,
            id="gated",
        ),
    ],
)
def test_restart_revives_stopped(tasks, restart, fires):
    assert verdicts("restart-revives-stopped", outline(tasks, [restart])) == [("warning", restart.place)] * fires


@pytest.mark.parametrize(
    ("notifying", "silent", "fields", "fires"),
    [
        ("/etc/nginx/a.conf", "/etc/nginx/b.conf", {}, True),
        ("/etc/nginx/a.conf", "/etc/nginx/ssl/site.key", {}, True),
        ("/etc/nginx/a.conf", "/etc/nginx/html/index.html", {}, False),
        ("/etc/nginx.conf", "/etc/ssl/site.key", {}, False),
        ("/etc/nginx.conf", "/etc/nginx.conf", {}, True),
        ("{{ home_of_app }}/etc/a.conf", "{{home_of_app}}/etc/b.conf", {}, True),
        (UNIT_FILE, f"{UNIT_FILE}.d/limits.conf", {}, True),
        (UNIT_FILE, "/etc/systemd/system/db.service", {}, False),
        ("/etc/nginx.conf", "/etc/motd", {}, False),
        ("{{ item }}", "{{ item }}", {}, False),
        ("{{ one }}", "{{ other }}", {}, False),
        ("/etc/nginx/a.conf", "/etc/nginx/b.conf", {"role": role("other", path="/other")}, False),
    ],
)
def test_missing_notify(notifying, silent, fields, fires):
    play = outline([write(notifying, "restart"), write(silent, **fields)], [RESTART])
    assert len(verdicts("missing-notify", play)) == fires


def test_missing_notify_spares_a_write_that_a_task_applies():
    assert verdicts("missing-notify", outline([CONFIG, write("/etc/nginx/b.conf"), put("restarted")], [RESTART])) == []


@pytest.mark.parametrize(("without", "fires"), [(0, True), (1, True), (2, False)])
def test_a_role_whose_tasks_mostly_lack_become_gets_root_from_its_caller(without, fires):
    others = [write("/etc/b", traits={"become": "unset"}) for _ in range(without)]
    restart = service("restart", "restarted", traits={"become": "unset"})
    play = outline([write("/etc/a", "restart", traits={"become": "root"}), *others], [restart])
    assert len(verdicts("handler-without-become", play)) == fires


@pytest.mark.parametrize(("others", "fires"), [("root root", True), ("root", False), ("root root unset", False)])
def test_other_tasks_show_that_a_handler_has_to_ask_for_root(others, fires):
    tasks = [write("/etc/b", traits={"become": each}) for each in others.split()]
    restart = service("restart", "restarted", traits={"become": "unset"})
    play = outline([*tasks, write("/home/app/a.conf", "restart")], [restart])
    assert len(verdicts("handler-without-become", play)) == fires
