"""With everything on, a generated playbook runs as on stock Ansible, and the trace tells the truth about it."""

import os
import re
import sqlite3
from contextlib import closing
from itertools import product

import pytest
from generator import HOSTS, Generator
from harness import LEDGER, LINEAR, TRACE

pytestmark = pytest.mark.slow(every=6)

SEEDS = range(*map(int, os.environ.get("BELFRY_TEST_SEEDS", "0:8").split(":")))
LOSING_SEED = 2
INVENTORY = ",".join(HOSTS)
# These change the run, or leave it to chance, so stock Ansible's is nothing to compare it with.
OTHER_WAYS = [
    {"strategy": LINEAR, "order": "sorted"},
    {"strategy": LINEAR, "order": "notified"},
    {"strategy": "belfry.handlers.free"},
    {"strategy": "belfry.handlers.free", "order": "sorted"},
    {"strategy": "free"},
    {"strategy": LINEAR, "declares": True},
    {"strategy": LINEAR, "order": "sorted", "declares": True},
    {"strategy": "belfry.handlers.free", "order": "notified", "declares": True},
]
DRIFTING = [
    {"strategy": "belfry.handlers.free", "order": "sorted", "declares": True},
    {"strategy": "belfry.handlers.free", "declares": True},
    {"strategy": "belfry.handlers.host_pinned", "order": "notified"},
    {"strategy": "free"},
]
AS_STOCK = ("linear", "free", "free", "linear", "host_pinned")


def course_of(run):
    return run.rc, *(tuple(run.timeline(host)) for host in HOSTS)


def differ_only_in_length(course, other):
    timelines = zip(course[1:], other[1:], strict=True)
    return course[0] == other[0] and all(one[: len(two)] == two[: len(one)] for one, two in timelines)


def changed_notifiers(stdout, host):
    """The tasks that Ansible's own output shows as changed on this host."""
    sections = re.findall(r"^TASK \[(?:\w+ : )?(n\d+)\](.*?)(?=^TASK|^RUNNING|^PLAY|\Z)", stdout, re.M | re.S)
    return {name for name, body in sections if f"changed: [{host}]" in body}


def run_and_compare(project, *args, **settings):
    """Runs with everything on, and holds the trace against the output. Gives the run and what is then owed."""
    ledger = project.scratch / "ledger.db"
    run = project.run(*args, callbacks=(TRACE, LEDGER), inventory=INVENTORY, fail_on="never", ledger=ledger, **settings)
    for host in HOSTS:
        outcomes = run.of("outcome", host=host)
        here = [e for e in outcomes if e["status"] == "ran" and e.get("ran_on", host) == host]
        assert [f"{e['role'] or 'play'}/{e['handler']}" for e in here] == run.timeline(host)
        assert all(e["notifiers"] for e in outcomes)
    with closing(sqlite3.connect(ledger)) as connection:
        return run, set(connection.execute("SELECT host, json_extract(terms, '$.handler.name') FROM belfry_debts"))


def run_generated(project, seed, *args, declares=False, drifts=False, rough=False, **settings):
    """Also holds the ledger against the trace."""
    for name, content in Generator(seed, declares, drifts, rough).project().items():
        project.write(name, content)
    run, owed = run_and_compare(project, *args, **settings)
    troubled = [e for e in run.of("outcome") if e["status"] in ("lost", "failed")]
    # Only what a `before` timing has set off is never owed. Down a chain, the trace names just the task it began at.
    timed = {n["task"] for n in run.of("notification") if n.get("timing") == "before"}

    def is_surely_owed(notifier):
        if "from_handler" in notifier:
            return any(origin["task"] not in timed for origin in notifier["origins"])
        return notifier.get("timing") != "before"

    def pairs(outcomes):
        return {(e["host"], e["handler"]) for e in outcomes}

    must = pairs(e for e in troubled if any(map(is_surely_owed, e["notifiers"])))
    may = pairs(e for e in troubled if any(n.get("timing") != "before" for n in e["notifiers"]))
    advised = pairs(e for e in troubled if "the ledger has it as owed" in e["advice"])
    assert must <= advised <= may
    assert owed <= advised <= owed | pairs(run.of("outcome", status="ran"))
    return run, owed


def test_a_generated_run_with_declarations_leaves_debts(project):
    """The comparisons above hold for any run that loses nothing, so one seed must be known to lose something."""
    _run, owed = run_generated(project, LOSING_SEED, strategy=LINEAR, declares=True, rough=True)
    assert owed


@pytest.mark.parametrize("seed", SEEDS)
def test_other_orders_and_strategies(project, seed):
    run, _owed = run_generated(project, seed, **OTHER_WAYS[seed % len(OTHER_WAYS)])
    assert not run.of("run_end")[0]["interrupted"]


@pytest.mark.parametrize("seed", SEEDS)
def test_same_run_as_stock(project, seed):
    """Under `free`, the speed of the hosts can decide what runs, so both sides get a few tries to agree."""
    strategy = AS_STOCK[seed % len(AS_STOCK)]
    our_runs, stock_runs, rough = {}, {}, seed % 3 > 0
    for attempt in range(1 if strategy == "linear" else 8):
        # With one fork the hosts take turns, which leaves less to their speed.
        forks = ["--forks=1"] * (attempt % 2)
        (project.scratch / "ledger.db").unlink(missing_ok=True)
        ours, _owed = run_generated(project, seed, *forks, rough=rough, strategy=f"belfry.handlers.{strategy}")
        stock = project.run(*forks, callbacks=(), inventory=INVENTORY, strategy=strategy)
        our_runs[course_of(ours)], stock_runs[course_of(stock)] = ours, stock
        if our_runs.keys() & stock_runs.keys():
            break
    pairs = [(course, course) for course in our_runs if course in stock_runs]
    if not pairs and len(stock_runs) > 1 and "end_play" in str(Generator(seed, rough=rough).project()):
        # One host's `end_play` stops the others wherever they are, so stock Ansible differs from itself.
        pairs = [pair for pair in product(our_runs, stock_runs) if differ_only_in_length(*pair)]
    assert pairs, (list(our_runs), list(stock_runs))
    ours, stock = our_runs[pairs[0][0]], stock_runs[pairs[0][1]]
    for host in HOSTS:
        outcomes = ours.of("outcome", host=host)
        explained = {n["task"] for e in outcomes for n in e["notifiers"] if n["result"] == "changed"}
        if strategy == "linear":
            assert {task for task in explained if re.fullmatch(r"n\d+", task)} == changed_notifiers(stock.stdout, host)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_hosts_that_drift_apart_and_a_calm_second_run(project, seed):
    settings, forks = DRIFTING[seed // 2 % len(DRIFTING)], f"--forks={1 + seed % 3}"
    _first, owed = run_generated(project, seed, forks, drifts=True, **settings)
    second, still_owed = run_and_compare(project, forks, "-e", "calm=1", **settings | {"declares": None})
    ran = {(e["host"], e["handler"]) for e in second.of("outcome", status="ran")}
    absorbed = {(e["host"], e["handler"]) for e in second.of("replay", action="delivered")}
    assert {host for host, _handler in ran} <= {host for host, _handler in owed}
    assert owed <= ran | absorbed | still_owed
    assert all(e["status"] != "lost" or e["reason"] in ("ended", "no_flush") for e in second.of("outcome"))
