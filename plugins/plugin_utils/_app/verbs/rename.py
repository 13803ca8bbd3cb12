"""Move a host's debts and holds to its new name."""

import time
from dataclasses import replace

from ..._ansible.caller import Caller
from ..._ansible.operator import operator_of_run
from ..._ledger.other_runs import current_debts
from ..._model.verbs import Argument, Verb
from ..._output.operator import refusal, renamed_line
from ..operator_ledger import debt_entries, operator_ledger


def rename(caller: Caller, *, old_host: str | None, new_host: str | None) -> bool:
    if not (old_host and new_host) or old_host == new_host:
        raise refusal("rename_needs_arguments")
    with operator_ledger(caller) as ledger:
        store, scope, present = ledger.store, ledger.scope, caller.inventory_hosts()
        if new_host not in present:
            raise refusal("rename_to_unknown", new=new_host)
        if old_host in present - {"localhost"}:
            raise refusal("rename_of_present", old=old_host)
        debts = current_debts(store, scope, [old_host])[0]
        holds = [hold for hold in store.holds(scope) if hold.host == old_host]
        if any(
            map(
                store.is_alive,
                {each for d in store.debts(scope.name, [old_host]) for each in (d.process, d.claim) if each},
            )
        ):
            raise refusal("rename_during_a_run", old=old_host)
        if not (debts or holds):
            raise refusal("rename_of_nothing", old=old_host, scope=scope.name)
        debts = [replace(debt, host=new_host, stored_ids=debt.ids_in_order) for debt in debts]
        renamed, now, who = [hold._replace(host=new_host) for hold in holds], time.time(), operator_of_run()
        history = debt_entries("renamed", debts, source=old_host)
        history += [(h.scope, h.entry("renamed", now, source=old_host, **who)) for h in renamed if h.debt is None]
        ledger.write(moved=debts, released=holds, standing=renamed, history=history)
    caller.terminal.show([renamed_line(debts, holds, old_host, new_host, caller.check_mode)])
    return True


VERB = Verb(
    rename,
    "Rename it in the inventory first. A debt is still paid only at the address that it arose at.",
    examples=("web1 shop-web1 -i prod",),
    arguments=(
        Argument("old_host", "The name that the ledger has.", metavar="OLD-HOST", positional=True),
        Argument("new_host", "The name that the inventory has now.", metavar="NEW-HOST", positional=True),
    ),
    ansible_flags=("inventory", "check", "verbose"),
)
