"""The CPU and memory of `belfry.handlers.report` on a trace of 1,000 hosts and over 100,000 events."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from playwright.sync_api import sync_playwright

HOSTS, HANDLERS = 1000, 50


def run(folder, *args, **settings):
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "good,bad", "-c", "local", *args]
    environment = os.environ | {"ANSIBLE_HOME": str(folder), **settings}
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    return os.wait4(process.pid, 0)[1:]


def make_trace(folder):
    """A real trace of two hosts, one of which fails, repeated for many."""
    tasks = [{"name": f"task {n}", "debug": None, "changed_when": True, "notify": f"h{n}"} for n in range(HANDLERS)]
    tasks.append({"fail": None, "when": "inventory_hostname == 'bad'"})
    handlers = [{"name": f"h{n}", "debug": None} for n in range(HANDLERS)]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks, "handlers": handlers}
    (folder / "site.yml").write_text(yaml.dump([play]))
    run(folder, "site.yml", ANSIBLE_CALLBACKS_ENABLED="belfry.handlers.trace", ANSIBLE_BELFRY_TRACE_FILE="seed.jsonl")
    hosts = {"good": [f"web{n}" for n in range(HOSTS) if n % 20], "bad": [f"web{n}" for n in range(0, HOSTS, 20)]}
    written = 0
    with open(folder / "large.jsonl", "w") as large:
        for event in map(json.loads, (folder / "seed.jsonl").read_text().splitlines()):
            if "hosts" in event:
                event["hosts"] = hosts["good"] + hosts["bad"]
            for copy in ({**event, "host": host} for host in hosts[event["host"]]) if "host" in event else [event]:
                print(json.dumps(copy), file=large)
                written += 1
    return written


def time_in_browser(report):
    """Seconds to load the page, and to filter it by one host and lay it out again."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(report.as_uri())
        loaded = time.perf_counter()
        page.fill("[name=host]", "web20")
        page.evaluate("document.body.offsetHeight")
        return loaded - began, time.perf_counter() - loaded


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        print(f"{make_trace(folder)} events")
        for kind in ("html", "mermaid", "junit"):
            variables = f"belfry_trace=large.jsonl belfry_format={kind} belfry_output=report.{kind}"
            status, usage = run(folder, "belfry.handlers.report", "-e", variables)
            cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
            size = (folder / f"report.{kind}").stat().st_size / 2**20
            print(f"{kind:8} exit {status}  {cpu:.1f} CPU s  {memory:.0f} MB  output {size:.1f} MB")
        if shutil.which("chromium"):
            print("the page loads in {:.2f} s and filters in {:.2f} s".format(*time_in_browser(folder / "report.html")))
