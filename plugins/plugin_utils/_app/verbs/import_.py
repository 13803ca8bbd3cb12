"""Bring another ledger's debts, holds and history into this one."""

import os
import shlex
import time
from contextlib import closing

from ..._ansible.caller import Caller, VerdictError
from ..._ansible.operator import operator_of_run
from ..._ledger.history import EVERY_HOST, Entry
from ..._ledger.importing import Import, plan_import
from ..._ledger.location import source_store
from ..._model.reasons import reason
from ..._model.text import Line
from ..._model.verbs import Argument, Verb
from ..._output.operator import about_debts, imported_lines, quoted, refusal
from ..._output.reasons import sentence
from ..operator_ledger import debt_entries, operator_ledger


def import_ledger(caller: Caller, *, source: str | None, from_scope: str | None) -> bool:
    if not source:
        raise refusal("import_needs_arguments")
    with operator_ledger(caller) as ledger, closing(source_store(source)) as theirs:
        scope, scopes = ledger.scope, theirs.scopes()
        if os.path.realpath(theirs.name) == os.path.realpath(ledger.store.name):
            raise refusal("import_of_itself", source=theirs.name)
        name = from_scope or scope.name
        others = [each for each in scopes if each != name]
        flag = _flag_for(caller, others[0] if len(others) == 1 else "NAME")
        if others and name not in scopes:
            about = {"source": theirs.name, "scope": name, "into": scope.name}
            raise refusal("import_scope_differs", others=quoted(others), flag=flag, **about)
        within = caller.within_limit(theirs.indebted_hosts(name))
        found = plan_import(theirs, name, ledger.store, scope.name, within and within | {EVERY_HOST})
        history = [(scope.name, entry) for entry in (*found.history, *_entries_for(found, theirs.name))]
        ledger.write(
            add=found.debts, amend=found.now_held, standing=found.holds, history=history, imported=found.digests
        )
    lines = imported_lines(found, theirs.name, scope.name, ledger.store.name, caller.check_mode)
    lines += [Line(sentence(reason("import_left_scopes", others=quoted(others), flag=flag)))] if others else []
    caller.terminal.show(lines + about_debts("import_during_a_run", found.busy, caller.terminal.verbose))
    if found.busy:
        raise VerdictError("the debts of a run that is still going were not imported")
    return found.is_anything_new


def _flag_for(caller: Caller, scope: str) -> str:
    if caller.is_command:
        return shlex.join(["--from-scope", scope])
    return shlex.join(["-e", f'belfry_from_scope="{scope}"'])


def _entries_for(found: Import, source: str) -> list[Entry]:
    """One for each debt and each hold of `belfry hold`, or else one for the history alone."""
    now, who = time.time(), operator_of_run()
    entries = [entry for _scope, entry in debt_entries("imported", [*found.debts, *found.now_held], source=source)]
    entries += [hold.entry("imported", now, source=source, **who) for hold in found.holds if hold.debt is None]
    if found.history and not entries:
        return [Entry(EVERY_HOST, now, None, "", None, [], "imported", [], playbook="", source=source, **who)]
    return entries


VERB = Verb(
    import_ledger,
    "It never writes to the other ledger, and a second import brings only what is new.",
    examples=("~/.ansible/belfry/ledger.db -i prod --check", "ana.db -i prod --from-scope /home/ana/infra/prod"),
    arguments=(
        Argument("source", "The other ledger: a path or a postgresql:// URL.", metavar="LEDGER", positional=True),
        Argument("from_scope", "This inventory's scope in that ledger, if it has another name.", metavar="NAME"),
    ),
    ansible_flags=("inventory", "check", "verbose"),
)
