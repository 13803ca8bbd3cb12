"""Makes `ansible-playbook` exit 2 where core knows of no failure."""

import os
import sys
from functools import cache
from typing import Any, NoReturn


@cache
def fail_at_exit() -> None:
    """Core's last act is `sys.exit(code)`, so every callback, later playbook and cleanup comes before this."""
    real_exit, pid = sys.exit, os.getpid()

    def exit_with_failure(code: Any = None, /) -> NoReturn:
        # The workers of a later playbook inherit this function.
        real_exit(code or (2 if os.getpid() == pid else 0))

    sys.exit = exit_with_failure
