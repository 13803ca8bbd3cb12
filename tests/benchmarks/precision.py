"""Runs belfry.handlers.check over real projects, and lists each distinct finding for reading."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import yaml
from corpus import open_corpus, parser

_IMPORT = re.compile(r"""^[- ] (?:ansible\.builtin\.)?import_playbook: *['"]?([^'"\s]+)""", re.M)
_PLAY = re.compile(r"^[- ] hosts:", re.M)


def playbooks_in(paths):
    """The playbooks that cover every play once. One that only imports others gives way to them."""
    texts = {path.resolve(): path.read_text(encoding="utf-8") for path in paths}
    holders = {path for path, text in texts.items() if _PLAY.search(text)}
    imported = {(path.parent / name).resolve() for path in holders for name in _IMPORT.findall(texts[path])}
    return sorted(holders - imported)


def debops(corpus):
    plays = [{"import_playbook": str(path)} for path in playbooks_in(corpus.debops.rglob("*.yml"))]
    return plays, ["-i", "host,"]


def kolla(corpus):
    plays = [{"import_playbook": str(path)} for path in playbooks_in(corpus.kolla.glob("*.yml"))]
    # Its own command line passes the action, which decides the file that each role includes.
    return plays, ["-i", corpus.kolla / "inventory/all-in-one", "-e", "kolla_action=deploy"]


def roles(corpus):
    folders = sorted(path for path in corpus.collections.glob("*/*/roles/*") if path.is_dir())
    names = (f"{path.parts[-4]}.{path.parts[-3]}.{path.name}" for path in folders)
    return [{"name": name, "hosts": "all", "roles": [name]} for name in names], ["-i", "host,"]


PROJECTS = {"debops": debops, "kolla-ansible": kolla, "ansible": roles}
# Playbooks or roles in one run: enough to share core's start-up, and few enough to bound its memory.
BATCH = 25


def check(corpus, entries, arguments, unloadable):
    """Yields reports. A batch that does not load is halved until the entries at fault stand alone."""
    playbook, output = corpus.scratch / "batch.yml", corpus.scratch / "report.json"
    playbook.write_text(yaml.safe_dump(entries))
    output.unlink(missing_ok=True)
    variables = {"belfry_playbook": str(playbook), "belfry_format": "json", "belfry_output": str(output)}
    run = corpus.playbook("belfry.handlers.check", *arguments, "-e", json.dumps(variables))
    if output.exists():
        yield json.loads(output.read_text())
        return
    reason = re.search(r"cannot load the playbook \S+ (.*)", run.stdout + run.stderr)
    if not reason:
        sys.exit(f"check failed:\n{run.stdout}{run.stderr}")
    if len(entries) == 1:
        unloadable[entries[0].get("name") or entries[0]["import_playbook"]] = reason.group(1)[:200]
        return
    for half in (entries[: len(entries) // 2], entries[len(entries) // 2 :]):
        yield from check(corpus, half, arguments, unloadable)


def measure(corpus, project):
    entries, arguments = PROJECTS[project](corpus)
    findings, unchecked, unloadable, plays = {}, {}, {}, 0
    for start in range(0, len(entries), BATCH):
        for report in check(corpus, entries[start : start + BATCH], arguments, unloadable):
            plays += report["checked"]["plays"]
            for finding in report["findings"]:
                findings.setdefault((finding["rule"], finding["file"], finding["line"], finding["message"]), finding)
            for kind, places in report["unchecked"].items():
                unchecked.setdefault(kind, set()).update((place["file"], place["line"]) for place in places)
    return {
        "entries": len(entries),
        "plays": plays,
        "unloadable": unloadable,
        "unchecked": {kind: len(places) for kind, places in unchecked.items()},
        "findings": [findings[key] for key in sorted(findings)],
    }


def show(project, result):
    print(f"== {project}: {result['plays']} plays in {result['entries']} playbooks or roles")
    for name, reason in result["unloadable"].items():
        print(f"cannot load {name}: {reason}")
    for finding in result["findings"]:
        if finding["severity"] != "note":
            print(f"{finding['severity']}[{finding['rule']}]: {finding['message']}")
            for place in finding["places"]:
                print(f"  {place['part']}: {place['file']}:{place['line']}")
    counts = Counter(f"{finding['severity']}[{finding['rule']}]" for finding in result["findings"])
    print("findings:", dict(sorted(counts.items())))
    print("unchecked:", result["unchecked"], flush=True)


def main():
    options = parser(__doc__)
    options.add_argument("--project", action="append", choices=PROJECTS, help="only this project; may be repeated")
    options.add_argument("--json", type=Path, help="also write the results, with the notes, to this file")
    arguments = options.parse_args()
    results = {}
    with open_corpus(arguments) as corpus:
        for project in arguments.project or PROJECTS:
            results[project] = measure(corpus, project)
            show(project, results[project])
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
