"""Makes `ansible-playbook` end with a failure where core knows of none."""

import os
import sys
from collections.abc import Callable
from typing import Any

from ansible.parsing.dataloader import DataLoader

from .. import patches

# One command may run several playbooks, and each may ask for a code. The highest is used.
_codes: list[int] = []


def fail_at_exit(code: int) -> None:
    """Core removes its temporary files last, so every callback and every later playbook comes before this."""
    controller = os.getpid()
    _codes.append(code)

    def clean_up_and_exit(stock: Callable[[Any], None], loader: Any) -> None:
        stock(loader)
        # Workers clean up too. An exception on its way out, such as Ctrl-C, keeps its own exit code.
        if os.getpid() == controller and sys.exc_info()[0] is None:
            sys.exit(max(_codes))

    patches.wrap(DataLoader, "cleanup_all_tmp_files", clean_up_and_exit, "exit code")
