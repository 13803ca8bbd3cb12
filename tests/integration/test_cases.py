"""Every playbook in tests/cases: the run is stock's, and the outcomes and findings are as labelled."""

import json
import shlex

import pytest
from harness import CASES, LINEAR

pytestmark = pytest.mark.slow(every=10)

NAMES = sorted(path.name for path in CASES.iterdir() if path.is_dir())
HOSTS = ("h1", "h2")
# A handler that no one answers stops these, and the strategy gets there before core does.
REFUSED = {
    *("case-mismatch", "handler-inside-include-tasks", "import-tasks-as-handler", "named-block-as-handler"),
    *("notify-before-include-role", "typo-aborts-and-loses-others"),
}
REFUSED_LATER = {"templated-listen", "templated-name-default-vs-inventory", "templated-name-host-var"}
# The labels describe ansible-core 2.22. These cases run differently on 2.16.
BOTH_LOSE_IT = {host: {"restart app": "lost"} for host in HOSTS}
UNDELIVERED_ON_2_16 = {
    "any-errors-fatal-force-handlers": BOTH_LOSE_IT,
    "run-once-fails-force-handlers": BOTH_LOSE_IT,
    "rescue-sees-failed-handler": {host: {"verify": "failed"} for host in HOSTS},
    "role-qualified-listen": {},
    "skip-tags-always": {},
}


def load(project, name):
    project.copy(CASES / name)
    args = CASES / name / "args"
    return json.loads((CASES / name / "expected.json").read_text()), shlex.split(
        args.read_text() if args.exists() else ""
    )


def result_of(run):
    return {"rc": run.rc, "timeline": {host: run.timeline(host) for host in HOSTS}}


def stock_result(project, expected, args):
    measured = expected["stock"].get("{}.{}".format(*project.core))
    return measured or result_of(project.run(*args, callbacks=()))


@pytest.mark.parametrize("name", NAMES)
def test_trace_explains_the_stock_run(project, name):
    expected, args = load(project, name)
    stock = stock_result(project, expected, args)
    run = project.run(*args)
    assert result_of(run) == stock
    if stock != expected["stock"]["2.22"]:
        assert stock == expected["stock"]["2.16"]
        expected = {"undelivered": UNDELIVERED_ON_2_16[name], "rules": [], "clean": False}
        for host in HOSTS:
            handlers = [entry for entry in run.timeline(host) if not entry.startswith("@")]
            assert [outcome["handler"] for outcome in run.of("outcome", host=host, status="ran")] == handlers
    undelivered = {}
    for outcome in run.of("outcome"):
        if outcome["status"] in ("lost", "failed", "skipped"):
            undelivered.setdefault(outcome["host"], {})[outcome["handler"]] = outcome["status"]
    assert undelivered == expected["undelivered"]
    assert set(expected["rules"]) <= {rule for rule, _severity in run.findings}
    if expected["clean"]:
        assert [finding for finding in run.findings if finding[1] != "note"] == []


@pytest.mark.parametrize("name", NAMES)
def test_strategy_refuses_or_is_stock(project, name):
    expected, args = load(project, name)
    run = project.run(*args, strategy=LINEAR)
    if name in REFUSED or (name == "role-qualified-listen" and project.core < (2, 17)):
        assert (run.rc, "TASK [" in run.stdout) == (2, False)
    elif name in REFUSED_LATER:
        assert (run.rc, run.findings[-1]) == (2, ("unknown-handler", "error"))
    elif name == "templated-notify-empty":
        assert result_of(run) == {"rc": 2, "timeline": {"h1": ["restart app"], "h2": []}}
    else:
        assert result_of(run) == stock_result(project, expected, args)
