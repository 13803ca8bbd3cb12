"""Finds out whether the task that a host failed at is now skipped because its notifier no longer changes."""

from collections.abc import Callable, Iterable, Mapping

from .._model.inputs import reads_in, reads_in_expression
from .._model.records import Step


def derived_from(names: Iterable[str], steps: Iterable[Step], ran: Iterable[Step] = ()) -> set[str]:
    """These variables, and those that the steps make of them or set only on a condition about them."""
    found, ran = set(names), set(ran)
    for step in (each for each in steps if each.sets):
        conditions = () if step in ran and not step.facts else list(step.gates)
        if found & (reads_in(step.fact_templates).names | reads_in_expression(conditions).names):
            found |= step.sets
    return found


def unpassed_gate(
    failed_at: Iterable[tuple[str, str]],
    results: Iterable[str],
    tasks: list[Step],
    statuses: Mapping[Step, str],
    behind: Callable[[set[str], Step], set[str]],
) -> str | None:
    """`results` are what the notifiers register. `behind` adds the variables that a step's variables refer to."""
    steps = list(dict.fromkeys((*tasks, *statuses)))
    changes = derived_from(results, steps, (step for step, status in statuses.items() if status == "ok"))

    def asks_for_a_change(step: Step) -> bool:
        names = reads_in_expression(list(step.gates)).names
        return bool(changes and names and changes & (behind(names, step) if step in statuses else names))

    for name, action in failed_at:
        named = [step for step in steps if name in (step.title, step.source_name)]
        # It may have been renamed, or be inside an include that was skipped.
        likely = (step for step in statuses if step.action == action or step.opaque or (step.includes and not action))
        suspects = [step for step in named if step in statuses] or named or likely
        if any(statuses.get(step) != "ok" and asks_for_a_change(step) for step in suspects):
            return name
    return None
