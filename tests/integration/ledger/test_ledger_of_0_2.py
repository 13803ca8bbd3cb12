"""What release 0.2.0 stored: a held debt, a half-done rollout, payloads and another host's request."""

from harness import LINEAR, ROOT, read_trace


def test_its_ledger_and_its_trace_open_whole(project, sqlite):
    project.copy(ROOT / "tests" / "fixtures" / "0.2.0")
    (project.path / "ledger.db").rename(sqlite.location)
    settings = {"inventory": "h1,h2,h3,", "scope": "sample", "strategy": LINEAR, "max_age": "9999w"}
    run = sqlite.run(**settings)
    assert run.timeline("h1") == run.timeline("h2") == ["drain", "restart shop b"], run
    assert (run.timeline("h3"), sqlite.owed()) == (["reload lb"], {"h1 restart db", "h2 restart db"})
    assert "`restart db` is held on h1, h2 since" in run.recap
    assert {"rollout", "ask"} < {event["event"] for event in read_trace(project.path / "trace.jsonl")}
    assert project.tool("report", trace="trace.jsonl", output="page.html").rc == 0
