"""The ledger's debts as terminal lines and as plain data."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from .._ledger.debt import HELD_AT_A_FLUSH, Debt, State, by_id
from .._model.text import Line, columns, host_list, listed
from .._replay.decision import Condition, Keep
from .reasons import cause_of, sentence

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
# These reasons for keeping a debt also say how it came to be owed.
_TELLS_THE_STORY = ("task_in_doubt", "payloads_cut_off", "payloads_suspected", "in_use")


def obstacle(keep: Keep) -> str:
    """The conditions are numbered as in the manual."""
    return sentence(keep.reason) + (f" (condition {keep.condition.value})" if keep.condition else "")


def a_rerun_delivers(debt: Debt, keep: Keep | None, is_delivery: bool = False) -> bool:
    """`keep` is the forecast. A rerun runs the task that the host stopped at, but a delivery does not."""
    is_only_stopped = keep is not None and keep.condition is Condition.PAST_THE_STOP and not is_delivery
    return (is_delivery or debt.state is not State.HELD) and (keep is None or is_only_stopped)


def story_of(debt: Debt, keep: Keep | None) -> str:
    """How the debt came to be owed, and what the forecast has against paying it in the usual way."""
    if keep is None or a_rerun_delivers(debt, keep):
        is_held_too = debt.state is State.HELD and debt.why != HELD_AT_A_FLUSH
        return sentence(debt.why) + (f"; {sentence(HELD_AT_A_FLUSH)}" if is_held_too else "")
    return obstacle(keep) if keep.reason.code in _TELLS_THE_STORY else f"{cause_of(debt.why)}; {obstacle(keep)}"


def kept_by_this_run(debt: Debt, keep: Keep, was_tried: bool, checking: bool = False) -> str:
    if keep.reason.code == "must_not_repeat":
        return story_of(debt, keep)
    if was_tried and not keep.condition:
        return f"its replay did not succeed: {sentence(keep.reason)}"
    return f"a real run would keep it: {obstacle(keep)}" if checking else obstacle(keep)


def delivered_for(debt: Debt) -> str:
    return cause_of(debt.why) if debt.in_doubt else f'owed since "{debt.terms.task.name}" changed'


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


def how_to_release(debts: Sequence[Debt], scope_arguments: Sequence[str]) -> list[Line]:
    """A delivery runs no task that changes a host, and keeps a debt whose variables differ."""
    lines = []
    for playbook in sorted({debt.terms.playbook for debt in debts if debt.state is State.HELD})[:3]:
        held = [debt for debt in debts if debt.state is State.HELD and debt.terms.playbook == playbook]
        chosen = list(by_id(held)) if len(by_id(held)) <= 3 else ["ID"]
        command = shlex.join(["belfry", "deliver", playbook, *scope_arguments, "--only", ",".join(chosen)])
        lines.append(Line(f"  to release, with the -e that its handlers read: {command}"))
    return lines


def overridden(cautions: Mapping[Debt, Keep], checking: bool) -> list[Line]:
    verb = "would override" if checking else "overrode"
    causes = {debt: cause_of(cautions[debt].reason) for debt, *_rest in by_id(cautions).values()}
    return [
        Line(f"--force {verb} this for `{debt.terms.handler.label}` on {debt.host} [{debt.id}]: {cause}", "warning")
        for debt, cause in causes.items()
    ]
