"""Reading a baseline, as people and their editors save it."""

import json

import pytest
import yaml
from ansible_collections.belfry.handlers.plugins.plugin_utils._check.baseline import load_baseline
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.errors import BelfryError
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.findings import Finding, mention
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Place, Step
from harness import ROOT

KEPT = (ROOT / "tests" / "samples" / "baseline-format-1.json").read_text()
FORMS = {
    "as written": KEPT.encode(),
    "BOM and CRLF": KEPT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": KEPT.encode("utf-16"),
    "quoted format": KEPT.replace('"format": 1', '"format": "1"').encode(),
    "masked by core": KEPT.replace("In play", "In $REDACTED$").encode(),
    "YAML": yaml.dump(json.loads(KEPT)).encode("utf-8-sig"),
    "anchors": b"format: 1\nfindings:\n- &a {rule: unknown-handler, file: site.yml, name: In play, subject: x}\n"
    b"- {<<: *a, subject: y}\n",
}


def finding_at(line):
    step = Step("uid", "In play", "debug", Place("site.yml", line), source_name="In play")
    return Finding("unknown-handler", "error", "", (mention("notified", step),), "", subject="y")


@pytest.mark.parametrize("form", FORMS)
def test_an_entry_accepts_one_finding_on_any_line(tmp_path, form):
    (tmp_path / "baseline").write_bytes(FORMS[form])
    baseline = load_baseline(str(tmp_path / "baseline"), ".")
    assert [baseline.accepts(finding_at(line)) for line in (40, 41, 40)] == [True, False, True]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "No such file"),
        (b"", "has no `format`"),
        (b'{"format": 1,\n<<<<<<< HEAD\n"findings": [', "neither JSON nor YAML"),
        (b"\x80\x81", "neither JSON nor YAML"),
        (b'{"format": 2}', "has format `2`"),
        (b'{"format": 1}', "no `findings` list"),
        (b'{"format": 1, "findings": [{"rule": "never-fires"}]}', "finding 1 of"),
    ],
)
def test_an_unusable_baseline_is_explained(tmp_path, content, says):
    if content is not None:
        (tmp_path / "baseline").write_bytes(content)
    with pytest.raises(BelfryError, match=says):
        load_baseline(str(tmp_path / "baseline"), ".")
