"""The command when it is given no verb: its help and its usage errors. Neither imports Ansible or a verb."""

import argparse
import ast
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from . import collection

_EPILOG = """\
examples:
  belfry check
  belfry owed -i prod
  belfry deliver site.yml -i prod -l db1
  belfry history -i prod -l web2

exit codes:
  0  all is well
  1  the command could not do its job
  2  findings, debts or stale services under --exit-code, or a delivery that
     failed or left a debt

`belfry VERB --help` says more. Settings come from ansible.cfg, as for a run."""

_VERB_FOLDER = Path(collection.__path__[0], "plugins/plugin_utils/_app/verbs")
# A verb that is a Python keyword has a file such as `import_.py`.
VERB_FILES = {file.stem.rstrip("_"): file for file in sorted(_VERB_FOLDER.glob("[a-z]*.py"))}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse would exit 2, which here means findings or debts.
        self.exit(1, f"belfry: {message}\nSee `belfry --help`.\n")


def summary_of(verb: str) -> str:
    """The docstring of the verb's file, read without importing it."""
    return ast.get_docstring(ast.parse(VERB_FILES[verb].read_bytes())) or ""


def exit_unless_version_is_wanted(words: Sequence[str]) -> None:
    parser = _Parser(
        prog="belfry",
        description="No handler is ever lost, run in the wrong order or left unexplained.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    verbs = parser.add_subparsers(metavar="VERB", title="verbs")
    for verb in VERB_FILES:
        verbs.add_parser(verb, help=summary_of(verb))
    if not parser.parse_args(words).version:
        parser.error(f"begin with a verb: {', '.join(VERB_FILES)}")
