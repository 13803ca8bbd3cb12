"""Checks the parent of each commit in fixes.csv, which fixed a handler mistake, and counts the mistakes found.

A mistake counts as found if the rule in `found by` has a finding at the parent that is gone after the fix.
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

from repositories import check, export


def findings_at(fix, commit, clones):
    paths = fix["check"].split()
    # The changed roles, with the roles and variables around them.
    tops = () if any(path.endswith(".yml") for path in paths) else {path.partition("/")[0] for path in paths}
    with tempfile.TemporaryDirectory(prefix="belfry-recall-") as folder:
        export(fix["repository"], commit, clones, folder, tops)
        findings = check(folder, *paths)["findings"]
    return Counter((each["severity"], each["rule"], each["file"], each["message"]) for each in findings)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--clones", type=Path, required=True, help="holds OWNER/NAME; what it lacks is cloned")
    options.add_argument("--explore", action="store_true", help="list all that each fix makes go away, for labelling")
    options.add_argument("commits", nargs="*", help="only these")
    arguments = options.parse_args()
    with Path(__file__).with_name("fixes.csv").open(encoding="utf-8") as file:
        fixes = [row for row in csv.DictReader(file) if row["commit"].startswith((*arguments.commits,) or "")]
    found = Counter()
    for fix in fixes:
        before = findings_at(fix, fix["commit"] + "^", arguments.clones)
        is_promising = any(arguments.explore or each[1] == fix["found by"] for each in before)
        gone = before - findings_at(fix, fix["commit"], arguments.clones) if is_promising else {}
        hits = [each for each in gone if each[1] == fix["found by"]]
        found[fix["kind"]] += bool(hits)
        print(f"{hits[0][0] if hits else 'missed':8}{fix['repository']} {fix['commit']}  {fix['kind']}", flush=True)
        for each in gone if arguments.explore else ():
            print("        ", *each, flush=True)
    for kind, count in Counter(fix["kind"] for fix in fixes).most_common():
        print(f"{kind}: {found[kind]} of {count}")
    print(f"all: {found.total()} of {len(fixes)}")


if __name__ == "__main__":
    main()
