"""Every pair of features, in a playbook drawn from a seed, judged only by what its steps write to a file."""

import itertools
import os
import random

import pytest
from harness import LINEAR, play
from steps import FIRST, breakdown, on

FEATURES = ("hold", "rollout", "payload", "cancel", "other_hosts", "chain", "delegation", "include", "loop")
PAIRS = list(itertools.combinations((*FEATURES, "serial", "free"), 2))
SEED = os.environ.get("PAIRS_SEED", "1")
WEB = ["w1", "w2", "w3"]
SECRET = "hunter2-pairs"


def step(name, detail="", **more):
    """Logs the host that it is for, its name and the detail."""
    return {"name": name, "raw": f"echo {{{{ inventory_hostname }}}} {name} {detail} >> effects", **more}


class Story:
    """Web hosts change their sites and restart them between `enter` and `leave`. The host `lb` may reload."""

    def __init__(self, features):
        self.has, draw = set(features).__contains__, random.Random(f"{SEED} {features}")
        self.sites = ["shop", "blog"] if self.has("loop") else ["shop"]
        self.changing = draw.sample(WEB, draw.choice([2, 3, 3]))
        self.failing = draw.sample(WEB, draw.choice([0, 0, 1]))
        self.starting = draw.sample(self.changing, 1)
        self.size = draw.choice([1, 1, 2]) if self.has("rollout") else len(WEB)
        self.is_held_by_flag = self.has("hold") and draw.random() < 0.5
        held = [*WEB, "lb"] if self.is_held_by_flag else [draw.choice(self.changing), "lb"]
        self.held = held if self.has("hold") else []
        self.targets = ["restart", "reload"] if self.has("other_hosts") else ["restart"]
        self.is_ours = self.has("rollout") or draw.random() < 0.5
        self.away = {"delegate_to": "lb"} if self.has("delegation") else {}

    def tasks(self):
        has, site = self.has, "{{ item | default('shop') }}"
        payload = {"belfry_payload": {"name": site}} if has("payload") else {}
        request = {"belfry_notify": {"handler": "reload", "hosts": "lb"}} if has("other_hosts") else {}
        notify = "relay" if has("chain") else "app"
        tasks = [step("write", site, when=[FIRST, on(*self.changing)], notify=notify, vars=payload | request)]
        if has("cancel"):
            when = [FIRST, on(*self.starting), f"item | default('shop') == '{self.sites[-1]}'"]
            name = "start-elsewhere" if self.away else "start"
            tasks.append(step(name, site, when=when, vars={"belfry_cancels": "restart", **payload}, **self.away))
        if has("payload"):
            key = {"belfry_payload": {"name": "key", "value": "{{ lookup('env', 'KEY_PASSWORD') }}"}}
            tasks.append(step("write", "key", when=[FIRST, on(self.changing[0])], notify=notify, vars=key))
        return tasks

    def handlers(self):
        roll = {"belfry_sequence": "app", "belfry_serial": self.size} if self.has("rollout") else {}
        names = "{{ belfry_payloads | map(attribute='name') | join(' ') }}" if self.has("payload") else "all"
        restart = step("restart", names, listen="app", vars=roll)
        enter, leave = (step(name, listen="app", vars=roll, **self.away) for name in ("enter", "leave"))
        relay = step("relay", notify="app")
        if self.has("payload"):
            relay |= {"loop": "{{ belfry_payloads }}", "vars": {"belfry_payload": "{{ item }}"}}
        return [*[relay] * self.has("chain"), enter, restart, leave]

    def write(self, project):
        tasks, loop = self.tasks(), {"loop": self.sites} if self.has("loop") else {}
        if self.has("include"):
            project.write("site-tasks.yml", tasks)
            tasks = [{"include_tasks": "site-tasks.yml", **loop}]
        else:
            tasks = [task | loop for task in tasks]
        batches = {"serial": 2} if self.has("serial") else {}
        web = play([*tasks, breakdown(on(*self.failing))], self.handlers(), hosts="web", **batches)
        project.site(web, play([], [step("reload")], hosts="lb"))
        holding = [] if self.is_held_by_flag else self.held
        hosts = {host: {"belfry_hold": self.targets} if host in holding else {} for host in (*WEB, "lb")}
        project.write("hosts.yml", {"all": {"hosts": hosts}, "web": {"hosts": dict.fromkeys(WEB)}})

    def settings(self):
        free = "belfry.handlers.free" if self.is_ours else "free"
        strategy = free if self.has("free") else LINEAR if self.is_ours else None
        return {"strategy": strategy, "inventory": "hosts.yml", "env": {"KEY_PASSWORD": SECRET}}


def most_inside(effects):
    return max(itertools.accumulate({"enter": 1, "leave": -1}.get(name, 0) for _host, name, *_details in effects))


def unhandled(story, effects):
    """The `host handler` of each change that no later step has applied."""
    for at, (host, name, *sites) in enumerate(effects):
        if name != "write":
            continue
        later = [(what, {*details}) for where, what, *details in effects[at:] if where == host]
        is_restarted = any(what == "restart" and details & {*sites, "all"} for what, details in later)
        # Without payloads, a cancel is the playbook's word that the start has applied every change.
        is_started = any(
            what == "start" and (details == {*sites} or not story.has("payload")) for what, details in later
        )
        if not (is_restarted or is_started):
            yield {f"{host} restart", f"{host} relay"}
        if story.has("other_hosts") and sites != ["key"] and ["lb", "reload"] not in effects[at:]:
            yield {"lb reload"}


def judge(story, ledger, run):
    effects = [line.split() for line in (ledger.project.path / "effects").read_text().splitlines()]
    owed, told = ledger.owed(), f"{run}\n{effects}\n{vars(story)}"
    assert any(name == "write" for _host, name, *_details in effects), told
    assert not [host for host, name, *_details in effects if host in story.held and name in story.targets], told
    assert most_inside(effects) <= story.size, told
    for debts in unhandled(story, effects):
        assert debts & owed and ("still owed" in run.recap or "held and waiting" in run.recap), told
    files = (path for path in ledger.project.scratch.rglob("*") if path.is_file())
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == [], told
    return owed


@pytest.mark.slow(every=20)
@pytest.mark.parametrize("features", PAIRS, ids="+".join)
def test_the_promises_hold_for_each_pair(sqlite, features):
    story = Story(features)
    story.write(sqlite.project)
    sqlite.settings |= story.settings()
    run = sqlite.first(*["-e", f"{{belfry_hold: {story.targets}}}"] * story.is_held_by_flag)
    owed = judge(story, sqlite, run)
    assert run.rc == (2 if story.failing else 0), run
    if owed:
        assert story.failing or story.held, run
        # A colleague deploys again, and knows of neither the failure nor the hold.
        run = sqlite.run()
        judge(story, sqlite, run)
        assert run.rc == 0, run
