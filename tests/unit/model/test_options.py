"""Reading the values of options."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.options import read_options


def read(**given):
    return read_options({name: (value, "/etc/ansible.cfg") for name, value in given.items()}, "/home")


def test_letter_case_and_spaces_do_not_matter():
    options = read(replay=" All", order="SORTED ", max_age=" 2D ", keep_traces=" 3 ", ignore="Never-Fires")
    assert (options.replay, options.order, options.max_age, options.keep_traces) == ("all", "sorted", 172800, 3)
    assert (options.ignore, options.problems) == (("never-fires",), ())
    assert options.for_play({"fail_on": "Never"}).fail_on == "never"


@pytest.mark.parametrize("name", ["ledger", "trace_file", "baseline"])
@pytest.mark.parametrize("value", ["$NOT_SET/x", "a/${NOT_SET}", "postgresql://me:hunter2@$NOT_SET/db"])
def test_an_unset_variable_is_named(name, value):
    options = read(**{name: value})
    (problem,) = options.problems_with(name)
    assert ("$NOT_SET" in problem, "hunter2" in problem, getattr(options, name)) == (True, False, None)


@pytest.mark.parametrize(
    "value",
    [
        *("postgresql://me:a$bc@db/x", "postgresql://me:a/$bc?d@db/x", "postgresql://db/x?password=/$bc"),
        *("host=db password=a$bc", "postgresql:/me:a$bc@db"),
    ],
)
def test_a_dollar_in_a_password_is_left_alone(value):
    options = read(ledger=value)
    assert (options.problems, options.ledger.endswith(value)) == ((), True)


@pytest.mark.parametrize(("value", "location"), [("state", "/etc/state"), ("postgresql://db/x", "postgresql://db/x")])
def test_a_variable_gives_a_path_or_a_url(monkeypatch, value, location):
    monkeypatch.setenv("WHERE", value)
    assert read(ledger=" $WHERE ").ledger == location
