"""Runs `belfry check` with no set-up on ten public repositories, and sets its findings against verdicts.csv."""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from repositories import check, export

COMMITS = {
    "Alfresco/alfresco-ansible-deployment": "250a87e249",
    "Graylog2/graylog-ansible-role": "8a54774fa2",
    "PowerDNS/pdns-ansible": "cc062fa446",
    "dhis2/dhis2-server-tools": "dce3c4a315",
    "gluster/gluster.org_ansible_configuration": "5f9ce3ae24",
    "noisebridge/infrastructure": "885f2a3d49",
    "openmrs/openmrs-contrib-itsmresources": "2ed5d0a679",
    "pulp/pulp_installer": "c8bab9395d",
    "seapath/ansible": "c08bd7459e",
    "voc/cm": "1135ba5092",
}
SEED = 27
SAMPLED_NOTES = 25


def report_of(project, clones, reports):
    name = project.partition("/")[2]
    kept = reports and reports / f"{name}.json"
    if kept and kept.exists():
        return json.loads(kept.read_text())
    with tempfile.TemporaryDirectory(prefix="belfry-precision-") as scratch:
        export(project, COMMITS[project], clones, Path(scratch, name))
        report = check(Path(scratch, name))
    if kept:
        kept.write_text(json.dumps(report))
    return report


def to_judge(findings):
    """Every error and warning, and a sample of the notes that the text report prints."""
    notes = sorted(each for each in findings if each[0] == "note" and each[2] != "unchecked")
    sample = random.Random(SEED).sample(notes, min(SAMPLED_NOTES, len(notes)))
    return [each for each in findings if each[0] != "note"] + sample


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--clones", type=Path, required=True, help="holds OWNER/NAME; what it lacks is cloned")
    options.add_argument("--reports", type=Path, help="keep the JSON reports here, and reuse those that it holds")
    arguments = options.parse_args()
    with Path(__file__).with_name("verdicts.csv").open(encoding="utf-8") as file:
        verdicts = {(row["project"], row["rule"], row["place"]): row["verdict"] for row in csv.DictReader(file)}
    findings = []
    for project in COMMITS:
        report = report_of(project, arguments.clones, arguments.reports)
        print(project, report["checked"], dict(Counter(each["severity"] for each in report["findings"])), flush=True)
        findings += [
            (each["severity"], project, each["rule"], each["file"], each["line"]) for each in report["findings"]
        ]
    by_rule, total = Counter(), Counter()
    for severity, project, rule, file, line in to_judge(findings):
        verdict = verdicts.get((project, rule, f"{file}:{line}"), "unlabelled")
        if verdict == "unlabelled":
            print(f"unlabelled {rule} in {project} at {file}:{line}")
        by_rule[severity, rule, verdict] += 1
        total[severity, verdict] += 1
    for counts in (by_rule, total):
        print()
        for key, count in sorted(counts.items()):
            print(f"{count:5}", *key)


if __name__ == "__main__":
    main()
