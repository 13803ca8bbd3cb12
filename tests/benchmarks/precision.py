"""Runs `belfry check` with no set-up on public projects, and sets its errors and warnings against verdicts.csv."""

import csv
import json
import tempfile
from collections import Counter
from pathlib import Path

from corpus import PINNED, open_corpus, parser
from repositories import check, export

COMMITS = {
    "confluentinc/cp-ansible": "84f6eab51",
    "kubernetes-sigs/kubespray": "46dbdd399",
    "nodejs/build": "d5764b2f",
    "ansible-collections/ansible-consul": "8e1b4d0",
    "ansible-lockdown/UBUNTU22-CIS": "0d51b7c",
}


def report_of(project, arguments):
    if project in PINNED:
        with open_corpus(arguments) as corpus:
            return check(corpus.folder / project)
    with tempfile.TemporaryDirectory(prefix="belfry-precision-") as scratch:
        folder = Path(scratch, project.partition("/")[2])
        export(project, COMMITS[project], arguments.clones, folder)
        return check(folder)


def verdict_of(project, finding, verdicts):
    """A row covers the findings of its rule whose `file:line` holds its place."""
    place = f"{finding['file']}:{finding['line']}"
    rows = (row for row in verdicts if (row["project"], row["rule"]) == (project, finding["rule"]))
    return next((row["verdict"] for row in rows if row["place"] in place), "unlabelled")


def unjudged(report):
    """How many notifying tasks only a run can settle."""
    places = report["unchecked"]["templated_notifies"] + report["unchecked"]["notifies_after_dynamic_includes"]
    return len({(place["file"], place["line"]) for place in places})


def main():
    options = parser(__doc__)
    options.add_argument("--clones", type=Path, required=True, help="holds OWNER/NAME; what it lacks is cloned")
    options.add_argument("--reports", type=Path, help="keep the JSON reports here, and reuse those that it holds")
    options.add_argument("projects", nargs="*", default=[*PINNED, *COMMITS], help="only these")
    arguments = options.parse_args()
    with Path(__file__).with_name("verdicts.csv").open(encoding="utf-8") as file:
        verdicts = list(csv.DictReader(file))
    total = Counter()
    for project in arguments.projects:
        kept = arguments.reports and arguments.reports / f"{project.rpartition('/')[2]}.json"
        report = json.loads(kept.read_text()) if kept and kept.exists() else report_of(project, arguments)
        if kept:
            kept.write_text(json.dumps(report))
        counts = Counter()
        for finding in report["findings"]:
            verdict = "" if finding["severity"] == "note" else verdict_of(project, finding, verdicts)
            counts[finding["severity"], finding["rule"], verdict] += 1
            if verdict == "unlabelled":
                print(f"unlabelled {finding['rule']} at {finding['file']}:{finding['line']}: {finding['message']}")
        print(f"== {project}: {report['checked']}, {unjudged(report)} unjudged")
        for key, count in sorted(counts.items()):
            print(f"{count:5}", *key)
            total[key[0], key[2]] += count
    print("== all:", ", ".join(f"{count} {severity} {verdict}" for (severity, verdict), count in sorted(total.items())))


if __name__ == "__main__":
    main()
