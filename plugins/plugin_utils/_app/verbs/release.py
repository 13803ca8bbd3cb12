"""End holds, without running what they have held."""

import time
from collections.abc import Sequence

from ..._ansible.caller import Caller
from ..._ansible.operator import operator_of_run
from ..._ledger.debt import Debt, State
from ..._model.verbs import Argument, Verb
from ..._output.holds import hold_lines
from ..._output.operator import hint_for, refusal, released_lines, still_waiting
from ..commands import commands_for_user
from ..operator_ledger import REASON, note_of, operator_ledger


def release(caller: Caller, *, target: Sequence[str], all: bool, reason: str | None) -> bool:
    if bool(target) == all:
        raise refusal("release_needs_arguments", all=caller.flag("all"))
    with operator_ledger(caller) as ledger:
        scope, holds = ledger.scope.name, ledger.store.holds(ledger.scope)
        within = caller.within_limit(each.host for each in holds if each.host)
        holds = [each for each in holds if within is None or each.host is None or each.host in within]
        known = {each.target for each in holds}
        wanted = known if all else [n.strip() for t in target for n in ([t] if t in known else t.split(","))]
        for name in (each for each in wanted if each not in known):
            where = "" if within is None else " on these hosts"
            raise refusal("release_unknown", target=name, where=where, scope=scope, hint=hint_for(name, known))
        ending = [each for each in holds if each.target in wanted]
        for hold in (each for each in ending if within is not None and each.host is None):
            raise refusal("release_of_a_part", target=hold.target)
        now, who = time.time(), operator_of_run()
        distinct = {(each.host, each.target): each for each in ending}.values()
        history = [(scope, each.entry("hold_ended", now, note=note_of(reason), **who)) for each in distinct]
        ledger.write(released=ending, history=history)
        debts = ledger.store.debts(scope, within)
    hosts, staying = {each.host for each in ending}, [each for each in holds if each.target not in wanted]
    still_held = {hold.debt for hold in staying}
    freed: list[Debt] = []
    others: list[Debt] = []
    for debt in debts:
        is_bound = debt.row in still_held or any(hold.names(debt) for hold in staying if hold.debt is None)
        is_bound |= debt.evidence.is_held_by_a_variable and not any(hold.has_kept_back(debt) for hold in ending)
        (freed if debt.state is State.HELD and hosts & {None, debt.host} and not is_bound else others).append(debt)
    verbose = caller.terminal.verbose
    lines = released_lines(ending, caller.check_mode, verbose)
    lines += still_waiting(freed, others, commands_for_user(caller.is_command), verbose)
    caller.terminal.show(lines + hold_lines(staying, verbose))
    return bool(ending)


VERB = Verb(
    release,
    "What they have held stays owed, until a delivery or a new change.",
    examples=("'restart postgres' -i prod", "--all -i prod --check"),
    arguments=(
        Argument("target", "A hold's target, as `belfry owed` shows it.", "names", "TARGET", positional=True),
        Argument("all", "Every hold of the scope.", "switch"),
        REASON,
    ),
    ansible_flags=("inventory", "check", "verbose"),
)
