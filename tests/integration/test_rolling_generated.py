"""Generated playbooks keep `belfry_serial`'s promises. The judge is a file that the handlers append to."""

import os
import random
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import pytest
from harness import LEDGER, TRACE, change, handler, play

SEEDS = range(*map(int, os.environ.get("BELFRY_TEST_SEEDS", "0:3").split(":")))
STRATEGIES = ("linear", "free", "host_pinned")
SIZES = (1, 1, 2, 3, "25%", "50%", "70%", [1, 2], [1, "50%"], [2, 1], [1, 1, "100%"])
SHAPES = ("single", "sequence", "block", "chain", "followers", "include", "mixed")
STEPS = ("in", "act", "out")


def counts(size, total):
    sizes = size if isinstance(size, list) else [size]
    return [max(1, total * int(each[:-1]) // 100) if isinstance(each, str) else each for each in sizes]


def cut(hosts, size):
    """As a play's `serial` would."""
    sizes, batches = counts(size, len(hosts)), []
    while hosts:
        count = sizes[min(len(batches), len(sizes) - 1)]
        batches, hosts = [*batches, hosts[:count]], hosts[count:]
    return batches


class Line(NamedTuple):
    unit: str
    host: str
    step: str


@dataclass
class Unit:
    name: str
    shape: str
    size: object
    # For each flush, the hosts that notify it.
    notified: list[list[str]]


class Plan:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.strategy = STRATEGIES[seed % 3]
        self.inventory = [f"h{number + 1}" for number in range(pick.randint(3, 6))]
        self.keywords = {
            "force_handlers": pick.random() < 0.4,
            "order": pick.choice(["inventory", "inventory", "reverse_sorted"]),
            "serial": pick.choice(["100%", "100%", 3, [2, 4]]),
        }
        self.hosts = sorted(self.inventory, reverse=self.keywords["order"] == "reverse_sorted")
        self.play_batches = cut(self.hosts, self.keywords["serial"])
        self.flushes = pick.choice([1, 1, 2])
        self.units = [
            Unit(name, pick.choice(SHAPES), pick.choice(SIZES), [self._some_hosts() for _ in range(self.flushes)])
            for name in "ab"[: pick.randint(1, 2)]
        ]
        trouble, unit = pick.choice(["none", "none", "handler", "handler", "task"]), pick.choice(self.units)
        self.failure = (
            Line(unit.name, pick.choice(unit.notified[0]), pick.choice(STEPS)) if trouble == "handler" else None
        )
        # It fails at an ordinary task, just before the last flush.
        self.dropout = pick.choice(self.hosts) if trouble == "task" else None

    def _some_hosts(self):
        return [host for host in self.hosts if self.random.random() < 0.8] or self.hosts

    def _command(self, unit, step):
        note = f"echo {unit.name} {{{{ inventory_hostname }}}}"
        slow = f"[ {{{{ inventory_hostname }}}} != {self.random.choice(self.hosts)} ] || sleep 0.3"
        commands = [f"{note} {step} >> log", slow] if step != "out" else [slow, f"{note} {step} >> log"]
        if self.failure and (self.failure.unit, self.failure.step) == (unit.name, step):
            fail = f"[ {{{{ inventory_hostname }}}} != {self.failure.host} ] || {{ {note} failed >> log; exit 1; }}"
            commands.insert(step == "in", fail)
        return "; ".join(commands)

    def _handlers(self, unit, project):
        size, topic = {"belfry_serial": unit.size}, {"listen": unit.name}
        if unit.shape == "single":
            command = "; sleep 0.1; ".join(self._command(unit, step) for step in STEPS)
            return [{"name": unit.name, "raw": command, "vars": size}]
        steps = [{"name": f"{unit.name} {step}", "raw": self._command(unit, step)} for step in STEPS]
        steps = [step | ({"delegate_to": "localhost"} if self.random.random() < 0.3 else {}) for step in steps]
        if unit.shape == "block":
            return [{"block": [step | topic for step in steps], "vars": size}]
        include = {"name": f"{unit.name} include", "include_tasks": f"{unit.name}.yml"}
        if unit.shape == "include":
            project.write(include["include_tasks"], steps)
            return [include | topic | {"vars": size}]
        if unit.shape == "mixed":
            project.write(include["include_tasks"], steps[:2])
            steps = [include, steps[2]]
        if unit.shape == "followers":
            steps[0] |= {"vars": size}
        else:
            steps = [step | {"vars": size | {"belfry_sequence": unit.name}} for step in steps]
        if unit.shape in ("chain", "followers"):
            return [steps[0] | topic | {"notify": steps[1]["name"]}, steps[1] | {"notify": steps[2]["name"]}, steps[2]]
        return [step | topic for step in steps]

    def run(self, project):
        pick, tasks = self.random, []
        groups = [[handler("plain")], *(self._handlers(unit, project) for unit in self.units)]
        pick.shuffle(groups)
        for flush in range(self.flushes):
            asks = [(unit.name, unit.notified[flush]) for unit in self.units] + [("plain", self._some_hosts())]
            pick.shuffle(asks)
            tasks += [{"meta": "flush_handlers"}] * flush
            tasks += [change(f"change {name}", name, when=f"inventory_hostname in {hosts}") for name, hosts in asks]
        if self.dropout:
            tasks.append({"fail": {}, "when": f"inventory_hostname == '{self.dropout}'"})
        later = play([{"raw": "touch later", "run_once": True}], strategy="linear")
        project.site(play(tasks, chain(*groups), **self.keywords), later)
        return project.run(
            f"--forks={pick.choice([2, 5, 8])}",
            inventory=",".join(self.inventory),
            strategy=f"belfry.handlers.{self.strategy}",
            callbacks=pick.choice([(), (TRACE, LEDGER)]),
            order=pick.choice(["defined", "sorted", "notified"]),
        )

    @property
    def is_exact(self):
        """Otherwise hosts come to the flush at their own pace, and only the sizes are promised."""
        return self.strategy == "linear" and not self.dropout

    def batches(self, unit):
        among = ([h for h in hosts if h in batch] for batch in self.play_batches for hosts in unit.notified)
        return [batch for hosts in among for batch in cut(hosts, unit.size)]

    def limits(self, unit, host):
        """The most that each batch may hold, in the host's batch of the play."""
        peers = next(batch for batch in self.play_batches if host in batch)
        return counts(unit.size, len(set(peers) & set(chain(*unit.notified))))


def check_sizes(plan, unit, lines):
    """A host that has failed stays inside, so this also shows that no batch follows a failure."""
    inside, has_failed = set(), False
    for line in lines:
        if line.step == "in":
            inside.add(line.host)
            assert len(inside) <= max(plan.limits(unit, line.host)), f"{inside} are inside {unit}"
        has_failed |= line.step == "failed"
        if line.step == "out" and not has_failed:
            inside.remove(line.host)
    if lines:
        first = next(number for number, line in enumerate(lines) if line.step in ("out", "failed"))
        assert len({line.host for line in lines[:first]}) <= plan.limits(unit, lines[0].host)[0], f"canary of {unit}"


def check_batches(plan, unit, lines):
    """Each batch is the expected hosts, and is over before the next begins."""
    for batch in plan.batches(unit):
        if plan.failure and not lines:
            return
        ends = [number for number, line in enumerate(lines) if line.step in ("out", "failed")]
        together, lines = lines[: ends[len(batch) - 1] + 1], lines[ends[len(batch) - 1] + 1 :]
        assert {line.host for line in together} == set(batch), f"a batch of {unit}"
        if any(line.step == "failed" for line in together):
            break
    assert lines == []


def check_all_finished(plan, unit, lines):
    for batch in plan.play_batches:
        for host in batch:
            turns = [host in hosts for hosts in unit.notified]
            turns[-1] &= host != plan.dropout or plan.keywords["force_handlers"]
            assert [line.step for line in lines if line.host == host] == [*STEPS] * sum(turns), f"{host} in {unit}"
        if batch == [plan.dropout]:
            # Core ends a play when a whole batch has failed.
            return


@pytest.mark.parametrize("seed", SEEDS)
def test_rollouts_keep_their_promises(project, seed):
    plan, log = Plan(seed), project.write("log", "")
    run = plan.run(project)
    print((project.path / "site.yml").read_text(), run, log.read_text(), sep="\n")
    lines = [Line(*each.split()) for each in log.read_text().splitlines()]
    assert run.rc == (2 if plan.failure or plan.dropout else 0)
    for unit in plan.units:
        own = [line for line in lines if line.unit == unit.name]
        check_sizes(plan, unit, own)
        if plan.is_exact:
            check_batches(plan, unit, own)
        if not plan.failure:
            check_all_finished(plan, unit, own)
    if plan.failure:
        after = lines[lines.index(plan.failure._replace(step="failed")) + 1 :]
        peers = next(batch for batch in plan.play_batches if plan.failure.host in batch)
        assert all(line.host in peers and line.host != plan.failure.host for line in after)
        assert not plan.is_exact or {line.unit for line in after} <= {plan.failure.unit}
        steps = Counter(line.step for line in lines)
        assert steps["in"] == steps["out"] + 1, "a host other than the failed one was left inside"
    assert plan.dropout or (project.path / "later").exists() == (not plan.failure)
