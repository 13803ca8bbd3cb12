import random

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._features.rolling.batches import Rollout
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.declarations import read_declarations


def sizes_of(value):
    declared = read_declarations({"belfry_serial": value}, "handler")
    return declared.serial, bool(declared.rolling_problems)


@pytest.mark.parametrize(
    ("value", "sizes"), [(2, ("2",)), (" 25% ", ("25%",)), ([1, "100%"], ("1", "100%")), (False, ())]
)
def test_sizes(value, sizes):
    assert sizes_of(value) == (sizes, False)


@pytest.mark.parametrize("value", [0, -1, "0%", "101%", 1.5, True, None, "", [], [1, 0], "two", {"a": 1}, "{{ n }}"])
def test_a_wrong_size_never_means_all_at_once(value):
    assert sizes_of(value) == ((), True)


def test_a_misspelling_is_a_wrong_size():
    assert read_declarations({"belfry_seriel": 1}, "handler").rolling_problems


@pytest.mark.parametrize(
    ("sizes", "expected"), [(("3",), [3, 3, 3, 1]), (("1", "25%"), [1, 2, 2, 2, 2, 1]), (("1%", "100%"), [1, 9])]
)
def test_batches_are_those_of_a_plays_serial(sizes, expected):
    waiting = [f"h{number}" for number in range(10)]
    rollout, batches = Rollout(sizes, hosts=set(waiting)), []
    while waiting:
        while waiting and rollout.admit(waiting[0]):
            waiting.pop(0)
        batches.append(len(rollout.inside))
        rollout.inside.clear()
    assert batches == expected


@pytest.mark.parametrize("seed", range(50))
def test_hosts_that_come_and_go_at_random_never_overfill_a_batch(seed):
    dice = random.Random(seed)
    sizes = [dice.randint(1, 4) for _ in range(dice.randint(1, 3))]
    rollout, waiting, batches = Rollout(tuple(map(str, sizes))), [f"h{number}" for number in range(12)], {}
    while waiting:
        if rollout.inside and dice.random() < 0.5:
            rollout.inside.remove(dice.choice(sorted(rollout.inside)))
        elif rollout.admit(waiting[-1]):
            batches[waiting.pop()] = rollout.batch
        assert len({batches[host] for host in rollout.inside}) <= 1
        assert len(rollout.inside) <= sizes[min(rollout.batch, len(sizes)) - 1]
