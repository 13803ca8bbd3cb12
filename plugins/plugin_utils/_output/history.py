"""The ledger's history as terminal lines and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from .._ledger.history import Entry
from .._model.text import Line, columns, listed, with_role
from .plain import iso_time, short_name

_STYLES = {
    "ran": "changed",
    "started": "changed",
    "held": "warning",
    "failed": "error",
    "died": "error",
    "lost": "error",
}


def history_lines(entries: Sequence[Entry], scope: str, in_full: bool) -> list[Line]:
    if not entries:
        return [Line(f"No history matches in the scope {scope}.")]
    rows = columns([_row(entry, in_full) for entry in entries])
    lines = [Line(row, _STYLES.get(entry.status)) for entry, row in zip(entries, rows, strict=True)]
    if any(entry.status == "lost" for entry in entries):
        lines.append(Line("`lost` means that the handler did not run in that run. `belfry owed` lists what is left."))
    return lines


def _row(entry: Entry, in_full: bool) -> tuple[str, ...]:
    label = short_name(with_role(entry.role, entry.handler))
    duration = "" if entry.duration is None else f"{entry.duration:.1f}s"
    source = entry.playbook + _checkout(entry.commit, entry.uncommitted)
    source += f", AWX job {entry.awx_job}" if entry.awx_job else ""
    causes = listed(list(dict.fromkeys(map(_cause, entry.notifiers))), None if in_full else 2)
    has_run_out = entry.status == "hold_ended" and entry.time == entry.until
    who = "by its time" if has_run_out else f"by {entry.user}"
    more = [
        source.removeprefix(", "),
        entry.id and f"[{entry.id}]",
        entry.source and f"from {entry.source}",
        entry.until and entry.status == "hold_set" and f"until {iso_time(entry.until)}",
        entry.note and f'"{entry.note}"',
    ]
    source = " ".join(str(each) for each in more if each)
    return iso_time(entry.time), entry.host, label, entry.status, duration, who, source, causes and f"<- {causes}"


def _checkout(commit: str | None, uncommitted: bool | None) -> str:
    return (f" at {commit[:8]}" if commit else "") + (" with uncommitted changes" if uncommitted else "")


def _cause(notifier: dict[str, Any]) -> str:
    owed = f", owed since {iso_time(since)}" if (since := notifier.get("owed_since")) else ""
    if user := notifier.get("user"):
        owed += f", changed by {user}{_checkout(notifier.get('commit'), notifier.get('uncommitted'))}"
    if not notifier["file"]:
        return str(notifier["task"])
    return f"{notifier['task']} ({notifier['file']}:{notifier['line']}{owed})"


def history_json(entries: Sequence[Entry], scope: str) -> str:
    history = [
        entry._asdict()
        | {"time": iso_time(entry.time), "notifiers": [*map(_dated, entry.notifiers)]}
        | {"until": entry.until and iso_time(entry.until)}
        for entry in entries
    ]
    return json.dumps({"format": 1, "scope": scope, "history": history}, indent=2) + "\n"


def _dated(notifier: dict[str, Any]) -> dict[str, Any]:
    return {**notifier, "owed_since": iso_time(since)} if (since := notifier.get("owed_since")) else notifier
