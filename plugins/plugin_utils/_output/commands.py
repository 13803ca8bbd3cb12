"""The commands that advice names, in the form that the user works with."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from .._model.delivery import TAG, DeliveryRequest
from .._model.scope import VARIABLE

_MOST_IDS = 8
Flag = str | bool | Sequence[str]


class Commands(NamedTuple):
    # `playbook` is for a machine that has the collection and not the `belfry` command.
    form: Literal["command", "playbook", "awx"] = "command"
    playbook: str = "PLAYBOOK"
    # The flags that load the same inventory.
    inventory: Sequence[str] = ()
    # Only if it was given with -e.
    scope: str = ""
    limit: str = ""
    # The flags that log in to the hosts in the same way.
    login: Sequence[str] = ()
    # Where Ansible ran, if the user's shell is somewhere else, as it is under ansible-pull.
    folder: str = ""
    # This run's, if it is a delivery.
    request: DeliveryRequest | None = None
    # That delivery was given variables with -e. They may be secret, so they are not printed.
    has_variables: bool = False

    def deliver(self, **flags: Flag) -> str:
        """Advice that a paced delivery gives is paced too."""
        flags = {"serial": self.request.serial if self.request else "", **flags}
        flags = {name: value for name, value in flags.items() if value}
        variables = {f"belfry_deliver_{name}": value for name, value in flags.items()}
        if self.form == "awx":
            limit = f", the limit {self.limit}" if self.limit else ""
            return f"a job of {self.playbook} with the job tag {TAG}, the skip tag always{limit}{self._job(variables)}"
        common = [self.playbook, *self.inventory, *(["-l", self.limit] if self.limit else ()), *self.login]
        reminder = "  # and the same -e" if self.has_variables else ""
        if self.form == "playbook":
            tags = ("--tags", TAG, "--skip-tags", "always")
            return self._typed("ansible-playbook", *common, *tags, *self._e(variables)) + reminder
        words = []
        for name, value in flags.items():
            flag, values = f"--{name.replace('_', '-')}", [value] if isinstance(value, (str, bool)) else value
            words += [word for each in values for word in ([flag] if isinstance(each, bool) else [flag, each])]
        return self._typed("belfry", "deliver", *common, *self._e({}), *words) + reminder

    def verb(self, name: str, **arguments: str) -> str:
        """A verb that contacts no host, with its positional arguments. It is for the whole scope."""
        variables = {f"belfry_{each}": value for each, value in arguments.items()}
        if self.form == "awx":
            return f"a job whose playbook imports belfry.handlers.{name}{self._job(variables)}"
        if self.form == "playbook":
            return self._typed("ansible-playbook", f"belfry.handlers.{name}", *self.inventory, *self._e(variables))
        return self._typed("belfry", name, *arguments.values(), *self.inventory, *self._e({}))

    def _variables(self, variables: Mapping[str, Flag]) -> str:
        given = {**({VARIABLE: self.scope} if self.scope else {}), **variables}
        return json.dumps(given, ensure_ascii=False) if given else ""

    def _e(self, variables: Mapping[str, Flag]) -> list[str]:
        return ["-e", text] if (text := self._variables(variables)) else []

    def _job(self, variables: Mapping[str, Flag]) -> str:
        return f", and the extra variables {text}" if (text := self._variables(variables)) else ""

    def _typed(self, *words: str) -> str:
        return (f"cd {shlex.quote(self.folder)} && " if self.folder else "") + shlex.join(words)

    def _again(self, only: str, **flags: Flag) -> str:
        """This delivery with one more flag. It must not deliver more than the operator had chosen."""
        if not (request := self.request):
            return self.deliver(**flags)
        chosen: dict[str, Flag] = {"only": request.only and (only or request.only), "run": request.run}
        chosen |= {"held": request.only_held, "yes": request.is_confirmed}
        chosen |= {"tags": sorted(request.tags - {"all"}), "skip_tags": sorted(request.skip_tags)}
        return self.deliver(**chosen | flags)

    def named(self, name: str, fields: Mapping[str, str], ids: Sequence[str], label: str) -> str:
        """What `{name}` stands for in a reason's advice. `ids` and `label` are those of the line that it follows."""
        listed = ",".join(ids) if 0 < len(ids) <= _MOST_IDS else fields.get("id", "")
        match name:
            case "deliver":
                return self.deliver()
            case "deliver_force":
                return self._again(listed or label, force=listed or "ID")
            case "deliver_yes":
                return self._again(listed or label, yes=True)
            case "deliver_only":
                return self.deliver(only=listed or label or "ID")
            case "deliver_named":
                return self.deliver(only=fields.get("only") or label or fields.get("handler", "HANDLER"))
            case "release":
                return self.verb("release", target=fields["target"])
            case "rename":
                return self.verb("rename", old_host=fields["host"], new_host="NEW-NAME")
        return {"playbook": self.playbook}[name]
