"""Whoever asked for a command's work: the `belfry` command, or one of our actions."""

import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._model.errors import BelfryError
from .compat import mask_secrets, name_of
from .environment import argument
from .terminal import Terminal


class VerdictError(BelfryError):
    """The job was done, and what it has shown should fail the caller: findings, or debts."""


@dataclass
class Caller:
    terminal: Terminal
    # Writes a document for a program to standard output.
    print: Callable[[str], object]
    load_variables: Callable[[], Any]
    check_mode: bool
    is_command: bool

    @cached_property
    def variable_manager(self) -> Any:
        return self.load_variables()

    def flag(self, name: str) -> str:
        """As this caller spells it."""
        return f"--{name.replace('_', '-')}" if self.is_command else f"belfry_{name}"

    def inventory(self) -> Any:
        return self.variable_manager._inventory

    def inventory_hosts(self) -> set[str]:
        return {*map(name_of, self.inventory().hosts.values()), "localhost"}

    def within_limit(self, recorded: Iterable[str]) -> set[str] | None:
        """None without --limit. The ledger's hosts count too, since `add_host` may have made them."""
        if not (limit := argument("subset")):
            return None
        inventory = self.inventory()
        for name in set(recorded) - self.inventory_hosts():
            inventory.add_host(name, "all")
        inventory.remove_restriction()
        inventory.subset(limit)
        inventory.clear_caches()
        if not (hosts := set(map(name_of, inventory.get_hosts("all,localhost")))):
            raise BelfryError(f"--limit `{limit}` matches no host of the inventory or the ledger")
        return hosts

    def publish(self, content: str, path: str | None, for_a_scraper: bool = False) -> None:
        """To the file, relative to the user's working directory, or else to standard output."""
        data = mask_secrets(content).encode(errors="backslashreplace")
        if not path:
            self.print(data.decode())
            return
        file = Path(os.path.abspath(os.path.expanduser(path)))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            # A device or a pipe must not be replaced.
            if for_a_scraper and (file.is_file() or not file.exists()):
                _replace(file.resolve(), data)
            else:
                file.write_bytes(data)
        except OSError as error:
            raise BelfryError(f"cannot write {file}: {error.strerror}") from None


def _replace(file: Path, data: bytes) -> None:
    """The reader is another user, and may come at any moment."""
    with tempfile.TemporaryDirectory(prefix=".belfry-", dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(data)
        draft.chmod(0o644)
        draft.replace(file)
