"""What must run before a replay, and why a debt may not be replayed at all."""

import math
import time
from collections.abc import Iterable

from .._model.options import Options
from .._model.records import Handler, Outline, Step
from .._model.resolver import HandlerTable
from .debt import Debt
from .sequels import Sequel


def held_by_options(debt: Debt, options: Options) -> str | None:
    if options.replay == "never":
        return "`replay` is `never`"
    if debt.in_doubt and not options.replay_in_doubt:
        return "`replay_in_doubt` is off"
    if time.time() - debt.recorded > options.max_age:
        return "it is older than `max_age`"
    return None


def releasing_options(debts: Iterable[Debt], options: Options) -> dict[str, str]:
    """The options under which a run delivers these debts."""
    settings = {"replay": "all"}
    for debt in sorted(debts, key=lambda debt: -debt.recorded):
        if debt.in_doubt and not options.replay_in_doubt:
            settings["replay_in_doubt"] = "true"
        if (age := time.time() - debt.recorded) > options.max_age:
            settings["max_age"] = f"{math.ceil(age / 86400) + 1}d"
    return settings


def held_by_handler(handler: Handler, table: HandlerTable) -> str | None:
    set_off = table.with_chains(table.notified_by(handler))
    if any(each.declared.replay for each in (handler, *set_off)):
        return "`belfry_replay` is `never`"
    return "it notifies itself" if table.latest(handler) in set_off else None


def held_by_guards(handler: Handler, table: HandlerTable, order_is_enforced: bool) -> str | None:
    for guard in _guards_of(handler, table):
        if why := held_by_handler(guard, table):
            return f"its guard `{guard.label}` cannot be replayed, because {why}"
        if table.rank[guard] > table.rank[handler] and not order_is_enforced:
            return f"its guard `{guard.label}` is defined after it, and would run too late"
    return None


def held_by_later_runs(handler: Handler, unowed: list[Handler], table: HandlerTable) -> str | None:
    """An ignored failure did not stop the handlers behind it. Alone, its replay could undo their work."""
    later = (each for each in unowed if table.rank[each] > table.rank[handler]) if handler.ignores_errors else ()
    return next((f"it ignores errors, and a replay would come after `{each.label}`" for each in later), None)


def held_by_sequels(sequels: list[Sequel], table: HandlerTable, is_sorted: bool) -> str | None:
    for sequel in (each for each in sequels if each.revives):
        if why := held_by_handler(sequel.handler, table):
            return f"the service would stay stopped: `{sequel.handler.label}` cannot be replayed, because {why}"
        if sequel.needs_change:
            return f"the service would stay stopped: `{sequel.handler.label}` runs only after a change"
        if sequel.too_early and not is_sorted:
            return f"the service would stay stopped: `{sequel.handler.label}` is defined above it"
    return None


def held_by_registers(handler: Handler, unowed: list[Handler], table: HandlerTable) -> str | None:
    acting = (each for each in _registrars(handler, unowed, table) if not each.effects.never_changes)
    return next((f"it needs what `{each.label}` registers, which is not owed" for each in acting), None)


def _registrars(handler: Handler, among: list[Handler], table: HandlerTable) -> list[Handler]:
    reads = {name for part in handler.parts for name in part.inputs.acting.names | part.inputs.deciding.names}
    return [each for each in among if table.rank[each] < table.rank[handler] and each.registers & reads]


def is_configured(handler: Handler, step: Step, reached: Iterable[Step], outline: Outline, table: HandlerTable) -> bool:
    """Under `replay = all`, a handler still waits for the tasks of the play that notify it."""
    tasks = [task for task in outline.tasks if task.runs and not task.meta]
    if step.section == "pre_tasks" and any(task.section != "pre_tasks" for task in tasks):
        return False
    passed = {each.place for each in reached}
    later = tasks[next((i for i, task in enumerate(tasks) if task.place == step.place), len(tasks)) :]
    ahead = (task for task in later if task.notify and task.place not in passed and task.unreached in (None, "when"))
    return not any(handler in table.with_chains(table.notified_by(task)) for task in ahead)


def tests_of(handler: Handler, step: Step | None, table: HandlerTable) -> list[Handler]:
    """Its guards, the config tests that ran before it the first time, and the look-ups whose results it reads."""
    together = table.with_chains(table.notified_by(step)) if step else []
    look_ups = [each for each in _registrars(handler, together, table) if each.effects.never_changes]
    tests = (
        each
        for each in together
        if ({act.verb for act in each.effects.acts} == {"test"} or each in look_ups)
        and table.rank[each] < table.rank[handler]
        and not held_by_handler(each, table)
    )
    return list(dict.fromkeys((*tests, *_guards_of(handler, table))))


def _guards_of(handler: Handler, table: HandlerTable) -> list[Handler]:
    # Of the copies that loading a role twice makes, the last is the one that runs.
    guards = {
        (each.place, each.name): each
        for each in table.handlers
        if each.declared.guards and each is not handler and handler in table.reached_by(each.declared.guards)
    }
    return list(guards.values())
