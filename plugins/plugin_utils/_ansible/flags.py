"""Builds the command's parser for one verb, from its declared arguments and Ansible's own flags."""

import argparse
import textwrap
from typing import Any, NoReturn

from ansible.cli.arguments import option_helpers

from .._model.verbs import Argument, Verb
from .compat import C


class _Parser(option_helpers.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse would exit 2, which here means findings or debts.
        self.exit(1, f"{self.prog}: {message}\nSee `{self.prog} --help`.\n")


def parser_for(name: str, summary: str, verb: Verb) -> argparse.ArgumentParser:
    parser: Any = _Parser(
        prog=f"belfry {name}",
        usage="%(prog)s PLAYBOOK [options] [any flag of ansible-playbook]" if verb.launches_playbook else None,
        description=textwrap.fill(f"{summary} {verb.description}", 79),
        epilog="\n".join(["examples:", *(f"  belfry {name} {each}".rstrip() for each in verb.examples)]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(verb=name)
    for argument in verb.arguments_in("command"):
        if not argument.ansible_flag:
            _add_argument(parser, argument)
    _add_ansible_flags(parser.add_argument_group("as for ansible-playbook"), verb)
    return parser  # type: ignore[no-any-return]


def _add_argument(parser: Any, argument: Argument) -> None:
    is_list = argument.kind in ("words", "names")
    default = f" By default `{argument.default}`." if argument.default else ""
    settings: dict[str, Any] = {"help": (argument.help + default).replace("%", "%%")}
    if argument.kind == "switch":
        settings["action"] = "store_true"
    else:
        settings |= {"metavar": argument.metavar, "choices": argument.choices or None, "default": argument.default}
    if argument.positional:
        parser.add_argument(argument.name, nargs="*" if is_list else "?", **settings)
    else:
        flags = [f"--{argument.name.replace('_', '-')}", *(each for each in argument.aliases if each.startswith("-"))]
        parser.add_argument(*flags, **settings, **({"action": "append"} if is_list else {}))


def _add_ansible_flags(group: Any, verb: Verb) -> None:
    if "inventory" in verb.ansible_flags:
        group.add_argument("-i", "--inventory", action="append", help="an inventory, or a list of hosts with a comma")
        group.add_argument("-l", "--limit", dest="subset", metavar="PATTERN", help="only these hosts")
        option_helpers.add_runtask_options(group)
        option_helpers.add_vault_options(group)
    if "tags" in verb.ansible_flags:
        option_helpers.add_subset_options(group)
    if "check" in verb.ansible_flags:
        group.add_argument("-C", "--check", action="store_true", help="only say what would change")
    if "verbose" in verb.ansible_flags:
        default = getattr(C, "DEFAULT_VERBOSITY", 0)
        group.add_argument("-v", "--verbose", dest="verbosity", action="count", default=default, help="say more")
