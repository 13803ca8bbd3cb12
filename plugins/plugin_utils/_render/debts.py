"""The ledger's debts as terminal lines and as plain data."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

from .._ledger.debt import Debt, by_id
from .._model.text import Line, columns, host_list

_LOOKS = {
    "owed": ("OWED", "warning"),
    "delivered": ("delivered", "changed"),
    "unrecorded": ("NOT RECORDED", "error"),
    "unsettled": ("NOT SETTLED", "error"),
}
_MOST_LINES = 8
RUN_AGAIN = Line("  to deliver: run the playbook again, once the cause is fixed")


def debt_lines(kind: str, reasons: Mapping[Debt, str], in_full: bool) -> list[Line]:
    """Hosts with the same story share a line."""
    stories: dict[tuple[str, str], list[Debt]] = defaultdict(list)
    for first, *_rest in by_id(reasons).values():
        stories[first.terms.handler.label, reasons[first]].append(first)
    label, style = _LOOKS[kind]
    rows = [
        (label, handler, host_list([debt.host for debt in debts], in_full), why + _ids(kind, debts))
        for (handler, why), debts in stories.items()
    ]
    lines = [Line(row, style) for row in columns(rows if in_full else rows[:_MOST_LINES])]
    return lines + ([Line(f"... and {len(rows) - len(lines)} more; -v shows them")] if len(rows) > len(lines) else [])


def _ids(kind: str, debts: list[Debt]) -> str:
    return f" [{', '.join(debt.id for debt in debts)}]" if kind == "owed" and len(debts) <= 3 else ""


def tally(delivered: Sequence[Debt], owed: Sequence[Debt]) -> list[Line]:
    counts = f"{len(by_id(delivered))} delivered from earlier runs, {len(by_id(owed))} still owed"
    return [Line(f"ledger: {counts}", "warning" if owed else "ok")] if delivered or owed else []


def _inventory_arguments(inventory: Sequence[str]) -> list[str]:
    return [word for source in inventory for word in ("-i", source)]


def how_to_deliver(debts: Sequence[Debt], inventory: Sequence[str], options: Mapping[str, str]) -> list[Line]:
    settings = " ".join(f"ANSIBLE_BELFRY_{name.upper()}={value}" for name, value in options.items())
    lines = []
    for playbook in sorted({debt.terms.playbook for debt in debts})[:3]:
        hosts = sorted({debt.host for debt in debts if debt.terms.playbook == playbook})
        limit = ["--limit", ",".join(hosts)] if len(hosts) <= 5 else []
        command = shlex.join(["ansible-playbook", *_inventory_arguments(inventory), *limit, playbook])
        lines.append(Line(f"  to deliver: {settings} {command}"))
    return lines


def how_to_forget(debts: Sequence[Debt], inventory: Sequence[str]) -> list[Line]:
    ids = list(by_id(debts))
    forget = f"belfry_forget={','.join(ids) if len(ids) <= 3 else 'ID'}"
    command = shlex.join(["ansible-playbook", "belfry.handlers.owed", *_inventory_arguments(inventory), "-e", forget])
    return [Line(f"  to forget:  {command}")] if ids else []


def owed_entry(debts: list[Debt]) -> dict[str, Any]:
    """One handler on one host, with every task that it is owed for."""
    first, handler = debts[0], debts[0].terms.handler
    notifiers = {
        (task.name, task.file, task.line, debt.terms.notification): None for debt in debts for task in [debt.terms.task]
    }
    return {
        "id": first.id,
        "host": first.host,
        "handler": handler.name,
        "role": handler.role,
        "file": handler.file,
        "line": handler.line,
        "in_doubt": first.in_doubt,
        "why": first.why,
        "since": datetime.fromtimestamp(first.recorded, timezone.utc).isoformat(timespec="seconds"),
        "playbook": first.terms.playbook,
        "notifiers": [dict(zip(("task", "file", "line", "notification"), each, strict=True)) for each in notifiers],
    }
