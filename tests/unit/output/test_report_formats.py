"""Holds, times and sizes in the recap, the reports and `verify`, from plain records."""

import re
from functools import partial
from xml.etree import ElementTree

import pytest
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.errors import BelfryError
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.events import Outcome
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.records import Handler, Place, Step
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.results import Cause, Notification
from ansible_collections.belfry.handlers.plugins.plugin_utils._model.text import columns, wrapped
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.explanations import for_the_trace
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.html import html
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.junit import junit
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.live_lines import LiveLines
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.mermaid import mermaid
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.reasons import cause_and_advice
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.recap import Recap
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.rows import Row, Story
from ansible_collections.belfry.handlers.plugins.plugin_utils._output.verify import failure_lines
from ansible_collections.belfry.handlers.plugins.plugin_utils._trace.digest import digest, select_runs
from ansible_collections.belfry.handlers.plugins.plugin_utils._trace.encoding import encode
from ansible_collections.belfry.handlers.plugins.plugin_utils._trace.expectations import Expectations
from ansible_collections.belfry.handlers.plugins.plugin_utils._trace.reader import read_events
from harness import ROOT, VALIDATOR

TASK = Step("t", "Write", "copy", Place("site.yml", 1))
LONG = "my_company.infrastructure.postgresql_streaming_replica : restart postgresql"
NOON = 12 * 3600

EXPLAIN = partial(for_the_trace, has_ledger=True)


def outcome(status, name="restart", host="db1", reason=None, simulated=False, **more):
    handler = Handler(name, name, "service", Place("handlers.yml", 1))
    return Outcome(host, handler, status, reason, [Notification(TASK, name, name, simulated=simulated)], **more)


def run(*outcomes, id="r1", playbook="site.yml"):
    about = {"format": 1, "playbook": playbook, "check_mode": False, "ansible_core": "2.19", "scope": "s"}
    told = [{"event": "outcome", "play": "p", "host": each.host, **encode(each, EXPLAIN)[1]} for each in outcomes]
    end = {"event": "run_end", "time": "1970-01-01T12:01:30+00:00", "interrupted": False, "refused": False}
    start = {"event": "run", "time": "1970-01-01T12:00:00+00:00", **about}
    return [{"run": id, **event} for event in (start, *told, end)]


def cases(runs):
    return list(ElementTree.fromstring(junit(runs)).iter("testcase"))


def test_held_spared_and_times_fit_the_schema():
    events = run(outcome("held"), outcome("failed", cause=Cause("spared", TASK), began=NOON, duration=0.0))
    assert all(map(VALIDATOR.is_valid, events))
    assert "deliver it" in events[1]["advice"] and "began" not in events[1]
    assert (events[2]["began"], events[2]["duration"]) == ("1970-01-01T12:00:00.000+00:00", 0)
    assert not VALIDATOR.is_valid(events[1] | {"reason": "condition"})


def test_held_is_neither_ran_nor_lost():
    runs = digest(run(outcome("held")))
    expect = Expectations(runs, [])
    assert failure_lines(expect.ran("restart")) == [
        "expected: `restart` ran; on db1: `restart` held (kept back by a hold)"
    ]
    assert [*expect.not_ran("restart"), *expect.nothing_lost()] == []
    assert [child.tag for child in cases(runs)[0]] == ["skipped"]
    assert "<h1>No handler was lost; 1 handler held on 1 host</h1>" in html(runs)
    assert "<h2>Held in site.yml" in html(runs)
    assert 'held 1#41;"]]:::held' in mermaid([runs[0].plays[0].graph])


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize(
    ("kept", "simulated", "labels"), [(True, False, ["HELD"]), (False, False, ["HELD"]), (False, True, ["would hold"])]
)
def test_a_held_handler_has_one_line(kept, verbose, simulated, labels):
    recap, said = Recap(verbose), []
    live_lines = LiveLines(said.extend, verbose)
    for listener in (recap, live_lines):
        listener.hear(outcome("held", simulated=simulated))
    live_lines.flush()
    debts = [Row(Story("held", "restart", "held by ana"), "db1", "3f9a61c2")] * kept
    assert [line.text.split("  ")[0] for line in recap.lines(debts) if "to do" not in line.text] == labels
    assert [line.text for line in said] == [f"{labels[0].lower()}: [db1] `restart` kept back by a hold"] * verbose


def test_hosts_share_a_row_whatever_their_times():
    fast, slow = outcome("ran", began=NOON, duration=0.25), outcome("ran", host="db2", began=NOON + 5, duration=75)
    runs = digest(run(fast, slow))
    text = " ".join(re.sub("<[^>]*>", " ", html(runs)).split())
    assert "db1, db2 12:00:00 to 12:00:05 took 0.25 s to 1 min 15 s, longest on db2" in text
    assert "finished after 1 min 30 s" in text
    assert [case.get("time") for case in cases(runs)] == ["0.250", "75.000"]


@pytest.mark.parametrize("damage", [{"began": "noon"}, {"duration": float("nan")}, {"duration": 10**400}])
def test_an_impossible_time_is_left_out(damage):
    start, told, end = run(outcome("ran", began=NOON, duration=1))
    assert "took" not in html(digest([start, told | damage, end]))


def test_a_trace_without_times_opens_whole():
    events = list(read_events(str(ROOT / "tests" / "samples" / "trace-format-1.jsonl")))
    runs = digest(events, cause_and_advice)
    assert len(cases(runs)) == sum(event["event"] == "outcome" for event in events)
    assert "Began" not in html(runs)
    assert "omitted" not in mermaid([play.graph for play in runs[0].plays])


def test_a_long_name_widens_its_column_and_a_long_list_does_not():
    hosts = ", ".join(f"web{number}" for number in range(20))
    long, short, _many = columns([(LONG, "db1", "why"), ("reload", "db1", "why"), ("reload", hosts, "why")])
    assert long == f"{LONG}  db1  why"
    assert short.index("db1") == long.index("db1")


@pytest.mark.parametrize("text", [LONG, "x" * 100, "再起動" * 20, "a  b " * 30])
def test_wrapping_loses_nothing(text):
    lines = wrapped(text, 34)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(0 < len(line) + sum(not char.isascii() for char in line) <= 34 for line in lines)


@pytest.mark.parametrize("stem", ["h", "a_long_name_" * 20, "\U00020000" * 200], ids=["edges", "text", "astral"])
def test_mermaid_stays_within_its_limits_and_keeps_what_matters(stem):
    outcomes = [outcome("ran", f"{stem}{number}") for number in range(300)]
    (play,) = digest(run(*outcomes, outcome("held", "kept"), outcome("failed", "broken")))[0].plays
    chart = mermaid([play.graph])
    edges, size = chart.count("-->"), len(chart.encode("utf-16-le")) // 2
    assert edges < 500 and size < 50_000 and (edges > 490 or size > 47_000)
    assert ":::trouble" in chart and ":::held" in chart
    assert f'"{302 - edges // 2} of 302 links are left out' in chart


def test_mermaid_owns_up_to_losses_and_plays_that_it_left_out():
    (play,) = digest(run(*(outcome("failed", f"h{number}") for number in range(250))))[0].plays
    assert "251 of them to lost or failed handlers. That leaves out 1 whole play." in mermaid([play.graph] * 2)


def test_junit_cases_never_collide():
    first = run(outcome("ran"), outcome("ran", "restart (2)"), outcome("ran"))
    first[3]["play"] = "another"
    runs = digest(first + run(outcome("ran"), id="r2"))
    assert [case.get("name") for case in cases(runs)] == [
        "restart",
        "restart (2)",
        "restart (2) (2)",
        "restart [run 2]",
    ]
    assert cases(select_runs(runs, "last"))[0].get("name") == "restart [run 2]"


def test_last_notified_finds_the_converge():
    prepare = run(outcome("ran"), id="prepare", playbook="prepare.yml")
    converge, again = run(outcome("ran"), id="converge"), run(outcome("not_notified", reason="unchanged"), id="again")
    traces = [converge, prepare + converge + again, prepare + again]
    assert [select_runs(digest(each), "last_notified")[0].id for each in traces] == ["converge", "converge", "again"]
    with pytest.raises(BelfryError, match="`last_notified` finds a converge"):
        select_runs(digest(converge), "-2")
