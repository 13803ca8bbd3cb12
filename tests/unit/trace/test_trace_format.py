"""A trace written in format 1 stays valid. Add a sample for a new format; never rewrite this one."""

import pytest
from harness import ROOT, VALIDATOR, read_trace

SAMPLE = ROOT / "tests" / "samples" / "trace-format-1.jsonl"


def test_the_kept_sample_validates():
    events = read_trace(SAMPLE)
    assert events[0]["format"] == 1
    statuses = {event["status"] for event in events if event["event"] == "outcome"}
    assert statuses == {"ran", "failed", "skipped", "lost", "not_notified"}


@pytest.mark.parametrize(
    "damage", [{"status": "done"}, {"reason": "bad luck"}, {"reason": None}, {"line": "2"}], ids=str
)
def test_the_schema_rejects_a_damaged_outcome(damage):
    lost = next(event for event in read_trace(SAMPLE) if event.get("status") == "lost")
    assert not VALIDATOR.is_valid(lost | damage)
