"""Runs one verb of the `belfry` command, and turns its result into an exit code."""

import traceback
from collections.abc import Sequence
from importlib import import_module

from .._ansible.caller import VerdictError
from .._ansible.command_line import command_caller
from .._ansible.compat import CORE_VERSION, plain
from .._ansible.copies import OWN_COPY, copy_for, warn_of_another_version
from .._ansible.flags import parser_for
from .._ansible.terminal import Terminal
from .._model.errors import BelfryError
from .._model.verbs import Verb


def version() -> str:
    return f"belfry {OWN_COPY.version} (ansible-core {CORE_VERSION})"


def run(module: str, summary: str, words: Sequence[str]) -> int:
    """`module` is the verb's file in `verbs`, and `words` are what follows the verb on the command line."""
    verb: Verb = import_module(f".verbs.{module}", __package__).VERB
    parser = parser_for(module.rstrip("_"), summary, verb)
    try:
        if verb.launches_playbook:
            ours, others = parser.parse_known_args(words)
            return int(verb.run(plain(others), **verb.read_flags(plain(vars(ours)))))
        # Core parses the words again, but would print help on standard error and exit 2 for a bad flag.
        parser.parse_args(words)
        with command_caller(parser, words) as (caller, flags):
            arguments = verb.read_flags(flags)
            warn_of_another_version(copy_for(arguments.get("playbook") or ["site.yml"]))
            verb.run(caller, **arguments)
        return 0
    except VerdictError:
        return 2
    except BrokenPipeError:
        raise
    except BelfryError as error:
        Terminal().error(str(error))
    except Exception as error:
        Terminal().debug(traceback.format_exc())
        Terminal().error(f"{type(error).__name__}: {error} (-vvv shows where)")
    return 1
