"""Run what is owed or held, without the playbook's tasks."""

import json
from collections.abc import Sequence
from typing import Any

from ..._ansible.copies import copy_for, warn_of_another_version
from ..._ansible.launcher import read_launch, run_playbook
from ..._model.delivery import TAG
from ..._model.errors import BelfryError
from ..._model.verbs import Argument, Verb

_LEDGER = "belfry.handlers.ledger"
_RECEIPT = "plugins/plugin_utils/_ansible/receipt.py"
# Core's codes for failed hosts, unreachable hosts and a play that was stopped. They may be combined.
_HOSTS_FAILED = (2, 3, 4, 6, 8, 10, 12, 14)


def deliver(words: Sequence[str], **given: Any) -> int:
    """Runs `ansible-playbook` with `words`, and with tags that select no task. Returns the command's exit code."""
    launch = read_launch(words)
    if not all(each.strip() for each in (*given["only"], *given["force"], *given["run"])) or given["serial"] == "":
        raise BelfryError("--only, --force, --run and --serial cannot be empty")
    copy = copy_for(launch.playbooks)
    if copy is None:
        raise BelfryError("Ansible would not find belfry.handlers; install it with ansible-galaxy. Nothing has run")
    if not (copy.folder / _RECEIPT).is_file():
        loads = f"Ansible would load belfry.handlers {copy.version} from {copy.folder}"
        raise BelfryError(f"{loads}, which cannot deliver. Upgrade or remove that copy. Nothing has run")
    warn_of_another_version(copy)

    # The user's tags travel as variables. As real tags they would run tasks if the ledger callback failed to load.
    given["tags"] = _tags(*launch.tags, *given["tags"])
    given["skip_tags"] = _tags(*launch.skip_tags, *given["skip_tags"])
    variables = {f"belfry_deliver_{name}": _never_rendered(value) for name, value in given.items() if value}
    ours = ["--tags", TAG, "--skip-tags", "always", *(["-e", json.dumps(variables)] if variables else ())]
    settings = {
        "ANSIBLE_CALLBACKS_ENABLED": ",".join(dict.fromkeys([*launch.callbacks, _LEDGER])),
        # --tags and --skip-tags only add to the configured tags, so those are replaced too.
        "ANSIBLE_RUN_TAGS": TAG,
        "ANSIBLE_SKIP_TAGS": "always",
    }
    end = words.index("--") if "--" in words else len(words)
    code, has_loaded = run_playbook([*words[:end], *ours, *words[end:]], settings)
    if code == 0 and not has_loaded and not launch.only_lists:
        raise BelfryError(f"Ansible did not load the callback {_LEDGER}, so nothing was delivered")
    return 0 if code == 0 else 2 if has_loaded and code in _HOSTS_FAILED else 1


def _tags(*values: str) -> list[str]:
    return list(dict.fromkeys(tag.strip() for value in values for tag in value.split(",") if tag.strip()))


def _never_rendered(value: object) -> object:
    """Marks text so that Ansible does not take it for a template."""
    if isinstance(value, list):
        return list(map(_never_rendered, value))
    return {"__ansible_unsafe": value} if isinstance(value, str) else value


VERB = Verb(
    deliver,
    "It takes any flag of ansible-playbook. Give the inventory and the variables of the run that left the debt.",
    examples=(
        "site.yml -i prod --check",
        "site.yml -i prod -l db1",
        "site.yml -i prod --only 'restart postgres'",
        "site.yml -i prod --run 'restart app' --serial 25%",
    ),
    arguments=(
        Argument("only", "Only this debt, handler or topic.", "names", "ID-OR-TARGET"),
        Argument("force", "Deliver this debt although the ledger would keep it.", "words", "ID"),
        Argument("held", "Only what was held.", "switch"),
        Argument("run", "Run this handler or topic although nothing is owed.", "names", "TARGET"),
        Argument(
            "serial", "Take this many hosts at a time, such as `2` or `25%`, and stop at a failure.", metavar="SIZE"
        ),
        Argument("yes", "Drop the undecided tasks, for this run only.", "switch"),
        # Ansible must never get these as flags, and it would take the singular for an abbreviation.
        Argument("tags", "The run's tags, which start no task here.", "words", aliases=("-t", "--tag")),
        Argument("skip_tags", "The tags that the run skipped.", "words", "TAGS", aliases=("--skip-tag",)),
    ),
    ansible_flags=(),
    launches_playbook=True,
)
