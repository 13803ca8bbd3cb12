"""Whether the playbook can deliver an entry of `belfry_notify`."""

from .._model.declarations import Address, Problem
from .._model.near_misses import closest
from .._model.records import Step
from .._model.resolver import HandlerTable
from .._model.text import host_list
from .._steps.modules import module_of
from .view import PlayView


def adds_hosts_or_handlers(step: Step) -> bool:
    return step.opaque or module_of(step.action).changes_inventory


def problem_with(address: Address, view: PlayView) -> Problem | None:
    plays, name = view.others or [view.outline], address.handler
    is_fixed = not any(adds_hosts_or_handlers(step) for play in plays for step in play.tasks)
    patterns = view.outline.patterns
    if address.hosts in patterns and not patterns[address.hosts]:
        message, advice = f"`belfry_notify` names `{address.hosts}`, which matches no host", "correct the pattern"
        # An empty group is only a warning, since another inventory may fill it.
        return Problem("belfry_notify", message, advice, is_fixed and patterns[address.hosts] is None)
    tables = {play: HandlerTable(play.handler_blocks) for play in plays}
    answering = [play for play, table in tables.items() if table.resolve(name) or table.may_yet_answer(name)]
    if not answering:
        close = closest(name, [each for table in tables.values() for each in table.names])
        advice = f"did you mean `{close}`?" if close else "it will stay owed until a play that has it is run"
        message = f"`belfry_notify` names `{name}`, which no play of the playbook has as a handler"
        return Problem("belfry_notify", message, advice, is_fixed and bool(close))
    covered = [play.all_hosts for play in answering]
    missed = (patterns.get(address.hosts) or frozenset()).difference(*filter(None, covered))
    if missed and None not in covered:
        message = f"`belfry_notify` names `{name}`, which no play of the playbook has for {host_list([*missed], False)}"
        return Problem("belfry_notify", message, "add a play for those hosts, or it will stay owed to them", False)
    return None
