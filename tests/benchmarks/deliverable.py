"""How many of the roles in the `ansible` package and DebOps can be delivered with no `belfry_needed`.

Each role that notifies a handler is loaded into a play of its own, with its defaults, and nothing is run. The host has
no facts and no variable task has run, so a condition that reads either leaves its task undecided. A real delivery can
tell more, so the count is a lower bound. The second count is an upper bound: it takes every condition to be false.
"""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from statistics import median

from corpus import open_corpus, parser


def ours(name):
    return import_module(f"ansible_collections.belfry.handlers.plugins.plugin_utils.{name}")


def tasks_to_mark(role):
    """How many tasks need the operator's word, and how many of those have no condition. None if nothing notifies."""
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.playbook.play import Play
    from ansible.vars.manager import VariableManager

    loader = DataLoader()
    manager = VariableManager(loader, InventoryManager(loader, "host,"))
    source = {"hosts": "all", "roles": [role], "collections": [role.rpartition(".")[0]]}
    # Only a play with a hold is read for its delivery.
    play = Play.load({**source, "vars": {"belfry_hold": "all"}}, variable_manager=manager, loader=loader)
    (outline,) = ours("_ansible.reading.isolation").isolated(
        lambda: ours("_ansible.reading.outline").outline_plays([play], ".")
    )
    notifier = next((task for task in outline.tasks if task.notify and task.runs), None)
    if notifier is None:
        return None
    play.handlers = play.compile_roles_handlers() + play.handlers
    live, walking = ours("_ansible.following.core_play").CorePlay(play, outline, 1), ours("_features.deliver.walk")
    walk = walking.HostWalk(live, ours("_features.deliver.positions").Positions(outline), "host", walking.Findings())
    walk.owe(notifier)
    found = walk.forecast()
    tasks = {task.place: task for task in (*found.undecided, *(reader for reader, _task in found.stuck))}
    return len(tasks), sum(not (task.gates or task.loops) for task in tasks.values())


def survey(roles):
    from ansible.plugins.loader import init_plugin_loader

    init_plugin_loader()
    found, unloadable = {}, []
    for role in roles:
        try:
            found[role] = ours("_ansible.reading.isolation").isolated(lambda role=role: tasks_to_mark(role))
        except ours("_model.errors").BelfryError:
            unloadable.append(role)
    print(json.dumps([{role: counts for role, counts in found.items() if counts}, unloadable]))


def main():
    options = parser(__doc__)
    options.add_argument("--every", type=int, default=1, metavar="N", help="look at one role in N")
    arguments = options.parse_args()
    with open_corpus(arguments) as corpus:
        for name, folder in (("ansible", corpus.collections), ("debops", corpus.debops.parents[2])):
            paths = sorted(path.parent for path in folder.glob("*/*/roles/*/tasks"))[:: arguments.every]
            roles = [f"{path.parts[-4]}.{path.parts[-3]}.{path.name}" for path in paths]
            command = [corpus.core / "python", Path(__file__).resolve(), "--survey", *roles]
            done = subprocess.run(command, env=corpus.env, cwd=corpus.folder, stdout=subprocess.PIPE, check=True)
            found, unloadable = json.loads(done.stdout.splitlines()[-1])
            least, most = (sum(not counts[index] for counts in found.values()) for index in (0, 1))
            to_mark = median([counts[0] for counts in found.values() if counts[0]] or [0])
            print(f"{name}: at least {least} and at most {most} of the {len(found)} roles that notify a handler.")
            print(f"  The others have a median of {to_mark} tasks that need the operator's word.")
            print(f"  {len(unloadable)} of {len(roles)} roles do not load: {', '.join(unloadable)}")


if __name__ == "__main__":
    survey(sys.argv[2:]) if sys.argv[1:2] == ["--survey"] else main()
