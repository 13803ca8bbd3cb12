import json

from ansible_collections.belfry.handlers.plugins.plugin_utils._model.nested import is_larger_than, written_out
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.templates import strings_in


def doubling(leaf):
    value = [leaf]
    for _ in range(60):
        value = [value, value]
    return value


def test_an_ordinary_alias_is_written_out():
    shared = {"a": (1, 2)}
    assert written_out([shared, shared]) == [{"a": [1, 2]}] * 2
    assert not is_larger_than([shared, shared], 9) and is_larger_than([shared, shared], 8)


def test_a_doubling_alias_stays_small_and_still_shows_a_change():
    one, other = (json.dumps(written_out(doubling(leaf))) for leaf in "xy")
    assert len(one) < 1_000_000 and one != other
    assert list(strings_in(doubling("x"))) == ["x"] and is_larger_than(doubling("x"), 10**9)


def test_a_value_that_contains_itself_becomes_unknown_there():
    value = ["x"]
    value.append(value)
    assert written_out(value) == ["x", "{{ lookup('yaml_alias', 0) }}"]
    assert list(strings_in(value)) == ["x"] and is_larger_than(value, 10**9)
