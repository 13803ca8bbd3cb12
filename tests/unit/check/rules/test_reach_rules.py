"""The rules on notifies, handlers and flushes that never take effect."""

from dataclasses import replace

import pytest
from unit.builders import flush, handler, outline, place, role, step, verdicts, when

WRITE, USE = step("write", "restart"), step("use")
LEFT_OUT = flush(unreached="tags")


@pytest.mark.parametrize(
    ("task", "fires"),
    [
        (step("silenced", "restart", changed_when=[False]), True),
        (step("a quiet module", "restart", action="ansible.builtin.debug"), True),
        (step("made to change", "restart", action="debug", changed_when=[True]), False),
        (step("an expression", "restart", changed_when=["result.rc == 2"]), False),
        (step("only a daemon-reload", "restart", action="systemd", args={"daemon_reload": True}), True),
        (step("unknown arguments", "restart", action="systemd", args={"_variable_params": "{{ all }}"}), False),
        (step("no notify", changed_when=[False]), False),
    ],
)
def test_never_fires(task, fires):
    assert verdicts("never-fires", outline([task], [handler("restart")])) == [("warning", task.place)] * fires


@pytest.mark.parametrize(("action", "fires"), [("stat", True), ("command", False)])
def test_never_fires_on_a_block_only_if_none_of_its_tasks_can_change(action, fires):
    block = place()
    tasks = [step("inherits it", "restart", action=each, notify_inherited_from=block) for each in ("debug", action)]
    assert verdicts("never-fires", outline(tasks, [handler("restart")])) == [("warning", block)] * fires


@pytest.mark.parametrize(
    ("gates", "how", "fires"),
    [
        ([], {"inherited": True}, True),
        (["web"], {"inherited": True}, True),
        (["tls | bool", "(web)"], {"inherited": True}, False),
        ([], {"inherited": False}, False),
        ([], {"inherited": True, "for_handlers": True}, False),
    ],
    ids=["no condition", "half of it", "in other words", "its own", "written for handlers"],
)
def test_inherited_condition(gates, how, fires):
    restart = handler("restart", conditions=when("web and tls", **how))
    play = outline([step("write", "restart", gates=frozenset(gates))], [restart])
    assert verdicts("inherited-condition", play) == [("warning", restart.place)] * fires


@pytest.mark.parametrize(("second", "fires"), [("web", False), ("db", True)])
def test_inherited_condition_follows_a_chain_to_all_its_tasks(second, fires):
    restart = handler("restart", conditions=when("web", inherited=True))
    tasks = [step("write", "build", gates=frozenset([gate])) for gate in ("web", second)]
    play = outline(tasks, [handler("build", "restart"), restart])
    assert verdicts("inherited-condition", play) == [("warning", restart.place)] * fires


@pytest.mark.parametrize(
    ("is_used_twice", "unreached", "expected"),
    [(True, None, ["warning"]), (False, None, ["note"]), (True, "when", [])],
    ids=["also used without it", "the only use", "its include is skipped too"],
)
def test_inherited_condition_for_a_notify_from_another_role(is_used_twice, unreached, expected):
    plain = handler("restart", role=role("proxy", path="/proxy"))
    conditional = replace(plain, conditions=when("public", inherited=True), unreached=unreached)
    play = outline([step("write", "restart", role=role("app", path="/app"))], [plain] * is_used_twice, [conditional])
    assert [severity for severity, _place in verdicts("inherited-condition", play)] == expected


def test_dead_rescue_is_reported_once_for_the_steps_of_a_block():
    rescue = place()
    include = handler("restart", steps=(handler("stop", dead_section=rescue), handler("start", dead_section=rescue)))
    assert verdicts("dead-rescue", outline([], [include])) == [("warning", rescue)]


def test_dead_rescue_spares_a_plain_include():
    assert verdicts("dead-rescue", outline([], [handler("restart", steps=(handler("stop"),))])) == []


def test_flush_filtered_is_reported_at_the_flush():
    play = outline([WRITE, LEFT_OUT, USE, step("use again")], [handler("restart")])
    assert verdicts("flush-filtered", play) == [("warning", LEFT_OUT.place)]


@pytest.mark.parametrize(
    "tasks",
    [
        pytest.param([WRITE, flush(), USE], id="selected"),
        pytest.param([WRITE, LEFT_OUT], id="nothing follows"),
        pytest.param([WRITE, LEFT_OUT, flush(), USE], id="another flush"),
        pytest.param([step("write", "restart", unreached="tags"), LEFT_OUT, USE], id="notifier left out"),
        pytest.param([WRITE, flush(unreached="tags", opted_out=True), USE], id="tagged never"),
        pytest.param([WRITE, flush(unreached="tags", role=role("db")), USE], id="of another role"),
    ],
)
def test_flush_filtered_spares(tasks):
    assert verdicts("flush-filtered", outline(tasks, [handler("restart")])) == []


@pytest.mark.parametrize(("tasks", "fires"), [([WRITE], True), ([WRITE, flush()], False), ([USE], False)])
def test_flush_filtered_without_implicit_flushes(tasks, fires):
    play = outline(tasks, [handler("restart")], implicit_flushes=False)
    assert verdicts("flush-filtered", play) == [("warning", play.place)] * fires
