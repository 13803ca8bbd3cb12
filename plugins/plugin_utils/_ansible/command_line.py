"""Sets core up for the `belfry` command, as `ansible-playbook` does for itself."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from ansible import context
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from .._model.errors import BelfryError
from .caller import Caller
from .compat import C, plain, text
from .environment import argument, inventory_sources, warn_of_unknown_keys
from .patches import wrap
from .private_names import lacking_to_command
from .terminal import Terminal


class _Tool(CLI):
    name = "belfry"

    def __init__(self, parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
        super().__init__([self.name, *words])  # type: ignore[no-untyped-call]
        self._ours = parser

    def init_parser(self, *_args: object, **_kwargs: object) -> None:
        self.parser: Any = self._ours

    def post_process_args(self, options: Any) -> Any:
        Display().verbosity = options.verbosity
        options.flush_cache = False
        if options.verb == "check":
            # Ignore the configured inventory: it may be a script, or contact hosts.
            C.DEFAULT_HOST_LIST, C.INVENTORY_UNPARSED_WARNING = [], bool(options.inventory)
            C.INVENTORY_UNPARSED_IS_FAILED &= bool(options.inventory)
        return super().post_process_args(options)  # type: ignore[no-untyped-call]

    def run(self) -> None:
        # Core prints what it is loading on standard output, which may be reserved for JSON.
        with redirect_stdout(sys.stderr):
            super().run()  # type: ignore[no-untyped-call]

    def load_variables(self) -> Any:
        if problem := lacking_to_command(self):
            raise BelfryError(problem)
        with redirect_stdout(sys.stderr):
            if argument("verb") == "check":
                wrap(CLI, "setup_vault_secrets", _without_unusable_passwords, "check")
            return self._play_prereqs()[2]  # type: ignore[no-untyped-call]


def _without_unusable_passwords(set_up: Any, loader: Any, **given: Any) -> Any:
    """Goes on without the configured vault password if it is missing, as it usually is in a fresh clone."""
    try:
        return set_up(loader, **given)
    except (AnsibleError, OSError):
        if argument("vault_ids") or argument("vault_password_files"):
            raise
    Terminal().warn("the configured vault password is not available; going on without it")
    C.DEFAULT_VAULT_PASSWORD_FILE = None
    return set_up(loader, vault_ids=[], auto_prompt=False)


@contextmanager
def command_caller(parser: argparse.ArgumentParser, words: Sequence[str]) -> Iterator[tuple[Caller, dict[str, Any]]]:
    """Starts core, and yields the caller and the parsed flags. An `AnsibleError` becomes a `BelfryError`."""
    try:
        tool = _Tool(parser, words)
        tool.run()
        if argument("verb") == "check" and not argument("trust"):
            from .untrusted.loading import load_without_the_tree

            load_without_the_tree()
        warn_of_unknown_keys()
        for source in inventory_sources():
            # Core only warns, and a mistyped inventory would be a scope that owes nothing.
            if "," not in source and not os.path.exists(source) and source not in C.DEFAULT_HOST_LIST:
                raise BelfryError(f"the inventory {source} is missing")
        has_stdout = argument("format") not in (None, "text", "html") and not argument("output")
        has_stdout |= argument("verb") == "check" and bool(argument("diff"))
        caller = Caller(Terminal(aside=has_stdout), _print, tool.load_variables, bool(argument("check")), True)
        if argument("extra_vars"):
            # Load the vault secrets now, since an encrypted file of extra variables may set `belfry_scope`.
            _ = caller.variable_manager
        yield caller, plain(context.CLIARGS)
    except AnsibleError as error:
        raise BelfryError(" ".join(text(error).split())) from None


def _print(document: str) -> None:
    sys.stdout.write(document if document.endswith("\n") else f"{document}\n")
