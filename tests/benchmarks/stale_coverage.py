"""How many notifying tasks of a project have a path and a unit for `belfry stale`, by a static reading.

    cd PROJECT && .venv/bin/python tests/benchmarks/stale_coverage.py

The project is read as `belfry check` reads it, and nothing of it runs. Install the collections that it uses first.
"""

import os
import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src"))
import belfry_handlers.__main__ as command  # noqa: E402

# By the place of each notifying task, what it lacks.
FOUND = {}


def ours(name):
    return import_module(f"belfry_handlers.collection.plugins.plugin_utils.{name}")


def lack_of(step, table):
    task = SimpleNamespace(action=step.action, collections=None)
    is_package = ours("_steps.modules").module_of(step.action).names_system_packages
    if not (is_package or ours("_ansible.following.changes").path_arguments(task)):
        return f"`{step.action}` names no file"
    below = "\n".join(Path(step.place.file).read_text().splitlines()[step.place.line - 1 :])
    if re.search(r"state[:=] ?directory", re.split(r"\n\s*\n|\n\s*- name", below)[0]):
        return "it only makes a folder"
    names = [name for entry in step.notify for name in (*entry.names, *(each.name for each in entry.choices or ()))]
    parts = [part for handler in table.with_chains(table.reached_by(names)) for part in handler.parts]
    verbs = {act.verb for part in parts for act in part.effects.acts}
    return None if verbs & {"restart", "reload", "daemon-reload"} else "it reaches no unit"


def count_each_play():
    coverage = ours("_check.coverage").Coverage
    add = coverage.add

    def count(self, outline):
        table = ours("_model.resolver").HandlerTable(outline.handler_blocks)
        for step in outline.tasks:
            if step.notify and not re.search("/(molecule|tests)/", step.place.file):
                # A role's handler may be in only some of the plays that use the role.
                FOUND[step.place] = FOUND.get(step.place, True) and lack_of(step, table)
        add(self, outline)

    coverage.add = count


if __name__ == "__main__":
    # The command must be the first to import Ansible.
    start = command._import_ansible
    command._import_ansible = lambda *arguments: (start(*arguments), count_each_play())
    sys.argv = ["belfry", "check", "--format", "json", "--output", os.devnull]
    command.main()
    lacking = [f"{place}: {why}" for place, why in FOUND.items() if why]
    print(*lacking, f"{len(FOUND) - len(lacking)} of {len(FOUND)} have a path and a unit", sep="\n")
