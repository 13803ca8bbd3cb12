"""Takes the `belfry` command from its flags to its exit code."""

import argparse
import traceback
from collections.abc import Sequence
from typing import Any

from ..._ansible.caller import Caller, VerdictError
from ..._ansible.command_line import command_caller
from ..._ansible.compat import CORE_VERSION, plain
from ..._ansible.copies import OWN_COPY, copy_for
from ..._ansible.terminal import Terminal
from ..._model.errors import BelfryError
from .check import check
from .deliver import deliver, warn_of_another_version
from .history import history
from .owed import forget, owed
from .report import report


def version() -> str:
    return f"belfry {OWN_COPY.version} (ansible-core {CORE_VERSION})"


def run(parser: argparse.ArgumentParser, words: Sequence[str]) -> int:
    known, rest = parser.parse_known_args(words)
    try:
        if known.verb == "deliver":
            return deliver(plain(rest), *plain([known.only, known.force, known.tags, known.skip_tags]), yes=known.yes)
        with command_caller(parser, words) as (caller, flags):
            warn_of_another_version(copy_for(flags.get("paths") or ["site.yml"]))
            _call(caller, flags)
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


def _call(caller: Caller, flags: dict[str, Any]) -> None:
    def given(*names: str) -> dict[str, Any]:
        return {name: flags[name] for name in names}

    if flags["verb"] == "check":
        selection = {**given("tags", "skip_tags"), "limit": flags["subset"] or ""}
        verdict = given("fail_on", "fail_on_unchecked", "baseline", "write_baseline")
        check(caller, flags["paths"], **given("format", "output"), **verdict, **selection)
    elif flags["verb"] == "owed":
        owed(caller, **given("all_scopes", "format", "output", "exit_code"))
    elif flags["verb"] == "forget":
        words = [word for word in ("all", "expired") if flags[word]]
        if bool(words) == bool(flags["ids"]):
            raise BelfryError("say what to forget: either ids, or --all, or --expired")
        forget(caller, words or flags["ids"], **given("all_scopes"))
    elif flags["verb"] == "history":
        history(caller, **given("handler", "since", "format", "output"))
    else:
        report(caller, **given("trace", "run", "format", "output"))
