"""Rolling sequences for tests, and what the order of their output says."""

import re

from harness import handler, play
from steps import edit

HOSTS = "h1,h2,h3,h4,"


def sequence(size=1, fails=None, **restart):
    roll = {"listen": "app", "vars": {"belfry_sequence": "app", "belfry_serial": size}}
    restart |= {"failed_when": fails} if fails else {}
    return [handler("drain", **roll), handler("restart", **roll, **restart), handler("undrain", **roll)]


def rolling_play(*args, tasks=(), **more):
    return play([edit("write", "app"), *tasks], sequence(*args), **more)


def steps(run):
    """Every `RAN` and `MARK` of the run as `host step`, in order. Hosts that run a step together are sorted by name."""
    line = r'^\w+: \[(\w+)(?: -> \S+)?\].* => \{\n(?:    .*\n)*?\s+"msg": "(?:RAN|MARK) (.*)"'
    sections = re.split(r"^(?:TASK|RUNNING HANDLER|rolling:) ", run.stdout, flags=re.M)
    found = (sorted(re.findall(line, each, re.M), key=lambda pair: pair[0]) for each in sections)
    return [" ".join(pair) for pairs in found for pair in pairs]


def batches(run, first="drain", last="undrain"):
    """The hosts that were inside together, from one moment with nobody inside to the next."""
    found, inside = [], set()
    for host, step in (each.split(" ", 1) for each in steps(run)):
        if step == first:
            found += [] if inside else [[]]
            found[-1] = sorted([*found[-1], host])
            inside.add(host)
        if step == last:
            inside.discard(host)
    return [" ".join(batch) for batch in found]
