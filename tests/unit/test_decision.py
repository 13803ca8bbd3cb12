"""The ledger's decision, on plain records."""

import random

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.debt import (
    Debt,
    DebtKey,
    Identity,
    State,
    next_state,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.reasons import reason
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.resolver import HandlerTable
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.decision import (
    Candidate,
    Deliver,
    Situation,
    decide,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.relations import Relations
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.same_act import Difference
from unit.builders import command, handler, service

OTHER_ACT = [Difference("app", reason("other_value", name="app"), acting=True, certain=True)]


def case(owed, siblings, state=State.OWED, **fields):
    identity = Identity(owed.name, "", "", owed.name, None, "site.yml", 1)
    debt = Debt(0, "scope", "web", DebtKey(identity, identity, "", "", ""), 0, "run", state=state)
    return Candidate(debt, owed, **{"is_ready": True, "siblings": siblings, "replay": owed.declared.replay, **fields})


def running(handlers, cases):
    """The names of the handlers that would run."""
    verdicts = decide(Situation(Relations(HandlerTable([handlers])), cases))
    plans = [(each.handler, *plan.ahead, *plan.behind) for each, plan in verdicts.items() if isinstance(plan, Deliver)]
    return [each.name for each in handlers if any(each in plan for plan in plans)]


@pytest.mark.parametrize(
    ("earlier", "later", "delivered"),
    [
        (command("a", "lb out"), command("z", "lb in"), False),
        (handler("a", action="file", args={"state": "touch"}), handler("z", action="file"), False),
        (service("a", "stopped", unit="cron"), service("z", "started", unit="cron"), False),
        (command("a", "systemctl daemon-reload"), command("z", "warm the cache"), True),
        (service("a", "restarted", unit="db"), command("z", "warm the cache"), True),
        (command("a", "migrate"), service("z", "reloaded", unit="proxy"), True),
        (command("a", "migrate"), handler("z", action="wait_for"), True),
        (command("a", "migrate"), handler("z", action="community.general.slack"), True),
    ],
)
def test_a_precondition_that_may_have_lapsed(earlier, later, delivered):
    handlers = [earlier, service("restart", "restarted"), later]
    assert ("restart" in running(handlers, [case(each, handlers) for each in handlers[1:]])) == delivered
    assert running(handlers, [case(each, handlers) for each in handlers]) == ["a", "restart", "z"]


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_a_drain_a_restart_and_an_undrain_go_together_or_not_at_all(kept):
    handlers = [command("drain", "lb drain"), service("restart", "restarted"), command("undrain", "lb undrain")]
    cases = [case(each, handlers) for each in handlers]
    cases[kept].differences = OTHER_ACT
    assert running(handlers, cases) == []


def test_once_a_replay_has_failed_a_run_the_hosts_other_replays_fail_none():
    handlers = [service("restart a", "restarted"), service("restart b", "restarted")]
    for first, spared in ((State.OWED, False), (State.FAILING, True)):
        cases = [case(handlers[0], [], first), case(handlers[1], [])]
        assert decide(Situation(Relations(HandlerTable([handlers])), cases))[cases[1]].spares_the_run is spared


def test_only_a_parked_debt_stays_as_it_is_for_good():
    assert next_state(State.OWED, "replay failed") is State.FAILING
    assert next_state(State.FAILING, "another replay failed") is State.FAILING
    assert {next_state(State.PARKED, each) for each in ("lost", "replay failed")} == {State.PARKED}


@pytest.mark.parametrize("seed", range(300))
def test_whatever_is_owed(seed):
    chance = random.Random(seed)
    handlers = [
        command("test", "nginx -t"),
        command("first", "one", belfry_sequence="s"),
        command("second", "two", belfry_sequence="s"),
        service("stop", "stopped"),
        command("migrate", "migrate"),
        service("start", "started"),
        command("reboot", "reboot"),
    ]
    cases = [
        case(each, handlers, chance.choice(list(State)), differences=chance.choice([[], [], OTHER_ACT]))
        for each in handlers
        if chance.random() < 0.6
    ]
    names, fit = running(handlers, cases), {c.handler.name for c in cases if not c.differences}
    assert "reboot" not in names
    assert ("first" in names) == ("second" in names)
    assert "stop" not in names or "start" in names
    assert {"stop", "migrate"} & {*names} <= fit
