"""How this run was started, for advice that starts another in the same way."""

import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from .compat import C, as_list, text
from .environment import argument, inventory_sources


def _flags(defaults: Mapping[str, tuple[str, object]]) -> list[str]:
    """Those that differ from the configured value. The keys are those of `context.CLIARGS`."""
    words = []
    for name, (flag, default) in defaults.items():
        given = argument(name)
        for value in as_list(given) if given and given != default else ():
            # The pipe of `<(...)` ends with this run.
            if "/dev/fd/" not in text(value):
                words += [flag] if value is True else [flag, text(value)]
    return words


def inventory_flags() -> list[str]:
    # Core's default inventory is often not there.
    sources = [each for each in inventory_sources() if os.path.exists(each) or "," in each]
    words = [word for source in sources for word in ("-i", source.removeprefix(os.path.join(os.getcwd(), "")))]
    vaults = {
        "vault_ids": ("--vault-id", None),
        "vault_password_files": ("--vault-password-file", None),
        "ask_vault_pass": ("--ask-vault-pass", C.DEFAULT_ASK_VAULT_PASS),
    }
    return words + _flags(vaults)


def login_flags() -> list[str]:
    return _flags(
        {
            "connection": ("-c", C.DEFAULT_TRANSPORT),
            "remote_user": ("-u", C.DEFAULT_REMOTE_USER),
            "private_key_file": ("--private-key", C.DEFAULT_PRIVATE_KEY_FILE),
            "ask_pass": ("-k", C.DEFAULT_ASK_PASS),
            "connection_password_file": ("--connection-password-file", C.CONNECTION_PASSWORD_FILE),
            "become": ("-b", C.DEFAULT_BECOME),
            "become_user": ("--become-user", C.DEFAULT_BECOME_USER),
            "become_method": ("--become-method", C.DEFAULT_BECOME_METHOD),
            "become_ask_pass": ("-K", C.DEFAULT_BECOME_ASK_PASS),
            "become_password_file": ("--become-password-file", C.BECOME_PASSWORD_FILE),
        }
    )


def has_limit_of_pull() -> bool:
    """Unless the user gives a limit, ansible-pull makes one of this machine's names."""
    names = text(argument("subset") or "").split(",")
    return (names[0], names[-1]) == ("localhost", "127.0.0.1") and platform.node() in names[1:-1]


@cache
def is_pull() -> bool:
    """ansible-pull sets no variable for its run, so this goes by the parent process and, without /proc, the limit."""
    with suppress(OSError):
        parent = Path(f"/proc/{os.getppid()}/cmdline").read_bytes().split(b"\0")
        if any(os.path.basename(word) == b"ansible-pull" for word in parent[:3]):
            return True
    return has_limit_of_pull()
