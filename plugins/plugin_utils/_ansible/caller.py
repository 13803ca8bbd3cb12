"""What a verb needs from its caller, which is the `belfry` command or one of our action plugins."""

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
    """The verb did its job, and found something that means exit code 2: findings, or debts."""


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
        """An argument's name for a message: `--name` for the command, `belfry_name` for a playbook."""
        return f"--{name.replace('_', '-')}" if self.is_command else f"belfry_{name}"

    def inventory(self) -> Any:
        return self.variable_manager._inventory

    def inventory_hosts(self) -> set[str]:
        return {*map(name_of, self.inventory().hosts.values()), "localhost"}

    def within_limit(self, recorded: Iterable[str]) -> set[str] | None:
        """The hosts that --limit selects, or None without it. `recorded` hosts count too, as `add_host` makes some."""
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
        """Writes to the file, relative to the user's working directory, or else to standard output."""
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
    """Replaces the file atomically and makes it world-readable, for a scraper that runs as another user."""
    with tempfile.TemporaryDirectory(prefix=".belfry-", dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(data)
        draft.chmod(0o644)
        draft.replace(file)
