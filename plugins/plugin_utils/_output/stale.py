"""The report of `belfry stale`, for people and as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from .._features.host_evidence.services import Service, Survey
from .._model.text import Line, columns, counted, host_list, listed
from .plain import iso_time
from .reasons import sentence

_LOOKS = {
    "stale": ("STALE", "error"),
    "unknown": ("unknown", "warning"),
    "fresh": ("fresh", "ok"),
    "not_running": ("not running", "skip"),
}
_MOST_FILES = 3
NO_VERDICT = "no service could be judged, so any of them may be stale"


def stale_lines(survey: Survey, in_full: bool) -> list[Line]:
    groups: dict[object, list[Service]] = defaultdict(list)
    for each in survey.services:
        found = each.verdict
        groups[each.unit, found.state, found.why, () if found.state == "fresh" else tuple(dict(found.files))].append(
            each
        )
    rows = [
        [_LOOKS[first.verdict.state][0], first.unit or "-", hosts, sentence(first.verdict.why)]
        for first, hosts in ((some[0], host_list([each.host for each in some], in_full)) for some in groups.values())
    ]
    lines = []
    for row, some in zip(columns(rows), groups.values(), strict=True):
        lines.append(Line(row, _LOOKS[some[0].verdict.state][1]))
        if in_full or some[0].verdict.state in ("stale", "unknown"):
            lines += (Line(f"    {each}") for each in _details(some, in_full))
    if not lines:
        lines.append(Line("No task of this playbook is known to restart or reload a unit on these hosts."))
    return [*lines, Line(""), *_unjudged_lines(survey, in_full)]


def _details(some: Sequence[Service], in_full: bool) -> list[str]:
    times: dict[str, list[float | None]] = defaultdict(list)
    for path, time in (file for each in some for file in each.verdict.files):
        times[path].append(time)
    paths = list(times)
    shown = paths if in_full else paths[:_MOST_FILES]
    lines = [f"{path}, changed {when}" if (when := _between(times[path])) else path for path in shown]
    lines += [f"and {counted(len(paths) - len(shown), 'more file')}"] if shown != paths else []
    loaded = _between(each.verdict.loaded for each in some)
    return [*lines, f'loaded {loaded}; the handler is "{some[0].handler}"'] if loaded else lines


def _between(times: Iterable[float | None]) -> str:
    known = sorted({iso_time(each).replace("T", " ").removesuffix("+00:00") for each in times if each})
    return "" if not known else f"{known[0]} UTC" if len(known) == 1 else f"between {known[0]} and {known[-1]} UTC"


def _unjudged_lines(survey: Survey, in_full: bool) -> list[Line]:
    unjudged, total = survey.unjudged, counted(len(survey.tasks), "notifying task")
    if not unjudged:
        return [Line(f"Judged {len(survey.tasks)} of {total}.")]
    head = f"Could not judge {len(unjudged)} of {total}"
    rows = columns([[place, name, sentence(why)] for place, name, why in unjudged])
    return [Line(f"{head}:"), *(Line(f"    {row}") for row in rows)] if in_full else [Line(f"{head}; -v lists them.")]


def how_to_record(survey: Survey, is_command: bool) -> list[Line]:
    flag = "--record" if is_command else "-e belfry_stale_record=true"
    line = Line(f"To hold the handlers of the stale ones for a delivery, run this again with {flag}.")
    return [line] if any(each.can_be_recorded for each in survey.services) else []


def recorded_lines(survey: Survey, is_checking: bool, in_full: bool) -> list[Line]:
    stale = [each for each in survey.services if each.verdict.state == "stale"]
    verb = "Would hold" if is_checking else "Held"
    lines = [Line(f'{verb} "{name}" on {host_list(list(hosts), in_full)}.') for name, hosts in survey.recorded.items()]
    for name, hosts in survey.already_owed.items():
        where = host_list(list(hosts), in_full)
        lines.append(Line(f'"{name}" was already owed on {where}, so it is not held and a rerun may run it.'))
    if left := sorted({f"{each.unit} on {each.host}" for each in stale if not each.can_be_recorded}):
        lines.append(Line(f"Not recorded, since no task's handlers are sure to mend it: {listed(left)}.", "warning"))
    return lines


def how_to_deliver(command: str, has_variables: bool) -> Line:
    return Line(f"To run what is held{', with the same -e' if has_variables else ''}: {command}")


def unreachable(hosts: Sequence[str], in_full: bool) -> str:
    return f"could not reach {counted(len(hosts), 'host')}, where any service may be stale: {host_list(hosts, in_full)}"


def cut_short(hosts: Sequence[str]) -> str:
    failed = f"Ansible could not load an include on {host_list(hosts, False)}"
    return f"{failed}, so the report may lack later tasks, plays and batches"


def stale_document(survey: Survey, scope: str) -> dict[str, Any]:
    return {
        "format": 1,
        "scope": scope,
        "services": [
            {
                "host": each.host,
                "unit": each.unit,
                "handler": each.handler,
                "verdict": each.verdict.state,
                "loaded": iso_time(each.verdict.loaded) if each.verdict.loaded else None,
                "files": [path for path, _time in each.verdict.files],
                "changed": {path: iso_time(time) for path, time in each.verdict.files if time},
                "why": sentence(each.verdict.why),
                "reason": each.verdict.why.code,
            }
            for each in survey.services
        ],
        "notifying_tasks": len(survey.tasks),
        "unjudged": [{"task": name, "place": place, "why": sentence(why)} for place, name, why in survey.unjudged],
        "recorded": [
            {"host": host, "handler": name} for name, some in survey.recorded.items() for host in sorted(some)
        ],
    }
