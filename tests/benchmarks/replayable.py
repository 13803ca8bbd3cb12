"""How many of the handlers in the `ansible` package and DebOps the ledger would deliver with no declaration.

Each role is loaded into a play of its own, with its defaults, and nothing is run. A handler counts if nothing bars its
replay and its fingerprint needs no lookup, no hidden include and no task's result but its `changed`.
"""

import json
import subprocess
import sys
from collections import Counter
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
    live = ours("_ansible.following.live").LivePlay(play, outline, 1)
    fingerprinter = ours("_replay.fingerprinter").Fingerprinter(live, "salt", ours("_ansible.compat").plain)
    relations, kinds = ours("_replay.relations").relations_in(live.table), ours("_ledger.relations")
    results = ours("_replay.stops").derived_from({n for task in outline.tasks for n in task.registers}, outline.tasks)
    found = {}
    for handler in live.table.handlers:
        now = fingerprinter.fingerprint(handler, "host")
        supplied = {name for each in relations.setters_of(handler) for name in kinds.names_set_by(each)}
        unprovable = ours("_replay.same_act").unprovable(now)
        reads_a_result = any(
            name.split(".")[0] in results - supplied and not name.endswith(".changed") for name in now.values
        )
        why = ours("_replay.decision").never_replayed(handler, relations)
        found[str(handler.place)] = why or (unprovable and unprovable.code) or ("a result" if reads_a_result else None)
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


def kind_of(why):
    return next((kind for kind in ("lookup", "reboot", "no_log", "includes", "hosts") if kind in why), why)


def main():
    with open_corpus(parser(__doc__).parse_args()) as corpus:
        for name, folder in (("ansible", corpus.collections), ("debops", corpus.debops.parents[2])):
            paths = sorted(path.parent for path in folder.glob("*/*/roles/*/handlers"))
            roles = [f"{path.parts[-4]}.{path.parts[-3]}.{path.name}" for path in paths]
            command = [corpus.core / "python", Path(__file__).resolve(), "--survey", *roles]
            done = subprocess.run(command, env=corpus.env, cwd=corpus.folder, stdout=subprocess.PIPE, check=True)
            found, unloadable = json.loads(done.stdout.splitlines()[-1])
            kept = Counter(kind_of(why) for why in found.values() if why)
            print(f"{name}: {len(found) - kept.total()} of {len(found)} handlers. Kept: {dict(kept)}")
            print(f"  {len(unloadable)} of {len(roles)} roles do not load: {', '.join(unloadable)}")


if __name__ == "__main__":
    survey(sys.argv[2:]) if sys.argv[1:2] == ["--survey"] else main()
