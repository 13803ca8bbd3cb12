"""The words of every reason, and the commands in their advice."""

import re
import shlex
from string import Formatter

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.delivery import DeliveryRequest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.reasons import reason
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.commands import Commands
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.reasons import _WORDS, advice_of, sentence

PROD = Commands(playbook="site.yml", inventory=("-i", "prod"))


def filled(code):
    """With every field that is not a command."""
    names = {name for words in _WORDS[code] for _text, name, *_format in Formatter().parse(words) if name}
    fields = {name for name in names if not re.match("deliver|release|rename", name)} | {"target", "host"}
    return reason(code, **{name: name.upper() for name in fields})


@pytest.mark.parametrize("form", ["command", "playbook", "awx"])
def test_every_reason_can_be_said_in_every_form(form):
    for code in _WORDS:
        said = sentence(filled(code), PROD._replace(form=form))
        assert not re.search(r"\{\w+\}|[.?!][.;]", said.replace("...", "")), said


def test_no_advice_names_a_delivery_without_its_playbook_or_a_command_that_forgets():
    for code in _WORDS:
        assert not re.search(r"belfry deliver(?! site.yml)|belfry forget", advice_of(filled(code), PROD)), code


def test_a_message_that_ends_its_own_sentence_gets_no_second_stop():
    said = sentence(reason("running_without_ledger", error="Is the server accepting connections?"))
    assert said.startswith("Is the server accepting connections? Lost handlers")


def test_what_is_said_of_a_held_debt_too_does_not_call_it_lost():
    codes = ("other_value", "was_unset", "no_longer_changed", "other_project", "other_controller", "other_environment")
    assert not [code for code in codes if "lost" in sentence(filled(code))]


def test_advice_in_a_delivery_keeps_its_pace_and_its_choice():
    paced = PROD._replace(request=DeliveryRequest(only=("app", "db"), serial="1"))
    advice = advice_of(reason("undecided_tasks"), paced, ["3f9a61c2"], "app").rpartition(": ")[2]
    assert shlex.split(advice)[5:] == ["--serial", "1", "--only", "3f9a61c2", "--yes"]
