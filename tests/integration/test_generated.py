"""With everything on, a generated playbook runs as on stock Ansible, and the trace tells the truth about it."""

import os
import re

import pytest
from generator import HOSTS, Generator
from harness import LEDGER, LINEAR, TRACE

SEEDS = range(*map(int, os.environ.get("BELFRY_TEST_SEEDS", "0:8").split(":")))
INVENTORY = ",".join(HOSTS)


def changed_notifiers(stdout, host):
    """The tasks that Ansible's own output shows as changed on this host."""
    sections = re.findall(r"^TASK \[(?:\w+ : )?(n\d+)\](.*?)(?=^TASK|^RUNNING|^PLAY|\Z)", stdout, re.M | re.S)
    return {name for name, body in sections if f"changed: [{host}]" in body}


@pytest.mark.parametrize("seed", SEEDS)
def test_same_run_as_stock(project, seed):
    for name, content in Generator(seed).project().items():
        project.write(name, content)
    stock = project.run(callbacks=(), inventory=INVENTORY)
    ours = project.run(callbacks=(TRACE, LEDGER), strategy=LINEAR, inventory=INVENTORY, fail_on="never")
    assert ours.rc == stock.rc
    for host in HOSTS:
        assert ours.timeline(host) == stock.timeline(host)
        outcomes = ours.of("outcome", host=host)
        here = [e for e in outcomes if e["status"] == "ran" and e.get("ran_on", host) == host]
        assert [f"{e['role'] or 'play'}/{e['handler']}" for e in here] == stock.timeline(host)
        explained = {n["task"] for e in outcomes for n in e["notifiers"] if n["result"] == "changed"}
        assert {task for task in explained if re.fullmatch(r"n\d+", task)} == changed_notifiers(stock.stdout, host)
        assert all(e["notifiers"] for e in outcomes)
