"""Generated histories of several runs, judged only by their effects on scratch files and by the `owed` report."""

import json
import os
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import LEDGER, LINEAR
from histories import END, HOSTS, SITES, History
from stores import end_processes_of

pytestmark = pytest.mark.slow(every=2)

SEEDS = range(*map(int, os.environ.get("BELFRY_TEST_SEEDS", "0:2").split(":")))
MOST_CALM_RUNS = 6


class World:
    """The machines of both sites. Each is a folder, with a log of what was changed and what was acted on."""

    def __init__(self, project, history, name):
        self.project, self.history, self.folder = project, history, project.scratch / name
        self.is_stock, self.runs = name == "stock", []
        for site in SITES:
            for host in HOSTS:
                (self.folder / site / host).mkdir(parents=True)
                (self.folder / site / host / "log").touch()

    def log(self, site, host):
        return [(*line.split(), "")[:3] for line in (self.folder / site / host / "log").read_text().splitlines()]

    def run(self, turn):
        """Gives the `owed` report from just before the run. It shares the process, which saves a third of the time."""
        for name, content in self.history.files(turn).items():
            self.project.write(name, content)
        for flag in (*self.folder.glob("*/*/fail-*"), *self.folder.glob("*/*/kill-*")):
            flag.unlink()
        for host, flags in turn.flags.items():
            for flag in flags:
                (self.folder / turn.site / host / flag).touch()
        output = self.folder / f"owed-{len(self.runs)}.json"
        variables = json.dumps({**self.history.extra_variables(turn), "belfry_output": str(output)})
        listing = ["belfry.handlers.owed"] if self.runs and not self.is_stock else []
        process = self.project.start(
            *("-e", variables, *turn.args, *listing),
            callbacks=() if self.is_stock else (LEDGER,),
            strategy="linear" if self.is_stock and turn.strategy == LINEAR else turn.strategy,
            inventory=f"{turn.site}/hosts",
            env={"SITE": str(self.folder / turn.site)},
        )
        (self.folder / "pid").write_text(str(process.pid))
        self.runs.append(self.project.finish(process))
        assert self.runs[-1].rc in (0, 2, -signal.SIGKILL), self.runs[-1]
        end_processes_of(self.project)
        return json.loads(output.read_text()) if listing else None

    def owed(self):
        output, settings = self.folder / "owed.json", {"inventory": f"{SITES[0]}/hosts", "callbacks": ()}
        self.project.tool("owed", output=str(output), settings=settings)
        return json.loads(output.read_text())

    def converge(self, run):
        """For each host, the calm run in which it first came to the end of the playbook."""
        calm, found = self.history.calm, {}

        def ends(host):
            return self.log(calm.site, host).count(("passed", END, ""))

        before = {host: ends(host) for host in HOSTS}
        for number in range(1, MOST_CALM_RUNS + 1):
            run(calm)
            found = {host: number for host in HOSTS if ends(host) > before[host]} | found
            if len(found) == len(HOSTS):
                break
        return {host: found.get(host, float("inf")) for host in HOSTS}


class Judge:
    def __init__(self, world):
        self.world, self.faults, self.tally = world, [], Counter()
        # By site and host, each service and value that a run has left unhandled.
        self.lost = defaultdict(set)
        self.services = {point: s for s in world.history.services for point in (*s.writes, *s.acts)}

    def unhandled(self, site, host):
        """By point and target, the values that were changed and have not been acted on since."""
        waiting, changed = defaultdict(set), set()
        for verb, point, value in self.world.log(site, host):
            if verb == "changed":
                for target in ((a, v) for a in self.services[point].acts_after(point) for v in value.split(",")):
                    changed.add(target)
                    waiting[target].add(value)
            elif verb == "acted":
                waiting.pop((point, value), None)
                if (point, value) not in changed:
                    self.faults.append(f"WRONG TARGET: {point} acted on {value} of {site} {host}, which never changed")
        return waiting

    def all_unhandled(self):
        return {(site, host): self.unhandled(site, host) for site in SITES for host in HOSTS}

    def check_reported(self, unhandled, report, after):
        entries = [*({**entry, "scope": report["scope"]} for entry in report["owed"]), *report["other_scopes"]]
        for (site, host), waiting in unhandled.items():
            here = [
                e["handler"].split()[0] for e in entries if (Path(e["scope"]).parent.name, e["host"]) == (site, host)
            ]
            for act in {act for act, _target in waiting}:
                service = self.services[act]
                values = {value for (point, _target), values in waiting.items() if point == act for value in values}
                self.lost[site, host] |= {(service, value) for value in values}
                # The report names no values, but each has an entry of its own, unless it was not yet set.
                needed = 1 if service.source == "late fact" else len(values)
                self.tally["unhandled after a run"] += needed
                if sum(name in service.handlers_for(act) for name in here) < needed:
                    self.faults.append(f"UNREPORTED: {act} for {sorted(values)} on {site} {host}, after run {after}")

    def run(self, turn):
        unhandled = self.all_unhandled()
        if report := self.world.run(turn):
            self.check_reported(unhandled, report, len(self.world.runs) - 1)

    def nothing_excuses_keeping(self, host):
        """Without this, a ledger that delivered nothing would pass."""
        history, calm = self.world.history, self.world.history.calm
        renamed = {edit for turn in history.turns for edit in turn.edits ^ calm.edits}
        return not any((self.world.folder / calm.site / host).glob("broken-*")) and all(
            value == calm.values[host][s.name] and s.source != "late fact" and f"rename {s.name}" not in renamed
            for s, value in self.lost[calm.site, host]
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_five_hosts_with_a_history_each(project, seed):
    history = History(seed)
    staging, production = (project.write(f"{site}/hosts", "\n".join(HOSTS)) for site in SITES)
    if history.is_linked:
        production.unlink()
        production.symlink_to(staging)
    ours = World(project, history, "ours")
    judge = Judge(ours)
    for turn in history.turns:
        judge.run(turn)
    converged = ours.converge(judge.run)
    after = judge.all_unhandled()
    judge.check_reported(after, ours.owed(), len(ours.runs))

    for host in filter(judge.nothing_excuses_keeping, HOSTS):
        judge.tally["had to be delivered"] += len(judge.lost[history.calm.site, host])
        if left := after[history.calm.site, host]:
            judge.faults.append(f"UNDELIVERED: {sorted(left)} on {host}")

    # Stock needs at least one run, so it has a say only where we took more than two.
    if max(converged.values()) > 2:
        stock = World(project, history, "stock")
        for turn in history.turns:
            stock.run(turn)
        for host, number in stock.converge(stock.run).items():
            if converged[host] > number + 1:
                judge.faults.append(f"LATE: {host} converged in calm run {converged[host]}, and on stock in {number}")
        judge.tally["runs of stock"] = len(stock.runs)

    print(json.dumps({**judge.tally, "runs": len(ours.runs), "killed": sum(run.rc < 0 for run in ours.runs)}))
    assert not judge.faults, "\n".join([*dict.fromkeys(judge.faults), *map(str, history.services)])
