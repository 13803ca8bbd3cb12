"""How many of the handlers in the `ansible` package and DebOps the ledger would deliver with no declaration.

Each role is loaded into a play of its own, with its defaults, and nothing is run. The ledger's own decision is then
asked about each handler, lost together with all that any of its notifying tasks notifies. A handler that reads a task's
result, other than its `changed`, counts as kept, since the rerun's result may differ.
"""

import json
import subprocess
import sys
from collections import Counter
from functools import cache
from importlib import import_module
from pathlib import Path

from corpus import open_corpus, parser


def ours(name):
    return import_module(f"ansible_collections.belfry.handlers.plugins.plugin_utils.{name}")


def verdicts(role):
    """By place, why each of the role's handlers would be kept, or None."""
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.playbook.play import Play
    from ansible.vars.manager import VariableManager

    loader = DataLoader()
    manager = VariableManager(loader, InventoryManager(loader, "host,"))
    source = {"hosts": "all", "roles": [role], "collections": [role.rpartition(".")[0]]}
    play = Play.load(source, variable_manager=manager, loader=loader)
    (outline,) = ours("_ansible.reading.isolation").isolated(
        lambda: ours("_ansible.reading.outline").outline_plays([play], ".")
    )
    play.handlers = play.compile_roles_handlers() + play.handlers
    live = ours("_ansible.following.core_play").CorePlay(play, outline, 1)
    fingerprinter = ours("_replay.fingerprinter").Fingerprinter(live, "salt", ours("_ansible.compat").plain)
    relations, debts = ours("_replay.relations").relations_in(live.table), ours("_ledger.debt")
    results = ours("_replay.stops").derived_from({n for task in outline.tasks for n in task.registers}, outline.tasks)
    groups = [live.table.notified_by(task) for task in outline.tasks if task.notify]

    @cache
    def debt_of(handler):
        name = debts.Identity(handler.uid, "", "", handler.name, None, *handler.place)
        profile = ours("_replay.profiles").profile_of(handler, "host", fingerprinter)
        evidence = debts.Evidence(fingerprinter.fingerprint(handler, "host"), profile=profile)
        terms = debts.DebtKey(name, name._replace(key="task", name="task", file="", line=0), "", "", "")
        return debts.Debt(0, "scope", "host", terms, 0, "run", state=debts.State.OWED, evidence=evidence)

    found = {}
    for handler in live.table.handlers:
        loss = {handler, *(each for group in groups if handler in group for each in group)}
        kept = ours("_replay.decision").forecast(map(debt_of, loss), ours("_model.options").Options(), 0)
        supplied = {name for each in relations.setters_of(handler) for part in each.parts for name in part.sets}
        read = (name for name in debt_of(handler).evidence.fingerprint.values if not name.endswith(".changed"))
        reads_a_result = any(name.split(".")[0] in results - supplied for name in read)
        keep = kept.get(debt_of(handler))
        found[str(handler.place)] = keep.reason.code if keep else "reads_result" if reads_a_result else None
    return found


def survey(roles):
    from ansible.plugins.loader import init_plugin_loader

    init_plugin_loader()
    found, unloadable = {}, []
    for role in roles:
        try:
            found |= ours("_ansible.reading.isolation").isolated(lambda role=role: verdicts(role))
        except ours("_model.errors").BelfryError:
            unloadable.append(role)
    print(json.dumps([found, unloadable]))


def main():
    with open_corpus(parser(__doc__).parse_args()) as corpus:
        for name, folder in (("ansible", corpus.collections), ("debops", corpus.debops.parents[2])):
            paths = sorted(path.parent for path in folder.glob("*/*/roles/*/handlers"))
            roles = [f"{path.parts[-4]}.{path.parts[-3]}.{path.name}" for path in paths]
            command = [corpus.core / "python", Path(__file__).resolve(), "--survey", *roles]
            done = subprocess.run(command, env=corpus.env, cwd=corpus.folder, stdout=subprocess.PIPE, check=True)
            found, unloadable = json.loads(done.stdout.splitlines()[-1])
            kept = Counter(why for why in found.values() if why)
            print(f"{name}: {len(found) - kept.total()} of {len(found)} handlers. Kept: {dict(kept)}")
            print(f"  {len(unloadable)} of {len(roles)} roles do not load: {', '.join(unloadable)}")


if __name__ == "__main__":
    survey(sys.argv[2:]) if sys.argv[1:2] == ["--survey"] else main()
