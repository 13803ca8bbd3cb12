"""The five conditions, on plain records."""

import random

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.debt import (
    HELD_AT_A_FLUSH,
    Debt,
    DebtKey,
    Identity,
    State,
    next_state,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.evidence import (
    Evidence,
    Profile,
    RanWithout,
    Stop,
)
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.options import Options
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.reasons import reason
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.reasons import sentence
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.decision import (
    Candidate,
    Deliver,
    Keep,
    Situation,
    decide,
    forecast,
)

OTHER_ACT = reason("other_value", name="app")
DRAIN = RanWithout("drain", "drain", is_earlier=True)
MIGRATION = Stop("migrate", "command")


def identity(name):
    return Identity(name, "", "", name, None, "site.yml", 1)


def debt(name, task="write", run="run", state=State.OWED, in_doubt=False, why=None, **evidence):
    terms = DebtKey(identity(name), identity(task), name, "play", "site.yml")
    return Debt(0, "scope", "web", terms, 0, run, in_doubt, why, state=state, evidence=Evidence(**evidence))


def owed(name, role="dependent", rank=0, barred="", debt_fields=(), **fields):
    profile = Profile(role, rank, barred=barred)
    return Candidate(debt(name, **dict(debt_fields)), name, profile, **{"is_ready": True, **fields})


def verdicts(*candidates, **situation):
    """By handler, the condition that keeps it, or `goes`."""
    found = decide(list(candidates), Situation(**situation))
    assert all(sentence(each.reason) != each.reason.code for each in found.values() if isinstance(each, Keep))
    return {each.handler: "goes" if isinstance(v, Deliver) else int(v.condition) for each, v in found.items()}


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        ({"debt_fields": {"in_doubt": True}}, 1),
        ({"debt_fields": {"handler_cut_off": True}}, 1),
        ({"unpassed": (MIGRATION,)}, 2),
        ({"difference": OTHER_ACT}, 3),
        ({"ran_without": [DRAIN]}, 4),
        ({"is_held": True}, 5),
        ({"barred": "reboot"}, 5),
        ({"debt_fields": {"state": State.PARKED}}, 5),
    ],
)
def test_each_condition_keeps_a_debt_unless_it_is_forced(fields, condition):
    assert verdicts(owed("restart")) == {"restart": "goes"}
    assert verdicts(owed("restart", **fields)) == {"restart": condition}
    (verdict,) = decide([owed("restart", is_forced=True, **fields)], Situation()).values()
    assert verdict.overrides.condition == condition


def test_a_doubt_goes_only_on_request():
    doubt = owed("restart", debt_fields={"in_doubt": True})
    assert verdicts(doubt, options=Options(replay_in_doubt=True)) == {"restart": "goes"}


@pytest.mark.parametrize(
    ("role", "rank", "task", "verdict"),
    [
        ("dependent", 0, "write", 4),
        ("dependent", 2, "other", 4),
        ("independent", 0, "write", "goes"),
        ("independent", 2, "other", "goes"),
        ("independent", 2, "write", 4),
    ],
)
def test_only_an_independent_handler_goes_alone_and_not_past_another_kind(role, rank, task, verdict):
    stays = owed("stays", rank=1, is_ready=False)
    assert verdicts(stays, owed("it", role, rank, debt_fields={"task": task})) == {"stays": 0, "it": verdict}


def test_another_runs_loss_and_an_earlier_hold_keep_nothing_back():
    for fields in ({"run": "other"}, {"why": HELD_AT_A_FLUSH}):
        assert verdicts(owed("stays", is_held=True, debt_fields=fields), owed("it")) == {"stays": 5, "it": "goes"}


def test_a_needed_debt_goes_along_or_keeps_the_other():
    stop = owed("stop", needs=["start"])
    assert verdicts(stop, owed("start", is_ready=False)) == {"stop": "goes", "start": "goes"}
    assert verdicts(stop, owed("start", is_ready=False, difference=OTHER_ACT)) == {"stop": 4, "start": 3}


def test_only_splits_a_loss_between_tasks_but_not_within_one():
    named = owed("restart", rank=1, is_named=True)
    for task, verdict in (("other", "goes"), ("write", 4)):
        left = owed("drain", is_chosen=False, debt_fields={"task": task})
        assert verdicts(left, named, is_delivery=True)["restart"] == verdict


def test_yes_is_the_word_for_a_held_debt_alone():
    for state, verdict in ((State.HELD, "goes"), (State.OWED, 4)):
        it = owed("restart", ran_without=[DRAIN], debt_fields={"state": state})
        assert verdicts(it, is_delivery=True) == {"restart": 4}
        assert verdicts(it, is_delivery=True, is_confirmed=True) == {"restart": verdict}


def test_once_a_replay_has_stopped_a_run_the_hosts_other_replays_stop_none():
    for first, spared in ((State.OWED, False), (State.FAILING, True)):
        candidates = [owed("a", debt_fields={"state": first}), owed("b")]
        assert decide(candidates, Situation())[candidates[1]].spares_the_run is spared


def test_the_forecast_names_what_a_rerun_cannot_mend_before_the_failed_task():
    stopped = debt("a", failed_at=(MIGRATION,), profile=Profile("independent"))
    reboot = debt("b", failed_at=(MIGRATION,), profile=Profile(rank=1, barred="reboot"))
    lost_with_it = debt("c", failed_at=(MIGRATION,), profile=Profile(rank=2))
    found = forecast([stopped, reboot, lost_with_it, debt("d", run="other")], Options(), 0)
    assert {each.terms.handler.name: keep.condition for each, keep in found.items()} == {"a": 2, "b": 5, "c": 4}


def test_only_a_parked_debt_stays_as_it_is_for_good():
    assert next_state(State.OWED, "replay failed") is State.FAILING
    assert next_state(State.FAILING, "another replay failed") is State.FAILING
    assert {next_state(State.PARKED, each) for each in ("lost", "replay failed")} == {State.PARKED}


@pytest.mark.parametrize("seed", range(300))
def test_knowing_less_never_runs_more(seed):
    def going(is_disguised):
        dice, candidates = random.Random(seed), []
        for rank in range(6):
            role = dice.choice(["independent", "prerequisite", "dependent"])
            loss = {"task": dice.choice("ab"), "run": dice.choice("xy"), "in_doubt": dice.random() < 0.1}
            about = {"is_ready": dice.random() < 0.85, "difference": OTHER_ACT if dice.random() < 0.1 else None}
            candidates.append(owed(f"h{rank}", "dependent" if is_disguised else role, rank, "", loss, **about))
        found = verdicts(*candidates)
        gone = {each for each in candidates if found[each.handler] == "goes"}
        assert all(each.is_ready and not (each.difference or each.debt.in_doubt) for each in gone)
        broken = {each.debt.loss for each in candidates if each not in gone}
        assert not any(each.profile.role == "dependent" and each.debt.loss in broken for each in gone)
        return {each.handler for each in gone}

    assert going(is_disguised=True) <= going(is_disguised=False)
