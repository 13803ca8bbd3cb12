"""What each release stored: a held debt, a half-done rollout, payloads and another host's request."""

import pytest
from harness import LINEAR, ROOT, read_trace


@pytest.mark.parametrize(("release", "hold"), [("0.2.0", "by a run of release 0.2"), ("0.3.0", "month-end close")])
def test_its_ledger_and_its_trace_open_whole(project, sqlite, release, hold):
    project.copy(ROOT / "tests" / "fixtures" / release)
    (project.path / "ledger.db").rename(sqlite.location)
    settings = {"inventory": "h1,h2,h3,", "scope": "sample", "strategy": LINEAR, "max_age": "9999w"}
    run = sqlite.run(**settings)
    assert run.timeline("h1") == run.timeline("h2") == ["drain", "restart shop b"], run
    assert (run.timeline("h3"), sqlite.owed()) == (["reload lb"], {"h1 restart db", "h2 restart db"})
    assert hold in run.recap
    assert {"rollout", "ask"} < {event["event"] for event in read_trace(project.path / "trace.jsonl")}
    assert project.tool("report", trace="trace.jsonl", output="page.html").rc == 0
