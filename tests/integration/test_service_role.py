"""What the service role does to a service."""

import http.server
import json
import re
import socket
import threading

import pytest
from harness import change, play
from service_machine import (
    ALL_ON,
    FLUSH,
    OTHER_MANAGER,
    STOCK,
    Machine,
    guarded,
    notify,
    service,
)

pytestmark = pytest.mark.slow(every=10)


@pytest.fixture
def machine(project):
    return Machine(project)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def website(machine):
    """/ok answers, /late answers the second time, /slow after two seconds, and /down never."""

    class Page(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            again = f"GET {self.path}" in machine.log()
            with open(machine.state / "h1.log", "a") as log:
                print("GET", self.path, file=log)
            if self.path in ("/slow", "/down"):
                threading.Event().wait(2)
            self.send_response(503 if self.path == "/down" or (self.path == "/late" and not again) else 200)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("plugins", [STOCK, ALL_ON | {"order": "notified"}], ids=["stock", "notified"])
def test_each_step_runs_once_and_in_order(machine, website, plugins):
    backwards = notify("start a", "reload a", "restart a", "stop a", "daemon-reload a")
    machine.site(play([backwards, backwards], roles=[guarded("a", health_url=f"{website}/ok")]))
    run = machine.run(**plugins)
    # Ansible's module starts a stopped service for `restarted`, which leaves `start` nothing to do.
    assert machine.log() == ["daemon-reload", "test a", "stop a", "start a", "GET /ok"]
    steps = ["prepare", "daemon-reload", "test config", "accept config", "stop", "restart", "start", "check URL"]
    assert re.findall(r"RUNNING HANDLER \[.* : a: (.*)\]", run.stdout) == steps
    assert run.findings == []


@pytest.mark.parametrize(
    "plugins", [{"strategy": "free", **STOCK}, ALL_ON | {"order": "notified"}], ids=["free", "notified"]
)
def test_restart_absorbs_its_own_reload_in_that_flush_only(machine, plugins):
    tasks = [notify("reload a", "restart a", "restart c", "reload b"), FLUSH, notify("reload a")]
    machine.site(play(tasks, roles=[service("a"), service("b"), service("c")]))
    machine.run(**plugins)
    assert (sorted(machine.log()[:3]), machine.log()[3:]) == (["reload b", "restart a", "restart c"], ["reload a"])


def test_the_trace_reads_plainly(machine):
    machine.site(play([change("Write a.conf", "restart a")], roles=[guarded("a")]))
    run = machine.run(**ALL_ON)
    names = ["restart a", "a: prepare", "a: test config", "a: accept config", "a: restart"]
    assert run.outcomes() == [(name, "ran", None) for name in names]
    assert re.search(r"ran +restart a +h1 +<- Write a.conf", run.recap), run.recap
    assert machine.owed() == []


def test_immediately_runs_the_whole_chain(machine):
    tasks = [notify("restart a", vars={"belfry_timing": "immediately"}), {"command": "note next task"}]
    machine.site(play(tasks, roles=[guarded("a")]))
    machine.run(**ALL_ON)
    assert machine.log() == ["test a", "restart a", "next task"]


def test_a_failed_config_test_stops_all_that_follows_even_when_forced(machine):
    machine.set("a.broken")
    machine.site(play([notify("stop a", "restart a", "start a")], roles=[guarded("a")]))
    machine.run("--force-handlers", rc=2, **STOCK)
    assert machine.log() == ["test a"]


def test_a_rescued_config_test_still_holds_the_service_back(machine):
    machine.set("a.broken")
    rescued = {"block": [notify("stop a", "restart a", "start a", "reload b"), FLUSH], "rescue": [FLUSH]}
    mend = {"command": f"rm {machine.state}/a.broken", "notify": "reload a"}
    machine.site(play([rescued], roles=[guarded("a"), guarded("b")], post_tasks=[mend]))
    machine.run(**STOCK)
    assert machine.log() == ["test a", "test b", "reload b", "test a", "reload a"]


def test_health_checks_wait_for_a_late_or_slow_service(machine, website, closed_port):
    roles = [
        service("a", health_url=f"{website}/late", health_port=website.rpartition(":")[2]),
        service("b", health_url=f"{website}/slow"),
    ]
    machine.site(play([notify("restart a", "reload b")], roles=roles))
    run = machine.run(env={"http_proxy": f"http://127.0.0.1:{closed_port}", "no_proxy": ""}, **STOCK)
    assert machine.log() == ["restart a", "GET /late", "GET /late", "reload b", "GET /slow"]
    assert "a: check port" in run.stdout


def test_a_closed_port_halts_a_rollout(machine, closed_port):
    machine.site(play([notify("restart a")], roles=[service("a", health_port=closed_port, health_timeout=1)], serial=1))
    run = machine.run(rc=2, inventory="h1,h2,", **STOCK)
    assert (machine.log("h1"), machine.log("h2")) == (["restart a"], [])
    assert f"127.0.0.1:{closed_port}" in run.output


def test_a_failing_url_halts_a_rollout_at_the_time_limit(machine, website):
    roles = [service("a", health_url=f"{website}/down", health_timeout=4)]
    machine.site(play([notify("restart a")], roles=roles, serial=1))
    run = machine.run(rc=2, inventory="h1,h2,", **STOCK)
    # An answer takes two seconds, so a third try would start after the limit.
    assert machine.log() in (["restart a", "GET /down"], ["restart a", "GET /down", "GET /down"])
    assert machine.log("h2") == []
    assert "503" in run.output


def test_become_is_set_for_one_service_or_inherited(machine):
    roles = [guarded("a", become=True, become_user="alice"), service("b")]
    machine.site(
        play([notify("daemon-reload a", "restart a", "restart b")], roles=roles),
        play(
            [notify("restart c", "restart d")],
            roles=[service("c"), service("d", become=False)],
            become=True,
            become_user="bob",
        ),
    )
    machine.run(env={"ANSIBLE_BECOME_EXE": "fake-sudo"}, **STOCK)
    alice = ["daemon-reload as alice", "test a as alice", "restart a as alice"]
    assert machine.log() == [*alice, "restart b", "restart c as bob", "restart d"]


def test_throttle(machine):
    """The stand-in fails a slow restart that overlaps another."""
    machine.set("a.slow")
    machine.site(play([notify("restart a")], roles=[service("a", throttle=1)]))
    machine.run(inventory="h1,h2,", **STOCK)
    assert machine.log("h1") == machine.log("h2") == ["restart a"]


def test_user_scope_and_named_managers(machine):
    machine.project.write("library/other.py", OTHER_MANAGER)
    roles = [
        service("a", scope="user"),
        service("b", manager="other"),
        service("c", manager="ansible.builtin.systemd_service"),
    ]
    tasks = [notify(*(f"{verb} {name}" for name in "abc" for verb in ("daemon-reload", "restart")))]
    machine.site(play(tasks, roles=roles), manager=None)
    machine.run(**STOCK)
    user = ["daemon-reload --user", "restart a --user"]
    assert machine.log() == [*user, "other: restarted b", "daemon-reload", "restart c"]


def test_the_manager_comes_from_facts_or_is_detected(machine):
    """Whichever manager this machine has, its module is replaced by the stand-in."""
    machine.site(play([notify("daemon-reload a", "restart a")], roles=[service("a")]), manager=None)
    facts = {"ansible_facts": {"service_mgr": "systemd"}}
    machine.run("-e", json.dumps(facts), **STOCK)
    assert machine.log() == ["daemon-reload", "restart a"]

    for name in ("service", "systemd", "sysvinit"):
        machine.project.write(f"library/{name}.py", OTHER_MANAGER)
    machine.site(play([notify("restart a")], roles=[service("a")]), manager=None)
    machine.run(**STOCK)
    assert machine.log() == ["other: restarted a"]


def test_keep_stopped(machine):
    machine.set("a.stopped", "c.stopped")
    roles = [service("a", keep_stopped=True), service("b", keep_stopped=True), service("c")]
    tasks = [notify("restart a", "restart b", "restart c"), FLUSH, notify("reload a", "start a"), FLUSH]
    machine.site(play([*tasks, notify("reload a")], roles=roles))
    run = machine.run(**ALL_ON)
    assert machine.log() == ["restart b", "start c", "start a", "reload a"]
    assert run.findings == []
    assert not [each for each in run.outcomes() if each[1] in ("lost", "failed")]


def test_check_mode_touches_nothing_even_before_the_service_is_installed(machine, closed_port):
    machine.set("a.broken", "b.missing")
    roles = [guarded("a", health_port=closed_port, health_url=f"http://127.0.0.1:{closed_port}"), service("b")]
    machine.site(play([notify("daemon-reload a", "restart a", "restart b")], roles=roles))
    run = machine.run("--check", **STOCK)
    assert machine.log() == []
    assert re.search(r"a: restart\] \*+\nchanged", run.stdout), run
