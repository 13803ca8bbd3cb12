"""Generated histories of several runs, judged only by their effects on scratch files and by the `owed` report.

histories.py says what one history is, and history_judge.py what must hold. BELFRY_TEST_SEEDS=7:8 plays seed 7 alone.
"""

import json
import os
import signal
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import LEDGER
from histories import HOSTS, SITES, Everyday, History
from history_judge import Judge, compare_with_disguise
from history_services import PROGRAMS, Wording
from stores import end_processes_of

SEEDS = range(*map(int, os.environ.get("BELFRY_TEST_SEEDS", "0:4").split(":")))
MOST_CALM_RUNS = 3


class World:
    """The machines of both sites, with a ledger of their own. Each machine is a folder with a log."""

    def __init__(self, project, history, is_disguised=False):
        self.project, self.history, self.is_disguised = project, history, is_disguised
        self.folder = project.scratch / ("disguised" if is_disguised else "plain")
        self.judges = {(site, host): Judge(history, host) for site in SITES for host in HOSTS}
        self.faults, self.tally, self.points = [], Counter(), {}
        for site, host in self.judges:
            (self.folder / site / host).mkdir(parents=True)
        for name, text in PROGRAMS.items():
            project.write(name, text).chmod(0o755)
        staging, production = (project.write(f"{site}/hosts", "\n".join(HOSTS)) for site in SITES)
        if history.is_linked:
            production.unlink()
            production.symlink_to(staging)

    def run(self, turn, hosts=HOSTS):
        """Plays and judges one run. Returns what it did to each host."""
        site, wording = self.folder / turn.site, Wording(turn.edits, self.is_disguised)
        self.points |= {wording.title(act): act for service in self.history.services for act in service.acts}
        for name, content in self.history.files(turn, wording).items():
            self.project.write(name, content)
        for flag in (*site.glob("*/fail-*"), *site.glob("*/kill-*")):
            flag.unlink()
        for host in hosts:
            (site / host / "log").write_text("")
            for flag in turn.flags.get(host, ()):
                (site / host / flag).touch()
        path = f"{self.project.path / 'bin'}{os.pathsep}{self.project.env['PATH']}"
        process = self.project.start(
            *("-e", json.dumps(self.history.extra_variables(turn, wording)), *turn.args),
            *(() if hosts is HOSTS else ("--limit", ",".join(hosts))),
            callbacks=(LEDGER,),
            strategy=turn.strategy,
            inventory=f"{turn.site}/hosts",
            env={"SITE": str(site), "PATH": path, **self.history.environment(turn)},
            ledger=self.folder / "ledger.db",
        )
        (self.folder / "pid").write_text(str(process.pid))
        run = self.project.finish(process)
        end_processes_of(self.project)
        assert run.rc in (0, 2, -signal.SIGKILL), run

        visits = {}
        for host in hosts:
            lines = [tuple(line.split()) for line in (site / host / "log").read_text().splitlines()]
            visits[host] = self.judges[turn.site, host].follow(turn, lines, was_killed=run.rc < 0)
        self._check_exit(turn, run, [visit for visit in visits.values() if visit.troubles])
        owed = self._owed()
        for key, judge in self.judges.items():
            judge.check_reported(owed[key])
        return visits

    def _check_exit(self, turn, run, troubled):
        self.tally.update(runs=1, killed=int(run.rc < 0))
        self.tally["runs that only replays failed"] += bool(troubled) and all(v.only_replays_failed for v in troubled)
        # A delivery also exits 2 for a debt that it keeps.
        if bool(run.rc) != bool(troubled) and (troubled or turn.kind != "deliver"):
            self.faults.append(f"EXIT {run.rc} in run {self.tally['runs']}, with {len(troubled)} hosts in trouble")

    def _owed(self):
        env = {"ANSIBLE_BELFRY_LEDGER": str(self.folder / "ledger.db")}
        report = self.project.command("owed", "--all-scopes", "--format", "json", env=env)
        assert report.rc == 0, report
        owed = defaultdict(list)
        for entry in json.loads(report.stdout)["owed"]:
            owed[Path(entry["scope"]).parent.name, entry["host"]].append(self.points[entry["handler"]])
        return owed

    def play(self, calm_runs):
        for turn in self.history.turns:
            self.run(turn)
        hosts, stopped = HOSTS, Counter()
        for _ in range(calm_runs):
            visits = self.run(self.history.calm, hosts)
            stopped.update(host for host, v in visits.items() if v.only_replays_failed and not v.reached_the_end)
            if not (hosts := [host for host, visit in visits.items() if visit.troubles]):
                break
        self.faults += [f"STUCK: replays stopped {host} in {n} calm runs" for host, n in stopped.items() if n > 1]
        return self

    def verdict(self):
        """Prints the tally. Returns the faults, with the story of each host that has one."""
        tally, text = self.tally.copy(), list(self.faults)
        for (site, host), judge in self.judges.items():
            tally.update(judge.tally)
            if judge.faults:
                text += [f"{self.folder.name} {site} {host}:", *dict.fromkeys(judge.faults)]
                for number, visit in enumerate(judge.visits, 1):
                    turn, log = visit.turn, ", ".join(" ".join(line) for line in visit.lines)
                    how = [turn.kind, turn.strategy, *turn.args, *turn.held, *turn.edits, *["yes"] * turn.says_yes]
                    text.append(f"  {number}. {' '.join(how)}: {log}")
        print(self.folder.name, json.dumps(tally))
        return text


def assert_no_faults(*worlds):
    faults = [line for world in worlds for line in world.verdict()]
    assert not faults, "\n".join([*faults, *map(str, worlds[0].history.services)])


@pytest.mark.slow(every=4)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_host_has_a_history(project, seed):
    history = History(seed)
    worlds = [World(project, history).play(MOST_CALM_RUNS)]
    # Playing it again nearly doubles the cost.
    if seed % 2 == 0:
        worlds.append(World(project, history, is_disguised=True).play(calm_runs=1))
        for key, judge in worlds[0].judges.items():
            compare_with_disguise(judge, worlds[1].judges[key])
    assert_no_faults(*worlds)


@pytest.mark.slow(every=2)
@pytest.mark.parametrize("is_disguised", [True, False], ids=["disguised", "plain"])
def test_a_rerun_runs_all_that_a_failed_task_lost(project, is_disguised):
    world = World(project, Everyday(SEEDS[0]), is_disguised).play(calm_runs=1)
    assert_no_faults(world)
    judges = [world.judges[SITES[0], host] for host in HOSTS]
    assert judges[0].visits[1].replays >= judges[0].visits[0].changed != set()
    assert not any(judge.waiting for judge in judges)
