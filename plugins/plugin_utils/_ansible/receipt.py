"""How `belfry deliver` learns that core has loaded the playbook and the ledger callback.

Core only warns of a callback that it cannot load, and exits 4 both for a bad playbook and for an unreachable host.
So the callback creates a file, whose path the command gives it. The command also looks for this module, by its path,
to tell whether an installed copy of the collection can deliver.
"""

import os
from pathlib import Path

VARIABLE = "BELFRY_RECEIPT"
# Whether the command has started this run.
is_signed = False


def sign_receipt() -> None:
    global is_signed
    if path := os.environ.pop(VARIABLE, None):
        Path(path).touch()
        is_signed = True
