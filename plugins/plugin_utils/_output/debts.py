"""The ledger's debts as terminal lines and as plain data."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from .._ledger.debt import Debt, State, by_id
from .._model.text import Line, columns, host_list, listed

_LOOKS = {
    "owed": ("OWED", "warning"),
    "delivered": ("delivered", "changed"),
    "unrecorded": ("NOT RECORDED", "error"),
    "unsettled": ("NOT SETTLED", "error"),
}
_MOST_LINES = 8
# No command is printed for delivery: without the run's own -e and --tags, it could undo or widen that run.
RUN_AGAIN = Line("  to deliver: run the playbook again with the same arguments, once the cause is fixed")
# An ordinary run would leave the held debts alone.
DELIVER_AGAIN = Line("  to deliver: repeat this delivery, once the cause is fixed")
WITHOUT_ITS_TASK = "run that task, or set `replay = all` for one run"


def debt_lines(kind: str, reasons: Mapping[Debt, str], in_full: bool) -> list[Line]:
    """Hosts with the same story share a line."""
    stories: dict[tuple[bool, str, str], list[Debt]] = defaultdict(list)
    for first, *_rest in by_id(reasons).values():
        stories[kind == "owed" and first.state is State.HELD, first.terms.handler.label, reasons[first]].append(first)
    label, style = _LOOKS[kind]
    rows = [
        (
            "HELD" if held else label,
            handler,
            host_list([debt.host for debt in debts], in_full),
            why + _ids(kind, debts, in_full),
        )
        for (held, handler, why), debts in stories.items()
    ]
    lines = [Line(row, style) for row in columns(rows if in_full else rows[:_MOST_LINES])]
    return lines + ([Line(f"... and {len(rows) - len(lines)} more; -v shows them")] if len(rows) > len(lines) else [])


def _ids(kind: str, debts: list[Debt], in_full: bool) -> str:
    return f" [{listed([debt.id for debt in debts], None if in_full else 3)}]" if kind == "owed" else ""


def tally(delivered: Sequence[Debt], owed: Sequence[Debt]) -> list[Line]:
    held = sum(first.state is State.HELD for first, *_rest in by_id(owed).values())
    counts = f"{len(by_id(delivered))} delivered from earlier runs, {len(by_id(owed)) - held} still owed"
    counts += f", {held} held" if held else ""
    return [Line(f"ledger: {counts}", "warning" if owed else "ok")] if delivered or owed else []


def how_to_forget(debts: Sequence[Debt], scope_arguments: Sequence[str]) -> list[Line]:
    ids = list(by_id(debts))
    forget = f"belfry_forget={','.join(ids) if len(ids) <= 3 else 'ID'}"
    command = shlex.join(["ansible-playbook", "belfry.handlers.owed", *scope_arguments, "-e", forget])
    return [Line(f"  to forget:  {command}")] if ids else []


def owed_elsewhere(scopes_and_hosts: Iterable[tuple[str, str]]) -> list[Line]:
    hosts = defaultdict(list)
    for scope, host in scopes_and_hosts:
        hosts[scope].append(host)
    lines = [
        Line(f"Another scope owes handlers to {host_list(names, False)}, and they are left alone: {scope}", "warning")
        for scope, names in hosts.items()
    ]
    return lines[:_MOST_LINES]


def vanishing(path: str) -> str:
    return f"AWX keeps no disk between jobs, so the SQLite ledger {path} will vanish; set `ledger` to a PostgreSQL URL"


def how_to_release(debts: Sequence[Debt], scope_arguments: Sequence[str]) -> list[Line]:
    """A delivery runs no task that changes a host, and keeps a debt whose variables differ."""
    lines = []
    for playbook in sorted({debt.terms.playbook for debt in debts if debt.state is State.HELD})[:3]:
        held = [debt for debt in debts if debt.state is State.HELD and debt.terms.playbook == playbook]
        chosen = list(by_id(held)) if len(by_id(held)) <= 3 else ["ID"]
        command = shlex.join(["belfry", "deliver", playbook, *scope_arguments, "--only", ",".join(chosen)])
        lines.append(Line(f"  to release, with the -e that its handlers read: {command}"))
    return lines


def overridden(cautions: Mapping[Debt, str], checking: bool) -> list[Line]:
    verb = "would override" if checking else "overrode"
    return [
        Line(
            f"--force {verb} this for `{debt.terms.handler.label}` on {debt.host} [{debt.id}]: {cautions[debt]}",
            "warning",
        )
        for debt, *_rest in by_id(cautions).values()
    ]
