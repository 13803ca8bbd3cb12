"""The service role's `serial`, `drain` and `undrain`."""

import socket

import pytest
from harness import LINEAR, play
from service_machine import ALL_ON, FLUSH, STOCK, Machine, guarded, notify, service

pytestmark = pytest.mark.slow(every=6)

HOSTS = "h1,h2,h3,"
DELIVER = ("--tags", "belfry_deliver", "--skip-tags", "always")
DRAINS = {"drain": "drain.yml", "undrain": "tasks/undrain.yml"}
TURN = ["test a", "drain a", "restart a", "undrain a"]


@pytest.fixture
def machine(project):
    """The playbook is not in the working directory, and the tasks files are beside it."""
    for verb, path in DRAINS.items():
        project.write(f"plays/{path}", [{"command": f"note {verb} {{{{ belfry_service }}}}"}])
    return Machine(project, playbook="plays/site.yml")


def on(host, steps):
    return [f"{host} {step}" for step in steps]


def test_a_rollout_halts_resumes_and_leaves_a_held_host_for_later(machine):
    conf = f"{machine.state}/{{{{ inventory_hostname }}}}.conf"
    write = {"command": {"cmd": f"touch {conf}", "creates": conf}, "notify": "restart a"}
    with socket.socket() as health:
        health.bind(("127.0.0.1", 0))
        port = f"{{{{ {health.getsockname()[1]} if inventory_hostname == 'h2' else 0 }}}}"
        machine.site(play([write], roles=[guarded("a", serial=1, health_port=port, health_timeout=1, **DRAINS)]))

        machine.set("h2.broken")
        machine.run(rc=2, inventory=HOSTS, **ALL_ON)
        assert machine.history() == [*on("h1", TURN), "h2 test a"]

        (machine.state / "h2.broken").unlink()
        run = machine.run(*DELIVER, rc=2, inventory=HOSTS, **ALL_ON)
        assert (machine.history(), f":{health.getsockname()[1]}" in run.output) == (on("h2", TURN[:3]), True), run

        health.listen()
        machine.project.write("plays/host_vars/h3.yml", {"belfry_hold": "all"})
        run = machine.run(inventory=HOSTS, **ALL_ON)
        assert (machine.history(), run.findings) == (["h2 undrain a"], []), run

    run = machine.run(*DELIVER, inventory=HOSTS, **ALL_ON)
    assert (machine.history(), "0 still owed" in run.recap) == (on("h3", TURN), True), run


def test_a_hold_keeps_the_drain_back_too(machine):
    machine.site(play([notify("restart a")], roles=[guarded("a", serial=1, **DRAINS)]))
    run = machine.run("-e", 'belfry_hold="restart a"', **ALL_ON)
    assert (machine.log(), run.outcomes()) == ([], [("restart a", "held", None)])


def test_on_stock_ansible_a_host_is_undrained_only_when_its_service_runs(machine):
    machine.set("b.stopped")
    tasks = [notify("stop a", "restart b"), FLUSH, notify("start a"), FLUSH, notify("reload a")]
    machine.site(play(tasks, roles=[service("a", **DRAINS), service("b", keep_stopped=True, **DRAINS)]))
    machine.run(**STOCK)
    assert machine.log() == [
        *("drain a", "stop a", "drain b"),
        *("start a", "undrain a"),
        *("drain a", "reload a", "undrain a"),
    ]


def test_a_size_that_is_not_honoured_touches_nothing_even_after_a_rescue(machine):
    rescued = {"block": [notify("restart a"), FLUSH], "rescue": [FLUSH]}
    machine.site(play([rescued], roles=[service("a", serial=1, **DRAINS)]))
    run = machine.run(**STOCK)
    assert (machine.log(), "rescued=1" in run.stdout, "a is not being rolled" in run.output) == ([], True, True), run


def test_the_inventory_may_give_the_size_if_the_hosts_agree(machine):
    machine.site(play([notify("restart a")], roles=[guarded("a", **DRAINS)]))
    machine.project.write("plays/host_vars/h2.yml", {"belfry_service_serial": 1})
    run = machine.run(rc=2, inventory="h1,h2,", **ALL_ON)
    assert (machine.history(), "belfry_serial" in run.output) == ([], True), run

    machine.project.write("plays/host_vars/h1.yml", {"belfry_service_serial": 1})
    machine.run(inventory="h1,h2,", **ALL_ON)
    assert machine.history() == [*on("h1", TURN), *on("h2", TURN)]


def test_check_objects_only_to_a_size_on_a_stock_strategy(machine):
    tasks = [notify(*(f"{verb} {name}" for name in "ab" for verb in ("daemon-reload", "restart", "reload")))]
    machine.site(
        play(tasks, roles=[guarded("a", serial=[1, "50%"], **DRAINS), service("b", serial=2)], strategy=LINEAR),
        play(tasks, roles=[guarded("a", **DRAINS), service("b")]),
        play([notify("restart a")], roles=[service("a", serial=1)], strategy="linear"),
    )
    assert machine.findings() == ["inert-declaration"]


def test_a_task_may_set_the_size(machine):
    machine.project.write("plays/stage.yml", {"belfry_service_serial": 1})
    machine.site(play([{"include_vars": "stage.yml"}, notify("restart a")], roles=[guarded("a", **DRAINS)]))
    machine.run(inventory="h1,h2,", **ALL_ON)
    assert machine.history() == [*on("h1", TURN), *on("h2", TURN)]
