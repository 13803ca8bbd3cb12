"""What a fingerprint holds, on plain values."""

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._ansible.operator import repository_of
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.evidence import Evidence
from ansible_collections.belfry.handlers.plugins.plugin_utils._ledger.fingerprint import Fingerprint
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.play import RunningPlay
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Outline, Place
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.environment import environment_marks
from ansible_collections.belfry.handlers.plugins.plugin_utils._replay.survey import Reader, Secrecy, Survey
from ansible_collections.belfry.handlers.plugins.plugin_utils._templates.scanner import reads_in


def test_a_debt_of_0_2_is_compared_with_what_that_release_recorded():
    # Release 0.2.0 stored these digests for these values, under this salt.
    salt, stored = b"f49d7e7fb28717820609320160b24ed9", {"app": "9b19d896", "db": "1d31d4c8", "environment": "e9b24af5"}
    variables = {
        "app": "shop",
        "db": {"name": "shop", "password": "plum", "PATH": "/bin"},
        "db_password": "{{ lookup('pipe', 'echo plum') }}",
    }
    survey = Survey(Reader(RunningPlay(Outline("", "", Place("", 0))), salt, lambda value: value), "h1")
    survey.follow(reads_in("{{ db | length }} {{ db_password }} {{ app }}"), lambda: variables)
    survey.note_keyword("environment", [{"http_proxy": "http://proxy.invalid", "STAGE": "test"}], Secrecy())
    side = survey.side
    assert (side.former.values, side.former.lookups) == (stored, ())
    assert (side.values["db.password"], side.lookups) == ("secret", ("pipe",))


def test_the_secrets_of_the_environment_share_one_digest():
    given = {"KUBECONFIG": "a", "PWD": "/", "CLOUD_TOKEN": "b", "DATABASE": "postgresql://me:plum@db/shop"}
    marks, other = (environment_marks(b"salt", tuple(each.items())) for each in (given, given | {"CLOUD_TOKEN": "c"}))
    assert (marks["CLOUD_TOKEN"], marks["DATABASE"], "PWD" in marks) == ("secret", "secret", False)
    assert [name for name in marks if marks[name] != other[name]] == ["(secrets)"]


def test_a_variable_that_may_name_a_target_is_compared():
    given = dict.fromkeys(("COLOR", "SSH_HOST", "NODE_NAME", "WORKSPACE", "COLORTERM", "SSH_TTY"), "a")
    assert {*environment_marks(b"salt", tuple(given.items()))} == {"COLOR", "SSH_HOST", "NODE_NAME", "WORKSPACE"}
    assert {*environment_marks(b"salt", (*given.items(), ("BUILD_ID", "7")))} == {"COLOR", "SSH_HOST"}


def test_an_account_from_getent_is_no_secret():
    survey = Survey(Reader(RunningPlay(Outline("", "", Place("", 0))), b"salt", lambda value: value), "h1")
    survey.follow(reads_in("{{ getent_passwd.app[1] }}"), lambda: {"getent_passwd": {"app": ["x", "1000"]}})
    assert "secret" not in survey.side.values.values()


def test_a_row_holds_an_environment_once():
    local = Fingerprint(environment={"KUBECONFIG": "abcdef"})
    evidence = Evidence(local, {"a": local, "b": Fingerprint()})
    assert evidence.text.count("KUBECONFIG") == 1
    assert Evidence.parse(evidence.text).candidates == evidence.candidates


@pytest.mark.parametrize(
    "url", ["https://ci:t0k@n@Git.test/ops/shop.git", "ssh://git@git.test:2222/ops/shop/", "git@git.test:ops/shop.git"]
)
def test_a_repository_is_the_same_however_it_was_cloned(url):
    assert repository_of(url) == "git.test/ops/shop"
