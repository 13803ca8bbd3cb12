"""Lists the tasks that a delivery runs beside the owed handlers, and those that the operator must decide about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from .._features.deliver.plan import DeliveryPlan
from .._features.deliver.tasks import facts, likeliest_first, notifies
from .._ledger.debt import Debt
from .._model.records import Handler, Step
from .._model.text import Line, columns, counted, host_list
from .plain import short_name

_MOST_TASKS = 20
_WHAT_TO_ADD = (
    "Add one of these lines to each task, or to a block, a role or the play around it:",
    "    vars: {belfry_needed: true}     # every delivery runs it, as a drain or a health check needs",
    "    vars: {belfry_needed: false}    # deliveries skip it, and other runs are not affected",
)


def _task_lines(tasks: Iterable[Step], in_full: bool) -> list[Line]:
    rows = [(f"  {task.label}", str(task.place)) for task in likeliest_first(tasks)]
    lines = [Line(row, "warning") for row in columns(rows if in_full else rows[:_MOST_TASKS])]
    left = len(rows) - len(lines)
    return lines + ([Line(f"  ... and {left} more; -v shows them")] if left else [])


def hold_notice(handler: Handler, tasks: Sequence[Step], in_full: bool) -> list[Line]:
    name = short_name(handler.label)
    headline = f"`{name}` is held, and a delivery will not run it until you decide about these tasks:"
    return [
        Line(f"[WARNING]: belfry.handlers: {headline}", "warning"),
        *_task_lines(tasks, in_full),
        *map(Line, _WHAT_TO_ADD),
    ]


def after_a_hold(command: str, undecided: Sequence[Step], in_full: bool) -> list[Line]:
    """What `belfry hold` says of the delivery that must follow it."""
    how = Line(f"Nothing restarts when the hold ends. To run what it has kept back by then: {command}")
    if not undecided:
        return [
            how,
            Line("That delivery will need no decision about the playbook's tasks, as far as it can be read now."),
        ]
    unless = ", unless their `when` skips them" if any(task.gates for task in undecided) else ""
    headline = f"That delivery will not run it until you decide about these tasks{unless}:"
    return [how, Line(headline, "warning"), *_task_lines(undecided, in_full), *map(Line, _WHAT_TO_ADD)]


def undecided_lines(plan: DeliveryPlan, checking: bool, in_full: bool) -> list[Line]:
    tasks = likeliest_first(task for some in plan.undecided.values() for task in some)
    unclear = [task for task in tasks if facts(task).needed == "unclear"]
    if not tasks:
        return []
    if plan.is_confirmed and not unclear:
        headline = f"--yes {'would skip' if checking else 'skipped'} {counted(len(tasks), 'undecided task')}:"
        return [Line(headline, "warning"), *_task_lines(tasks, in_full)]
    if plan.is_confirmed:
        return []
    return [
        Line(
            "UNDECIDED: a delivery cannot tell whether the handlers need these tasks (the first is the likeliest):",
            "warning",
        ),
        *_task_lines(tasks, in_full),
        *map(Line, _WHAT_TO_ADD),
    ]


def plan_lines(plan: DeliveryPlan, going: Collection[Debt], in_full: bool) -> list[Line]:
    """For `--check`: the tasks and chained handlers that would run with these debts, except variables and look-ups."""
    hosts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (_play, host), tasks in plan.running.items():
        for task in tasks:
            why = "belfry_needed" if facts(task).needed is True else "a guard"
            hosts["would run", task.label, f"{why} ({task.place})"].append(host)
            for entry in task.notify if notifies(task) and facts(task).needed is True else ():
                hosts["may run", entry.text, f'if "{task.title}" changes'].append(host)
    unless = ", unless it is held" if plan.is_narrowed else ""
    for debt in going:
        for handler in plan.chains.get(debt, ()):
            hosts[
                "may run", short_name(handler.label), f"with `{short_name(debt.terms.handler.label)}`{unless}"
            ].append(debt.host)
    rows = [(verb, label, host_list(names, in_full), why) for (verb, label, why), names in hosts.items()]
    return [Line(row, "note") for row in columns(rows)]
