"""`belfry.handlers.report`, `verify`, and the rules about needless restarts."""

import json
import os
import signal
from xml.etree import ElementTree

import pytest
from harness import change, handler, play, wait_for

pytestmark = pytest.mark.slow(every=8)

HOSTILE = """<img src=x onerror=alert(1)> "q" 'a' `b` ]]> end 再起動 #1; \x1b[31m"""


@pytest.fixture
def trace(project):
    """h1 runs two handlers, and h2 fails before either."""
    project.write("roles/web/handlers/main.yml", [handler("test", listen="config"), handler(HOSTILE, listen="config")])
    tasks = [change("write", "config"), change("idle", "spare", changed_when="1 > 2")]
    tasks.append({"name": "break", "fail": None, "when": "inventory_hostname == 'h2'"})
    project.site(play(tasks, [handler("spare")], roles=["web"], name="Web <b>tier</b>"))
    project.run()
    return project.scratch / "trace-1.jsonl"


def report(project, trace, kind):
    run = project.tool("report", trace=str(trace), format=kind, output="out/report")
    assert (run.rc, run.events) == (0, []), run
    return (project.path / "out/report").read_text()


def failures(xml):
    cases = ElementTree.fromstring(xml).iter("testcase")
    return [(c.get("classname"), c.get("name"), f.get("type")) for c in cases for f in c.iter("failure")]


def test_names_stay_text_in_every_format(project, trace):
    shown = HOSTILE.replace("\x1b", "\\x1b")
    assert failures(report(project, trace, "junit")) == [
        ("h2", f"web : {name}", "host_failed") for name in ("test", shown)
    ]
    page = report(project, trace, "html")
    assert "<h1>2 handlers lost or failed on 1 host</h1>" in page
    assert "&lt;img src=x" in page and "再起動" in page
    assert not any(sign in page for sign in ("<img", "<b>tier", "\x1b", "http://", "https://"))
    chart = report(project, trace, "mermaid")
    assert 'p0n2[["web #58; test #40;lost 1, ran 1#41;"]]:::trouble' in chart
    assert "p0n0 --> p0n1" in chart and "<" not in chart and "`" not in chart


def test_check_draws_the_graph_with_no_run(project):
    project.site(play([change("write", "config")], [handler("restart", listen="config")]))
    assert project.tool("check", playbook="site.yml", format="mermaid", output="graph").rc == 0
    lines = [line.strip() for line in (project.path / "graph").read_text().splitlines()]
    assert lines[2:7] == ['p0n0["write"]', 'p0n1(["config"])', 'p0n2[["restart"]]', "p0n0 --> p0n1", "p0n1 --> p0n2"]


def test_files_as_people_save_them_and_several_runs(project, trace):
    lines = trace.read_bytes().splitlines()
    again = [line.replace(json.loads(lines[0])["run"].encode(), b"second") for line in lines]
    trace.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join([*lines, b'{"event": "outc', *again]) + b'\r\n{"ev')
    assert len(failures(report(project, trace, "junit"))) == 4


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "line 1: format 2 is newer"),
        (lambda text: text.replace('"batch": 1', '"batch": "one"'), "not a trace event: at $.batch"),
        (lambda text: text.replace("\n", "\nnonsense\n", 1), "line 2: not JSON"),
        (lambda text: "", "holds no run"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(project, trace, spoil, message):
    trace.write_text(spoil(trace.read_text()))
    run = project.tool("report", trace=str(trace))
    assert (run.rc, message in run.output) == (2, True), run


def test_an_oversized_trace_is_refused(project):
    with open(project.path / "big.jsonl", "wb") as file:
        file.truncate(300 * 2**20)
    assert "the limit is 256 MB" in project.tool("report", trace="big.jsonl").output


def test_a_killed_run_reports_what_was_pending_from_the_latest_trace(project):
    project.site(play([change("write", "restart"), {"shell": "touch started; sleep 5"}], [handler("restart")]))
    process = project.start(inventory="h1,", trace_file=None)
    wait_for((project.path / "started").exists)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process)
    assert project.tool("report", format="junit", output="r.xml", settings={"trace_file": None}).rc == 0
    assert failures((project.path / "r.xml").read_text()) == [("h1", "restart", "interrupted")]
    (failure,) = verdicts(project, {"not_ran": "restart"}, trace_file=None)
    assert "it may have" in failure


def verdicts(project, *expectations, **settings):
    """Each expectation's failure message, or None where it held."""
    tasks = [
        {"belfry.handlers.verify": each, "register": f"r{n}", "ignore_errors": True}
        for n, each in enumerate(expectations)
    ]
    results = ", ".join(f"r{n}.msg if r{n} is failed else none" for n in range(len(tasks)))
    save = {"copy": {"content": f"{{{{ {{'all': [{results}]}} | to_json }}}}", "dest": str(project.path / "verdicts")}}
    project.write("verify.yml", [{"hosts": "h1", "gather_facts": False, "tasks": [*tasks, save]}])
    assert project.run(playbook="verify.yml", **settings).rc == 0
    return json.loads((project.path / "verdicts").read_text())["all"]


def test_verify_says_what_was_expected_and_what_happened(project, trace):
    project.write("empty.jsonl", "")
    asked = [
        {"hosts": "h1", "ran": "web : test", "not_ran": ["spare"], "order": ["test", HOSTILE], "nothing_lost": True},
        {"ran": "test"},
        {"hosts": ["h1"], "not_ran": "test"},
        {"hosts": ["h1"], "order": [HOSTILE, "test"]},
        {"nothing_lost": True},
        {"not_ran": "tests"},
        {"hosts": "h3", "nothing_lost": True},
        {"trace": "empty.jsonl", "nothing_lost": True},
        {"trace": "missing.jsonl", "nothing_lost": True},
        {},
    ]
    passed, *failed = verdicts(project, *({"trace": str(trace), **each} for each in asked))
    expected = [
        'expected: `test` ran; on h2: `web : test` lost (host failed at "break"',
        'expected: `test` did not run; on h1: `web : test` ran, notified by "write"',
        "`test`; on h1: `web : test`, `web : <img",
        "expected: nothing lost; on h2: `web : test` lost",
        "no play defined a handler `tests`; did you mean `test`?",
        "no play ran on h3",
        "holds no run",
        "No such file",
        "nothing to verify",
    ]
    assert passed is None
    assert [(want, got) for want, got in zip(expected, failed, strict=True) if want not in (got or "")] == []


@pytest.mark.parametrize("shared_file", [True, False])
def test_verify_addresses_one_run_and_ignores_its_own(project, shared_file):
    settings = {"trace_file": project.scratch / "all.jsonl" if shared_file else None}
    project.site(play([{"copy": {"content": "x", "dest": "{{ playbook_dir }}/f"}, "notify": "a"}], [handler("a")]))
    for _ in range(2):
        project.run(inventory="h1,", **settings)
    first = {"run": "first", "ran": "a"} if shared_file else {"not_ran": "a"}
    assert verdicts(project, first, {"run": "last", "not_ran": "a"}, **settings) == [None, None]


def test_cosmetic_change_names_the_kind_and_keeps_no_content(project):
    def copy(name, content):
        return {"name": name, "copy": {"content": content, "dest": f"{{{{ playbook_dir }}}}/{name}"}, "notify": "a"}

    for name in ("crlf", "indent", "loop"):
        (project.path / name).write_bytes(b"private: 1\r\n")
    tasks = [
        copy("crlf", "private: 1\n"),
        copy("indent", "  private: 1\r\n"),
        copy("loop", "private: 1 \r\n") | {"loop": [1, 2]},
    ]
    project.site(play(tasks, [handler("a")]))
    run = project.run("--diff", inventory="h1,")
    assert [e["message"] for e in run.of("finding", rule="cosmetic-change")] == [
        "`crlf` changed only line endings, yet fired `a`",
        "`loop` changed only trailing whitespace, yet fired `a`",
    ]
    assert "private" not in json.dumps(run.events)


def test_fires_every_run_counts_real_runs_of_one_scope(project):
    tasks = [change("restless", "a", changed_when="1 > 0"), change("meant", "c")]
    project.site(play(tasks, [handler("a", changed_when=True, notify="b"), handler("b"), handler("c")]))
    runs = [([], "one"), (["--check"], "one"), ([], "two"), ([], "one"), ([], "one")]
    outputs = [project.run(*args, scope=scope, trace_file=None).stderr for args, scope in runs]
    assert [text.count("fires-every-run") for text in outputs] == [0, 0, 0, 0, 1]
    assert "`restless` has fired `a` in three runs in a row" in outputs[-1] and "sets off" in outputs[-1]
