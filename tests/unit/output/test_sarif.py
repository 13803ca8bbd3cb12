"""SARIF as GitHub's code scanning reads it."""

import json

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._check import RULES
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.findings import Mention
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Place
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.line_hashes import line_hashes
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.sarif import sarif


def run_of(*findings):
    return json.loads(sarif(findings, {}))["runs"][0]


def finding(file, line, name="restart"):
    place = Mention("notified", Place(str(file), line), "Write {{ item }}")
    return RULES["unknown-handler"].finding(f"nothing answers `{name}`", place, help="give `[]`", subject=name)


def hashes(*findings):
    return [each["partialFingerprints"]["primaryLocationLineHash"] for each in run_of(*findings)["results"]]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_hashes_are_those_that_github_s_upload_action_expects(newline):
    """The values are from the tests of github/codeql-action."""
    assert line_hashes("") == ["c129715d7a2bc9a3:1"]
    expected = ["271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1"]
    assert line_hashes(newline.join([" a", "b", "  \t\tc", " d"])) == expected
    assert line_hashes(f"Lorem ipsum dolor sit amet.{newline}" * 10)[4:7] == [
        "a7f2ff13bc495cf2:5",
        "a7f2ff13bc495cf2:6",
        "a7f2ff1481e87703:1",
    ]


def test_a_result_keeps_its_hash_when_it_moves_and_shares_it_with_no_other(tmp_path):
    file = tmp_path / "site.yml"
    file.write_text("- name: Write\n")
    before = hashes(finding(file, 1))
    file.write_text("# A comment\n\n- name: Write\n")
    after = hashes(finding(file, 3), finding(file, 3, "reload"), finding(tmp_path / "gone.yml", 1))
    assert (after[:1], len(set(after))) == (before, 3)


def test_braces_and_brackets_stay_text():
    (result,) = run_of(finding("site.yml", 1, "restart {{ app }}"))["results"]
    assert result["message"]["text"] == r"nothing answers `restart {{{{ app }}}}`; give `\[\]`"
    assert result["locations"][0]["message"]["text"] == "notified: Write {{{{ item }}}}"


def test_every_rule_is_described_from_its_page():
    rules = {rule["id"]: rule for rule in run_of()["tool"]["driver"]["rules"]}
    assert rules.keys() == RULES.keys()
    assert rules["never-fires"]["fullDescription"]["text"].startswith("A task can never report a change, so its")
    assert rules["never-fires"]["help"]["text"].endswith("Say when the task changes, or remove the notify.")
    for rule in rules.values():
        assert len(rule["shortDescription"]["text"]) < len(rule["fullDescription"]["text"]) <= 1024
        assert "## Fix" in rule["help"]["markdown"] and ".md" not in rule["help"]["markdown"]
