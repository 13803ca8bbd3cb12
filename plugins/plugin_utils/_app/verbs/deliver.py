"""`deliver`: launches `ansible-playbook` so that the ledger delivers and no ordinary task can run."""

import json
from collections.abc import Sequence

from ..._ansible.copies import OWN_COPY, Copy, copy_for
from ..._ansible.launcher import read_launch, run_playbook
from ..._ansible.terminal import Terminal
from ..._model.delivery import TAG
from ..._model.errors import BelfryError

_LEDGER = "belfry.handlers.ledger"
_RECEIPT = "plugins/plugin_utils/_ansible/receipt.py"
# Core's codes for failed hosts, unreachable hosts and a play that was stopped. They may be combined.
_HOSTS_FAILED = (2, 3, 4, 6, 8, 10, 12, 14)
_REMEDY = "Upgrade or remove that copy"


def warn_of_another_version(copy: Copy | None) -> None:
    if copy and copy.version != OWN_COPY.version:
        loads = f"Ansible would load belfry.handlers {copy.version} from {copy.folder}"
        Terminal().warn(f"this command is version {OWN_COPY.version}, but {loads}. {_REMEDY}, or match it.")


def deliver(
    words: Sequence[str],
    only: Sequence[str],
    force: Sequence[str],
    tags: Sequence[str],
    skip_tags: Sequence[str],
    *,
    yes: bool,
) -> int:
    """`words` are for `ansible-playbook`. The result is the command's exit code."""
    launch = read_launch(words)
    if not all(each.strip() for each in (*only, *force)):
        raise BelfryError("--only and --force cannot be empty")
    copy = copy_for(launch.playbooks)
    if copy is None:
        raise BelfryError("Ansible would not find belfry.handlers; install it with ansible-galaxy. Nothing has run")
    if not (copy.folder / _RECEIPT).is_file():
        loads = f"Ansible would load belfry.handlers {copy.version} from {copy.folder}"
        raise BelfryError(f"{loads}, which cannot deliver. {_REMEDY}. Nothing has run")
    warn_of_another_version(copy)

    # As real tags, the user's would select real tasks if the ledger failed to load.
    lists = {"only": only, "force": force}
    lists |= {"tags": _tags(*launch.tags, *tags), "skip_tags": _tags(*launch.skip_tags, *skip_tags)}
    variables: dict[str, object] = {
        f"belfry_deliver_{name}": [{"__ansible_unsafe": each} for each in values]
        for name, values in lists.items()
        if values
    }
    if yes:
        variables["belfry_deliver_yes"] = True
    ours = ["--tags", TAG, "--skip-tags", "always", *(["-e", json.dumps(variables)] if variables else ())]
    settings = {
        "ANSIBLE_CALLBACKS_ENABLED": ",".join(dict.fromkeys([*launch.callbacks, _LEDGER])),
        # A flag only adds to the configured tags.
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
