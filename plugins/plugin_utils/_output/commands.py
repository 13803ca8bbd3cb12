"""The commands that advice names, in the form that the user works with."""

import json
import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._model.delivery import TAG

_MOST_IDS = 8


class Commands(NamedTuple):
    # `playbook` is for a machine that has the collection and not the `belfry` command.
    form: Literal["command", "playbook", "awx"] = "command"
    # The flags that select the same scope and hosts.
    arguments: Sequence[str] = ()
    # Where Ansible ran, if the user's shell is somewhere else, as it is under ansible-pull.
    folder: str = ""

    def deliver(self, playbook: str, **flags: str | bool) -> str:
        variables = {f"belfry_deliver_{name}": value for name, value in flags.items()}
        if self.form == "awx":
            extra = f", and the variables {json.dumps(variables)}" if variables else ""
            return f"a job of {playbook} with the job tag {TAG}, the skip tag always{extra}"
        if self.form == "command":
            words = ["belfry", "deliver", playbook, *self.arguments]
            for name, value in flags.items():
                words += [f"--{name}", *([value] if isinstance(value, str) else ())]
        else:
            words = ["ansible-playbook", playbook, *self.arguments, "--tags", TAG, "--skip-tags", "always"]
            words += ["-e", json.dumps(variables)] if variables else []
        return (f"cd {shlex.quote(self.folder)} && " if self.folder else "") + shlex.join(words)

    def fields(self, playbook: str = "PLAYBOOK", ids: Sequence[str] = (), label: str = "") -> dict[str, str]:
        """What the words of a reason can put in their advice."""
        chosen = ",".join(ids) if 0 < len(ids) <= _MOST_IDS else "ID"
        return {
            "playbook": playbook,
            "deliver": self.deliver(playbook),
            "deliver_force": self.deliver(playbook, force=chosen),
            "deliver_only": self.deliver(playbook, only=label if label and chosen == "ID" else chosen),
            "deliver_named": self.deliver(playbook, only=label or "HANDLER"),
            "deliver_yes": self.deliver(playbook, yes=True),
        }
