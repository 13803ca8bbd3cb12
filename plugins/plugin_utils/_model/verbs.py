"""How a verb declares its arguments. The command's flags, the module's options and the variables all come from it."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class Argument(NamedTuple):
    """A parameter of the verb's function. It becomes `--<name>`, a module option and the variable `belfry_<name>`."""

    name: str
    # Whole sentences, for both `--help` and the module's documentation.
    help: str
    # `words` and `names` are lists. A playbook splits `words` at commas, but a name may contain one.
    kind: Literal["text", "switch", "words", "names"] = "text"
    metavar: str | None = None
    default: str | None = None
    choices: tuple[str, ...] = ()
    positional: bool = False
    # Other spellings: a flag if it begins with `-`, and otherwise a module option.
    aliases: tuple[str, ...] = ()
    only_in: Literal["command", "playbook"] | None = None
    # If one of Ansible's own flags gives the command this value, that flag's key in `context.CLIARGS`.
    ansible_flag: str | None = None
    version_added: str | None = None

    def read(self, given: Any) -> Any:
        """The value that the verb's function gets. `given` is None if the caller gave none."""
        if self.kind == "switch":
            return bool(given)
        if self.kind == "text":
            return self.default if given is None else given
        return [str(each) for each in (given if isinstance(given, list) else [] if given is None else [given])]

    def module_option(self) -> dict[str, Any]:
        """Its entry in Ansible's argument spec."""
        types: dict[str, dict[str, Any]] = {
            "text": {"type": "str"},
            "switch": {"type": "bool", "default": False},
            "words": {"type": "list", "elements": "str", "default": []},
            "names": {"type": "raw"},
        }
        aliases = [alias for alias in self.aliases if not alias.startswith("-")]
        optional = {"default": self.default, "choices": list(self.choices), "aliases": aliases}
        return types[self.kind] | {key: value for key, value in optional.items() if value}


class Verb(NamedTuple):
    # Takes a `Caller`, and each argument by name. It returns True if it has changed the ledger or a file.
    run: Callable[..., Any]
    # For `--help`, after the docstring of the verb's file.
    description: str
    examples: tuple[str, ...]
    arguments: tuple[Argument, ...]
    # The groups of Ansible's flags that the command takes. `inventory` is -i, -l, -e and the vault flags.
    ansible_flags: tuple[Literal["inventory", "tags", "check", "verbose"], ...] = ("inventory", "verbose")
    # The verb starts ansible-playbook. `run` then gets the undeclared words instead of a `Caller`, and returns the
    # exit code. Its variables are `belfry_<verb>_<name>`, since they are given to the user's own playbook.
    launches_playbook: bool = False

    def arguments_in(self, caller: Literal["command", "playbook"]) -> list[Argument]:
        return [each for each in self.arguments if each.only_in in (None, caller)]

    def read_flags(self, flags: dict[str, Any]) -> dict[str, Any]:
        return {each.name: each.read(flags.get(each.ansible_flag or each.name)) for each in self.arguments}
